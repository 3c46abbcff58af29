package build

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"skiff/internal/archive"
	"skiff/internal/build/cache"
)

// keyVersion is part of every key. Raise it when the same inputs give other bytes.
const keyVersion = "1"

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

// steadySince is steady for a tool that says only afterwards what it read: it
// returns an error if one of those files was written since began.
func steadySince(t *cache.Trace, began int64) error {
	for _, fact := range t.Facts() {
		if fact.Kind == cache.Content && !fact.Digest.IsZero() {
			if stamp, err := cache.Stat(fact.Path); err == nil && stamp.Changed >= began && stamp.Changed <= time.Now().UnixNano() {
				return fmt.Errorf("%s %w", fact.Path, archive.ErrChanged)
			}
		}
	}
	return nil
}

// A rerun is the last run of a tool that writes among its own inputs.
type rerun struct {
	record   cache.Record
	err      error
	seen     []cache.Fact // the inputs before it ran
	wrote    bool
	restless []string // the paths that every run so far has changed
	runs     int
}

// rerun calls work, whose inputs are unknown, unless all that has happened since
// its last run is that run's own writing. Without that a watch would never rest.
// A run that changes a file is followed by another, since the change may be the user's.
func (j *job) rerun(key archive.Digest, t *cache.Trace, work func() (cache.Record, error)) (cache.Record, error) {
	j.mu.Lock()
	last := j.reruns[key]
	j.mu.Unlock()
	own := func(path string) bool { return last.runs > 1 && slices.Contains(last.restless, path) }
	if last.wrote && j.store.Has(last.record.Blob) && !slices.ContainsFunc(j.store.Stale(last.seen), func(path string) bool { return !own(path) }) {
		return last.record, last.err
	}
	next := rerun{seen: t.Facts(), runs: last.runs + 1}
	next.record, next.err = work()
	written := t.Changed()
	next.wrote = len(written) > 0 && !errors.Is(next.err, context.Canceled)
	next.restless = slices.DeleteFunc(written, func(path string) bool { return last.runs > 0 && !slices.Contains(last.restless, path) })
	j.mu.Lock()
	defer j.mu.Unlock()
	j.reruns[key] = next
	return next.record, next.err
}
