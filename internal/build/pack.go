package build

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"

	"skiff/internal/archive"
	"skiff/internal/build/cache"
)

const (
	// lambdaLimit is the most that Lambda unpacks for one function.
	lambdaLimit = 250 << 20
	// worthReusing is the size from which looking for compressed entries beats compressing.
	worthReusing = 1 << 20
)

var errCacheLost = errors.New("the build cache was deleted during the build; run the command again")

// fits returns an error if Lambda would refuse the entries made from source.
func fits(entries []archive.Entry, source string) error {
	if len(entries) == 0 {
		return fmt.Errorf("%s gives no files to ship; add the code, or check the path and %s", source, ignoreFile)
	}
	if archive.TotalSize(entries) > lambdaLimit {
		return tooLarge(entries)
	}
	return nil
}

func tooLarge(entries []archive.Entry) error {
	sizes := map[string]int64{}
	for _, entry := range entries {
		top, _, _ := strings.Cut(entry.Name, "/")
		sizes[top] += entry.Size
	}
	largest := slices.MaxFunc(sortedKeys(sizes), func(a, b string) int { return cmp.Compare(sizes[a], sizes[b]) })
	return fmt.Errorf("the code is past Lambda's limit of 250 MB unzipped, and %s takes %d MB; list what is not needed in %s, or use a container image",
		largest, sizes[largest]>>20, ignoreFile)
}

func (j *job) artifact(record cache.Record) Artifact {
	return Artifact{Digest: record.Blob.Digest, Size: record.Blob.Size, File: j.store.Path(record.Blob)}
}

// packSource zips hashed files, which Lambda will unpack beside so many other bytes.
func (j *job) packSource(ctx context.Context, files []archive.Entry, beside int64) (Artifact, error) {
	if err := fits(files, j.spec.Source); err != nil && (len(files) == 0 || j.spec.Kind != Plain) {
		return Artifact{}, err
	}
	if beside > 0 && beside+archive.TotalSize(files) > lambdaLimit {
		return Artifact{}, tooLarge(append(slices.Clip(files), archive.Entry{Name: "the dependency layer", Size: beside}))
	}
	record, err := j.pack(ctx, keyOf("source", fingerprint(files)), files)
	return j.artifact(record), err
}

// pack returns the zip of entries, which key names.
func (j *job) pack(ctx context.Context, key archive.Digest, entries []archive.Entry) (cache.Record, error) {
	return j.memo(j.trace, key, func(*cache.Trace) (cache.Record, error) {
		if err := j.packs.acquire(ctx); err != nil {
			return cache.Record{}, err
		}
		defer j.packs.release()
		j.announce()
		var loose int64
		for _, entry := range entries {
			if entry.Path != "" {
				loose += entry.Size
			}
		}
		if loose < worthReusing {
			return j.zip(ctx, entries)
		}
		return j.rezip(ctx, entries)
	})
}

func (j *job) zip(ctx context.Context, entries []archive.Entry) (cache.Record, error) {
	blob, err := j.store.Add(func(w io.Writer) error { return archive.Write(ctx, w, entries) })
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("%w: it %w", err, archive.ErrChanged)
	}
	return cache.Record{Blob: blob, Unpacked: archive.TotalSize(entries)}, err
}

// rezip is zip for a large folder: what has not changed since its last zip is
// copied from there, already compressed.
func (j *job) rezip(ctx context.Context, entries []archive.Entry) (cache.Record, error) {
	key := keyOf("last zip", j.spec.Source, j.folder())
	packed := map[string]archive.Entry{}
	if last, ok := j.store.Get(key); ok {
		reader, err := archive.Open(j.store.Path(last.Blob))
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
			packed[digests[entry.Name]] = entry
		}
	}
	lines := make([]string, len(entries))
	entries = slices.Clone(entries)
	for i, entry := range entries {
		digest := entry.Digest.String()
		lines[i] = digest + " " + entry.Name
		if old, ok := packed[digest]; ok && entry.Path != "" {
			old.Name, old.Mode = entry.Name, entry.Mode
			entries[i] = old
		}
	}
	record, err := j.zip(ctx, entries)
	if err != nil {
		return record, err
	}
	return record, j.store.Put(key, cache.Record{Blob: record.Blob, Text: lines})
}
