package plan

import (
	"slices"

	"skiff/internal/artifact"
	"skiff/internal/flow"
	"skiff/internal/stack"
	"skiff/sanitize"
)

// keepPushable leaves to the flows, in a deploy that saves go on beside, all the
// code that they can serve. CloudFormation then has no older code to write,
// neither now nor in a rollback.
func (p *Plan) keepPushable(in Input, flows verdicts) {
	for _, o := range in.Observations {
		r := o.Target.Resource
		hasLocation := func(property string) bool { return sanitize.Packaged(r.Artifacts[property].Deployed) }
		isAbout := func(why reason) bool { return why.Resource == r.Path }
		hasStep := slices.ContainsFunc(flows.steps, func(s flow.Step) bool { return s.Path == r.Path })
		switch {
		case !slices.ContainsFunc(o.Claims.Code, hasLocation) || slices.ContainsFunc(flows.deploy, isAbout):
		case p.Keys[r.Path] == artifact.Rotate && !hasStep: // a flow wants it written
		case isEdited(r) || slices.ContainsFunc(r.Users, isEdited):
			// The edit may need the new code, and an update sends a definition or a layer's ARN again.
		default:
			p.Keys[r.Path] = artifact.Keep
		}
	}
}

func isEdited(r *stack.Resource) bool { return r.Edited() }

// A Running is a deploy that has not ended, or another wait for CloudFormation.
type Running struct {
	flow.Findings
	Keys map[string]artifact.KeyChoice
	// Busy has the paths of the resources that it is updating right now.
	Busy map[string]bool
}

// Writes reports whether the deploy changes a resource or its code.
func (d *Running) Writes(path string) bool {
	r := d.Tree.Resource(path)
	if r == nil || d.Keys == nil {
		return false
	}
	movesCode := len(r.Artifacts) > 0 && d.Keys[path] != artifact.Keep
	return r.Edited() || movesCode
}

// carries reports whether the deploy makes a resource's code live, as that is now.
func (d *Running) carries(r *stack.Resource) bool {
	if r == nil || !d.Writes(r.Path) || d.Keys[r.Path] == artifact.Keep || len(r.Artifacts) == 0 {
		return false
	}
	for property, now := range r.Artifacts {
		sent := d.Tree.Resource(r.Path).Artifacts[property]
		if sent.Artifact == nil || sent.Blob.Digest != now.Blob.Digest || sent.IsDeployed() {
			return false
		}
	}
	return true
}

// holds says why a step waits for the deploy, or "".
func (d *Running) holds(t *stack.Tree, step flow.Step) string {
	switch {
	case d == nil:
		return ""
	case d.Busy[step.Path]:
		return "waits while CloudFormation updates it"
	case d.carries(t.Resource(step.Path)):
		return "goes live with the deploy"
	}
	return ""
}
