// Package plan decides what a sync does: nothing, some direct calls, or a deploy
// and why. It takes values and returns a value, with no I/O and no clock.
package plan

import (
	"slices"
	"time"

	"skiff/internal/artifact"
	"skiff/internal/blob"
	"skiff/internal/flow"
	"skiff/internal/stack"
	"skiff/telemetry"
)

type reason = telemetry.Reason

// A Phase says where a sync stands with its deploy.
type Phase int

// The phases.
const (
	BeforeDeploy Phase = iota
	// AfterDeploy plans what CloudFormation left undone. A sync deploys once, so
	// any reason for another is a failure.
	AfterDeploy
	// AfterRollback plans only steps, to put back what a failed deploy has undone.
	AfterRollback
	// DuringDeploy plans the steps that need not wait for the deploy that is running.
	DuringDeploy
)

// An Input is all that a plan is made from.
type Input struct {
	flow.Findings
	Phase Phase
	// BeforeRollback is what led to the deploy that failed. With it, only what that deploy changed is put back.
	BeforeRollback *flow.Findings
	// Running is set during a deploy.
	Running *Running
	// Background says that saves will go on beside a deploy.
	Background bool
	// CanExpand says that the plan may ask for an expansion.
	CanExpand bool
	// ProtectData says that no step may delete stored data.
	ProtectData bool

	Settings Settings
	Filter   Filter
	Policy   Policy
	// ApplyPolicy says that the cap on flows, the age of the stack and a forced deploy still count.
	ApplyPolicy bool
	Now         time.Time
}

// A Plan is a deploy if it has reasons for one, and else its steps.
type Plan struct {
	Deploy []telemetry.Reason
	// Steps go live through the deploy or after it, if there is one.
	Steps []flow.Step
	// Left is what a filter or a build holds back.
	Left []telemetry.Reason
	// Failed is what should be live and cannot be made so.
	Failed []telemetry.Reason
	Notes  []telemetry.Reason
	// Losses is the stored data that goes with the end of a swap.
	Losses []telemetry.Reason

	// Edited says that the templates or parameters differ from the stack's, and
	// Swapping that the steps make those edits, so that the stack lags.
	Edited, Swapping bool
	// HeldByUpdate says that a step waits while the running deploy updates its resource.
	HeldByUpdate bool
	// NeedsExpansion asks for another plan, from templates that CloudFormation has processed.
	NeedsExpansion bool

	// Undo has the resources whose swaps must be undone before the deploy.
	Undo []string
	// Prepare, Keys and Touch are for the deploy: the steps to run first, the
	// choice of each code location by its resource's path, and the resources
	// that CloudFormation must update although their text is the same.
	Prepare []flow.Step
	Keys    map[string]artifact.KeyChoice
	Touch   []*stack.Resource

	// HiddenEdits has, after a deploy, how its templates read back.
	HiddenEdits []blob.Digest

	tree     *stack.Tree
	remember []remembered
	whole    bool // it looked at every resource, and left none
}

// Make makes the plan.
func Make(in Input) (*Plan, error) {
	templates := compareTemplates(in)
	if templates.unreachable != nil {
		return nil, templates.unreachable
	}
	p := &Plan{tree: in.Tree}
	var flows verdicts
	var err error
	switch in.Phase {
	case BeforeDeploy, DuringDeploy:
		flows, err = p.decide(in, templates)
	case AfterDeploy:
		flows, err = judge(in, false)
		p.Deploy = slices.Concat(flows.deploy, templates.unlisted, templates.undone, overridden(in.Tree))
		p.HiddenEdits = templates.digests
	case AfterRollback:
		flows, err = judge(in, false)
		p.Edited = len(templates.edits)+len(compareSettings(in).edits) > 0
		if in.BeforeRollback != nil {
			flows = flows.rolledBack(in)
		}
	}
	if err != nil {
		return nil, err
	}
	p.adopt(in, flows)
	if in.Phase == AfterDeploy || len(p.Deploy) == 0 {
		p.NeedsExpansion = len(flows.unexpanded) > 0 || hidesSwaps(in.Tree)
	}
	if p.NeedsExpansion && !in.CanExpand && !in.Tree.Expanded {
		for _, swap := range unchecked(in.Tree, flows) {
			swap.What += "; mend the cause in the warning, and sync again"
			flows.stuck = append(flows.stuck, swap)
		}
	}
	p.NeedsExpansion = p.NeedsExpansion && in.CanExpand && !in.Tree.Expanded
	switch in.Phase {
	case BeforeDeploy:
		p.Undo = append(doomed(in.Tree), flows.undoFirst...)
		if in.Background && len(p.Deploy) > 0 {
			p.keepPushable(in, flows)
		}
		p.chooseAssetKeys(in, flows)
		if err := p.narrow(in, templates, flows); err != nil {
			return nil, err
		}
	case DuringDeploy:
		p.Deploy = nil
		p.HeldByUpdate = slices.ContainsFunc(p.Left, func(r reason) bool { return in.Running.Busy[r.Resource] })
		waiting := reason{What: "the stack's update has not ended"}
		if in.Running.Keys == nil {
			waiting.What = "the stack's update has not begun"
		}
		p.Left = append([]reason{waiting}, p.Left...)
		return p, nil
	}
	if len(p.Deploy) == 0 || in.Phase == AfterDeploy { // else the deploy may be the difference
		p.Notes = append(p.Notes, flows.drift...)
		p.Failed = append(p.Failed, flows.stuck...)
	}
	skipped := slices.ContainsFunc(in.Tree.Resources, func(r *stack.Resource) bool { return !in.Selects(r) })
	isPartial := skipped || p.NeedsExpansion
	p.whole = in.Phase != AfterRollback && !isPartial && len(p.Left)+len(p.Deploy)+len(flows.unread) == 0
	return p, nil
}

// decide finds the reasons for a deploy, but for those of policy, and returns the flows' verdicts.
func (p *Plan) decide(in Input, templates comparison) (verdicts, error) {
	p.Deploy = status(in.Tree)
	if !in.Tree.Stack.Created() {
		return judge(in, false)
	}
	settings := compareSettings(in)
	p.Notes = settings.notes
	p.Touch = settings.touch
	edits := slices.Concat(templates.edits, settings.edits)
	p.Edited = len(edits) > 0
	p.Deploy = slices.Concat(p.Deploy, templates.doubts, settings.others)
	if in.Policy.Hotswap && len(edits) > 0 && len(p.Deploy) == 0 {
		swapped, err := judge(in, true)
		if err != nil {
			return swapped, err
		}
		found := obstacles(in, templates, swapped)
		if len(found) == 0 {
			p.Swapping = true
			return swapped, nil
		}
		p.NeedsExpansion = found[0].needsSAM
		edits = append(edits, found[0].reason)
	}
	flows, err := judge(in, false)
	p.Deploy = append(edits, p.Deploy...)
	for _, why := range flows.deploy {
		// That a resource is not in the stack goes without saying, if it is new to the template.
		isNew := func(edit reason) bool { return edit.Resource == why.Resource && edit.What == wholeResource }
		if !slices.ContainsFunc(edits, isNew) && !slices.Contains(edits, why) {
			p.Deploy = append(p.Deploy, why)
		}
	}
	return flows, err
}

func status(t *stack.Tree) []reason {
	switch {
	case t.Stack == nil:
		return []reason{{What: "the stack does not exist"}}
	case !t.Stack.Complete():
		return []reason{{What: "the stack is " + string(t.Stack.Status)}}
	case t.RecordErr != nil:
		return []reason{{What: "the record could not be read: " + t.RecordErr.Error()}}
	}
	return nil
}

// adopt takes the flows' verdicts into the plan.
func (p *Plan) adopt(in Input, flows verdicts) {
	var held []reason
	p.Steps, held = flows.runnable(in)
	if cannotDeploy(in) {
		p.Left = slices.Concat(flows.waiting, held)
	}
	p.Prepare = flows.prepare
	p.Keys = flows.keys
	p.Losses = flows.losses
	if in.Phase != AfterDeploy && len(p.Deploy) == 0 { // else the deploy's review names them
		p.Notes = append(p.Notes, flows.losses...)
	}
	p.Notes = append(p.Notes, flows.notes...)
	p.remember = slices.DeleteFunc(flows.remember, func(r remembered) bool {
		return !r.always && slices.ContainsFunc(held, func(h reason) bool { return h.Resource == r.path })
	})
}

// HasWork reports whether the plan changes anything.
func (p *Plan) HasWork() bool { return len(p.Deploy) > 0 || len(p.Steps) > 0 }

// IsSinglePush reports whether the plan is one step that guards itself as well as a lease would.
func (p *Plan) IsSinglePush() bool {
	return len(p.Deploy) == 0 && len(p.Steps) == 1 && p.Steps[0].Guarded
}
