package build

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"skiff/internal/archive"
	"skiff/internal/build/cache"
)

// run returns the zip of what a step makes.
func (j *job) run(ctx context.Context, s *step) (cache.Record, error) {
	switch {
	case s.volatile && s.inSource:
		return j.rerun(keyOf(fmt.Sprint(j.spec)), s.trace, func() (cache.Record, error) { return j.execute(ctx, s) })
	case s.volatile:
		return j.execute(ctx, s)
	}
	return j.memo(j.trace, s.key, func(*cache.Trace) (cache.Record, error) {
		record, err := j.execute(ctx, s)
		if err == nil {
			err = steady(s.trace)
		}
		return record, err
	})
}

func (j *job) execute(ctx context.Context, s *step) (record cache.Record, err error) {
	err = j.onSite(ctx, s.recipe, func(site *site) error {
		if s.inSource && j.options.InSource {
			j.installing.Lock()
			defer j.installing.Unlock()
		}
		entries, err := s.run(ctx, site)
		if err == nil && archive.TotalSize(entries) > lambdaLimit {
			err = tooLarge(entries)
		}
		if err == nil {
			record, err = j.zip(ctx, entries)
		}
		return err
	})
	return record, err
}

// onSite sets up a site with what r needs, and clears it after work.
func (j *job) onSite(ctx context.Context, r *recipe, work func(*site) error) error {
	if err := j.tools.acquire(ctx); err != nil {
		return err
	}
	defer j.tools.release()
	j.announce()

	// It is outside the project, so that no tool finds a manifest above it.
	scratch, err := os.MkdirTemp("", "skiff-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	s := &site{recipe: r}
	if s.scratch, err = filepath.EvalSymlinks(scratch); err != nil {
		return err
	}
	if err := s.stage(); err != nil {
		return err
	}
	return work(s)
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
