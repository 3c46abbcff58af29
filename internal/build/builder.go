// Package build turns source folders into Lambda artifacts.
package build

import (
	"bytes"
	"context"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"skiff/internal/archive"
	"skiff/telemetry"
)

// Options are the settings that all builds of a run share.
type Options struct {
	Dir  string // the project's .skiff folder
	Root string // the root template's folder

	NoCache, InSource, UseContainer, Debug bool

	Events *telemetry.Stream
}

// A Builder makes artifacts. It is safe for concurrent use.
type Builder struct{ options Options }

// New returns a Builder.
func New(options Options) *Builder { return &Builder{options} }

// Build zips the source of spec.
func (b *Builder) Build(ctx context.Context, spec Spec, _ func(key string) (archive.Digest, bool)) (result Result, err error) {
	var entries []archive.Entry
	err = filepath.Walk(spec.Source, func(path string, info fs.FileInfo, err error) error {
		switch {
		case err != nil:
			return err
		case info.IsDir() && slices.Contains([]string{".skiff", ".git", ".aws-sam"}, info.Name()):
			return fs.SkipDir
		case info.IsDir() || path == spec.Source:
			result.Inputs = append(result.Inputs, path)
		case !Junk(info.Name()):
			name, _ := filepath.Rel(spec.Source, path)
			entries = append(entries, archive.Entry{Name: filepath.ToSlash(name), Path: path, Mode: info.Mode(), Size: info.Size()})
		}
		return nil
	})
	if err != nil {
		return result, err
	}
	data, err := os.ReadFile(spec.Source)
	if err != nil {
		var zip bytes.Buffer
		if err := archive.Write(ctx, &zip, entries); err != nil {
			return result, err
		}
		data = zip.Bytes()
	}
	digest := archive.Sum(data)
	result.Code = Artifact{Digest: digest, Size: int64(len(data)), File: filepath.Join(b.options.Dir, "cache", digest.String())}
	return result, archive.WriteFile(result.Code.File, data)
}

// Close saves what the next run can use. The Builder stays usable.
func (b *Builder) Close() error { return nil }

// Junk reports whether a file name is an editor's swap or backup file.
func Junk(name string) bool { return strings.HasSuffix(name, "~") || strings.HasSuffix(name, ".swp") }

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
