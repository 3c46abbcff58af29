package sync

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"sync"
	"time"

	"skiff/internal/blob"
	"skiff/internal/deploy"
	"skiff/internal/stack"
	"skiff/internal/watch"
	"skiff/internal/workspace"
	"skiff/telemetry"
)

const (
	// catchUpDelay is how long the template must rest before the stack follows its swaps.
	catchUpDelay = 10 * time.Second
	// busyDelay is how soon a push that waits for an update of its resource is tried again.
	busyDelay = time.Second
)

// A save is the working tree at one moment, built as far as it is.
type save struct {
	engine    *engine
	settings  blob.Digest // of the files that the engine's options came from
	project   *workspace.Project
	outputs   workspace.Outputs
	swap      bool     // and let the stack catch up
	files     []string // that led to it
	triggered bool     // one of them asks for a round, though it changes nothing
}

// rounds runs those of a watch. One at a time acts, holding the mutex. One that
// waits for CloudFormation lets go of it, so that saves go live meanwhile.
type rounds struct {
	*reporter
	clock   clock
	wake    chan struct{}
	running sync.WaitGroup

	mu         sync.Mutex
	waiting    *round
	latest     save
	tried      *workspace.Assembly // by the last round
	tree       *stack.Tree         // of the last round, if that left nothing
	failed     error
	consent    consent
	leadFailed error // of the last round that might deploy
	due        bool  // a round is, though nothing has changed
	settled    bool  // a round has deployed or left nothing, so policy no longer counts

	lagging   bool
	catchUpAt time.Time // zero unless the stack lags, and is to catch up
	stopTimer func() bool
}

// A clock times the delays between rounds, so that a test need not wait for them.
type clock interface {
	Now() time.Time
	AfterFunc(time.Duration, func()) (stop func() bool)
}

type systemClock struct{}

func (systemClock) Now() time.Time { return time.Now() }

func (systemClock) AfterFunc(d time.Duration, do func()) func() bool {
	return time.AfterFunc(d, do).Stop
}

func newRounds(r *reporter, c clock) *rounds {
	return &rounds{reporter: r, clock: c, wake: make(chan struct{}, 1), stopTimer: func() bool { return false }}
}

// run takes a save to the stack. It returns when its round ends, or begins to wait for CloudFormation.
func (w *rounds) run(ctx context.Context, s save, again bool) error {
	returned := make(chan error, 1)
	release := func() {
		select {
		case returned <- w.failed:
		default:
		}
	}
	w.running.Go(func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.act(ctx, s, again, release)
		release()
	})
	return <-returned
}

func (w *rounds) act(ctx context.Context, s save, again bool, release func()) {
	assembly := s.project.Assemble(s.outputs)
	changed, sameTemplates := assembly.Changes(w.tried)
	edited := !sameTemplates || s.settings != w.latest.settings
	if edited {
		w.catchUpAt = time.Time{}
	}
	catchUp := w.waiting == nil && !w.catchUpAt.IsZero() && !w.clock.Now().Before(w.catchUpAt)
	onlyDue := !edited && len(changed) == 0
	firstCatchUp := catchUp && w.failed == nil
	isDue := again || w.due || firstCatchUp
	switch {
	case !onlyDue || isDue:
	case !s.triggered:
		return
	case w.failed != nil: // a trigger is no reason to deploy again
		w.Failed(w.failed, s.files)
		return
	}
	engine := s.engine
	if w.waiting != nil {
		engine = w.waiting.engine
	}
	r := engine.newRound(s.project, maps.Clone(s.outputs))
	r.applyPolicy = !w.settled
	r.consent = &w.consent
	r.swapUnlessProtected = s.swap && !catchUp
	// Direct resources draw on the template, and only a whole round reads them.
	mayMoveDirect := !sameTemplates && assembly.Direct != nil
	if w.tree == nil || changed == nil || s.engine != w.latest.engine || again || mayMoveDirect {
		r.forget()
	} else {
		r.narrow(w.tree, changed)
		if sameTemplates && s.project == w.latest.project {
			r.earlier = w.tree
		}
	}
	w.latest = s
	w.tried = assembly
	w.due = false
	if w.waiting != nil {
		w.beside(ctx, r, s.files, onlyDue && !s.triggered)
		if !onlyDue {
			w.waiting.supersede(r)
		}
		if edited && w.waiting.withdraw != nil {
			w.waiting.withdraw()
		}
		return
	}
	r.detach = func(wait func()) {
		w.waiting = r
		w.tree = nil
		w.again()
		release()
		w.mu.Unlock()
		wait()
		w.mu.Lock()
		w.waiting = nil
		w.due = false // it pushes for itself from here
		w.poke()      // so that the scheduler learns how it ends
	}
	w.lead(ctx, r, s.files)
}

// lead runs a round that may deploy.
func (w *rounds) lead(ctx context.Context, r *round, files []string) {
	done := r.appWatch().Work()
	defer done()
	began := time.Now()
	result, err := r.sync(ctx)
	w.tree = nil
	if r.superseded != nil {
		w.again()
		result.Left = append(result.Left, telemetry.Reason{What: "what was saved during the deploy is checked next"})
	}
	if errors.Is(err, errSuperseded) {
		return
	}
	w.end(r, files, began, result, err)
	w.failed = slowIfHopeless(err)
	w.leadFailed = w.failed
	isLive := err == nil && len(result.Left) == 0
	w.settled = w.settled || isLive || result.Deployed
	if isLive || result.Deployed {
		w.consent = consent{}
	}
	if isLive {
		w.tree = r.findings.Tree
		w.lagging = result.Lagging
	}
	switch {
	case err != nil && !w.catchUpAt.IsZero(): // the next try catches up too, but no timer brings it on
		w.lagging = true
	case !result.Lagging || !w.latest.swap:
		w.catchUpAt = time.Time{}
	case w.catchUpAt.IsZero():
		w.catchUpAt = w.clock.Now().Add(catchUpDelay)
		w.after(catchUpDelay, w.poke)
	}
}

// beside runs a round while another waits. If no save brought it on, it is silent unless it does something.
func (w *rounds) beside(ctx context.Context, r *round, files []string, quiet bool) {
	began := time.Now()
	result, err := r.sync(ctx)
	if !quiet || err != nil || len(result.Synced) > 0 {
		w.end(r, files, began, result, err)
	}
	w.lagging = w.lagging || result.Lagging
	// The waiting round's last failure stays, so that the pause before its next try goes on growing.
	w.failed = cmp.Or(slowIfHopeless(err), w.leadFailed)
	w.tree = nil
	switch {
	case r.heldByUpdate:
		w.after(busyDelay, func() {
			w.mu.Lock()
			defer w.mu.Unlock()
			w.again()
		})
	case err == nil:
		w.tree = r.findings.Tree
	}
}

func (w *rounds) end(r *round, files []string, began time.Time, result telemetry.Result, err error) {
	event := telemetry.Event{Type: telemetry.RoundEnd, Duration: time.Since(began), Result: &result}
	if err != nil {
		event.Result = nil
		event.Error = err.Error()
	}
	w.roundEnd(event, files)
	r.saveCache()
}

// finish waits for the last round, and makes sure that it has put nothing older over a save.
func (w *rounds) finish(ctx context.Context) {
	w.running.Wait()
	w.mu.Lock()
	defer w.mu.Unlock()
	w.stopTimer()
	if w.due {
		r := w.latest.engine.newRound(w.latest.project, w.latest.outputs)
		r.forget()
		ctx, abort := context.WithCancelCause(ctx)
		defer abort(nil)
		defer r.unlock(ctx)
		if err := r.pushOnly(ctx, abort); err != nil {
			w.events.Warnf("%v", err)
		} else {
			w.lagging = r.stackLags
		}
	}
	if w.lagging {
		w.events.Warnf(`the stack lags behind the template; run "skiff sync" to let it catch up`)
	}
}

// again asks for a round, though nothing has changed.
func (w *rounds) again() {
	w.due = true
	w.poke()
}

func (w *rounds) poke() {
	select {
	case w.wake <- struct{}{}:
	default:
	}
}

func (w *rounds) after(delay time.Duration, do func()) {
	w.stopTimer()
	w.stopTimer = w.clock.AfterFunc(delay, do)
}

// slowIfHopeless marks an error that will most likely come again until the user edits something.
func slowIfHopeless(err error) error {
	needsEdit := errors.As(err, new(errStuck)) || errors.As(err, new(errInvalid))
	if needsEdit || errors.Is(err, errNotLive) || errors.As(err, new(*deploy.Failure)) {
		return watch.SlowRetry{Err: err}
	}
	return err
}

// narrow makes a round look only at what may have changed since one that left
// nothing: new code, what is being built, and what resolves otherwise than it
// did then or than it is deployed.
func (r *round) narrow(last *stack.Tree, newCode map[string]bool) {
	r.viewIsOld = true
	r.newCode = newCode
	r.only = func(resource *stack.Resource) bool {
		before := last.Resource(resource.Path)
		isNew := before == nil || !before.Wanted.Equal(resource.Wanted)
		return isNew || newCode[resource.Path] || !resource.Built() || resource.Edited()
	}
}
