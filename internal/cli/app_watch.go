package cli

import (
	"context"
	"slices"
	stdsync "sync"

	"skiff/internal/invoke"
	"skiff/internal/watch"
	"skiff/telemetry"
)

// An appWatch runs the usual watch for each stack of an app. It watches the
// app's own inputs, and tells a stack when its settings or parameters have changed.
type appWatch struct {
	*run
	request invoke.Request
	running stdsync.WaitGroup
	outputs board

	// No event is emitted while mu is held, since a sink takes it.
	mu      stdsync.Mutex
	changed *stdsync.Cond
	app     *application
	stacks  map[string]*stackWatch
	places  map[place]bool // whose logs are followed
	broken  bool           // the last load failed
	ended   bool           // a round or a load, since the last Watching event
	total   map[string]telemetry.Result
}

// watchApp syncs at every save, until ctx is cancelled or a question is declined.
func (r *run) watchApp(ctx context.Context, request invoke.Request) error {
	first, err := r.openAppToSync(ctx, r.settings)
	if err != nil {
		return err
	}
	files, err := watch.NewFiles(r.settings.watchSettings().Poll, nil)
	if err != nil {
		return err
	}
	defer files.Close()
	w := &appWatch{
		run:     r,
		request: request,
		stacks:  map[string]*stackWatch{},
		places:  map[place]bool{},
		total:   map[string]telemetry.Result{},
	}
	w.changed = stdsync.NewCond(&w.mu)
	context.AfterFunc(ctx, func() { w.update(func() {}) })
	r.observe(w.see)
	r.terminal.Watch(r.settings.withLogs)
	r.tellLeft(first.leftOut())

	watch.Run(ctx, files, func(context.Context, bool) (watch.Work[struct{}], error) {
		a := first
		first = nil
		return w.load(ctx, a)
	}, w)
	w.running.Wait()
	return nil
}

// load reads the app, unless it is given, and has the stacks' watches follow it.
func (w *appWatch) load(ctx context.Context, a *application) (work watch.Work[struct{}], err error) {
	work.Round = func(context.Context, map[string]watch.Output[struct{}], bool, []string) error { return nil }
	if a == nil {
		s, err := w.line.load()
		if err != nil {
			return work, err
		}
		a, err = w.openAppToSync(ctx, s)
		if err != nil {
			work.Inputs = a.Inputs
			return work, err
		}
	}
	work.Inputs = a.Inputs
	for _, m := range a.all() {
		if m.leftOut == "" {
			continue
		}
		if err := w.outputs.postDeployed(ctx, a, m); err != nil {
			return work, about(m.Key, err)
		}
	}
	w.adopt(ctx, a)
	return work, nil
}

// adopt starts a watch for each stack that is new in the app, and stops those of the stacks that are gone.
func (w *appWatch) adopt(ctx context.Context, a *application) {
	var gone []*member
	var mended bool
	w.update(func() {
		w.app = a
		mended = w.broken
		w.broken = false
		w.ended = w.ended || mended
		for key, s := range w.stacks {
			if !slices.ContainsFunc(a.selected(), func(m *member) bool { return m.Key == key }) {
				s.stop()
				delete(w.stacks, key)
				delete(w.total, key)
				gone = append(gone, s.member)
			}
		}
		for _, m := range a.selected() {
			if w.stacks[m.Key] == nil {
				w.stacks[m.Key] = w.start(ctx, m)
			}
			if w.settings.withLogs && !w.places[m.place()] {
				w.places[m.place()] = true
				w.running.Go(func() { w.followPlace(ctx, m.place()) })
			}
		}
	})
	if mended {
		w.events.Noticef("%s is valid again", a.File)
	}
	for _, m := range gone {
		w.events.Warnf("%s is no longer in the app, but its stack stays; to remove it, run %q",
			m.Key, "skiff delete --stack-name "+m.Name)
	}
}

// update changes the watch's state, and tells each stack what follows for it.
func (w *appWatch) update(change func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	change()
	for _, s := range w.stacks {
		s.refresh()
	}
	w.changed.Broadcast()
}

// await returns once a condition on the watch's state holds, and reports whether it does. It gives up with ctx.
func (w *appWatch) await(ctx context.Context, holds func() bool) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	for ctx.Err() == nil && !holds() {
		w.changed.Wait()
	}
	return ctx.Err() == nil
}

// Failed reports a mistake in the app. Its stacks go on as it last was.
func (w *appWatch) Failed(err error, saved []string) {
	end := telemetry.Event{Type: telemetry.RoundEnd, Error: err.Error()}
	if len(saved) > 0 {
		end.Saves = &telemetry.Saves{Files: saved}
	}
	w.events.Emit(end)
	w.update(func() {
		w.broken = true
		w.ended = true
	})
}

// Idle emits Watching, if every stack has dealt with what it was given.
func (w *appWatch) Idle() {
	w.mu.Lock()
	idle := w.ended
	for _, s := range w.stacks {
		idle = idle && !s.busy
	}
	w.ended = w.ended && !idle
	w.mu.Unlock()
	if idle {
		w.events.Emit(telemetry.Event{Type: telemetry.Watching})
	}
}
