package workspace

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"skiff/internal/blob"
	"skiff/internal/build"
	"skiff/internal/textfile"
	"skiff/template"
)

// maxFile bounds a file that is uploaded as it is, from memory.
const maxFile = 64 << 20

// An Output is what became of a source.
type Output struct {
	build.Result
	Err error
}

// Outputs holds outputs by their source's Key. A source without one is not built yet.
type Outputs map[string]Output

// Known returns the digest of the live artifact that a build key would make.
// A build that it knows is skipped, and gives a blob with no content.
type Known func(key string) (blob.Digest, bool)

// BuildAll builds sources in parallel, and reports every failure. Known may be nil.
func (w *Workspace) BuildAll(ctx context.Context, sources []*Source, known Known) (Outputs, error) {
	built := make([]Output, len(sources))
	var builds sync.WaitGroup
	for i, source := range sources {
		builds.Go(func() { built[i] = w.Build(ctx, source, known) })
	}
	builds.Wait()
	outputs := Outputs{}
	var failures []error
	for i, source := range sources {
		outputs[source.Key] = built[i]
		failures = append(failures, built[i].Err)
	}
	return outputs, errors.Join(failures...)
}

// Build builds a source, or reads it if it is a file that ships as it is.
func (w *Workspace) Build(ctx context.Context, s *Source, known Known) Output {
	result := build.Result{Inputs: []string{s.Spec.Source}}
	isPlainFile, err := s.inspect()
	switch {
	case err != nil:
	case isPlainFile:
		result.Code, err = readBlob(s.Spec.Source)
	default:
		result, err = w.builder.Build(ctx, s.Spec, known)
	}
	if err != nil {
		err = fmt.Errorf("%s: %w", s.place, err)
	}
	return Output{result, err}
}

// inspect checks that the source is there, and reports whether it is a file that needs no packing.
func (s *Source) inspect() (isPlainFile bool, err error) {
	path := s.Spec.Source
	if path == "" || s.IsFolder() { // an image with a Dockerfile, or a folder that its build may make
		return false, nil
	}
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return false, fmt.Errorf("%s %s does not exist; %s", s.property(), s.Value.Text, missingPathAdvice(path))
	case err != nil:
		return false, err
	case s.Content == template.Definition && info.IsDir():
		return false, fmt.Errorf("%s is a folder; name the definition's file", s.Value.Text)
	case s.isBuilt() || info.IsDir() || filepath.Ext(path) == ".zip":
		return false, nil
	case info.Size() > maxFile || !info.Mode().IsRegular():
		return false, fmt.Errorf("%s is not a file of at most %d MB; upload it yourself and name its s3:// URI",
			s.Value.Text, maxFile>>20)
	}
	return true, nil
}

func readBlob(path string) (blob.Blob, error) {
	data, err := textfile.Read(path, maxFile)
	return blob.New(data), err
}
