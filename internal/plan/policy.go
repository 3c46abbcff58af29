package plan

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"skiff/internal/flow"
	"skiff/internal/stack"
	"skiff/internal/workspace"
)

// Policy is sync.Policy, which describes it.
type Policy struct {
	MaxFlows     int
	AutoSyncDays int
	AlwaysDeploy bool
	Hotswap      bool
	DeployCode   bool
}

// cannotDeploy reports whether a filter, or a build or deploy that has not ended, rules a deploy out.
func cannotDeploy(in Input) bool {
	for _, folder := range in.Tree.Folders {
		if !folder.Ready {
			return true
		}
	}
	isUnbuilt := func(a *workspace.Artifact) bool { return !a.Ready }
	return in.Phase == DuringDeploy || in.Filter.Narrows() || slices.ContainsFunc(in.Tree.Artifacts, isUnbuilt)
}

// narrow holds the deploy back if it is ruled out. If it is not, it adds the deploys that policy alone asks for.
func (p *Plan) narrow(in Input, templates comparison, flows verdicts) error {
	if !cannotDeploy(in) {
		if in.ApplyPolicy && len(p.Deploy) == 0 {
			p.Deploy = policy(in, p.Steps)
		}
		return nil
	}
	if err := in.Filter.allows(in, p.Deploy); err != nil {
		return err
	}
	var left []reason
	for _, r := range p.Deploy {
		r.What = "needs a deploy: " + r.What
		left = append(left, r)
	}
	p.Deploy = nil
	p.Left = append(left, p.Left...)
	var unselected []string
	for _, a := range in.Tree.Artifacts {
		if a.IsCode() && a.Owners == nil && !in.Filter.Selects(a.Stack, a.Resource) {
			unselected = append(unselected, a.ResourcePath)
		} else if !a.Ready {
			p.Left = appendOnce(p.Left, reason{Resource: a.ResourcePath, What: flow.Unbuilt})
		}
	}
	if len(unselected) > 0 {
		p.Left = append(p.Left, reason{What: "not selected, so not checked: " + strings.Join(unselected, ", ")})
	}
	if in.Filter.Narrows() {
		p.Failed = slices.Concat(templates.unlisted, flows.unread)
	}
	for _, r := range flows.deploy {
		// Signed code is never pushed, so a filter would leave every edit to it.
		isSigned := func(a *workspace.Artifact) bool { return a.ResourcePath == r.Resource && a.Unsigned != nil }
		leavesSigned := in.Filter.Narrows() && slices.ContainsFunc(in.Tree.Artifacts, isSigned)
		isNeeded := leavesSigned || slices.Contains(in.Filter.Resources, r.Resource)
		if isNeeded && !slices.Contains(p.Failed, r) {
			p.Failed = append(p.Failed, reason{Resource: r.Resource, What: r.What + `; run "skiff sync" without --code`})
		}
	}
	return nil
}

// allows returns why a sync cannot keep to the filter, given its reasons for a deploy.
func (f Filter) allows(in Input, deploy []reason) error {
	if f.Narrows() && !in.Tree.Stack.Created() {
		return fmt.Errorf(`there is no stack %s to push code to; run "skiff sync" with no filter to create it`, in.Tree.Name)
	}
	if f.CodeOnly || len(f.Stacks) == 0 {
		return nil
	}
	if i := slices.IndexFunc(deploy, func(r reason) bool { return f.covers(r.Resource) }); i >= 0 {
		const why = "since a nested stack deploys only with its root"
		return fmt.Errorf("--stack-filter cannot hold, %s: %s; sync without the filter", why, deploy[i])
	}
	if in.Policy.AlwaysDeploy {
		return errors.New("--stack-filter cannot hold with --no-skip-deploy-sync, which deploys the root; drop one of them")
	}
	return nil
}

func policy(in Input, steps []flow.Step) []reason {
	var reasons []reason
	add := func(format string, args ...any) {
		reasons = append(reasons, reason{What: fmt.Sprintf(format, args...)})
	}
	pushed := map[string]bool{}
	for _, step := range steps {
		if in.Tree.Resource(step.Path) != nil { // a deploy does nothing for a direct resource
			pushed[step.Path] = true
		}
	}
	if limit := in.Policy.MaxFlows; limit > 0 && len(pushed) >= limit {
		add("%d resources need a code sync, and --max-flows is %d", len(pushed), limit)
	}
	last := slices.MaxFunc([]time.Time{in.Tree.Stack.Changed, in.Tree.Record.Deploy.Checked}, time.Time.Compare)
	days := int(in.Now.Sub(last) / (24 * time.Hour))
	if limit := in.Policy.AutoSyncDays; limit > 0 && days > limit {
		add("the last deploy was %d days ago, and --auto-sync-days is %d", days, limit)
	}
	if in.Policy.AlwaysDeploy {
		add("--no-skip-deploy-sync was given")
	}
	if in.Policy.DeployCode {
		reasons = append(reasons, undeployed(in.Tree)...)
	}
	return reasons
}

// undeployed returns the resources whose code the deployed templates do not name, though it may be live.
func undeployed(t *stack.Tree) []reason {
	var reasons []reason
	for _, r := range t.Resources {
		for _, a := range r.Artifacts {
			if a.IsCode() && !r.Absent() && !a.IsDeployed() {
				reasons = appendOnce(reasons, reason{Resource: r.Path, What: "the stack's template has other code"})
			}
		}
	}
	return reasons
}
