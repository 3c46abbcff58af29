package build

import (
	"context"
	"errors"
	"slices"

	"skiff/internal/blob"
	"skiff/internal/build/cache"
)

// A sourceRun is the last run of a tool that writes among its own inputs.
type sourceRun struct {
	record      cache.Record
	err         error
	inputs      []cache.Fact // before it ran
	wrote       bool
	toolWritten []string // the paths that every run so far has changed
	count       int
}

// RunScripts runs commands that write in the source and whose inputs are unknown.
// Builds that ask with the same key at the same time share one run.
func (r *Recipe) RunScripts(ctx context.Context, key blob.Digest, commands ...Command) error {
	j := r.Job
	run := func(w *Workdir) error {
		j.Locks.Scripts.Lock()
		defer j.Locks.Scripts.Unlock()
		return w.Run(ctx, commands...)
	}
	_, err, _ := j.builder.flights.Do(key.String(), func() (any, error) {
		return j.builder.runUnlessSettled(r.Trace, key, func() (cache.Record, error) {
			return cache.Record{}, r.InWorkdir(ctx, run)
		})
	})
	return err
}

// runUnlessSettled calls work, whose inputs are unknown, unless all that has happened
// since its last run is that run's own writing. Without that a watch would never rest.
// A run that changes a file is followed by another, since the change may be the user's.
func (b *Builder) runUnlessSettled(
	t *cache.Trace, key blob.Digest, work func() (cache.Record, error),
) (cache.Record, error) {
	b.mu.Lock()
	last := b.lastRuns[key]
	b.mu.Unlock()
	if last.isSettled(b.store) {
		return last.record, last.err
	}
	next := sourceRun{inputs: t.Facts(), count: last.count + 1}
	next.record, next.err = work()
	written := t.Changed()
	next.wrote = len(written) > 0 && !errors.Is(next.err, context.Canceled)
	for _, path := range written {
		if last.count == 0 || slices.Contains(last.toolWritten, path) {
			next.toolWritten = append(next.toolWritten, path)
		}
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.lastRuns[key] = next
	return next.record, next.err
}

// isSettled reports whether the run wrote files, and nothing else has changed since it began.
func (run sourceRun) isSettled(store *cache.Store) bool {
	if !run.wrote || !store.Has(run.record.Blob) {
		return false
	}
	for _, path := range store.Stale(run.inputs) {
		if run.count < 2 || !slices.Contains(run.toolWritten, path) {
			return false
		}
	}
	return true
}
