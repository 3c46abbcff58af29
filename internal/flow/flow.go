// Package flow is the contract for bringing one resource up to date through its
// own API, and the runner of the steps that this takes. It names no AWS service.
//
// A flow observes what is live. That value then diffs itself with what is
// wanted, purely, into a verdict. A new flow is one file, and one row in the
// table in package sync.
package flow

import (
	"context"
	"slices"

	"skiff/internal/stack"
	"skiff/internal/state"
)

// A Flow serves some properties of one type of resource.
type Flow struct {
	Claims
	// Observe reads what is live. It returns nil if the flow has nothing to do
	// with the target, whose code is then left to a deploy.
	Observe func(context.Context, *Reads, Target) (Live, error)

	handovers func(t Target, changing []*stack.Resource) []string // nil unless it shares settings
}

// Claims say what a flow serves.
type Claims struct {
	Name string // in events
	Type string // CloudFormation's, once SAM is expanded
	// Code has the properties whose artifacts it pushes.
	Code []string
	// Hot has the dotted paths of the properties that it can swap.
	Hot []string
	// FollowsLayers says that it also serves a function of which only a layer is selected.
	FollowsLayers bool
}

// A Live is what AWS holds for one resource.
type Live interface {
	// Diff says how to make the target live. It does no I/O, and changes nothing.
	Diff(Target) Verdict
	// Revision tells one live state from another.
	Revision() string
}

// A Target is a resource, with all that a flow may ask about it.
type Target struct {
	*stack.Resource
	*Survey
	Entry state.Entry
	// Selected is false if it is here only for the sake of another resource.
	Selected bool

	// Swap says that edits to hot properties are wanted too. It is set for Diff.
	Swap bool
	// Earlier has the steps that the flows before this one have planned on it. It is set for Diff.
	Earlier []Step
	// Save writes to its entry in the record. It is set for a Swapper's Apply.
	Save Save
}

// A Survey is one look at a tree's resources.
type Survey struct {
	Tree *stack.Tree
	// Selects says which resources to bring up to date.
	Selects func(*stack.Resource) bool
	// Hotswap says that edits may be swapped, so that a flow should read what they change.
	Hotswap bool
	// Deploying says that a deploy is about to start, so that a flow should
	// also read what it needs to steer one.
	Deploying bool
	// BeforeDeploy is what led to the deploy that has just ended, if one has.
	BeforeDeploy *Findings
	// DuringDeploy is what led to the deploy that is running, if one is.
	DuringDeploy *Findings
	// DeployWrites reports whether that deploy changes a resource, or moves its code.
	DeployWrites func(path string) bool
}

// Findings are a survey, and all that it observed.
type Findings struct {
	*Survey
	Observations []Observation
}

// An Observation is what one flow found for one resource.
type Observation struct {
	Target Target
	Claims Claims
	Live   Live
	// Err is why it could not be read. Live then says what follows from that.
	Err error
}

// Find returns what the flow of a name found for a path, or nil.
func (f *Findings) Find(name, path string) Live {
	for _, o := range f.Observations {
		if o.Target.Path == path && o.Claims.Name == name {
			return o.Live
		}
	}
	return nil
}

// JustWrote reports whether a deploy is known to have just created the target, or changed one of the properties.
func (t Target) JustWrote(properties ...string) bool {
	if t.BeforeDeploy == nil {
		return false
	}
	before := t.BeforeDeploy.Tree
	if stack := before.Deployed.At(t.Stack.Path); stack != nil && stack.Err != nil {
		return false
	}
	previous := before.Resource(t.Path)
	if previous == nil || previous.PhysicalID != t.PhysicalID {
		return true
	}
	if t.Deployed == nil { // its template could not be read
		return false
	}
	for _, name := range properties {
		moved := !previous.Artifacts[name].Deployed.Equal(t.Artifacts[name].Deployed)
		if moved || !previous.Deployed.Get(name).Equal(t.Deployed.Get(name)) {
			return true
		}
	}
	return false
}

// AwaitsDeploy reports whether a property has an edit that is for a deploy to make.
func (t Target) AwaitsDeploy(path ...string) bool {
	return t.BeforeDeploy == nil && !t.Swap && t.Edited(path...)
}

// StackAgrees reports whether the deployed template has some properties as they are
// wanted, and no running deploy may yet change them. The marks of their swaps may then go.
func (t Target) StackAgrees(properties ...string) bool {
	isEdited := func(property string) bool { return t.Edited(property) }
	return t.DuringDeploy == nil && !slices.ContainsFunc(properties, isEdited)
}

// StaleVersionNotes returns a note for each hand-written version of the target, which no push moves.
func StaleVersionNotes(t Target, versionType string) []string {
	var notes []string
	if !t.Tree.Has(versionType) { // which spares a push the search
		return nil
	}
	for _, use := range t.Tree.Uses(t.Path) {
		if use.Type == versionType {
			notes = append(notes,
				"version "+use.Path+", and any alias of it, stays on the old code; AutoPublishAlias would follow")
		}
	}
	return notes
}
