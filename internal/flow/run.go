package flow

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
)

type runner = func(context.Context, *Cloud) (string, error)

var errNotRun = errors.New("not run, since a step before it failed")

// Run carries the steps out, at most limit at a time. A failure stops only the
// steps that depend on it. It returns the paths that changed, and every failure.
func (c *Cloud) Run(ctx context.Context, steps []Step, limit int) (changed []string, err error) {
	type outcome struct {
		done chan struct{}
		err  error
	}
	outcomes := make([]*outcome, len(steps))
	latest := map[string]*outcome{} // so a step waits only for earlier ones, and there is no cycle
	slots := make(chan struct{}, limit)
	var running sync.WaitGroup
	for i, step := range steps {
		var needs []*outcome
		for _, path := range append(slices.Clip(step.after), step.Path) {
			if earlier := latest[path]; earlier != nil {
				needs = append(needs, earlier)
			}
		}
		result := &outcome{done: make(chan struct{})}
		outcomes[i], latest[step.Path] = result, result
		running.Go(func() {
			defer close(result.done)
			for _, earlier := range needs {
				if <-earlier.done; earlier.err != nil {
					result.err = errNotRun
					return
				}
			}
			slots <- struct{}{}
			defer func() { <-slots }()
			end := c.Events.Start(step.Kind, step.Path)
			var message string
			if message, result.err = step.run(ctx, c); result.err == nil && step.remember != nil {
				result.err = c.State.Update(ctx, step.remember)
			}
			end(message, result.err)
		})
	}
	running.Wait()
	var failures []error
	for i, step := range steps {
		if err := outcomes[i].err; err != nil {
			failures = append(failures, fmt.Errorf("%s (%s): %s: %w", step.Path, step.Type, step.action, err))
		} else {
			changed = append(changed, step.Path)
		}
	}
	return changed, errors.Join(failures...)
}
