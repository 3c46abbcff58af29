package build

import (
	"context"
	"slices"
	"strings"

	"skiff/internal/archive"
	"skiff/internal/build/cache"
)

// sizeable is the size from which dependencies are worth a layer of their own.
const sizeable = 1 << 20

// assemble turns a plan into artifacts. It runs the step only when neither the
// cache nor the caller has what would come of it.
func (j *job) assemble(ctx context.Context, p plan) (Result, error) {
	if err := scrub(p.files); err != nil {
		return Result{}, err
	}
	switch {
	case p.done != nil:
		return *p.done, nil
	case p.step == nil:
		code, err := j.packSource(ctx, prefixed(j.folder(), p.files), 0)
		return Result{Code: code}, err
	}
	a := &assembly{job: j, plan: p, base: p.step.key.String()}
	if p.step.volatile {
		// Its key says nothing, so what follows is named for its output.
		output, err := a.output(ctx)
		if err != nil {
			return Result{}, err
		}
		a.base = output.Blob.Digest.String()
	}
	a.split = j.spec.SplitDependencies && j.spec.Kind == Function && p.layer != ""
	a.sum = fingerprint(p.files)

	for _, find := range []finder{a.cached, a.live} {
		if result, ok, err := a.find(ctx, find); ok || err != nil {
			return result, err
		}
	}
	if err := a.make(ctx); err != nil {
		return Result{}, err
	}
	result, ok, err := a.find(ctx, a.cached)
	if !ok && err == nil {
		err = errCacheLost
	}
	return result, err
}

// An assembly joins a step's output with the files that ship as they are. It
// ends as one whole zip, or as a layer of dependencies and the rest.
type assembly struct {
	*job
	plan
	base, sum string // what names the step's output, and the files
	split     bool
	made      *cache.Record
}

func (a *assembly) wholeKey() archive.Digest {
	if a.split {
		return keyOf("too small to split", a.base, a.sum)
	}
	return keyOf("whole", a.base, a.sum, a.folder())
}

func (a *assembly) layerKey() archive.Digest { return keyOf("layer", a.base) }
func (a *assembly) restKey() archive.Digest  { return keyOf("rest", a.base, a.sum) }

// A finder looks for the artifact of a key, and gives its unpacked size if it knows that.
type finder func(archive.Digest) (artifact Artifact, unpacked int64, ok bool)

func (a *assembly) cached(key archive.Digest) (Artifact, int64, bool) {
	record, ok := a.store.Get(key)
	artifact := a.artifact(record)
	if !a.step.volatile {
		artifact.Key = key.String()
	}
	return artifact, record.Unpacked, ok
}

func (a *assembly) live(key archive.Digest) (Artifact, int64, bool) {
	if a.step.volatile || !a.worthAsking(a.step.key) {
		return Artifact{}, 0, false
	}
	artifact, ok := a.job.live(key.String())
	return artifact, 0, ok
}

func (a *assembly) find(ctx context.Context, find finder) (result Result, ok bool, err error) {
	if a.split {
		if layer, unpacked, ok := find(a.layerKey()); ok {
			result.Dependencies = &layer
			if a.libraries == "" {
				result.Code, err = a.packSource(ctx, a.files, unpacked)
				return result, true, err
			}
			result.Code, _, ok = find(a.restKey())
			return result, ok, nil
		}
	}
	result.Code, _, ok = find(a.wholeKey())
	return result, ok, nil
}

// output runs the step, once.
func (a *assembly) output(ctx context.Context) (cache.Record, error) {
	if a.made == nil {
		record, err := a.run(ctx, a.step)
		if err != nil {
			return record, err
		}
		a.made = &record
	}
	return *a.made, nil
}

// make puts the finished zips in the cache. The step's entries are copied raw.
func (a *assembly) make(ctx context.Context) error {
	output, err := a.output(ctx)
	if err != nil {
		return err
	}
	reader, err := archive.Open(a.store.Path(output.Blob))
	if err != nil {
		return err
	}
	defer reader.Close()
	all := slices.Concat(reader.Entries, a.files)
	if err := fits(all, a.spec.Source); err != nil {
		return err
	}
	var dependencies, rest []archive.Entry
	for _, entry := range reader.Entries {
		if strings.HasPrefix(entry.Name, a.libraries) {
			dependencies = append(dependencies, entry)
		} else {
			rest = append(rest, entry)
		}
	}
	switch {
	case a.split && archive.TotalSize(dependencies) >= sizeable:
		_, err = a.pack(ctx, a.layerKey(), prefixed(a.layer, dependencies))
		if err == nil && a.libraries != "" {
			_, err = a.pack(ctx, a.restKey(), append(rest, a.files...))
		}
	case len(a.files) == 0 && a.folder() == "":
		err = a.store.Put(a.wholeKey(), output)
	default:
		_, err = a.pack(ctx, a.wholeKey(), prefixed(a.folder(), all))
	}
	return err
}
