package build

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"skiff/internal/build/cache"
	"skiff/internal/build/paths"
)

// MissingTool returns the error for a tool that is not on PATH.
func MissingTool(tool string) error {
	product, ok := map[string]string{
		"bundle":  "Bundler",
		"cargo":   "Rust",
		"dotnet":  "the .NET SDK",
		"go":      "Go",
		"gradle":  "Gradle",
		"java":    "a JDK",
		"make":    "GNU Make",
		"mvn":     "Maven",
		"node":    "Node.js",
		"npm":     "Node.js",
		"python3": "Python 3 with pip",
		"ruby":    "Ruby",
	}[tool]
	if !ok {
		product = tool
	}
	return fmt.Errorf("%s is not on PATH; install %s", tool, product)
}

// AddToolVersion adds the first line that a program prints for args to the key,
// and returns it. In a container the image stands for it.
func (r *Recipe) AddToolVersion(ctx context.Context, name string, args ...string) string {
	if r.Job.Options.UseContainer || r.err != nil {
		return ""
	}
	lines, err := r.Job.ToolInfo(ctx, []string{name}, args...)
	if err != nil {
		r.Fail(err)
		return ""
	}
	r.AddToKey(lines[0])
	return lines[0]
}

// ToolInfo returns the lines, at least one, that the first of programs to work
// prints about itself. It is asked again only when it, or a file that one of
// those lines names, is replaced, or when a version manager might choose another.
func (j *Job) ToolInfo(ctx context.Context, programs []string, args ...string) ([]string, error) {
	var found []string
	for _, program := range programs {
		if path, err := exec.LookPath(program); err == nil {
			found = append(found, path)
		}
	}
	if found == nil {
		return nil, MissingTool(programs[0])
	}
	pins := j.FindUpward(j.Trace.Unwatched(), j.Spec.Source, versionFiles(programs[0])...)
	key := Key(slices.Concat(found, args, pins, Environment(choosesVersion))...)
	record, err := j.Cached(j.Trace, key, func(t *cache.Trace) (cache.Record, error) {
		t = t.Unwatched()
		home, _ := os.UserHomeDir()
		for _, pin := range slices.Concat(pins, homeVersionFiles()) {
			t.Track(cache.Content, paths.Resolve(home, pin))
		}
		lines, err := j.queryFirst(ctx, t, found, args)
		for _, line := range lines {
			if filepath.IsAbs(line) {
				t.Track(cache.Identity, line)
			}
		}
		return cache.Record{Text: lines}, err
	})
	return record.Text, err
}

// queryFirst returns the lines that the first of programs to work prints, or the last one's error.
func (j *Job) queryFirst(ctx context.Context, t *cache.Trace, programs, args []string) ([]string, error) {
	var failure error
	for _, path := range programs {
		t.Track(cache.Identity, path)
		t.Track(cache.Content, filepath.Join(path, "../../version")) // beside pyenv's or rbenv's shims
		output, err := j.Query(ctx, Command{Dir: j.Spec.Source, Args: append([]string{path}, args...)})
		if err == nil {
			text := strings.TrimSpace(strings.ReplaceAll(string(output), "\r", ""))
			return strings.Split(text, "\n"), nil
		}
		failure = err
	}
	return nil, failure
}

// Query runs a quick command on this machine, and returns what it prints.
func (j *Job) Query(ctx context.Context, command Command) ([]byte, error) {
	if err := j.Trace.Err(); err != nil {
		return nil, err
	}
	if err := j.builder.querySlots.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer j.builder.querySlots.Release(1)
	return command.Output(ctx)
}

// Environment returns the variables whose names are wanted, sorted and without passwords.
func Environment(wanted func(name string) bool) []string {
	var settings []string
	for _, setting := range os.Environ() {
		if name, _, _ := strings.Cut(setting, "="); wanted(name) {
			settings = append(settings, WithoutPasswords(setting))
		}
	}
	slices.Sort(settings)
	return settings
}

// choosesVersion reports whether an environment variable can decide which version of a tool runs.
func choosesVersion(name string) bool {
	switch name {
	case "PATH", "JAVA_HOME", "RUSTUP_TOOLCHAIN", "VIRTUAL_ENV":
		return true
	}
	return strings.HasSuffix(name, "_VERSION")
}

// homeVersionFiles returns where, in the home folder, version managers keep their defaults.
func homeVersionFiles() []string {
	return []string{
		".tool-versions",
		".config/mise/config.toml",
		".volta/tools/user/platform.json",
		".rustup/settings.toml",
	}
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
