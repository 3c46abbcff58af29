// Package sync makes a stack run what is in a working tree, by the cheapest
// safe way: nothing, direct pushes of code, or a deploy. Doubt means deploy.
//
// Every command goes one way. The project is built while the stack is
// observed; a pure planner decides from both; and the plan is applied.
package sync

import (
	"cmp"
	"context"
	"errors"

	"github.com/aws/aws-sdk-go-v2/aws"

	"skiff/internal/async"
	"skiff/internal/inventory"
	"skiff/internal/plan"
	"skiff/internal/state"
	"skiff/telemetry"
)

// An Executor acts on one stack. Its methods that plan or change the stack
// must not be called at the same time. None emits an event after it has returned.
type Executor struct{ engine *engine }

// New returns an executor. It does no I/O.
func New(cfg aws.Config, options Options) *Executor { return &Executor{newEngine(cfg, options)} }

// Sync makes the working tree live. With a nil error it is, but for what the
// result says that a filter left.
func (e *Executor) Sync(ctx context.Context) (telemetry.Result, error) {
	ctx, end := async.Scope(ctx)
	defer end()
	r, err := e.engine.prepare(ctx, true)
	if err != nil {
		return telemetry.Result{}, err
	}
	result, err := r.sync(ctx)
	if err == nil && result.Lagging {
		r.events.Noticef(lagNotice)
	}
	return result, err
}

const lagNotice = "The edits are live, but the stack lags behind the template until the next plain sync"

// A Plan is what a sync would do, and why.
type Plan struct {
	Deploy []telemetry.Reason // empty if the deploy would be skipped
	Flows  []telemetry.Reason // with a deploy, these go live through it or after it
	Left   []telemetry.Reason // held back by a filter
	// Changes has what becomes of each resource, stack by stack.
	Changes []telemetry.Change
}

// Empty reports whether a sync would do nothing.
func (p Plan) Empty() bool { return len(p.Deploy) == 0 && len(p.Flows) == 0 }

func (r *round) publicPlan(ctx context.Context, p *plan.Plan) Plan {
	public := Plan{Deploy: p.Deploy, Left: p.Left, Changes: r.changes(ctx, p)}
	for _, step := range p.Steps {
		if step.Needed == nil {
			public.Flows = append(public.Flows, step.Reason())
		}
	}
	return public
}

// Plan builds the project and says what Sync would do. It changes nothing in
// AWS, and fails where Sync is bound to.
func (e *Executor) Plan(ctx context.Context) (Plan, error) { return e.plan(ctx, false) }

// PlanByChangeSet is Plan, but asks CloudFormation too. It uploads what the
// change set needs, and removes the change set.
func (e *Executor) PlanByChangeSet(ctx context.Context) (Plan, error) { return e.plan(ctx, true) }

func (e *Executor) plan(ctx context.Context, byChangeSet bool) (Plan, error) {
	ctx, end := async.Scope(ctx)
	defer end()
	r, err := e.engine.prepare(ctx, false)
	if err != nil {
		return Plan{}, err
	}
	p, err := r.planReadOnly(ctx)
	if err != nil {
		return Plan{}, err
	}
	if len(p.Deploy) > 0 {
		if err := r.validate(ctx); err != nil {
			return Plan{}, err
		}
	}
	if byChangeSet {
		p, err = r.planByChangeSet(ctx, p)
		if err != nil {
			return Plan{}, err
		}
	}
	r.tell(p)
	r.handOn(p)
	public := r.publicPlan(ctx, p)
	return public, errors.Join(failures(p), r.protectData(dataAtRisk(public.Changes)))
}

// Refresh mends the record from what is live, under the lease, and returns how
// the stack differs from the working tree. It changes no resource.
func (e *Executor) Refresh(ctx context.Context) (Plan, error) {
	ctx, end := async.Scope(ctx)
	defer end()
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	r, err := e.engine.prepare(ctx, true)
	if err != nil {
		return Plan{}, err
	}
	p, err := r.planReadOnly(ctx)
	if err != nil {
		return Plan{}, err
	}
	if !r.view.Stack.Created() {
		return Plan{}, r.errNoStack()
	}
	// A record makes a stack count as one that may be synced.
	if r.needsApproval() {
		if err := r.confirm(ctx, r.protection()); err != nil {
			return Plan{}, err
		}
	}
	defer r.unlock(ctx)
	current, err := r.lock(ctx, abort)
	if err == nil && !current {
		r.forget()
		p, err = r.planReadOnly(ctx)
	}
	if err != nil {
		return Plan{}, err
	}
	r.tell(p)
	r.handOn(p)
	notRun := map[string]bool{}
	for _, step := range p.Steps {
		notRun[step.Path] = true
	}
	err = r.view.record.Update(ctx, func(record *state.Record) { p.Remember(record, notRun) })
	return r.publicPlan(ctx, p), err
}

// An Output is one of the stack's outputs.
type Output struct{ Key, Value, Description string }

// Outputs returns the stack's outputs. It needs no template.
func (e *Executor) Outputs(ctx context.Context) ([]Output, error) {
	found, err := e.engine.reader.Describe(ctx)
	if err != nil || !found.Created() {
		return nil, cmp.Or(err, e.engine.errNoStack())
	}
	var outputs []Output
	for _, output := range found.Outputs {
		outputs = append(outputs, Output(output))
	}
	return outputs, nil
}

// LogGroups returns the log group of each deployed function, by resource path.
// It needs no template.
func (e *Executor) LogGroups(ctx context.Context) (map[string]string, error) {
	resources, err := inventory.Read(ctx, e.engine.reader.Config, e.engine.options.StackName)
	if err != nil {
		return nil, err
	}
	groups, err := inventory.LogGroups(ctx, e.engine.reader.Config, inventory.OfType(resources, inventory.Function))
	names := map[string]string{}
	for _, group := range groups {
		names[group.Path] = group.Name
	}
	return names, err
}
