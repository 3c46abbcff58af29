package golang

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"skiff/internal/build"
	"skiff/internal/build/cache"
	"skiff/internal/build/paths"
)

// packageFields are the fields of goPackage. Asking for no others saves "go list" work.
const packageFields = "Dir,ImportPath,Name,Standard,Module,EmbedPatterns," +
	"GoFiles,CgoFiles,CFiles,CXXFiles,HFiles,SFiles,SysoFiles,EmbedFiles," +
	"CgoCFLAGS,CgoCPPFLAGS,CgoCXXFLAGS,CgoLDFLAGS"

// A goPackage is what "go list" says of one package.
type goPackage struct {
	Dir, ImportPath, Name string
	Standard              bool
	Module                *goModule
	EmbedPatterns         []string

	GoFiles, CgoFiles, CFiles, CXXFiles, HFiles, SFiles, SysoFiles, EmbedFiles []string

	CgoCFLAGS, CgoCPPFLAGS, CgoCXXFLAGS, CgoLDFLAGS []string
}

func (p goPackage) files() []string {
	return slices.Concat(p.GoFiles, p.CgoFiles, p.CFiles, p.CXXFiles, p.HFiles, p.SFiles, p.SysoFiles, p.EmbedFiles)
}

type goModule struct {
	Path, Version, Dir, GoMod string
	Replace                   *goModule
}

// used returns the module that the build takes in place of m, or else m.
func (m *goModule) used() *goModule { return cmp.Or(m.Replace, m) }

// A listing asks the go command what goes into a binary.
type listing struct {
	job    *build.Job
	trace  *cache.Trace
	dir    string // of the main package
	env    []string
	inputs []string // the same in any checkout

	tagsFlag string
	cppFlags string   // the user's own
	cInputs  []string // the inputs that the go command does not track
}

func (l *listing) program() program {
	inputs := build.Key(slices.Concat(l.inputs, l.cInputs)...)
	p := program{dir: l.dir, inputs: inputs.String(), tagsFlag: l.tagsFlag}
	if len(l.cInputs) > 0 {
		// The go command's own cache would be stale too, but it does go by the flags.
		p.cppFlags = l.cppFlags + " -DSKIFF_INPUTS_" + build.Key(l.cInputs...).String()
	}
	return p
}

// findMain moves to the folder that Handler names, if that has Go files and the source's are no main package.
func (l *listing) findMain(ctx context.Context) {
	handlerDir := filepath.Join(l.dir, l.job.Spec.Handler)
	sourceHasGo := hasGoFiles(l.trace, l.dir)
	if handlerDir == l.dir || !hasGoFiles(l.trace, handlerDir) {
		return
	}
	if sourceHasGo {
		l.trackModule()
		name, _ := l.query(ctx, "list", "-e", "-find", "-buildvcs=false", "-f", "{{.Name}}") // The next query explains.
		if strings.TrimSpace(name) == "main" {
			return
		}
	}
	l.dir = handlerDir
}

func (l *listing) run(ctx context.Context) error {
	l.findMain(ctx)
	l.trackModule()
	began, err := l.job.Cache.Now()
	if err != nil {
		return err
	}
	if err := l.addSettings(ctx); err != nil {
		return err
	}
	if err := l.addPackages(ctx); err != nil {
		// The go command explains it best, when it is not told to carry on.
		_, explained := l.listDependencies(ctx, "-f", "{{/**/}}")
		return cmp.Or(explained, err)
	}
	return build.CheckUnchangedSince(l.trace, began)
}

func (l *listing) query(ctx context.Context, args ...string) (string, error) {
	output, err := l.job.Query(ctx, build.Command{Dir: l.dir, Env: l.env, Args: append([]string{"go"}, args...)})
	return string(output), err
}

func (l *listing) listDependencies(ctx context.Context, flags ...string) (string, error) {
	args := slices.Concat([]string{"list", "-deps", "-buildvcs=false"}, strings.Fields(l.tagsFlag), flags)
	return l.query(ctx, args...)
}

// addFile adds a file. One that is absent counts as the zero digest.
func (l *listing) addFile(name, path string) {
	entry, err := l.trace.Entry(path, cache.MaxCodeSize)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		l.trace.Refuse(err)
	}
	l.inputs = append(l.inputs, name, entry.Digest.String())
}

// trackModule comes before any query in a folder, so that the go command meets no file that it would hang on.
func (l *listing) trackModule() {
	l.job.FindUpward(l.trace, l.dir, "go.mod", "go.sum", "go.work", "go.work.sum", "vendor/modules.txt")
}

func (l *listing) addSettings(ctx context.Context) error {
	unkeyed := []string{"GOENV", "GOROOT", "GOWORK", "CGO_CPPFLAGS"}
	settings := []string{
		"GOVERSION", "GOFLAGS", "GOEXPERIMENT", "GOAMD64", "GOARM64", "GOFIPS140",
		"CGO_ENABLED", "CGO_CFLAGS", "CGO_LDFLAGS",
	}
	names := slices.Concat(unkeyed, settings)
	output, err := l.query(ctx, append([]string{"env"}, names...)...)
	if err != nil {
		return err
	}
	lines := strings.Split(output, "\n")
	if len(lines) < len(names) {
		return fmt.Errorf("go env printed %d lines for %d settings; check the go on PATH", len(lines), len(names))
	}
	value := func(name string) string { return lines[slices.Index(names, name)] }
	l.inputs = slices.Clone(lines[len(unkeyed):])
	l.cppFlags = value("CGO_CPPFLAGS")
	if value("CGO_ENABLED") == "1" {
		l.tagsFlag = staticTags(value("GOFLAGS"))
	}
	workspace := value("GOWORK")
	l.trace.Unwatched().Track(cache.Content, value("GOENV"))
	l.trace.Unwatched().Track(cache.Content, filepath.Join(value("GOROOT"), "VERSION"))
	l.addFile("profile", filepath.Join(l.dir, "default.pgo"))
	if !filepath.IsAbs(workspace) {
		return nil
	}
	// Each module of a workspace has a say in the versions, imported or not.
	l.addFile("go.work", workspace)
	output, err = l.query(ctx, "list", "-m", "-f", "{{.GoMod}}")
	for path := range strings.Lines(output) {
		l.trace.Track(cache.Content, strings.TrimSpace(path))
	}
	return err
}

// packages returns the main package, last, and all that it imports. It lists
// broken packages too, so that watch sees them repaired.
func (l *listing) packages(ctx context.Context) ([]goPackage, error) {
	output, err := l.listDependencies(ctx, "-e", "-json="+packageFields)
	if err != nil {
		return nil, err
	}
	var packages []goPackage
	for decoder := json.NewDecoder(strings.NewReader(output)); decoder.More(); {
		var p goPackage
		if err := decoder.Decode(&p); err != nil {
			return nil, fmt.Errorf("read the output of go list: %w", err)
		}
		packages = append(packages, p)
	}
	if len(packages) == 0 || packages[len(packages)-1].Name != "main" {
		return nil, fmt.Errorf("%s has no Go package main; point CodeUri at the function's main package", l.dir)
	}
	return packages, nil
}

func (l *listing) addPackages(ctx context.Context) error {
	packages, err := l.packages(ctx)
	for _, p := range packages {
		l.inputs = append(l.inputs, p.ImportPath)
		switch {
		case p.Standard:
		case p.Module == nil || p.Dir == "":
			l.trackMissing(p, packages)
			err = fmt.Errorf("the Go package %s is in no module; check go.mod", p.ImportPath)
		case p.Module.used().Version != "" && paths.Within(p.Dir, p.Module.Dir):
			l.inputs = append(l.inputs, p.Module.used().Path, p.Module.used().Version)
		default:
			err = cmp.Or(l.addLocal(ctx, p), err)
		}
	}
	return err
}

// addLocal adds a package whose files can be edited, and tracks all that decides which files it has.
func (l *listing) addLocal(ctx context.Context, p goPackage) error {
	l.inputs = append(l.inputs, p.Module.Version)
	if p.Module.GoMod != "" {
		l.addFile("go.mod", p.Module.GoMod)
	}
	hasGoFiles(l.trace, p.Dir)
	for _, name := range p.files() {
		l.addFile(name, filepath.Join(p.Dir, name))
	}
	for _, pattern := range p.EmbedPatterns {
		for _, path := range l.trace.Glob(p.Dir, strings.TrimPrefix(pattern, "all:")) {
			if !l.trace.Exists(path) || !paths.IsDir(path) {
				continue
			}
			if err := l.job.TrackFolders(ctx, l.trace, path, build.Filter{KeepLinks: true}); err != nil {
				return err
			}
		}
	}
	return l.addCInputs(p)
}

// trackMissing tracks the folder where a package that was not found could appear.
func (l *listing) trackMissing(missing goPackage, packages []goPackage) {
	for _, p := range packages {
		if p.Module == nil || p.Module.used().Version != "" {
			continue
		}
		if rest, ok := strings.CutPrefix(missing.ImportPath, p.Module.Path+"/"); ok {
			l.trace.Track(cache.Listing, filepath.Join(p.Module.Dir, rest))
		}
	}
}
