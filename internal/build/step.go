package build

import (
	"context"
	"fmt"

	"skiff/internal/archive"
	"skiff/internal/build/cache"
)

// A step is an install or a compile.
type step struct {
	*recipe
	key archive.Digest
	run func(context.Context, *site) ([]archive.Entry, error)
}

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
