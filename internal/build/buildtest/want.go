package buildtest

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/go-cmp/cmp"

	"skiff/internal/archive"
	"skiff/internal/blob"
	"skiff/internal/build"
	"skiff/internal/build/paths"
	"skiff/internal/localrun"
)

// Names returns the files' names, sorted.
func (f Files) Names() []string { return slices.Sorted(maps.Keys(f)) }

// Unzip returns the files in an artifact, which must match its digest.
func (p *Project) Unzip(artifact blob.Blob) Files {
	p.Helper()
	digest, err := blob.SumFile(artifact.File)
	p.Must(err)
	if digest != artifact.Digest {
		p.Fatalf("the file has digest %s, not %s", digest, artifact.Digest)
	}
	reader, err := archive.Open(artifact.File)
	p.Must(err)
	defer reader.Close()
	files := Files{}
	for _, entry := range reader.Entries {
		data, err := entry.Bytes()
		p.Must(err)
		files[entry.Name] = string(data)
		if entry.Mode&os.ModeSymlink != 0 {
			files[entry.Name] = "-> " + string(data)
		}
	}
	return files
}

// WantError builds, and checks that the error has each of words.
func (p *Project) WantError(spec build.Spec, words ...string) build.Result {
	p.Helper()
	result, err := p.Try(spec)
	if err == nil {
		p.Fatal("the build did not fail")
	}
	for _, word := range words {
		if !strings.Contains(err.Error(), word) {
			p.Errorf("the error lacks %q: %v", word, err)
		}
	}
	return result
}

// WantCached checks that another build does no work and gives the same artifact.
func (p *Project) WantCached(spec build.Spec, want build.Result) {
	p.Helper()
	before := p.Misses
	got := p.Build(spec)
	if p.Misses != before {
		p.Error("another build was not a cache hit")
	}
	if got.Code.Digest != want.Code.Digest {
		p.Errorf("another build gave %s, want %s", got.Code.Digest, want.Code.Digest)
	}
}

// WantReproducible checks that another checkout gives the same bytes under the same key.
func (p *Project) WantReproducible(spec build.Spec, want build.Result) {
	p.Helper()
	got := p.Checkout().Build(spec).Code
	if got.BuildKey != want.Code.BuildKey {
		p.Errorf("another checkout gave key %q, want %q", got.BuildKey, want.Code.BuildKey)
	}
	if got.Digest != want.Code.Digest {
		p.Errorf("another checkout gave another zip:\n%s", cmp.Diff(p.Unzip(want.Code), p.Unzip(got)))
	}
}

// WantFiles checks that an artifact has these names and no others.
func (p *Project) WantFiles(artifact blob.Blob, names ...string) {
	p.Helper()
	slices.Sort(names)
	if diff := cmp.Diff(names, p.Unzip(artifact).Names()); diff != "" {
		p.Errorf("the zip's names (-want +got):\n%s", diff)
	}
}

// WantWatched checks that a change to each of names would be seen, and none outside the project.
func (p *Project) WantWatched(result build.Result, names ...string) {
	p.Helper()
	for _, name := range names {
		path := p.Path(name)
		if !slices.Contains(result.Inputs, path) && !slices.Contains(result.Inputs, filepath.Dir(path)) {
			p.Errorf("%s is not among the inputs %q", name, result.Inputs)
		}
	}
	for _, input := range result.Inputs {
		if !paths.Within(input, p.Root) || paths.Within(input, p.Options.Dir) {
			p.Errorf("%s is an input", input)
		}
	}
}

// WantOutput unpacks a result as Lambda would, and checks the output of a command run there.
func (p *Project) WantOutput(result build.Result, want string, args ...string) {
	p.Helper()
	task := p.TempDir()
	opt := p.TempDir()
	p.Must(archive.Extract(result.Code.File, task))
	if result.Dependencies != nil {
		p.Must(archive.Extract(result.Dependencies.File, opt))
	}
	env := []string{"CLASSPATH=.:lib/*:" + opt + "/java/lib/*"}
	if got := p.Run(task, env, args...); got != want {
		p.Errorf("the handler gave %q, want %q", got, want)
	}
}

// WantWarning checks that there was one warning since the last call, with that text in it. For "" there must be none.
func (p *Project) WantWarning(text string) {
	p.Helper()
	warnings := p.warnings
	p.warnings = nil
	if text == "" && len(warnings) == 0 {
		return
	}
	if text == "" || len(warnings) != 1 || !strings.Contains(warnings[0], text) {
		p.Errorf("the warnings are %q, want %q", warnings, text)
	}
}

// WantReply invokes a result behind Lambda's Runtime API, with its dependencies
// and other layers, and checks the string that it replies with.
func (p *Project) WantReply(spec build.Spec, result build.Result, want string, layers ...blob.Blob) {
	p.Helper()
	if result.Dependencies != nil {
		layers = append(layers, *result.Dependencies)
	}
	runner := localrun.NewRunner(func(warning string) { p.Log(warning) })
	defer func() { p.Must(runner.Close()) }()
	fn := localrun.Function{
		Runtime: spec.Runtime,
		Handler: spec.Handler,
		Timeout: time.Minute,
		Code:    result.Code,
		Layers:  layers,
	}
	if result.Handler != "" {
		fn.Handler = result.Handler
	}
	log := func(_ string, lines []localrun.Line) { p.Log(lines) }
	got, err := runner.Invoke(p.Context(), fn, localrun.Invocation{RequestID: "1", Event: []byte("{}"), Log: log})
	p.Must(err)
	if string(got.Payload) != strconv.Quote(want) {
		p.Errorf("the function replied %s, want %q", got.Payload, want)
	}
}
