// Package golang compiles Go functions.
package golang

import (
	"cmp"
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"skiff/internal/archive"
	"skiff/internal/build"
	"skiff/internal/build/cache"
)

// Build compiles a main package. Go cross-compiles, so it never needs a container.
func Build(ctx context.Context, j *build.Job) (build.Contents, error) {
	binary := "bootstrap"
	if !j.HasCustomRuntime() {
		binary = cmp.Or(j.Spec.Handler, binary)
	}
	if isCompiled(j, binary) {
		return build.ShipFolder(ctx, j)
	}
	env := []string{"GOOS=linux", "GOARCH=" + j.CPU("amd64", "arm64")}
	if j.Options.ForHost {
		env = []string{"GOOS=" + runtime.GOOS, "GOARCH=" + runtime.GOARCH}
	}
	flags := []string{"-trimpath", "-buildvcs=false"}
	if j.Options.Debug {
		flags = append(flags, "-gcflags=all=-N -l")
	}
	r := j.NewRecipe("go")
	r.InSource = true
	main, err := cachedListing(ctx, r, env)
	if err != nil {
		return build.Contents{}, err
	}
	flags = append(flags, strings.Fields(main.tagsFlag)...)
	if main.cppFlags != "" {
		env = append(env, "CGO_CPPFLAGS="+main.cppFlags)
	}
	r.AddToKey(binary, main.inputs)
	r.AddToKey(flags...)
	r.AddToKey(env...)

	step, err := r.Step(func(ctx context.Context, w *build.Workdir) ([]archive.Entry, error) {
		output := w.Temp("binary")
		args := slices.Concat([]string{"go", "build", "-o", output}, flags)
		command := build.Command{Dir: main.dir, Env: env, Args: args}
		if _, err := command.Output(ctx); err != nil {
			return nil, err
		}
		entry, err := j.Cache.Trace().Entry(output, cache.MaxCodeSize)
		if err != nil {
			return nil, err
		}
		entry.Name = binary
		entry.Mode = 0o755
		entries := []archive.Entry{entry}
		if j.Options.ForHost {
			return entries, nil // Lambda never sees it
		}
		if err := j.CheckBinaries(entries); err != nil {
			const static = "GOFLAGS=-ldflags=-extldflags=-static links it statically"
			return nil, fmt.Errorf("%w\nthe program uses cgo: CGO_ENABLED=0 turns that off, and %s", err, static)
		}
		return entries, nil
	})
	return build.Contents{Step: step}, err
}

// HandlerFiles returns the binary that the go1.x runtime starts.
func HandlerFiles(handler string) []string { return []string{handler} }

// isCompiled reports whether the source folder has the binary, and nothing to make it from.
func isCompiled(j *build.Job, binary string) bool {
	source := j.Spec.Source
	hasSource := hasGoFiles(j.Trace, source) || j.Trace.HasManifest(filepath.Join(source, "go.mod"))
	return !hasSource && j.Trace.HasFile(filepath.Join(source, binary))
}

// A program is what a listing found out about a main package.
type program struct {
	dir      string
	inputs   string // a digest of all that goes into its binary
	tagsFlag string // if cgo is on
	cppFlags string // if its C code has inputs that the go command does not track
}

func cachedListing(ctx context.Context, r *build.Recipe, env []string) (program, error) {
	j := r.Job
	tool, err := exec.LookPath("go")
	if err != nil {
		return program{}, build.MissingTool("go")
	}
	question := []string{"go program", tool, j.Spec.Source, j.Spec.Handler}
	key := build.Key(slices.Concat(question, env, build.Environment(affectsGo))...)
	record, err := j.Cached(r.Trace, key, func(t *cache.Trace) (cache.Record, error) {
		t.Unwatched().Track(cache.Identity, tool)
		l := &listing{job: j, trace: t, dir: j.Spec.Source, env: env}
		err := l.run(ctx)
		p := l.program()
		return cache.Record{Text: []string{p.dir, p.inputs, p.tagsFlag, p.cppFlags}}, err
	})
	if err != nil {
		return program{}, err
	}
	text := record.Text
	return program{dir: text[0], inputs: text[1], tagsFlag: text[2], cppFlags: text[3]}, nil
}

func affectsGo(variable string) bool {
	own := strings.HasPrefix(variable, "GO") || strings.HasPrefix(variable, "CGO_")
	return own || variable == "CC" || variable == "PATH"
}

// hasGoFiles tracks the Go files in dir, those too that a build constraint leaves out today.
func hasGoFiles(t *cache.Trace, dir string) bool {
	found := false
	listing, _ := t.List(dir)
	for _, entry := range listing {
		name := entry.Name()
		isSource := strings.HasSuffix(name, ".go") && !strings.HasSuffix(name, "_test.go")
		if isSource && t.HasFile(filepath.Join(dir, name)) {
			found = true
		}
	}
	return found
}
