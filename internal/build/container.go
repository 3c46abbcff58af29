package build

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// engine returns the container engine on PATH.
func engine() (string, error) {
	for _, name := range []string{"docker", "podman", "finch"} {
		if _, err := exec.LookPath(name); err == nil {
			return name, nil
		}
	}
	return "", errors.New("no container engine is on PATH; install Docker, Podman or Finch")
}

// image returns the build image: the one asked for, or else SAM's for the runtime.
func (j *job) image() string {
	return cmp.Or(j.spec.ContainerImage, "public.ecr.aws/sam/build-"+j.runtime()+":latest-"+j.architecture())
}

func (j *job) platform() string { return "linux/" + j.cpu("amd64", "arm64") }

// contain returns the command that runs c in the build image, where the site has the same path.
func (s *site) contain(c command) (command, error) {
	if runtime.GOOS == "windows" {
		return c, errors.New("--use-container needs Linux or macOS; run skiff in WSL")
	}
	name, err := engine()
	if err != nil {
		return c, err
	}
	args := []string{name, "run", "--rm", "--init", "--platform", s.job.platform(), "--workdir", c.dir, "--entrypoint", c.args[0]}
	if name == "docker" && runtime.GOOS == "linux" {
		// Otherwise the output would belong to root.
		args = append(args, "--user", fmt.Sprintf("%d:%d", os.Getuid(), os.Getgid()), "--env", "HOME="+s.scratch)
	}
	for _, dir := range s.mounts() {
		args = append(args, "--volume", dir+":"+dir)
	}
	// Values go by the environment, since anyone can read a command line.
	env := slices.Clone(c.env)
	for _, name := range sortedKeys(s.job.spec.ContainerEnv) {
		env = append(env, name+"="+s.job.spec.ContainerEnv[name])
	}
	for _, setting := range env {
		name, _, _ := strings.Cut(setting, "=")
		args = append(args, "--env", name)
	}
	return command{title: c.name(), dir: c.dir, env: env, args: slices.Concat(args, []string{"--", s.job.image()}, c.args[1:])}, nil
}

// mounts returns the folders that hold everything the step needs.
func (s *site) mounts() []string {
	dirs := []string{s.scratch}
	if !s.inSource {
		return dirs
	}
	needed := []string{s.job.spec.Source}
	for path := range s.needs {
		needed = append(needed, filepath.Dir(path))
	}
	slices.Sort(needed)
	for _, dir := range needed {
		if !slices.ContainsFunc(dirs, func(mounted string) bool { return within(dir, mounted) }) {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}
