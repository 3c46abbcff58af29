package sync

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"skiff/internal/archive"
	"skiff/internal/flow"
	"skiff/internal/state"
	"skiff/nested"
	"skiff/telemetry"
)

type reason = telemetry.Reason

// facts are all that the planner knows. It does no I/O, and has no clock.
type facts struct {
	Options
	*remote
	snapshot *flow.Snapshot
	ssm      []*ssmValue
	now      time.Time
	// first says that the cap on flows, the age of the stack and a forced
	// deploy still count: they do until one round has deployed or left nothing.
	first bool
}

// A decision is a plan: a deploy if it has reasons for one, else its flows.
type decision struct {
	deploy    []reason
	flows     *flow.Plan
	left      []reason
	failed    []reason // what a filter asked for, and cannot be done
	notes     []reason
	arguments []argument
	unseen    []archive.Digest // after a deploy: how its templates read back
}

func (d *decision) hasWork() bool { return len(d.deploy) > 0 || len(d.flows.Steps) > 0 }

func (d *decision) public() Plan {
	plan := Plan{Deploy: d.deploy, Left: d.left}
	for _, step := range d.flows.Steps {
		plan.Flows = append(plan.Flows, step.Reason())
	}
	return plan
}

// decide makes the plan.
func decide(f facts) (d *decision, err error) {
	d = &decision{}
	if d.arguments, err = f.arguments(f.snapshot.Root.Template, f.Parameters); err != nil {
		return nil, err
	}
	compared := f.compare()
	if compared.unreachable != nil {
		return nil, compared.unreachable
	}
	if d.flows, err = f.snapshot.Plan(compared.swapping); err != nil {
		return nil, err
	}
	if f.snapshot.Before != nil { // a sync deploys once, so only doubt is left to report
		d.deploy, d.unseen = slices.Concat(d.flows.Deploy, compared.unlisted), compared.digests
		d.notes = slices.Concat(d.flows.Notes, d.flows.Drift)
		return d, nil
	}
	d.deploy = f.status()
	if f.stack.Created() {
		settings, notes := f.settings(d.arguments)
		d.deploy, d.notes = slices.Concat(d.deploy, compared.reasons, settings), notes
		d.deploy = append(d.deploy, notCovered(d.flows.Deploy, compared.reasons)...)
	}
	if err := f.narrow(d); err != nil {
		return nil, err
	}
	if f.Filter.narrows() {
		d.failed = slices.Concat(compared.unlisted, d.flows.Unread)
		for _, r := range d.flows.Deploy {
			if slices.Contains(f.Filter.Resources, r.Resource) && !slices.Contains(d.failed, r) {
				d.failed = append(d.failed, reason{Resource: r.Resource, What: r.What + `; run "skiff sync" without --code`})
			}
		}
	}
	if d.notes = append(d.notes, d.flows.Notes...); len(d.deploy) == 0 { // else the deploy may be the difference
		d.notes = append(d.notes, d.flows.Drift...)
	}
	return d, nil
}

// notCovered drops the remark that a resource is not in the stack, if it is new to the template.
func notCovered(fromFlows, fromTemplates []reason) []reason {
	return slices.DeleteFunc(slices.Clone(fromFlows), func(r reason) bool {
		return slices.ContainsFunc(fromTemplates, func(t reason) bool { return t.Resource == r.Resource && t.What == wholeResource })
	})
}

func (f facts) status() []reason {
	switch {
	case f.stack == nil:
		return []reason{{What: "the stack does not exist"}}
	case !f.stack.Complete():
		return []reason{{What: "the stack is " + string(f.stack.Status)}}
	case f.state.Err() != nil:
		return []reason{{What: "the record could not be read: " + f.state.Err().Error()}}
	}
	return nil
}

// narrow holds the deploy back if a filter or a build rules it out. If nothing
// does, it adds the deploys that policy alone asks for.
func (f facts) narrow(d *decision) error {
	var unselected, unbuilt []string
	for _, a := range f.snapshot.Artifacts {
		if a.IsCode() && a.Owners == nil && !f.Filter.selects(a.Stack, a.Resource) {
			unselected = append(unselected, a.ResourcePath)
		} else if !a.Ready {
			unbuilt = append(unbuilt, a.ResourcePath)
		}
	}
	if !f.Filter.narrows() && len(unbuilt) == 0 {
		d.deploy = append(d.deploy, f.policy(len(d.flows.Resources()), len(d.deploy) > 0)...)
		return nil
	}
	if f.Filter.narrows() && !f.stack.Created() {
		return fmt.Errorf(`there is no stack %s to push code to; run "skiff sync" with no filter to create it`, f.StackName)
	}
	if !f.Filter.CodeOnly && len(f.Filter.Stacks) > 0 {
		const why = "--stack-filter cannot hold, since a nested stack deploys only with its root: %s; sync without the filter"
		if i := slices.IndexFunc(d.deploy, func(r reason) bool { return f.Filter.covers(r.Resource) }); i >= 0 {
			return fmt.Errorf(why, d.deploy[i])
		} else if f.Policy.AlwaysDeploy {
			return errors.New("--stack-filter cannot hold with --no-skip-deploy-sync, which deploys the root; drop one of them")
		}
	}
	for _, r := range d.deploy {
		r.What = "needs a deploy: " + r.What
		d.left = append(d.left, r)
	}
	d.deploy, d.left = nil, append(d.left, d.flows.Held...)
	for _, path := range unbuilt {
		d.left = append(d.left, reason{Resource: path, What: "its build is running or has failed"})
	}
	if len(unselected) > 0 {
		d.left = append(d.left, reason{What: "not selected, so not checked: " + strings.Join(unselected, ", ")})
	}
	return nil
}

func (f facts) policy(flows int, deploysAnyway bool) (reasons []reason) {
	if !f.first || deploysAnyway {
		return nil
	}
	if limit := f.Policy.MaxFlows; limit > 0 && flows >= limit {
		reasons = append(reasons, reason{What: fmt.Sprintf("%d resources need a code sync, and --max-flows is %d", flows, limit)})
	}
	last := slices.MaxFunc([]time.Time{f.stack.Changed, f.snapshot.Record.Deploy.Checked}, time.Time.Compare)
	if days, limit := int(f.now.Sub(last)/(24*time.Hour)), f.Policy.AutoSyncDays; limit > 0 && days > limit {
		reasons = append(reasons, reason{What: fmt.Sprintf("the last deploy was %d days ago, and --auto-sync-days is %d", days, limit)})
	}
	if f.Policy.AlwaysDeploy {
		reasons = append(reasons, reason{What: "--no-skip-deploy-sync was given"})
	}
	return reasons
}

// remember puts in the record what the decision found.
func (d *decision) remember(record *state.Record) {
	d.flows.Remember(record)
	if len(d.left) == 0 {
		record.Builds = nil
	}
	for _, a := range d.flows.Artifacts {
		if a.Ready && a.Blob.BuildKey != "" {
			state.Set(&record.Builds, a.Blob.BuildKey, a.Blob.Digest)
		}
	}
}

// wantedStack reports whether a nested stack that is not deployed should be.
func (f facts) wantedStack(s *nested.Stack) bool {
	holder, _ := s.Parent.Template.Resource(s.ID())
	return flow.Wanted(s.Parent.Scope(f.snapshot.Lookup), holder)
}
