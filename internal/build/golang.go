package build

import (
	"bytes"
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
	if !hasGoFiles(j.trace, j.spec.Source) && first(j.trace, j.spec.Source, "go.mod") == "" && first(j.trace, j.spec.Source, binary) != "" {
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
		entry, err := file(j.store.Trace(), s.temp("binary"))
		entry.Name, entry.Mode = binary, 0o755
		return []archive.Entry{entry}, err
	})
	return plan{step: step}, err
}

// listGo returns the main package's folder, and a digest of all that goes into its binary.
func (j *job) listGo(ctx context.Context, t *cache.Trace, env []string) (cache.Record, error) {
	dir := j.spec.Source
	if other := filepath.Join(dir, j.spec.Handler); !hasGoFiles(t, dir) && hasGoFiles(t, other) {
		dir = other
	}
	began, err := j.store.Now()
	if err != nil {
		return cache.Record{}, err
	}
	j.above(t, dir, "go.mod", "go.sum", "go.work", "go.work.sum", filepath.Join("vendor", "modules.txt"))
	output, err := j.ask(ctx, command{dir: dir, env: env, args: []string{"go", "env", "GOENV", "GOROOT", "GOWORK",
		"GOVERSION", "GOFLAGS", "GOEXPERIMENT", "GOAMD64", "GOARM64", "GOFIPS140", "CGO_ENABLED", "CGO_CFLAGS", "CGO_LDFLAGS"}})
	if err != nil {
		return cache.Record{}, err
	}
	settings := strings.Split(string(output), "\n")
	t.Quiet().Look(cache.Content, settings[0])
	t.Quiet().Look(cache.Content, filepath.Join(settings[1], "VERSION"))
	inputs := settings[3:]
	addFile := func(name, path string) {
		entry, _ := file(t, path) // An absent file counts as the zero digest.
		inputs = append(inputs, name, entry.Digest.String())
	}
	if filepath.IsAbs(settings[2]) {
		addFile("go.work", settings[2])
	}
	addFile("profile", filepath.Join(dir, "default.pgo"))

	// With -e a broken package is listed too, so that watch sees it mended; the compiler then reports it.
	output, err = j.ask(ctx, command{dir: dir, env: env, args: []string{"go", "list", "-e", "-deps", "-buildvcs=false",
		"-json=Dir,ImportPath,Name,Standard,Module,EmbedPatterns,GoFiles,CgoFiles,CFiles,CXXFiles,HFiles,SFiles,SysoFiles,EmbedFiles"}})
	if err != nil {
		return cache.Record{}, err
	}
	var packages []goPackage
	for decoder := json.NewDecoder(bytes.NewReader(output)); decoder.More(); {
		var p goPackage
		if err := decoder.Decode(&p); err != nil {
			return cache.Record{}, fmt.Errorf("read the output of go list: %w", err)
		}
		packages = append(packages, p)
	}
	if len(packages) == 0 || packages[len(packages)-1].Name != "main" {
		return cache.Record{}, fmt.Errorf("%s has no Go package main; point CodeUri at the function's main package", dir)
	}
	for _, p := range packages {
		inputs = append(inputs, p.ImportPath)
		switch module := p.Module; {
		case p.Standard:
		case module == nil:
			p.await(t, packages)
		case module.Dir != "" && cmp.Or(module.Replace, module).Version != "" && within(p.Dir, module.Dir):
			inputs = append(inputs, cmp.Or(module.Replace, module).Path, cmp.Or(module.Replace, module).Version)
		default:
			if inputs = append(inputs, module.Version); module.GoMod != "" {
				addFile("go.mod", module.GoMod)
			}
			if err := p.observe(ctx, j, t); err != nil {
				return cache.Record{}, err
			}
			for _, name := range slices.Concat(p.GoFiles, p.CgoFiles, p.CFiles, p.CXXFiles, p.HFiles, p.SFiles, p.SysoFiles, p.EmbedFiles) {
				addFile(name, filepath.Join(p.Dir, name))
			}
		}
		if p.Dir == "" {
			err = fmt.Errorf("the Go package %s cannot be found", p.ImportPath)
		}
	}
	if err != nil {
		// The go command explains it best, and the answer must not be cached.
		_, explained := j.ask(ctx, command{dir: dir, env: env, args: []string{"go", "list", "-deps", "-buildvcs=false", "-f", "{{/**/}}"}})
		return cache.Record{}, cmp.Or(explained, err)
	}
	return cache.Record{Text: []string{dir, keyOf(inputs...).String()}}, untouched(t, began)
}

// observe notes all that decides which files a local package has.
func (p goPackage) observe(ctx context.Context, j *job, t *cache.Trace) error {
	hasGoFiles(t, p.Dir)
	for _, pattern := range p.EmbedPatterns {
		for _, path := range glob(t, p.Dir, strings.TrimPrefix(pattern, "all:")) {
			if t.Look(cache.Place, path) && isDir(path) {
				if _, err := j.scan(ctx, t, path, filter{}); err != nil {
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
