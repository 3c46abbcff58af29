package build

import (
	"context"
	"fmt"
	"path/filepath"

	"skiff/internal/archive"
	"skiff/internal/blob"
	"skiff/internal/build/cache"
)

// A Step is an install or a compile.
type Step struct {
	Key blob.Digest

	recipe *Recipe
	run    func(context.Context, *Workdir) ([]archive.Entry, error)
}

// OutputDir returns a folder in the cache with what the step makes.
func (s *Step) OutputDir(ctx context.Context) (string, error) {
	record, err := s.output(ctx)
	if err != nil {
		return "", err
	}
	j := s.recipe.Job
	dir, err, _ := j.builder.flights.Do("unpack "+record.Blob.Digest.String(), func() (any, error) {
		return j.Cache.Unpack(record.Blob)
	})
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(dir.(string))
}

// output returns the zip of what the step makes, from the cache if it can.
func (s *Step) output(ctx context.Context) (cache.Record, error) {
	r := s.recipe
	j := r.Job
	switch {
	case r.Uncacheable && r.InSource:
		work := func() (cache.Record, error) { return s.execute(ctx) }
		return j.builder.runUnlessSettled(r.Trace, Key(fmt.Sprint(j.Spec)), work)
	case r.Uncacheable:
		return s.execute(ctx)
	}
	return j.Cached(j.Trace, s.Key, func(*cache.Trace) (cache.Record, error) {
		record, err := s.execute(ctx)
		if err != nil {
			return record, err
		}
		return record, CheckUnchanged(r.Trace)
	})
}

func (s *Step) execute(ctx context.Context) (cache.Record, error) {
	j := s.recipe.Job
	var record cache.Record
	err := s.recipe.InWorkdir(ctx, func(w *Workdir) error {
		if w.InSource && j.Options.InSource {
			j.Locks.Steps.Lock()
			defer j.Locks.Steps.Unlock()
		}
		entries, err := s.run(ctx, w)
		if err != nil {
			return err
		}
		if archive.TotalSize(entries) > cache.MaxCodeSize {
			return tooLarge(entries)
		}
		record, err = j.Zip(ctx, entries)
		return err
	})
	return record, err
}

// StartTool waits for a turn to run a costly tool. Call done when it ends.
func (j *Job) StartTool(ctx context.Context) (done func(), err error) {
	if err := j.Trace.Err(); err != nil {
		return nil, err
	}
	if err := j.builder.toolSlots.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	j.ReportStart()
	return func() { j.builder.toolSlots.Release(1) }, nil
}
