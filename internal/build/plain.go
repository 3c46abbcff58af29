package build

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"skiff/internal/archive"
	"skiff/internal/build/cache"
	"skiff/internal/build/paths"
)

// ShipFolder ships a folder as it stands.
func ShipFolder(ctx context.Context, j *Job) (Contents, error) {
	files, err := j.SourceFiles(ctx)
	return Contents{Files: files}, err
}

// shipCopied ships the files that the CDK has chosen, so none of skiff's rules applies.
func shipCopied(ctx context.Context, j *Job) (Contents, error) {
	filter := Filter{only: j.Spec.Copy, maxSize: j.maxSize()}
	files, err := j.Walk(ctx, j.Trace, j.Spec.Source, filter)
	if err != nil {
		return Contents{}, err
	}
	code, err := j.zipSource(ctx, files, 0)
	return Contents{Finished: &Result{Code: code}}, err
}

// A CompiledLanguage tells source code from compiled code, by the ends of file names.
type CompiledLanguage struct {
	Manifest string // what a build would need, for the message
	Source   []string
	Compiled []string
}

// ShipCompiled ships a folder that has no manifest, unless it holds only source
// code that the runtime could not load.
func ShipCompiled(ctx context.Context, j *Job, language CompiledLanguage) (Contents, error) {
	contents, err := ShipFolder(ctx, j)
	has := func(suffixes []string) bool {
		return slices.ContainsFunc(contents.Files, func(file archive.Entry) bool {
			return paths.HasSuffix(file.Name, suffixes...)
		})
	}
	if err == nil && has(language.Source) && !has(language.Compiled) {
		const advice = "add one, or point the template at the compiled code"
		err = fmt.Errorf("%s has source code but no %s; %s", j.Spec.Source, language.Manifest, advice)
	}
	return contents, err
}

// shipFile passes a zip or a jar through, and wraps any other file in a zip.
func shipFile(_ context.Context, j *Job) (Contents, error) {
	entry, err := j.Trace.Entry(j.Spec.Source, j.maxSize())
	if err != nil {
		return Contents{}, err
	}
	key := Key("file", entry.Name, entry.Digest.String())
	record, err := j.Cached(j.Trace, key, func(*cache.Trace) (cache.Record, error) { return j.storeIfZip(entry) })
	if err != nil || record.Blob.Digest.IsZero() {
		return Contents{Files: []archive.Entry{entry}}, err
	}
	code := j.Blob(record)
	if j.Spec.Kind != Plain {
		err = j.cachedCheck(code.Digest.String(), func() ([]string, error) { return j.inspectZip(code.File) })
	}
	return Contents{Finished: &Result{Code: code}}, err
}

// inspectZip checks a zip that is passed through to Lambda, as if it were made here.
func (j *Job) inspectZip(path string) (warnings []string, err error) {
	reader, err := archive.Open(path)
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	if err := CheckSize(reader.Entries, j.Spec.Source); err != nil {
		return nil, err
	}
	return j.inspectBinaries(reader.Entries)
}

// storeIfZip copies a zip into the cache. For any other file the record is empty.
func (j *Job) storeIfZip(entry archive.Entry) (cache.Record, error) {
	reader, err := archive.Open(entry.Path)
	if err != nil {
		if paths.HasSuffix(strings.ToLower(entry.Name), ".zip", ".jar", ".war") {
			return cache.Record{}, fmt.Errorf("%w; build that file again", err)
		}
		return cache.Record{}, nil
	}
	defer reader.Close()
	stored, err := j.Store(entry)
	return cache.Record{Blob: stored, Unpacked: archive.TotalSize(reader.Entries)}, err
}

// Store copies a file into the cache, where no later edit can reach it before it is uploaded.
func (j *Job) Store(entry archive.Entry) (cache.Blob, error) {
	j.ReportStart()
	return j.Cache.Add(func(w io.Writer) error {
		_, err := entry.WriteTo(w)
		return err
	})
}
