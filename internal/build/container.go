package build

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"skiff/internal/build/paths"
)

// ContainerEngine returns the name of the container engine on PATH.
func ContainerEngine() (string, error) {
	for _, name := range []string{"docker", "podman", "finch"} {
		if _, err := exec.LookPath(name); err == nil {
			return name, nil
		}
	}
	return "", errors.New("no container engine is on PATH; install Docker, Podman or Finch")
}

// buildImage returns the image to run tools in: the one asked for, or else SAM's for the runtime.
func (j *Job) buildImage() string {
	return cmp.Or(j.Spec.ContainerImage, "public.ecr.aws/sam/build-"+j.Runtime()+":latest-"+j.Architecture())
}

// inContainer returns the command that runs c in the build image, where the Workdir has the same path.
func (w *Workdir) inContainer(c Command) (Command, error) {
	if runtime.GOOS == "windows" {
		return c, errors.New("--use-container needs Linux or macOS; run skiff in WSL")
	}
	engine, err := ContainerEngine()
	if err != nil {
		return c, err
	}
	j := w.Job
	args := []string{
		engine, "run", "--rm", "--init",
		"--platform", j.Platform(),
		"--workdir", c.Dir,
		"--entrypoint", c.Args[0],
	}
	if engine == "docker" && runtime.GOOS == "linux" {
		// Otherwise the output would belong to root.
		args = append(args, "--user", fmt.Sprintf("%d:%d", os.Getuid(), os.Getgid()), "--env", "HOME="+w.dir)
	}
	for _, dir := range w.mounts() {
		args = append(args, "--volume", dir+":"+dir)
	}
	// Values go by the environment, since anyone can read a command line.
	env := slices.Clone(c.Env)
	for _, name := range slices.Sorted(maps.Keys(j.Spec.ContainerEnv)) {
		env = append(env, name+"="+j.Spec.ContainerEnv[name])
	}
	for _, setting := range env {
		name, _, _ := strings.Cut(setting, "=")
		args = append(args, "--env", name)
	}
	args = append(args, "--", j.buildImage())
	args = append(args, c.Args[1:]...)
	return Command{Title: c.name(), Dir: c.Dir, Env: env, Args: args}, nil
}

// mounts returns the folders that hold everything the step needs.
func (w *Workdir) mounts() []string {
	mounts := []string{w.dir}
	if !w.InSource {
		return mounts
	}
	needed := []string{w.Job.Spec.Source}
	for path := range w.recipe.files {
		needed = append(needed, filepath.Dir(path))
	}
	slices.Sort(needed)
	for _, dir := range needed {
		if !paths.WithinAny(dir, mounts) {
			mounts = append(mounts, dir)
		}
	}
	return mounts
}
