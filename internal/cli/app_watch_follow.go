package cli

import (
	"context"

	"skiff/telemetry"
)

// What follows the rounds of an app's watch: --logs, --invoke and --outputs-file.

// startFollower returns the follower of a stack's watch, which has an invoker if --invoke is in that stack.
func (w *appWatch) startFollower(ctx context.Context, m *member) *follower {
	f := newFollower(m.Key, m.events)
	target, path, _ := w.app.invoked() // whose error has failed the load
	if target == m {
		f.invoker = newInvoker(ctx, w.run, path, w.request)
		w.running.Go(func() { f.invoker.serve(f) })
	}
	return f
}

// see is a sink.
func (w *appWatch) see(e telemetry.Event) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if s := w.stacks[e.Stack]; s != nil {
		s.follower.see(e)
	}
}

// invokeIfDue follows this stack's rounds. A save in another stack than the
// target's counts too, since the target may call it, unless a round is to come there.
func (s *stackWatch) invokeIfDue() {
	w := s.whole
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, target := range w.stacks {
		savedElsewhere := s.saved && !target.busy
		if target == s || savedElsewhere {
			target.follower.see(telemetry.Event{Type: telemetry.Watching})
		}
	}
}

// writeOutputs writes those of every stack, once each has them.
func (w *appWatch) writeOutputs(key string, result telemetry.Result) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.total[key] = result
	var total telemetry.Result
	for key := range w.stacks {
		result, ok := w.total[key]
		if !ok {
			return nil
		}
		addResult(&total, key, result)
	}
	return w.app.settings.writeOutputs(total.Outputs)
}

// followPlace streams the logs of every stack that is in a place.
func (w *appWatch) followPlace(ctx context.Context, p place) {
	split := func(path string) (key, rest string) {
		w.mu.Lock()
		defer w.mu.Unlock()
		return w.app.Split(path)
	}
	w.followLogs(ctx, w.byStack(split), func() (all []*follower) {
		w.mu.Lock()
		defer w.mu.Unlock()
		for _, s := range w.stacks {
			if stack := s.follower.stack.Load(); stack != nil && stack.place() == p {
				all = append(all, s.follower)
			}
		}
		return all
	})
}
