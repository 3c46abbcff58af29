package build

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"skiff/internal/archive"
	"skiff/internal/blob"
	"skiff/internal/build/cache"
)

// MinLayerSize is the size from which dependencies are worth a layer of their own.
const MinLayerSize = 1 << 20

// assemble turns contents into artifacts. It runs the step only when neither the
// cache nor the caller has what would come of it.
func (j *Job) assemble(ctx context.Context, contents Contents) (Result, error) {
	if err := removePasswords(contents.Files); err != nil {
		return Result{}, err
	}
	switch {
	case contents.Finished != nil:
		return *contents.Finished, nil
	case contents.Step == nil:
		code, err := j.zipSource(ctx, j.place(contents.Files), 0)
		return Result{Code: code}, err
	}
	a := &assembly{
		Contents: contents,
		job:      j,
		stepID:   contents.Step.Key.String(),
		filesID:  archive.Fingerprint(contents.Files),
		split:    j.Spec.SplitDependencies && j.Spec.Kind == Function && contents.DependencyLayerDir != "",
	}
	if j.isLaidOut(a.Files) {
		a.filesID += " laid out"
	}
	if a.Step.recipe.Uncacheable {
		// Its key says nothing, so what follows is named for its output.
		output, err := a.stepOutput(ctx)
		if err != nil {
			return Result{}, err
		}
		a.stepID = output.Blob.Digest.String()
	}
	for _, lookUp := range []lookup{a.cached, a.live} {
		result, ok, err := a.find(ctx, lookUp)
		if ok || err != nil {
			return result, err
		}
	}
	if err := a.makeZips(ctx); err != nil {
		return Result{}, err
	}
	result, ok, err := a.find(ctx, a.cached)
	if !ok && err == nil {
		err = fmt.Errorf("%s %w", j.Cache.Dir(), archive.ErrChanged)
	}
	return result, err
}

// An assembly joins a step's output with the files that ship as they are. It
// ends as one whole zip, or as a layer of dependencies and the rest.
type assembly struct {
	Contents
	job     *Job
	stepID  string // identifies the step's output
	filesID string
	split   bool
	output  *cache.Record // once the step has run
}

func (a *assembly) wholeKey() blob.Digest {
	if a.split {
		return Key("too small to split", a.stepID, a.filesID)
	}
	return Key("whole", a.stepID, a.filesID, a.job.zipDir())
}

func (a *assembly) layerKey() blob.Digest { return Key("layer", a.stepID) }
func (a *assembly) restKey() blob.Digest  { return Key("rest", a.stepID, a.filesID) }

// A lookup returns the artifact of a key, and its unpacked size if it knows that.
type lookup func(blob.Digest) (artifact blob.Blob, unpacked int64, ok bool)

func (a *assembly) cached(key blob.Digest) (blob.Blob, int64, bool) {
	record, ok := a.job.Cache.Get(key)
	artifact := a.job.Blob(record)
	if !a.Step.recipe.Uncacheable {
		artifact.BuildKey = key.String()
	}
	return artifact, record.Unpacked, ok
}

func (a *assembly) live(key blob.Digest) (blob.Blob, int64, bool) {
	if a.Step.recipe.Uncacheable || !a.job.ShouldAskLive(a.Step.Key) {
		return blob.Blob{}, 0, false
	}
	artifact, ok := a.job.Live(key.String())
	return artifact, 0, ok
}

// find returns the result, if lookUp has every zip that needs the step.
func (a *assembly) find(ctx context.Context, lookUp lookup) (Result, bool, error) {
	if a.split {
		layer, unpacked, ok := lookUp(a.layerKey())
		switch {
		case ok && a.DependencyDir == "":
			code, err := a.job.zipSource(ctx, a.Files, unpacked)
			return Result{Code: code, Dependencies: &layer}, true, err
		case ok:
			code, _, ok := lookUp(a.restKey())
			return Result{Code: code, Dependencies: &layer}, ok, nil
		}
	}
	code, _, ok := lookUp(a.wholeKey())
	return Result{Code: code}, ok, nil
}

// stepOutput runs the step, once.
func (a *assembly) stepOutput(ctx context.Context) (cache.Record, error) {
	if a.output == nil {
		record, err := a.Step.output(ctx)
		if err != nil {
			return record, err
		}
		a.output = &record
	}
	return *a.output, nil
}

// makeZips puts the finished zips in the cache. The step's entries are copied raw.
func (a *assembly) makeZips(ctx context.Context) error {
	j := a.job
	output, err := a.stepOutput(ctx)
	if err != nil {
		return err
	}
	reader, err := archive.Open(j.Cache.Path(output.Blob))
	if err != nil {
		return err
	}
	defer reader.Close()
	all := slices.Concat(reader.Entries, a.Files)
	if err := CheckSize(all, j.Spec.Source); err != nil {
		return err
	}
	var dependencies, rest []archive.Entry
	for _, entry := range reader.Entries {
		if strings.HasPrefix(entry.Name, a.DependencyDir) {
			dependencies = append(dependencies, entry)
		} else {
			rest = append(rest, entry)
		}
	}
	switch {
	case a.split && archive.TotalSize(dependencies) >= MinLayerSize:
		_, err = j.cachedZip(ctx, a.layerKey(), archive.WithPrefix(a.DependencyLayerDir, dependencies))
		if err == nil && a.DependencyDir != "" {
			_, err = j.cachedZip(ctx, a.restKey(), append(rest, a.Files...))
		}
	case len(a.Files) == 0 && j.zipDir() == "":
		err = j.Cache.Put(a.wholeKey(), output)
	default:
		_, err = j.cachedZip(ctx, a.wholeKey(), append(j.place(reader.Entries), j.place(a.Files)...))
	}
	return err
}
