package sync

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"skiff/internal/artifact"
	"skiff/internal/async"
	"skiff/internal/awsclient"
	"skiff/internal/deploy"
	"skiff/internal/flow"
	"skiff/internal/plan"
	"skiff/internal/stack"
	"skiff/internal/state"
	"skiff/internal/workspace"
	"skiff/telemetry"
)

// A round takes one built project to the stack: a one-shot sync, or a turn of a watch.
type round struct {
	*engine
	project     *workspace.Project
	outputs     workspace.Outputs
	waitIfBusy  bool
	applyPolicy bool
	// hotswap says that edits may be swapped, and swapUnlessProtected that they may on most stacks.
	hotswap, swapUnlessProtected bool
	// only, if set, picks all that may have changed since a round that left nothing.
	only    func(*stack.Resource) bool
	newCode map[string]bool // beside only: the paths whose builds have changed
	earlier *stack.Tree     // of a round with the same templates, or nil
	// undoing says that the project is what was deployed.
	undoing bool
	// detach, if set, lets other rounds run during a wait. They say in superseded what they changed.
	detach     func(wait func())
	superseded map[string]bool // by path; nil unless something was saved
	withdraw   func()          // ends the question that it waits for, if any
	consent    *consent        // which a watch keeps from round to round

	reads        *flow.Reads
	viewIsOld    bool         // so the next plan checks that no operation came after it
	checkView    func() error // waits for that check
	expansion    *stack.Expansion
	cannotExpand bool
	preview      *deploy.Preview // if set, a change set must succeed, and fills it
	shown        []telemetry.Change
	findings     flow.Findings
	conflicts    int // with other writers, so far

	phase        plan.Phase
	deploying    bool                             // the last plan had a deploy
	listing      func() (artifact.Listing, error) // of the stack's folder, once a deploy is planned
	beforeDeploy *flow.Findings
	sent         state.Deploy // what the record is to know of the deploy
	heldByUpdate bool         // a step waits while the running deploy updates its resource
	stackLags    bool         // behind the templates, as pushOnly found
	result       telemetry.Result
}

func (e *engine) newRound(project *workspace.Project, outputs workspace.Outputs) *round {
	return &round{
		engine:     e,
		project:    project,
		outputs:    outputs,
		waitIfBusy: true,
		consent:    &consent{},
		hotswap:    e.options.Policy.Hotswap,
		reads:      &flow.Reads{Store: e.store},
	}
}

// forget makes the next plan read everything anew. Beside a deploy, the stack counts as it was before that.
func (r *round) forget() {
	if r.running == nil {
		r.view = nil
	}
	r.reads = &flow.Reads{Store: r.store}
	r.only = nil
	r.earlier = nil
	r.expansion = nil
	r.listing = nil
	r.phase = plan.BeforeDeploy
}

// sync plans and acts until the project is live, and starts over if what a plan rested on gave way.
func (r *round) sync(ctx context.Context) (telemetry.Result, error) {
	const maxConflicts, maxTurns = 3, 30
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	if r.running == nil || r.lease == nil { // else the lease is the waiting round's
		defer r.unlock(ctx)
	}
	for range maxTurns {
		done, err := r.advance(ctx, abort)
		switch cause := context.Cause(ctx); {
		case err != nil && cause != nil && !errors.Is(cause, context.Canceled):
			return r.result, cause
		case errors.Is(err, awsclient.ErrChanged) && r.conflicts < maxConflicts:
			r.conflicts++
			r.forget()
		case done || err != nil:
			slices.Sort(r.result.Synced)
			r.result.Synced = slices.Compact(r.result.Synced)
			return r.result, err
		}
	}
	return r.result, fmt.Errorf("the stack: %w", awsclient.ErrChanged)
}

// advance makes a plan, and does the next thing that it calls for.
func (r *round) advance(ctx context.Context, abort context.CancelCauseFunc) (done bool, err error) {
	p, err := r.plan(ctx)
	if err != nil {
		return false, err
	}
	if p.NeedsExpansion && r.expand(ctx, p) {
		return false, nil
	}
	needsChangeSet := r.needsChangeSet(p)
	startsDeploy := len(p.Deploy) > 0 && !r.result.Deployed
	if startsDeploy && r.listing == nil {
		if err := r.validate(ctx); err != nil {
			return false, r.pushDespite(ctx, abort, err)
		}
		r.startListing(ctx)
	}
	if p.HasWork() || needsChangeSet {
		if ready, err := r.takeTurn(ctx, abort, p); !ready {
			return false, err
		}
	}
	switch {
	case needsChangeSet:
		return false, r.expandByChangeSet(ctx)
	case startsDeploy && !r.deploying: // a deploy touches everything, so it needs the whole picture
		r.deploying = true
		r.only = nil
		return false, nil
	case startsDeploy:
		return false, r.deploy(ctx, abort, p)
	}
	if built, err := r.build(ctx, sent(p.Steps)); built || err != nil {
		return false, err
	}
	return r.push(ctx, p)
}

func (r *round) needsChangeSet(p *plan.Plan) bool {
	return p.NeedsExpansion && r.running == nil && r.isBeforeDeploy()
}

func (r *round) isBeforeDeploy() bool { return r.phase == plan.BeforeDeploy && !r.result.Deployed }

// endsDeploy reports whether a plan shows that the round's deploy has left nothing to do.
func (r *round) endsDeploy(p *plan.Plan) bool {
	return r.phase == plan.AfterDeploy && !p.HasWork() && !p.NeedsExpansion
}

// takeTurn gets the confirmation and the lease that a change needs, and reports
// whether the plan still holds. A single push needs no lease until it meets
// another writer, but it does need a bucket, for the record.
func (r *round) takeTurn(ctx context.Context, abort context.CancelCauseFunc, p *plan.Plan) (ready bool, err error) {
	guardsItself := p.IsSinglePush() && !r.needsChangeSet(p) && r.conflicts == 0 && r.view.Folder.Bucket != ""
	switch {
	case r.needsApproval(): // whose answer may take long
		err = r.confirm(ctx, r.protection())
	case r.lease != nil || guardsItself:
		return true, nil
	case len(p.Deploy) > 0 && r.isBeforeDeploy() && !p.NeedsExpansion:
		ready, err = r.lockToDeploy(ctx, abort)
	default:
		ready, err = r.lock(ctx, abort)
	}
	if err != nil || !ready {
		r.forget()
		return false, err
	}
	return true, nil
}

func (r *round) startListing(ctx context.Context) {
	folder := r.view.Folder
	r.listing = async.Start(ctx, func() (listing artifact.Listing, _ error) {
		if folder.Bucket != "" {
			listing = r.store.List(ctx, folder)
		}
		return listing, nil
	})
}

// sent returns the artifacts whose bytes some steps need.
func sent(steps []flow.Step) []*workspace.Artifact {
	var all []*workspace.Artifact
	for _, step := range steps {
		if step.Sends != nil {
			all = append(all, step.Sends)
		}
	}
	return all
}

// assemble returns the project as it is to be live: built, and signed where that is asked for.
func (r *round) assemble() *workspace.Assembly {
	assembly := r.project.Assemble(r.outputs)
	if len(r.signer.Profiles) > 0 {
		r.signer.Substitute(assembly, r.view.record.Record().Builds)
	}
	return assembly
}

// build makes those of some artifacts whose content is not at hand, and reports whether there were any.
func (r *round) build(ctx context.Context, needed []*workspace.Artifact) (built bool, err error) {
	sources := slices.DeleteFunc(slices.Clone(r.project.Sources), func(s *workspace.Source) bool {
		return !slices.ContainsFunc(needed, func(a *workspace.Artifact) bool { return a.Key == s.Key && !a.Blob.AtHand() })
	})
	if len(sources) == 0 {
		return false, nil
	}
	defer r.saveCache()
	outputs, err := r.workspace.BuildAll(ctx, sources, nil)
	maps.Copy(r.outputs, outputs)
	if err == nil {
		err = r.signer.Sign(ctx, r.view.Folder, sources, outputs)
	}
	if r.phase == plan.BeforeDeploy { // a build may take long
		r.forget()
	}
	return true, err
}

var errNotLive = errors.New("still not live after the deploy")

// push runs a plan's steps, which ends the round unless a swap is refused.
func (r *round) push(ctx context.Context, p *plan.Plan) (done bool, err error) {
	r.tell(p)
	end := func(string, error) {}
	if !r.result.Deployed {
		end = r.events.Start(telemetry.SkipInfraSyncExecute, "")
	}
	if r.phase == plan.AfterDeploy && len(p.Steps) > 0 { // which may end in a conflict, or a crash
		r.remember(ctx, func(record *state.Record) { r.noteDeploy(p, record) })
	}
	ran, err := r.runner().Run(ctx, p.Steps)
	end("", err)
	r.result.Synced = append(r.result.Synced, ran.Changed...)
	if p.Swapping && ran.SwapRefused != nil && r.running == nil { // the stack's role may have rights that the user lacks
		r.warn("deploying instead of swapping: " + ran.SwapRefused.Error())
		r.hotswap = false
		r.swapUnlessProtected = false
		r.forget()
		return false, nil
	}
	switch {
	case r.endsDeploy(p):
		if err := r.conclude(ctx, p); err != nil {
			return false, err
		}
	// Finding a stack in sync does not make it one that may be changed.
	case r.view.record.MeantForSync() || p.HasWork() || r.result.Deployed:
		r.record(ctx, p, ran.Failed)
	}
	r.result.Left = p.Left
	r.heldByUpdate = p.HeldByUpdate
	r.result.Lagging = p.Swapping
	r.handOn(p)
	r.result.Outputs = outputs(r.findings.Tree, p.Swapping)
	for _, doubt := range p.Deploy {
		err = errors.Join(err, fmt.Errorf("%w: %s", errNotLive, doubt))
	}
	return true, errors.Join(err, failures(p))
}

// record saves what the round has sent and found, given the paths whose steps have failed.
func (r *round) record(ctx context.Context, p *plan.Plan, failed map[string]bool) {
	r.remember(ctx, func(record *state.Record) {
		r.noteDeploy(p, record)
		p.Remember(record, failed)
	})
}

// errStuck marks what no further try can make live.
type errStuck struct{ telemetry.Reason }

func (e errStuck) Error() string { return e.String() }

func failures(p *plan.Plan) error {
	var all []error
	for _, failure := range p.Failed {
		all = append(all, errStuck{failure})
	}
	return errors.Join(all...)
}
