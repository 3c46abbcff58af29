package build

import (
	"context"
	"io"
	"slices"
	"strings"

	"skiff/internal/archive"
	"skiff/internal/blob"
	"skiff/internal/build/cache"
)

// minReuseSize is the size from which looking for compressed entries beats compressing.
const minReuseSize = 1 << 20

// Blob returns the artifact that a record holds.
func (j *Job) Blob(record cache.Record) blob.Blob {
	return blob.Blob{Digest: record.Blob.Digest, Size: record.Blob.Size, File: j.Cache.Path(record.Blob)}
}

// Zip writes a zip of entries into the cache.
func (j *Job) Zip(ctx context.Context, entries []archive.Entry) (cache.Record, error) {
	stored, err := j.Cache.Add(func(w io.Writer) error { return archive.Write(ctx, w, entries) })
	return cache.Record{Blob: stored, Unpacked: archive.TotalSize(entries)}, changedIfMissing(err)
}

// zipSource zips hashed files, which Lambda will unpack beside a dependency layer of layerSize.
func (j *Job) zipSource(ctx context.Context, files []archive.Entry, layerSize int64) (blob.Blob, error) {
	if len(files) == 0 || j.Spec.Kind != Plain {
		if err := CheckSize(files, j.Spec.Source); err != nil {
			return blob.Blob{}, err
		}
	}
	if layerSize > 0 && layerSize+archive.TotalSize(files) > cache.MaxCodeSize {
		layer := archive.Entry{Name: "the dependency layer", Size: layerSize}
		return blob.Blob{}, tooLarge(append(slices.Clip(files), layer))
	}
	record, err := j.cachedZip(ctx, Key("source", archive.Fingerprint(files)), files)
	return j.Blob(record), err
}

// cachedZip returns the zip of entries, which key names.
func (j *Job) cachedZip(ctx context.Context, key blob.Digest, entries []archive.Entry) (cache.Record, error) {
	return j.Cached(j.Trace, key, func(*cache.Trace) (cache.Record, error) {
		if err := j.builder.fileSlots.Acquire(ctx, 1); err != nil {
			return cache.Record{}, err
		}
		defer j.builder.fileSlots.Release(1)
		j.ReportStart()
		var uncompressed int64
		for _, entry := range entries {
			if entry.Path != "" {
				uncompressed += entry.Size
			}
		}
		if uncompressed < minReuseSize {
			return j.Zip(ctx, entries)
		}
		return j.zipIncrementally(ctx, entries)
	})
}

// zipIncrementally is Zip for a large folder: what has not changed since its last
// zip is copied from there, already compressed.
func (j *Job) zipIncrementally(ctx context.Context, entries []archive.Entry) (cache.Record, error) {
	key := Key("last zip", j.Spec.Source, j.zipDir())
	compressed := map[string]archive.Entry{} // by digest
	if last, ok := j.Cache.Get(key); ok {
		reader, err := archive.Open(j.Cache.Path(last.Blob))
		if err != nil {
			return cache.Record{}, err
		}
		defer reader.Close()
		digests := map[string]string{}
		for _, line := range last.Text {
			digest, name, _ := strings.Cut(line, " ")
			digests[name] = digest
		}
		for _, entry := range reader.Entries {
			compressed[digests[entry.Name]] = entry
		}
	}
	lines := make([]string, len(entries))
	entries = slices.Clone(entries)
	for i, entry := range entries {
		digest := entry.Digest.String()
		lines[i] = digest + " " + entry.Name
		if old, ok := compressed[digest]; ok && entry.Path != "" {
			old.Name = entry.Name
			old.Mode = entry.Mode
			entries[i] = old
		}
	}
	record, err := j.Zip(ctx, entries)
	if err != nil {
		return record, err
	}
	return record, j.Cache.Put(key, cache.Record{Blob: record.Blob, Text: lines})
}
