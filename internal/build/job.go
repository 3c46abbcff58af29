package build

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"skiff/internal/archive"
	"skiff/internal/build/cache"
	"skiff/telemetry"
)

// keyVersion is part of every key. Raise it when the same inputs give other bytes.
const keyVersion = "1"

// A job is one call of Build.
type job struct {
	*Builder
	spec  Spec
	known func(key string) (archive.Digest, bool)
	trace *cache.Trace
	end   func(message string, err error) // set once there is real work
}

// persist builds, and starts again if a file changes meanwhile. The longest
// pause outlasts a tick of the coarsest file system's clock.
func (j *job) persist(ctx context.Context) (Result, error) {
	for pause := 5 * time.Millisecond; ; pause *= 4 {
		result, err := j.build(ctx)
		// Work that was shared with a caller who gave up is done again, too.
		if !errors.Is(err, archive.ErrChanged) && !errors.Is(err, context.Canceled) {
			return result, err
		}
		if pause > 2*time.Second {
			return result, fmt.Errorf("%w, time after time; stop what writes to it, or list it in %s", err, ignoreFile)
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return Result{}, ctx.Err()
		}
	}
}

func (j *job) build(ctx context.Context) (Result, error) {
	j.trace = j.store.Trace()
	flow, err := j.workflow()
	if err != nil {
		return Result{}, err
	}
	p, err := flow(ctx, j)
	if err != nil {
		return Result{}, err
	}
	return j.assemble(ctx, p)
}

// worthAsking reports whether a live artifact could spare the work that key names.
// With that work in the cache, what is left to do is cheaper than asking.
func (j *job) worthAsking(key archive.Digest) bool {
	if j.known == nil {
		return false
	}
	_, cached := j.store.Get(key)
	return !cached
}

// live returns the artifact of key, without a file, if the caller knows it to be live.
func (j *job) live(key string) (Artifact, bool) {
	digest, ok := j.known(key)
	return Artifact{Digest: digest, Key: key}, ok
}

// announce reports that this build is not a cache hit.
func (j *job) announce() {
	if j.end == nil {
		j.end = j.options.Events.Start(telemetry.Build, j.spec.Path)
	}
}

// keyOf names a piece of work by everything that decides its result.
func keyOf(parts ...string) archive.Digest {
	text := []byte(keyVersion)
	for _, part := range parts {
		text = fmt.Appendf(text, " %d:%s", len(part), part)
	}
	return archive.Sum(text)
}

// A maker does some work. The result holds while what it read through t does.
type maker func(t *cache.Trace) (cache.Record, error)

// memo returns the record of key. If the cache has none that holds, one caller
// makes it for all. Either way its facts are added to t.
func (j *job) memo(t *cache.Trace, key archive.Digest, work maker) (cache.Record, error) {
	record, ok := j.store.Get(key)
	if ok {
		t.Note(record.Facts...)
		return record, nil
	}
	mine := false
	shared, err, _ := j.flights.Do(key.String(), func() (any, error) {
		mine = true
		if record, ok := j.store.Get(key); ok {
			return record, nil
		}
		read := j.store.Trace()
		record, err := work(read)
		if record.Facts = read.Facts(); err == nil {
			err = steady(read)
		}
		if err == nil {
			err = j.store.Put(key, record)
		}
		return record, err
	})
	record = shared.(cache.Record)
	if !mine && err == nil && len(record.Facts) > 0 {
		return j.memo(t, key, work) // That work began earlier, perhaps before an edit.
	}
	t.Note(record.Facts...)
	return record, err
}

// steady returns an error if anything that t read has changed since.
func steady(t *cache.Trace) error {
	if changed := t.Changed(); len(changed) > 0 {
		return fmt.Errorf("%s %w", changed[0], archive.ErrChanged)
	}
	return nil
}

// untouched is steady for a tool that says only afterwards what it read: it
// returns an error if one of those files was written since began.
func untouched(t *cache.Trace, began int64) error {
	for _, fact := range t.Facts() {
		if fact.Kind == cache.Content && !fact.Digest.IsZero() {
			if stamp, err := cache.Stat(fact.Path); err == nil && stamp.Changed >= began && stamp.Changed <= time.Now().UnixNano() {
				return fmt.Errorf("%s %w", fact.Path, archive.ErrChanged)
			}
		}
	}
	return nil
}

// inputs returns the paths that watch must follow for this build.
func (j *job) inputs() []string {
	facts := j.trace.Facts()
	listed := map[string]bool{}
	for _, fact := range facts {
		if fact.Kind == cache.Listing && !fact.Quiet {
			listed[fact.Path] = true
		}
	}
	const installed = string(filepath.Separator) + "node_modules" + string(filepath.Separator)
	var paths []string
	for _, fact := range facts {
		covered := fact.Kind != cache.Listing && listed[filepath.Dir(fact.Path)]
		if !fact.Quiet && !covered && !within(fact.Path, j.options.Dir) &&
			!strings.Contains(strings.TrimPrefix(fact.Path, j.spec.Source), installed) {
			paths = append(paths, fact.Path)
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// near returns the trace for looking around in dir. Files that merely might
// appear above the project, as in a home folder, are checked but not watched.
func (j *job) near(t *cache.Trace, dir string) *cache.Trace {
	if dir != j.options.Root && within(j.options.Root, dir) {
		return t.Quiet()
	}
	return t
}

// above returns the files with one of names in dir or a folder above, nearest first.
func (j *job) above(t *cache.Trace, dir string, names ...string) (found []string) {
	for dir := range upward(dir) {
		near := j.near(t, dir)
		for _, name := range names {
			if path := filepath.Join(dir, name); near.Look(cache.Content, path) && t.Look(cache.Content, path) {
				found = append(found, path)
			}
		}
	}
	return found
}

// manifest returns the first of names that is in the source folder, or else "".
func (j *job) manifest(names ...string) string {
	if j.spec.Manifest != "" {
		return j.spec.Manifest
	}
	return first(j.trace, j.spec.Source, names...)
}

// first returns the path of the first of names that is a file in dir, or else "".
func first(t *cache.Trace, dir string, names ...string) string {
	for _, name := range names {
		if path := filepath.Join(dir, name); t.Look(cache.Content, path) {
			return path
		}
	}
	return ""
}
