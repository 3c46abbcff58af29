package build

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"skiff/internal/archive"
	"skiff/internal/build/cache"
)

// packFolder ships a folder as it stands.
func packFolder(ctx context.Context, j *job) (plan, error) {
	files, err := j.source(ctx)
	return plan{files: files}, err
}

// packCompiled ships a folder that has no manifest, unless it holds only source
// code that the runtime could not load.
func packCompiled(ctx context.Context, j *job, manifest string, sources, compiled []string) (plan, error) {
	p, err := packFolder(ctx, j)
	if err == nil && anyEndsIn(p.files, sources...) && !anyEndsIn(p.files, compiled...) {
		err = fmt.Errorf("%s has source code but no %s; add one, or point the template at the compiled code", j.spec.Source, manifest)
	}
	return p, err
}

// packFile passes a zip or a jar through, and wraps any other file in a zip.
func packFile(_ context.Context, j *job) (plan, error) {
	entry, err := entryOf(j.trace, j.spec.Source)
	if err != nil {
		return plan{}, err
	}
	record, err := j.memo(j.trace, keyOf("file", entry.Name, entry.Digest.String()), func(*cache.Trace) (record cache.Record, err error) {
		reader, err := archive.Open(entry.Path)
		if err != nil {
			if !slices.Contains([]string{".zip", ".jar", ".war"}, strings.ToLower(filepath.Ext(entry.Name))) {
				return record, nil
			}
			return record, fmt.Errorf("%w; build that file again", err)
		}
		defer reader.Close()
		if record.Unpacked = archive.TotalSize(reader.Entries); j.spec.Kind != Plain {
			if err := fits(reader.Entries, entry.Path); err != nil {
				return record, err
			}
		}
		record.Blob, err = j.keep(entry)
		return record, err
	})
	if err != nil || record.Blob.Digest.IsZero() {
		return plan{files: []archive.Entry{entry}}, err
	}
	return plan{done: &Result{Code: j.artifact(record)}}, nil
}

// keep copies a file into the cache, where no later edit can reach it before it is uploaded.
func (j *job) keep(entry archive.Entry) (cache.Blob, error) {
	j.announce()
	return j.store.Add(func(w io.Writer) error {
		_, err := entry.WriteTo(w)
		return err
	})
}
