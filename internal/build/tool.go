package build

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"skiff/internal/build/cache"
)

// missing returns the error for a tool that is not on PATH.
func missing(tool string) error {
	product, ok := map[string]string{
		"node": "Node.js", "npm": "Node.js", "python3": "Python 3 with pip", "go": "Go", "java": "a JDK", "mvn": "Maven",
		"gradle": "Gradle", "dotnet": "the .NET SDK", "ruby": "Ruby", "bundle": "Bundler", "make": "GNU Make", "cargo": "Rust",
	}[tool]
	if !ok {
		product = tool
	}
	return fmt.Errorf("%s is not on PATH; install %s", tool, product)
}

// tool adds a program's version to the key: the first line that it prints for
// args. In a container the image stands for it.
func (r *recipe) tool(ctx context.Context, name string, args ...string) string {
	if r.job.options.UseContainer || r.err != nil {
		return ""
	}
	lines, err := r.job.probe(ctx, []string{name}, args...)
	if r.fail(err); err != nil {
		return ""
	}
	r.note(lines[0])
	return lines[0]
}

// probe returns the lines, at least one, that the first of programs to work
// prints about itself. It is asked again only when it, or a file that one of
// those lines names, is replaced, or when a version manager might choose another.
func (j *job) probe(ctx context.Context, programs []string, args ...string) ([]string, error) {
	var paths []string
	for _, program := range programs {
		if path, err := exec.LookPath(program); err == nil {
			paths = append(paths, path)
		}
	}
	if paths == nil {
		return nil, missing(programs[0])
	}
	pins := j.above(j.trace.Quiet(), j.spec.Source, versionFiles(programs[0])...)
	settings := environment(func(name string) bool {
		return strings.HasSuffix(name, "_VERSION") || slices.Contains([]string{"PATH", "JAVA_HOME", "RUSTUP_TOOLCHAIN", "VIRTUAL_ENV"}, name)
	})
	record, err := j.memo(j.trace, keyOf(slices.Concat(paths, args, pins, settings)...), func(t *cache.Trace) (record cache.Record, err error) {
		t = t.Quiet()
		home, _ := os.UserHomeDir()
		for _, pin := range slices.Concat(pins, []string{".tool-versions", ".config/mise/config.toml", ".volta/tools/user/platform.json", ".rustup/settings.toml"}) {
			t.Look(cache.Content, resolve(home, pin))
		}
		for _, path := range paths {
			t.Look(cache.Identity, path)
			t.Look(cache.Content, filepath.Join(path, "../../version")) // beside pyenv's or rbenv's shims
			var output []byte
			if output, err = j.ask(ctx, command{dir: j.spec.Source, args: append([]string{path}, args...)}); err == nil {
				record.Text = strings.Split(strings.TrimSpace(strings.ReplaceAll(string(output), "\r", "")), "\n")
				break
			}
		}
		for _, line := range record.Text {
			if filepath.IsAbs(line) {
				t.Look(cache.Identity, line)
			}
		}
		return record, err
	})
	return record.Text, err
}

// environment returns the variables whose names are wanted, sorted and without passwords.
func environment(wanted func(name string) bool) (settings []string) {
	for _, setting := range os.Environ() {
		if name, _, _ := strings.Cut(setting, "="); wanted(name) {
			settings = append(settings, withoutPasswords(setting))
		}
	}
	slices.Sort(settings)
	return settings
}

// versionFiles returns the names of the files that can pin a tool's version.
func versionFiles(tool string) []string {
	names := []string{".tool-versions", "mise.toml", ".mise.toml"}
	switch {
	case strings.HasPrefix(tool, "python"):
		return append(names, ".python-version")
	case tool == "node":
		return append(names, ".nvmrc", ".node-version")
	case tool == "ruby":
		return append(names, ".ruby-version")
	case tool == "cargo":
		return append(names, "rust-toolchain", "rust-toolchain.toml")
	case tool == "dotnet":
		return append(names, "global.json")
	}
	return append(names, ".java-version")
}

// ask runs a quick command on this machine, and returns what it prints.
func (j *job) ask(ctx context.Context, c command) ([]byte, error) {
	if err := j.probes.acquire(ctx); err != nil {
		return nil, err
	}
	defer j.probes.release()
	return c.output(ctx, nil)
}

// host names the sort of machine that compiles native code.
func (j *job) host() string {
	if j.options.UseContainer {
		return j.platform()
	}
	return runtime.GOOS + "/" + runtime.GOARCH
}
