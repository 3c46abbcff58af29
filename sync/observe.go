package sync

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"skiff/internal/async"
	"skiff/internal/awsclient"
	"skiff/internal/flow"
	"skiff/internal/plan"
	"skiff/internal/stack"
	"skiff/template"
)

// plan reads what the round has not yet, and decides. It checks an old view
// meanwhile, and waits for that unless all that is left is to conclude a deploy.
func (r *round) plan(ctx context.Context) (*plan.Plan, error) {
	r.checkView = func() error { return nil }
	switch v := r.view; {
	case v == nil:
		var err error
		r.view, err = r.read(ctx, r.waitIfBusy)
		if err != nil {
			return nil, err
		}
	case r.viewIsOld && r.running == nil:
		r.checkView = r.startCheck(ctx, v)
	}
	r.viewIsOld = false
	p, err := r.decide(ctx)
	if err == nil && r.endsDeploy(p) {
		return p, nil
	}
	return p, cmp.Or(r.checkView(), err)
}

// startCheck begins to check that no operation came after a view.
func (e *engine) startCheck(ctx context.Context, v *view) (wait func() error) {
	isCurrent := async.Start(ctx, func() (bool, error) { return e.isCurrent(ctx, v) })
	return func() error {
		current, err := isCurrent()
		if err == nil && !current {
			return fmt.Errorf("the stack: %w", awsclient.ErrChanged)
		}
		return err
	}
}

func (r *round) decide(ctx context.Context) (*plan.Plan, error) {
	if err := r.view.unusable(); err != nil {
		return nil, err
	}
	in := plan.Input{Phase: r.phase, Filter: r.filter, Policy: plan.Policy(r.options.Policy)}
	in.Policy.Hotswap = r.maySwap()
	in.ProtectData = r.options.ProtectData
	running := func() (*plan.Running, error) { return nil, nil }
	if waiting := r.running; waiting != nil {
		in.Phase = plan.DuringDeploy
		running = async.Start(ctx, func() (*plan.Running, error) { return r.findBusy(ctx, *waiting), nil })
	}
	if err := r.observe(ctx); err != nil || ctx.Err() != nil {
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	o := r.options
	in.Findings = r.findings
	in.Settings = plan.Settings{Tags: o.Tags, NotificationARNs: o.NotificationARNs, RoleARN: o.RoleARN}
	in.BeforeRollback = r.beforeDeploy
	in.Running, _ = running()
	in.Background = r.detach != nil
	in.CanExpand = !r.cannotExpand
	in.ApplyPolicy = r.applyPolicy
	in.Now = time.Now()
	return plan.Make(in)
}

// planReadOnly is plan, with an expansion if one is needed and can be had without a change set.
func (r *round) planReadOnly(ctx context.Context) (*plan.Plan, error) {
	p, err := r.plan(ctx)
	if err == nil && p.NeedsExpansion && r.expand(ctx, p) {
		return r.plan(ctx)
	}
	return p, err
}

func (r *round) maySwap() bool {
	isProtected := r.approved || r.protection() != ""
	bySwitch := r.swapUnlessProtected && !isProtected
	return r.hotswap || bySwitch
}

// observe resolves the project against the view, and finds what is live.
func (r *round) observe(ctx context.Context) error {
	tree, err := r.resolve(ctx)
	if err != nil {
		return err
	}
	survey := &flow.Survey{Tree: tree, Selects: r.selects, Hotswap: r.maySwap(), Deploying: r.deploying}
	if r.phase == plan.AfterDeploy {
		survey.BeforeDeploy = r.beforeDeploy
	}
	if r.running != nil {
		survey.DuringDeploy = &r.running.Findings
		survey.DeployWrites = r.running.Writes
	}
	direct := async.Start(ctx, func() ([]flow.Observation, error) { return r.observeDirect(ctx, survey) })
	inStack := survey.Observe(ctx, r.reads, r.flows)
	outside, err := direct()
	r.findings = flow.Findings{Survey: survey, Observations: append(inStack, outside...)}
	return err
}

// resolve sets the project beside the view, with every value from outside the stack that it needs.
func (r *round) resolve(ctx context.Context) (*stack.Tree, error) {
	assembly := r.assemble()
	r.preferPublished(ctx, assembly)
	options := stack.Options{Overrides: r.options.Parameters, JustDeployed: r.phase == plan.AfterDeploy}
	options.Expansion = r.expansion
	if r.undoing {
		options.Overrides = nil
	}
	for { // a reference can be made from the value of another
		tree, err := r.earlier.Again(r.view.WithRecord(r.view.record), assembly, options)
		if err != nil {
			return nil, err
		}
		unread := tree.Unread(r.maySwap())
		if len(unread) == 0 {
			return tree, nil
		}
		r.view = &view{r.reader.WithValues(ctx, r.view.Snapshot, unread), r.view.record}
	}
}

func (r *round) selects(resource *stack.Resource) bool {
	isLeftOut := r.only != nil && !r.only(resource)
	return !isLeftOut && !r.superseded[resource.Path] && r.engine.selects(resource)
}

func (e *engine) selects(resource *stack.Resource) bool {
	written := resource.Written
	if written.ID == "" { // SAM made it
		written = template.Resource{ID: resource.ID(), Type: resource.Type}
	}
	return e.filter.Selects(resource.Stack, written)
}
