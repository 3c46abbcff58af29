package flow

import (
	"context"

	"skiff/internal/state"
	"skiff/internal/workspace"
	"skiff/telemetry"
	"skiff/template"
)

// A Stage orders steps. One starts once all steps of the earlier stages have succeeded.
type Stage int

// The stages.
const (
	Grant  Stage = iota - 1 // what other changes may need, such as a permission
	Change                  // the usual
	Remove                  // what nothing may need any more
)

// A Step is one change to one resource. It runs after all earlier steps on
// that resource, and on those in After.
type Step struct {
	Name       string // of its flow
	Path, Type string
	What       string // why it is needed
	Action     string // what it does, for an error
	Stage      Stage
	After      []string

	// Sends is the artifact whose bytes it needs, if any.
	Sends *workspace.Artifact
	// Guarded says that AWS refuses it if another writer came between, so that it needs no lease alone.
	Guarded bool
	// Swaps says that it sets what the template says, and not code.
	Swaps bool
	// Undoes has the settings that it sets although the template has no edit to them.
	Undoes []Undo
	// NeedsDeploy says that it has a value which only a deploy can give.
	NeedsDeploy bool
	// Needed, if set, says at the step's turn whether it has anything to do. No plan lists such a step.
	Needed func() bool

	// Intent is put in the record before any step runs, so that a crash hides nothing.
	Intent state.Edit
	Run    Run
}

// An Undo takes a setting from its live value back to the template's. Either is nil if it is not set.
type Undo struct {
	Setting      string
	Live, Wanted *template.Node
}

// A Run applies a change, awaits it, and says what it did.
type Run func(ctx context.Context, save Save) (did string, err error)

// Save writes an edit to the record's entry of a step's resource, at once.
type Save func(state.Edit) error

// Step returns a step on the target.
func (t Target) Step(what, action string, run Run) Step {
	return Step{Path: t.Path, Type: t.WrittenType(), What: what, Action: action, Run: run}
}

// Reason returns the step as the user reads it in a plan.
func (s Step) Reason() telemetry.Reason { return telemetry.Reason{Resource: s.Path, What: s.What} }
