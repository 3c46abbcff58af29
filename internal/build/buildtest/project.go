// Package buildtest lets a toolchain's tests build a project on disk, as a run of skiff would.
package buildtest

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"skiff/internal/blob"
	"skiff/internal/build"
	"skiff/internal/build/paths"
	"skiff/internal/workspace"
	"skiff/telemetry"
)

// Files has content by name. Content that starts with "#!" is a program, and "-> x" is a link to x.
type Files map[string]string

// A Project is a folder to build in. Each build is a new run of skiff, unless
// the test sets Builder.
type Project struct {
	testing.TB
	Root    string
	Options build.Options
	Builder *build.Builder
	Known   func(key string) (blob.Digest, bool)

	mu       sync.Mutex
	Misses   int // builds that were not cache hits
	Notices  []string
	warnings []string
}

// New returns a project with files in a temporary folder.
func New(t testing.TB, files Files) *Project {
	p := &Project{TB: t}
	root, err := filepath.EvalSymlinks(t.TempDir())
	p.Must(err)
	p.Root = root
	p.Options = build.Options{
		Toolchains: workspace.Toolchains(),
		Dir:        p.Path(".skiff"),
		Root:       root,
		Events:     telemetry.NewStream(p.record),
	}
	p.Write(files)
	return p
}

func (p *Project) record(event telemetry.Event) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch event.Type {
	case telemetry.SyncFlowStart:
		p.Misses++
	case telemetry.Warning:
		p.warnings = append(p.warnings, event.Message)
	case telemetry.Notice:
		p.Notices = append(p.Notices, event.Message)
	}
}

// Must ends the test if err is not nil.
func (p *Project) Must(err error) {
	p.Helper()
	if err != nil {
		p.Fatal(err)
	}
}

// Path returns the absolute path of a file in the project.
func (p *Project) Path(name string) string { return paths.Resolve(p.Root, name) }

// Write writes files.
func (p *Project) Write(files Files) {
	p.Helper()
	for name, text := range files {
		path := p.Path(name)
		p.Must(os.MkdirAll(filepath.Dir(path), 0o755))
		switch target, isLink := strings.CutPrefix(text, "-> "); {
		case isLink:
			_ = os.Remove(path)
			p.Must(os.Symlink(target, path))
		case strings.HasPrefix(text, "#!"):
			p.Must(os.WriteFile(path, []byte(text), 0o755))
		default:
			p.Must(os.WriteFile(path, []byte(text), 0o644))
		}
	}
}

// Checkout returns a copy of the project at another path, without the cache.
func (p *Project) Checkout() *Project {
	other := New(p.TB, nil)
	p.Must(os.CopyFS(other.Root, os.DirFS(p.Root)))
	p.Must(os.RemoveAll(other.Options.Dir))
	return other
}

// Function returns the spec of a function. Its metadata is the members of a JSON object.
func Function(source, runtime string, metadata ...string) build.Spec {
	spec := build.Spec{Path: "Stack/Fn", Source: source, Runtime: runtime, Handler: "app.handler"}
	if err := json.Unmarshal([]byte("{"+strings.Join(metadata, ",")+"}"), &spec.Metadata); err != nil {
		panic(err)
	}
	return spec
}

// Layer returns the spec of a layer. Without a method it is shipped as it is.
func Layer(source, method string) build.Spec {
	metadata := build.Metadata{BuildMethod: build.Text(method)}
	return build.Spec{Path: "Stack/Layer", Kind: build.Layer, Source: source, Metadata: metadata}
}

// Try builds spec, whose Source is relative to the project.
func (p *Project) Try(spec build.Spec) (build.Result, error) {
	spec.BaseDir = p.Root
	if spec.Source != "" {
		spec.Source = p.Path(spec.Source)
	}
	if p.Builder != nil {
		return p.Builder.Build(p.Context(), spec, p.Known)
	}
	builder := build.New(p.Options)
	result, err := builder.Build(p.Context(), spec, p.Known)
	p.Must(builder.SaveCache())
	return result, err
}

// Build is Try for a build that must succeed.
func (p *Project) Build(spec build.Spec) build.Result {
	p.Helper()
	result, err := p.Try(spec)
	p.Must(err)
	return result
}

// Run runs a command in a folder of the project, and returns what it prints.
func (p *Project) Run(dir string, env []string, args ...string) string {
	p.Helper()
	command := build.Command{Dir: p.Path(dir), Env: env, Args: args}
	output, err := command.Output(p.Context())
	p.Must(err)
	return strings.TrimSpace(string(output))
}

// FakeTool puts a shell script on PATH in place of a tool.
func (p *Project) FakeTool(name, script string) {
	dir := p.TempDir()
	p.Write(Files{filepath.Join(dir, name): "#!/bin/sh\nset -e\n" + script})
	p.Setenv("PATH", dir+string(os.PathListSeparator)+os.Getenv("PATH"))
}

// Needs skips a test on a machine without its toolchain, but not in CI.
func Needs(t *testing.T, tools ...string) {
	t.Helper()
	for _, tool := range tools {
		if _, err := exec.LookPath(tool); err == nil {
			continue
		}
		if os.Getenv("CI") != "" {
			t.Fatalf("%s is not installed", tool)
		}
		t.Skipf("%s is not installed", tool)
	}
}

// NeedsLinuxAMD64 skips a test that runs what it compiles, unless this machine is like Lambda's default.
func NeedsLinuxAMD64(t *testing.T) {
	if runtime.GOOS != "linux" || runtime.GOARCH != "amd64" {
		t.Skip("the artifact would not run here")
	}
}
