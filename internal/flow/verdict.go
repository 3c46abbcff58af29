package flow

import (
	"slices"

	"skiff/internal/artifact"
	"skiff/internal/state"
)

// An Outcome is the kind of a verdict.
type Outcome int

// The outcomes. Each has a function that returns its verdict.
const (
	NeedsDeploy Outcome = iota // the zero, since doubt means deploy
	IsInSync
	NeedsPush
	MustWait
	IsStuck
	IsRefused
)

// A Verdict is what one flow makes of one resource.
type Verdict struct {
	Outcome Outcome
	Why     string // for a deploy, a wait, or being stuck
	Err     error
	Steps   []Step

	// NeedsExpansion says that the templates as SAM expands them may give another verdict.
	NeedsExpansion bool

	// Key and Prepare apply if a deploy runs, for whatever reason: the choice of
	// the code's location, and the steps that must come first.
	Key     artifact.KeyChoice
	Prepare []Step
	// UndoFirst asks for the resource's swaps to be undone before a deploy, where Prepare cannot compute how.
	UndoFirst bool
	// Notes are for the user. So is Drift, unless a deploy may explain it.
	Notes, Drift []string
	// Loss says what stored data goes when a swapped setting takes its wanted value. The templates cannot show that.
	Loss string
	// Remember is for the record, once the resource's steps have succeeded.
	Remember state.Edit
	// Repair is for the record too, but holds whether or not the steps run.
	Repair state.Edit
}

// InSync says that what is wanted is live.
func InSync() Verdict { return Verdict{Outcome: IsInSync} }

// Push says that steps will make it live.
func Push(step Step, more ...Step) Verdict {
	return Verdict{Outcome: NeedsPush, Steps: append([]Step{step}, more...)}
}

// Deploy says why only CloudFormation can make it live.
func Deploy(why string) Verdict { return Verdict{Outcome: NeedsDeploy, Why: why} }

// Wait says why nothing may be done yet with it, or with what refers to it.
func Wait(why string) Verdict { return Verdict{Outcome: MustWait, Why: why} }

// Stuck says why neither a step nor a deploy can make it live, and what the
// user can do. All other work goes on, and the sync then fails.
func Stuck(why string) Verdict { return Verdict{Outcome: IsStuck, Why: why} }

// Refuse says that nothing at all may change: a source is wrong, or AWS is out of reach.
// The error names the resource.
func Refuse(err error) Verdict { return Verdict{Outcome: IsRefused, Err: err} }

// Rotating makes a deploy write the resource's code again, even if that is unchanged.
func (v Verdict) Rotating() Verdict {
	v.Key = artifact.Rotate
	return v
}

// Noting adds notes for the user.
func (v Verdict) Noting(notes ...string) Verdict {
	v.Notes = slices.Concat(v.Notes, notes)
	return v
}

// Remembering sets the edit for the record.
func (v Verdict) Remembering(edit state.Edit) Verdict {
	v.Remember = edit
	return v
}

// Diff makes a verdict a Live, for what is settled without a look at the target.
func (v Verdict) Diff(Target) Verdict { return v }

// Revision is empty, since a verdict has read nothing.
func (Verdict) Revision() string { return "" }
