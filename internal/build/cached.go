package build

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"skiff/internal/archive"
	"skiff/internal/blob"
	"skiff/internal/build/cache"
	"skiff/internal/filestat"
)

// keyVersion is part of every key. Raise it when the same inputs give other bytes.
const keyVersion = "1"

// Key names a piece of work by everything that decides its result.
func Key(parts ...string) blob.Digest {
	text := []byte(keyVersion)
	for _, part := range parts {
		text = fmt.Appendf(text, " %d:%s", len(part), part)
	}
	return blob.Sum(text)
}

// Work makes a record, which holds while what it read through t does.
type Work func(t *cache.Trace) (cache.Record, error)

// Cached returns the record of key. If the cache has none that holds, one caller
// does the work for all. Either way the record's facts are added to t.
func (j *Job) Cached(t *cache.Trace, key blob.Digest, work Work) (cache.Record, error) {
	if record, ok := j.Cache.Get(key); ok {
		t.Add(record.Facts...)
		return record, nil
	}
	mine := false
	result, err, _ := j.builder.flights.Do(key.String(), func() (any, error) {
		mine = true
		return j.fillCache(key, work)
	})
	record := result.(cache.Record)
	if !mine && err == nil && len(record.Facts) > 0 {
		return j.Cached(t, key, work) // That work began earlier, perhaps before an edit.
	}
	t.Add(record.Facts...)
	return record, err
}

func (j *Job) fillCache(key blob.Digest, work Work) (cache.Record, error) {
	if record, ok := j.Cache.Get(key); ok {
		return record, nil
	}
	t := j.Trace.Sibling()
	record, err := work(t)
	record.Facts = t.Facts()
	if err := cmp.Or(t.Err(), err); err != nil {
		return record, err
	}
	if err := CheckUnchanged(t); err != nil {
		return record, err
	}
	return record, j.Cache.Put(key, record)
}

// CheckUnchanged returns an error, which starts the build again, if anything that t read has changed since.
func CheckUnchanged(t *cache.Trace) error {
	if changed := t.Changed(); len(changed) > 0 {
		return fmt.Errorf("%s %w", changed[0], archive.ErrChanged)
	}
	return nil
}

// changedIfMissing makes the error for a file that was listed, and then was gone, start the build again.
func changedIfMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%w: it %w", err, archive.ErrChanged)
	}
	return err
}

// CheckUnchangedSince is CheckUnchanged for a tool that says only afterwards what
// it read. It goes by whether a file was written since began, which is from Cache.Now.
func CheckUnchangedSince(t *cache.Trace, began int64) error {
	for _, fact := range t.Facts() {
		if fact.Kind != cache.Content || fact.Digest.IsZero() {
			continue
		}
		stamp, err := filestat.Stat(fact.Path)
		if err == nil && stamp.Changed >= began && stamp.Changed <= time.Now().UnixNano() {
			return fmt.Errorf("%s %w", fact.Path, archive.ErrChanged)
		}
	}
	return nil
}
