package cli

import (
	"context"
	"os"
	"slices"

	"skiff/internal/awsclient"
	"skiff/internal/invoke"
	"skiff/telemetry"
)

// An invoker runs the target of --invoke after the rounds of a watch. A save of
// the event file starts a round too, so it waits for code that was saved with it.
type invoker struct {
	ctx     context.Context // of the watch
	run     *run
	path    string
	request invoke.Request // as read at the start
	due     chan invocation

	// Under the mutex of its follower:
	ended   telemetry.Event    // the last round, which saves may yet outdate
	reasons []telemetry.Reason // for the deploy that is running
	swapped bool               // the last run was on all edits, though the stack lagged
	cancel  context.CancelFunc // ends the last invocation's context
}

// An invocation is a run that is due, until its context ends.
type invocation struct {
	ctx  context.Context
	left []telemetry.Reason // the work that is not live
}

func newInvoker(ctx context.Context, r *run, path string, request invoke.Request) *invoker {
	return &invoker{ctx: ctx, run: r, path: path, request: request, due: make(chan invocation, 1), cancel: func() {}}
}

func (v *invoker) see(e telemetry.Event) {
	switch {
	case e.Type == telemetry.DeployReason:
		v.ended = telemetry.Event{}
		if !v.swapped {
			v.reasons = append(v.reasons, *e.Reason)
		}
	case isDeployEnd(e):
		v.reasons = nil
	case e.Type == telemetry.RoundEnd:
		// A round knows nothing of a build that failed while it ran.
		outdated := v.ended.Error != "" && v.ended.Time.After(e.Time.Add(-e.Duration))
		if !outdated {
			v.ended = e
		}
		if e.Error != "" { // a reply below the error would pass for that of the save
			v.abandon()
		}
	case e.Type == telemetry.Watching:
		v.schedule(v.ended)
	}
}

// schedule asks for a run after a round, in place of the one before.
func (v *invoker) schedule(round telemetry.Event) {
	result := round.Result
	wasSwapped := v.swapped
	v.swapped = result != nil && result.Lagging && len(result.Left) == 0
	if result == nil || round.Error != "" {
		return
	}
	onlyCaughtUp := wasSwapped && result.Deployed && round.Saves == nil && len(result.Synced) == 0
	if onlyCaughtUp {
		return
	}
	v.abandon()
	next := invocation{left: slices.Concat(result.Left, v.reasons)}
	next.ctx, v.cancel = context.WithCancel(v.ctx)
	v.due <- next
}

// abandon ends the wait for the last invocation, or drops it if it has yet to start.
func (v *invoker) abandon() {
	v.cancel()
	select {
	case <-v.due:
	default:
	}
}

// serve invokes in the stack of f, until the watch ends.
func (v *invoker) serve(f *follower) {
	for {
		select {
		case <-v.ctx.Done():
			return
		case next := <-v.due:
			err := v.invoke(next.ctx, f.stack.Load(), next.left)
			if err != nil && next.ctx.Err() == nil {
				f.events.Warnf("%v", err)
			}
			if next.ctx.Err() == nil {
				v.run.terminal.Remind()
			}
		}
	}
}

// invoke returns only why it could not start, since events tell the rest.
func (v *invoker) invoke(ctx context.Context, stack *watchedStack, left []telemetry.Reason) error {
	resources, err := stack.list(ctx)
	if err != nil {
		return about("--invoke", err)
	}
	target, err := invoke.ChooseLive(resources, v.path, left)
	if err != nil {
		return about("--invoke", err)
	}
	request := v.request
	if v.run.settings.invoke.watchedFile() != "" {
		request, err = v.run.request(ctx)
		if err != nil {
			return err
		}
	}
	err = v.run.invoke(ctx, stack.member, target, request)
	if awsclient.Is(err, "ResourceNotFoundException", "StateMachineDoesNotExist") {
		stack.listed.Store(nil) // someone else's deploy replaced it
	}
	return nil
}

// watchedFile returns the event file, unless it is a stream, which can be read only once.
func (s invokeSettings) watchedFile() string {
	info, err := os.Stat(s.eventFile)
	isPipe := err == nil && !info.Mode().IsRegular()
	if isPipe || s.eventFile == "-" {
		return ""
	}
	return s.eventFile
}
