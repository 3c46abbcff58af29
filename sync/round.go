package sync

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"skiff/internal/artifact"
	"skiff/internal/awsclient"
	"skiff/internal/flow"
	"skiff/internal/project"
	"skiff/internal/state"
	"skiff/nested"
	"skiff/telemetry"
	"skiff/template"
)

// A round takes one built project to the stack: a one-shot sync, or a turn of a watch.
type round struct {
	*Executor
	project *project.Project
	outputs project.Outputs
	first   bool
	wait    patience
	// only, if set, has the paths that changed since a round that left nothing.
	only map[string]bool

	remote *remote     // nil to observe anew
	cloud  *flow.Cloud // nil if the stack may have changed since remote was read
	lease  *state.Lease
	result telemetry.Result
}

func (r *round) world(found *remote, assembly *project.Assembly, only map[string]bool) *flow.World {
	return &flow.World{
		Assembly: assembly, Deployed: found.deployed, Lookup: found.lookup(r.options), Hotswap: r.options.Policy.Hotswap,
		Narrowed: r.options.Filter.narrows(), SkipDirect: only != nil,
		Select: func(s *nested.Stack, resource template.Resource) bool {
			return r.options.Filter.selects(s, resource) && (only == nil || only[nested.Join(s.Path, resource.ID)])
		},
	}
}

// look observes the stack anew, and all of it.
func (r *round) look(ctx context.Context) error {
	found, err := r.observe(ctx, r.wait)
	if err != nil {
		return err
	}
	r.remote, r.cloud, r.only = found, r.newCloud(found), nil
	return found.unusable()
}

// plan observes what it has not yet, and decides. After a deploy, before is
// the flows' part of the decision that led to it.
func (r *round) plan(ctx context.Context, before *flow.Plan) (*decision, error) {
	const shelfLife = 15 * time.Second // of reads made before a long build
	unchanged := func() (bool, error) { return true, nil }
	if found := r.remote; found != nil && r.cloud == nil {
		r.cloud, found.at = r.newCloud(found), time.Now()
		unchanged = start(func() (bool, error) { return r.sameStack(ctx, found) })
	} else if found == nil || time.Since(found.at) > shelfLife {
		if err := r.look(ctx); err != nil {
			return nil, err
		}
	}
	found, assembly := r.remote, r.project.Assemble(r.outputs)
	if err := found.unusable(); err != nil {
		return nil, err
	}
	ssm := start(func() ([]*ssmValue, error) { return r.observeSSM(ctx, assembly.Root, found), nil })
	world := r.world(found, assembly, r.only)
	world.Record, world.RecordLost, world.Before = found.state.Record(), found.recordLost(), before
	if before != nil {
		world.RecordLost = before.RecordLost
	}
	f := facts{Options: r.options, remote: found, snapshot: r.cloud.Observe(ctx, world), now: time.Now(), first: r.first}
	f.ssm, _ = ssm()
	switch same, err := unchanged(); {
	case err != nil || ctx.Err() != nil:
		return nil, cmp.Or(context.Cause(ctx), err)
	case !same:
		return nil, fmt.Errorf("the stack: %w", awsclient.ErrChanged)
	}
	d, err := decide(f)
	if err == nil && r.only != nil && len(d.deploy) > 0 { // a deploy touches everything, so it needs the whole picture
		r.only = nil
		return r.plan(ctx, before)
	}
	return d, err
}

func (e *Executor) sameStack(ctx context.Context, found *remote) (bool, error) {
	stack, err := e.stacks.Describe(ctx, e.options.StackName)
	return stack.Same(found.stack), err
}

// sync plans and applies, and starts over if what the plan rested on gave way.
func (r *round) sync(ctx context.Context) (telemetry.Result, error) {
	const attempts = 4
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer r.release(ctx)
	for attempt := 1; ; attempt++ {
		err := r.apply(ctx, cancel, attempt > 1)
		var unbuilt artifact.Unbuilt
		switch {
		case err != nil && ctx.Err() != nil && !errors.Is(context.Cause(ctx), context.Canceled):
			return r.result, context.Cause(ctx)
		case attempt < attempts && errors.Is(err, awsclient.ErrChanged):
			r.remote = nil
		case attempt < attempts && errors.As(err, &unbuilt):
			needed := slices.DeleteFunc(slices.Clone(r.project.Sources), func(s *project.Source) bool { return !r.outputs[s.Key].Has(unbuilt) })
			err := project.BuildAll(ctx, r.builder, needed, nil, r.outputs)
			if r.closeBuilder(); err != nil {
				return r.result, err
			}
		default:
			slices.Sort(r.result.Synced)
			r.result.Synced = slices.Compact(r.result.Synced)
			return r.result, err
		}
	}
}

var errNotLive = errors.New("still not live after the deploy")

func (r *round) apply(ctx context.Context, abort context.CancelCauseFunc, contended bool) error {
	d, err := r.plan(ctx, nil)
	if err != nil {
		return err
	}
	folder, deploying := r.remote.folder, len(d.deploy) > 0 && !r.result.Deployed
	stored := start(func() (listing artifact.Listing, _ error) { // while the lease is taken
		if deploying && folder.Bucket != "" {
			listing = r.store.List(ctx, folder)
		}
		return listing, nil
	})
	if d.hasWork() {
		if err := r.approve(ctx); err != nil {
			return err
		}
		// A lone push needs no lease, but it does need a bucket, for the record.
		if lone := len(d.deploy) == 0 && d.flows.Lone() && folder.Bucket != ""; !lone || contended {
			if stale, err := r.lock(ctx, abort); err != nil {
				return err
			} else if stale {
				return r.apply(ctx, abort, contended)
			}
		}
	}
	r.tell(d)
	if deploying {
		listing, _ := stored()
		if d, err = r.deploy(ctx, d, listing); err != nil {
			return err
		}
		r.tell(d)
		err = r.push(ctx, d)
	} else {
		end := r.events.Start(telemetry.SkipInfraSyncExecute, "")
		err = r.push(ctx, d)
		end("", err)
		// Finding a stack in sync does not make it one that may be changed.
		if r.remote.state.Synced() || d.hasWork() {
			r.record(ctx, d.remember)
		}
	}
	for _, doubt := range d.deploy {
		err = errors.Join(err, fmt.Errorf("%w: %s", errNotLive, doubt))
	}
	for _, failure := range d.failed {
		err = errors.Join(err, errors.New(failure.String()))
	}
	r.result.Left, r.result.Outputs = d.left, r.remote.outputs(r.project.Root, d.flows.Lookup)
	return err
}

func (r *round) push(ctx context.Context, d *decision) error {
	var unbuilt artifact.Unbuilt
	for _, step := range d.flows.Steps {
		if step.Uses != nil && step.Uses.Skipped() {
			unbuilt = append(unbuilt, step.Uses.Digest)
		}
	}
	if unbuilt != nil {
		return unbuilt
	}
	changed, err := r.cloud.Run(ctx, d.flows.Steps, r.options.Concurrency)
	r.result.Synced = append(r.result.Synced, changed...)
	return err
}

// record saves what is safe to lose: its absence only costs a push or a deploy.
func (r *round) record(ctx context.Context, edit func(*state.Record)) {
	if err := r.remote.state.Update(ctx, edit); err != nil {
		r.events.Warnf("the next sync may do more than it needs to: %v", err)
	}
}

// outputs returns the stack's outputs, but masks those made from a secret.
func (r *remote) outputs(root *nested.Stack, lookup nested.Lookup) (outputs map[string]string) {
	if r.stack == nil {
		return nil
	}
	for _, output := range r.stack.Outputs {
		for _, source := range root.Sources(lookup, root.Template.Root.Get("Outputs", output.Key, "Value")) {
			if p, _ := root.Template.Parameter(source); p.NoEcho {
				output.Value = mask
			}
		}
		state.Set(&outputs, output.Key, output.Value)
	}
	return outputs
}
