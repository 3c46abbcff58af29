package sync

import (
	"context"
	"errors"
	"sync"

	"skiff/internal/async"
	"skiff/internal/awsclient"
	"skiff/internal/deploy"
	"skiff/internal/flow"
	"skiff/internal/plan"
	"skiff/internal/stack"
	"skiff/internal/state"
)

// What a round does once its deploy has ended, or has failed, or cannot begin.

// A reading is of the stack that an operation has left, begun once that had a description.
type reading struct {
	stack *deploy.Stack
	tree  func() (stack.Snapshot, error)
	reads *flow.Reads
}

// afterDeployReader returns a function that starts all the reads that follow the
// round's deploy, unless it has for that description. It may run beside other rounds.
func (r *round) afterDeployReader(ctx context.Context) func(*deploy.Stack) reading {
	record := r.view.record
	// Functions are read by name, which seldom changes, so their reads need not wait for the tree.
	names := functionNames(r.view, functionPaths(r.project.Sources))
	var last reading
	return func(now *deploy.Stack) reading {
		if last.tree == nil || !last.stack.Same(now) {
			readTree := func() (stack.Snapshot, error) { return r.reader.WithTree(ctx, stack.Snapshot{}, now.ID), nil }
			reads := &flow.Reads{Store: r.store}
			last = reading{now, async.Start(ctx, readTree), reads}
			record.Reload(ctx)
			if r.detach == nil { // else a save may yet change them
				async.Go(ctx, func() { r.functions.ReadAhead(ctx, reads, names) })
			}
		}
		last.stack = now
		return last
	}
}

// follow moves the round on to the stack that an operation of its own has left.
func (r *round) follow(after reading, phase plan.Phase) {
	tree, _ := after.tree()
	snapshot := r.view.Snapshot
	snapshot.Deployed = tree.Deployed
	snapshot.Nested = tree.Nested
	snapshot.Stack = r.reader.Saw(after.stack)
	r.view.record.Bind(snapshot.Binding())
	r.view = &view{snapshot, r.view.record}
	r.viewIsOld = true
	r.reads = after.reads
	r.beforeDeploy = new(r.findings)
	r.expansion = nil
	r.cannotExpand = false
	r.deploying = false
	r.phase = phase
}

// conclude writes the record and gives up the lease, while the view is checked.
func (r *round) conclude(ctx context.Context, p *plan.Plan) error {
	var writing sync.WaitGroup
	writing.Go(func() { r.record(ctx, p, nil) })
	if p.EditsEntries() { // which must not land on those of the next writer
		writing.Wait()
	}
	r.unlock(ctx)
	writing.Wait()
	return r.checkView()
}

// recover pushes again what a rollback has put older code or settings over, and returns the failure.
func (r *round) recover(ctx context.Context, abort context.CancelCauseFunc, failure error, after reading) error {
	known := r.findings.Tree.Record.Deploy // which holds again
	recorded, before := known.Nested, r.findings.Tree.NestedTimes()
	r.follow(after, plan.AfterRollback)
	known = known.FollowedBy(after.stack.Changed)
	known.Nested = r.view.NestedTimes()
	for path, changed := range recorded {
		if !changed.Equal(before[path]) { // it was updated directly, and a rollback goes back to that
			state.Set(&known.Nested, path, changed)
		}
	}
	r.remember(ctx, func(record *state.Record) { record.Deploy = known })
	if r.detach != nil { // a watch makes every save live
		r.beforeDeploy = nil
	}
	return errors.Join(failure, r.pushOnly(ctx, abort))
}

// pushDespite returns why there is no deploy. A watch first pushes what needs none.
func (r *round) pushDespite(ctx context.Context, abort context.CancelCauseFunc, cause error) error {
	isFutile := errors.Is(cause, awsclient.ErrChanged) || awsclient.Unreachable(cause)
	if r.detach == nil || isFutile || !r.view.Stack.Created() {
		return cause
	}
	if r.deploying { // it may have begun, and other rounds may have run
		r.forget()
		r.deploying = false
	}
	return errors.Join(cause, r.pushOnly(ctx, abort))
}

// pushOnly runs the steps that need no deploy. Its error wraps no cause, so that none starts the round over.
func (r *round) pushOnly(ctx context.Context, abort context.CancelCauseFunc) error {
	const maxTurns = 5
	var err error
	for turn, done := 0, false; turn < maxTurns && !done && err == nil; turn++ {
		done, err = r.tryPush(ctx, abort)
	}
	if err != nil {
		return errors.New("push what needs no deploy: " + err.Error())
	}
	return nil
}

func (r *round) tryPush(ctx context.Context, abort context.CancelCauseFunc) (done bool, err error) {
	r.phase = plan.AfterRollback
	p, err := r.plan(ctx)
	if err != nil {
		return false, err
	}
	if p.NeedsExpansion && r.expand(ctx, p) {
		return false, nil
	}
	r.stackLags = p.Edited
	if len(p.Steps) == 0 {
		return true, nil
	}
	if ready, err := r.takeTurn(ctx, abort, p); !ready {
		return false, err
	}
	if built, err := r.build(ctx, sent(p.Steps)); built || err != nil {
		return false, err
	}
	_, err = r.runner().Run(ctx, p.Steps)
	return true, err
}

// noteDeploy puts in the record what the round's deploy sent, given the plan that came right after it.
func (r *round) noteDeploy(p *plan.Plan, record *state.Record) {
	if r.phase != plan.AfterDeploy {
		return
	}
	sent := r.sent
	sent.Changed = record.Deploy.Changed
	sent.HiddenEdits = p.HiddenEdits
	sent.Nested = r.view.NestedTimes()
	record.Deploy = sent
}
