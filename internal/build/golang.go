package build

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"skiff/internal/archive"
	"skiff/internal/build/cache"
)

// A goPackage is what "go list" says of one package.
type goPackage struct {
	Dir, ImportPath, Name string
	Standard              bool
	Module                *goModule
	EmbedPatterns         []string

	GoFiles, CgoFiles, CFiles, CXXFiles, HFiles, SFiles, SysoFiles, EmbedFiles []string
}

type goModule struct {
	Path, Version, Dir, GoMod string
	Replace                   *goModule
}

// buildGo compiles a main package. Go cross-compiles, so it never needs a container.
func buildGo(ctx context.Context, j *job) (plan, error) {
	binary := "bootstrap"
	if !strings.HasPrefix(j.spec.Runtime, "provided") {
		binary = cmp.Or(j.spec.Handler, binary)
	}
	if !hasGoFiles(j.trace, j.spec.Source) && firstFile(j.trace, j.spec.Source, "go.mod") == "" && firstFile(j.trace, j.spec.Source, binary) != "" {
		return packFolder(ctx, j) // It is compiled already.
	}
	env := []string{"GOOS=linux", "GOARCH=" + j.cpu("amd64", "arm64")}
	flags := []string{"-trimpath", "-buildvcs=false"}
	if j.options.Debug {
		flags = append(flags, "-gcflags=all=-N -l")
	}
	r := j.recipe("go")
	r.inSource = true
	tool, err := exec.LookPath("go")
	if err != nil {
		return plan{}, missing("go")
	}
	question := append([]string{"go list", tool, j.spec.Source, j.spec.Handler, j.architecture()}, environment(func(name string) bool {
		return strings.HasPrefix(name, "GO") || strings.HasPrefix(name, "CGO_") || name == "CC" || name == "PATH"
	})...)
	listed, err := j.memo(r.trace, keyOf(question...), func(t *cache.Trace) (cache.Record, error) {
		t.Quiet().Look(cache.Identity, tool)
		return j.listGo(ctx, t, env)
	})
	if err != nil {
		return plan{}, err
	}
	target, inputs := listed.Text[0], listed.Text[1]
	r.note(binary, inputs)
	r.note(flags...)

	step, err := r.step(func(ctx context.Context, s *site) ([]archive.Entry, error) {
		build := command{dir: target, env: env, args: slices.Concat([]string{"go", "build", "-o", s.temp("binary")}, flags)}
		if _, err := build.output(ctx, nil); err != nil {
			return nil, err
		}
		entry, err := entryOf(j.store.Trace(), s.temp("binary"))
		entry.Name, entry.Mode = binary, 0o755
		return []archive.Entry{entry}, err
	})
	return plan{step: step}, err
}

// listGo returns the main package's folder, and a digest of all that goes into its binary.
func (j *job) listGo(ctx context.Context, t *cache.Trace, env []string) (cache.Record, error) {
	l := &goListing{job: j, trace: t, dir: j.spec.Source, env: env}
	if other := filepath.Join(l.dir, j.spec.Handler); !hasGoFiles(t, l.dir) && hasGoFiles(t, other) {
		l.dir = other
	}
	began, err := j.store.Now()
	if err != nil {
		return cache.Record{}, err
	}
	if err := l.settings(ctx); err != nil {
		return cache.Record{}, err
	}
	if err := l.packages(ctx); err != nil {
		// The go command explains it best, when it is not told to carry on.
		_, explained := l.ask(ctx, "list", "-deps", "-buildvcs=false", "-f", "{{/**/}}")
		return cache.Record{}, cmp.Or(explained, err)
	}
	return cache.Record{Text: []string{l.dir, keyOf(l.inputs...).String()}}, steadySince(t, began)
}

// A goListing asks the go command what goes into a binary.
type goListing struct {
	job    *job
	trace  *cache.Trace
	dir    string
	env    []string
	inputs []string // the same in any checkout
}

func (l *goListing) ask(ctx context.Context, args ...string) (string, error) {
	output, err := l.job.ask(ctx, command{dir: l.dir, env: l.env, args: append([]string{"go"}, args...)})
	return string(output), err
}

func (l *goListing) add(name, path string) {
	entry, _ := entryOf(l.trace, path) // An absent file counts as the zero digest.
	l.inputs = append(l.inputs, name, entry.Digest.String())
}

func (l *goListing) settings(ctx context.Context) error {
	l.job.above(l.trace, l.dir, "go.mod", "go.sum", "go.work", "go.work.sum", filepath.Join("vendor", "modules.txt"))
	output, err := l.ask(ctx, "env", "GOENV", "GOROOT", "GOWORK",
		"GOVERSION", "GOFLAGS", "GOEXPERIMENT", "GOAMD64", "GOARM64", "GOFIPS140", "CGO_ENABLED", "CGO_CFLAGS", "CGO_LDFLAGS")
	if err != nil {
		return err
	}
	lines := strings.Split(output, "\n")
	settings, root, workspace := lines[0], lines[1], lines[2]
	l.inputs = lines[3:]
	l.trace.Quiet().Look(cache.Content, settings)
	l.trace.Quiet().Look(cache.Content, filepath.Join(root, "VERSION"))
	l.add("profile", filepath.Join(l.dir, "default.pgo"))
	if !filepath.IsAbs(workspace) {
		return nil
	}
	// Each module of a workspace has a say in the versions, imported or not.
	l.add("go.work", workspace)
	output, err = l.ask(ctx, "list", "-m", "-f", "{{.GoMod}}")
	for path := range strings.Lines(output) {
		l.trace.Look(cache.Content, strings.TrimSpace(path))
	}
	return err
}

// packages lists broken packages too, so that watch sees them mended.
func (l *goListing) packages(ctx context.Context) error {
	output, err := l.ask(ctx, "list", "-e", "-deps", "-buildvcs=false",
		"-json=Dir,ImportPath,Name,Standard,Module,EmbedPatterns,GoFiles,CgoFiles,CFiles,CXXFiles,HFiles,SFiles,SysoFiles,EmbedFiles")
	if err != nil {
		return err
	}
	var packages []goPackage
	for decoder := json.NewDecoder(strings.NewReader(output)); decoder.More(); {
		var p goPackage
		if err := decoder.Decode(&p); err != nil {
			return fmt.Errorf("read the output of go list: %w", err)
		}
		packages = append(packages, p)
	}
	if len(packages) == 0 || packages[len(packages)-1].Name != "main" {
		return fmt.Errorf("%s has no Go package main; point CodeUri at the function's main package", l.dir)
	}
	for _, p := range packages {
		l.inputs = append(l.inputs, p.ImportPath)
		switch module := p.Module; {
		case p.Standard:
		case module == nil || p.Dir == "":
			p.await(l.trace, packages)
			err = fmt.Errorf("the Go package %s is in no module; check go.mod", p.ImportPath)
		case module.Dir != "" && cmp.Or(module.Replace, module).Version != "" && within(p.Dir, module.Dir):
			l.inputs = append(l.inputs, cmp.Or(module.Replace, module).Path, cmp.Or(module.Replace, module).Version)
		default:
			err = cmp.Or(l.local(ctx, p), err)
		}
	}
	return err
}

// local adds a package whose files can be edited, and notes all that decides which files it has.
func (l *goListing) local(ctx context.Context, p goPackage) error {
	if l.inputs = append(l.inputs, p.Module.Version); p.Module.GoMod != "" {
		l.add("go.mod", p.Module.GoMod)
	}
	hasGoFiles(l.trace, p.Dir)
	for _, name := range slices.Concat(p.GoFiles, p.CgoFiles, p.CFiles, p.CXXFiles, p.HFiles, p.SFiles, p.SysoFiles, p.EmbedFiles) {
		l.add(name, filepath.Join(p.Dir, name))
	}
	for _, pattern := range p.EmbedPatterns {
		for _, path := range glob(l.trace, p.Dir, strings.TrimPrefix(pattern, "all:")) {
			if l.trace.Look(cache.Place, path) && isDir(path) {
				if _, err := l.job.scan(ctx, l.trace, path, filter{links: true}); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// await notes the folder where a package that was not found could appear.
func (p goPackage) await(t *cache.Trace, packages []goPackage) {
	for _, other := range packages {
		if module := other.Module; module != nil && cmp.Or(module.Replace, module).Version == "" {
			if rest, ok := strings.CutPrefix(p.ImportPath, module.Path+"/"); ok {
				t.Look(cache.Listing, filepath.Join(module.Dir, rest))
			}
		}
	}
}

// hasGoFiles notes the Go files in dir, those too that a build constraint leaves out today.
func hasGoFiles(t *cache.Trace, dir string) (found bool) {
	listing, _ := t.List(dir)
	for _, entry := range listing {
		if name := entry.Name(); strings.HasSuffix(name, ".go") && !strings.HasSuffix(name, "_test.go") {
			found = t.Look(cache.Content, filepath.Join(dir, name)) || found
		}
	}
	return found
}
