package project

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"skiff/internal/archive"
	"skiff/internal/artifact"
	"skiff/internal/build"
	"skiff/template"
)

// maxFile bounds a file that is uploaded as it is, from memory.
const maxFile = 64 << 20

// An Output is what became of a source.
type Output struct {
	Code         artifact.Blob
	Dependencies *artifact.Blob
	Handler      string
	SourceMaps   bool
	Inputs       []string
	Err          error
}

// Outputs holds outputs by their source's Key. A source without one is not built yet.
type Outputs map[string]Output

// Known returns the digest of the live artifact that a build key would make.
type Known func(key string) (archive.Digest, bool)

// Build builds or reads the source.
func (s *Source) Build(ctx context.Context, builder *build.Builder, known Known) Output {
	out := s.build(ctx, builder, known)
	if out.Err != nil {
		out.Err = fmt.Errorf("%s: %w", s.place, out.Err)
	}
	return out
}

func (s *Source) build(ctx context.Context, builder *build.Builder, known Known) Output {
	if path := s.Spec.Source; path != "" {
		out := Output{Inputs: []string{path}}
		info, err := os.Stat(path)
		asItIs := !s.IsCode() || s.Content == template.Definition
		switch {
		case errors.Is(err, fs.ErrNotExist):
			out.Err = fmt.Errorf("%s %s does not exist; %s", s.Path[len(s.Path)-1], s.Value.Text, mendPath(path))
		case err != nil:
			out.Err = err
		case s.Content == template.Definition && info.IsDir():
			out.Err = fmt.Errorf("%s is a folder; name the definition's file", s.Value.Text)
		case !asItIs || info.IsDir() || filepath.Ext(path) == ".zip":
			return newOutput(builder.Build(ctx, s.Spec, known))
		case info.Size() > maxFile || !info.Mode().IsRegular():
			out.Err = fmt.Errorf("%s is not a file of at most %d MB; upload it yourself and name its s3:// URI", s.Value.Text, maxFile>>20)
		default:
			var data []byte
			data, out.Err = os.ReadFile(path)
			out.Code = artifact.NewBlob(data)
		}
		return out
	}
	return newOutput(builder.Build(ctx, s.Spec, known))
}

func newOutput(result build.Result, err error) Output {
	blob := func(a build.Artifact) artifact.Blob {
		return artifact.Blob{Digest: a.Digest, Size: a.Size, File: a.File, BuildKey: a.Key}
	}
	out := Output{Code: blob(result.Code), Handler: result.Handler, SourceMaps: result.SourceMaps, Inputs: result.Inputs, Err: err}
	if result.Dependencies != nil {
		out.Dependencies = new(blob(*result.Dependencies))
	}
	return out
}

// Has reports whether one of the output's blobs is among those.
func (o Output) Has(digests []archive.Digest) bool {
	return slices.Contains(digests, o.Code.Digest) || o.Dependencies != nil && slices.Contains(digests, o.Dependencies.Digest)
}

// BuildAll builds sources in parallel into outputs, and reports every failure.
func BuildAll(ctx context.Context, builder *build.Builder, sources []*Source, known Known, outputs Outputs) error {
	built := make([]Output, len(sources))
	var builds sync.WaitGroup
	for i, source := range sources {
		builds.Go(func() { built[i] = source.Build(ctx, builder, known) })
	}
	builds.Wait()
	var failures []error
	for i, source := range sources {
		outputs[source.Key], failures = built[i], append(failures, built[i].Err)
	}
	return errors.Join(failures...)
}
