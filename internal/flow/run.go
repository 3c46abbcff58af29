package flow

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"skiff/internal/awsclient"
	"skiff/internal/state"
	"skiff/telemetry"
)

// A Runner carries steps out.
type Runner struct {
	Record interface {
		Update(context.Context, func(*state.Record)) error
	}
	Events *telemetry.Stream
	Limit  int // on the steps that run at once
}

// A Result is what became of some steps, by the paths of their resources.
type Result struct {
	Changed []string
	Failed  map[string]bool
	// SwapRefused is the error of a swap that a deploy may yet make: it has other rights, and another order.
	SwapRefused error
}

var errNotRun = errors.New("not run, since a step before it failed")

// A task is a step on its way.
type task struct {
	Step
	needs []*task
	done  chan struct{}
	err   error
	idle  bool // it was not needed
}

// Run runs steps that are in the order of their stages. A failure stops only
// the steps that depend on it. The error names every failure.
func (r Runner) Run(ctx context.Context, steps []Step) (Result, error) {
	result := Result{Failed: map[string]bool{}}
	if err := r.recordIntents(ctx, steps); err != nil {
		for _, step := range steps {
			result.Failed[step.Path] = true
		}
		return result, err
	}
	tasks := link(steps)
	slots := make(chan struct{}, r.Limit)
	var running sync.WaitGroup
	for _, t := range tasks {
		running.Go(func() {
			defer close(t.done)
			t.err = r.run(ctx, t, slots)
		})
	}
	running.Wait()
	var failures []error
	for _, t := range tasks {
		if t.idle {
			continue
		}
		if t.err == nil {
			result.Changed = append(result.Changed, t.Path)
			continue
		}
		result.Failed[t.Path] = true
		failures = append(failures, fmt.Errorf("%s (%s): %s: %w", t.Path, t.Type, t.Action, t.err))
		refused := awsclient.Denied(t.err) || awsclient.Invalid(t.err) || errors.Is(t.err, ErrUnswappable)
		if t.Swaps && refused {
			result.SwapRefused = failures[len(failures)-1]
		}
	}
	return result, errors.Join(failures...)
}

func (r Runner) recordIntents(ctx context.Context, steps []Step) error {
	intending := slices.DeleteFunc(slices.Clone(steps), func(s Step) bool { return s.Intent == nil })
	if len(intending) == 0 {
		return nil
	}
	return r.Record.Update(ctx, func(record *state.Record) {
		for _, step := range intending {
			record.Edit(step.Path, step.Intent)
		}
	})
}

// link makes each step wait only for earlier ones, so there is no cycle.
func link(steps []Step) []*task {
	var tasks, earlierStages []*task
	latest := map[string]*task{}
	for i, step := range steps {
		if i > 0 && step.Stage != steps[i-1].Stage {
			earlierStages = tasks
		}
		t := &task{Step: step, needs: slices.Clone(earlierStages), done: make(chan struct{})}
		for _, path := range append(slices.Clip(step.After), step.Path) {
			if earlier := latest[path]; earlier != nil {
				t.needs = append(t.needs, earlier)
			}
		}
		latest[step.Path] = t
		tasks = append(tasks, t)
	}
	return tasks
}

func (r Runner) run(ctx context.Context, t *task, slots chan struct{}) error {
	for _, earlier := range t.needs {
		<-earlier.done
	}
	t.idle = t.Needed != nil && !t.Needed()
	if slices.ContainsFunc(t.needs, func(earlier *task) bool { return earlier.err != nil }) {
		return errNotRun
	}
	if t.idle {
		return nil
	}
	slots <- struct{}{}
	defer func() { <-slots }()
	save := func(edit state.Edit) error {
		return r.Record.Update(ctx, func(record *state.Record) { record.Edit(t.Path, edit) })
	}
	end := r.Events.Start(t.Name, t.Path)
	did, err := t.Run(ctx, save)
	end(did, err)
	return err
}
