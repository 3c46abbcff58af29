package flow

import (
	"slices"
	"strings"

	"skiff/internal/project"
	"skiff/internal/state"
	"skiff/nested"
	"skiff/template"
)

const (
	serverlessFunction = "AWS::Serverless::Function"
	lambdaFunction     = "AWS::Lambda::Function"
)

// A World is the values that flows are planned from.
type World struct {
	*project.Assembly
	Deployed *nested.Deployed
	Lookup   nested.Lookup
	Record   state.Record
	// RecordLost says that skiff deployed the stack, and its record is gone.
	RecordLost bool
	// Select says which resources to bring up to date.
	Select  func(s *nested.Stack, r template.Resource) bool
	Hotswap bool
	// Narrowed says that a filter rules a deploy out.
	Narrowed bool
	// SkipDirect leaves the direct resources out.
	SkipDirect bool
	// Before is the plan that led to a deploy, if one has just ended.
	Before *Plan

	targets []*Target
	types   map[string]bool            // of all resources
	sources map[*nested.Stack][]string // of whole templates, once needed
}

// A Target is a resource that some flow may serve.
type Target struct {
	template.Resource
	path     string
	stack    *nested.Stack
	scope    template.Scope
	physical string            // "" if the stack lacks it
	old      *template.Node    // its properties in the deployed template
	artifact *project.Artifact // nil unless its code is local

	selected          bool
	users             []*Target // of a layer
	usesSelectedLayer bool
}

func isFunction(resourceType string) bool {
	return resourceType == serverlessFunction || resourceType == lambdaFunction
}

func (t *Target) hasDefinition() bool {
	return t.artifact != nil && t.artifact.Content == template.Definition
}

func (t *Target) unbuilt() bool { return t.artifact != nil && !t.artifact.Ready }

// step returns a step on the target.
func (t *Target) step(what, action string, run runner) Step {
	return Step{Path: t.path, Type: t.Type, What: what, action: action, run: run}
}

func (w *World) findTargets() {
	code := map[string]*project.Artifact{}
	for _, a := range w.Artifacts {
		if a.IsCode() {
			code[a.ResourcePath] = a
		}
	}
	byPath := map[string]*Target{}
	w.types, w.sources = map[string]bool{}, map[*nested.Stack][]string{}
	for s := range w.Root.All() {
		deployed := w.Deployed.At(s.Path)
		if s.Template == nil || deployed == nil {
			continue
		}
		for _, r := range s.Template.Resources() {
			w.types[r.Type] = true
			if !Serves(r.Type) {
				continue
			}
			physical, exists := deployed.Physical(r.ID)
			t := &Target{Resource: r, path: nested.Join(s.Path, r.ID), stack: s, scope: s.Scope(w.Lookup), physical: physical.ID}
			// An emulator may keep a SAM type that no transform expanded, with nothing behind it.
			if !exists && !Wanted(t.scope, r) || strings.HasPrefix(physical.Type, "AWS::Serverless::") {
				continue
			}
			if t.artifact, t.selected = code[t.path], w.Select(s, r); deployed.Template != nil {
				old, _ := deployed.Template.Resource(r.ID)
				t.old = old.Properties
			}
			w.targets, byPath[t.path] = append(w.targets, t), t
		}
	}
	for _, t := range w.targets {
		if !isFunction(t.Type) || t.physical == "" {
			continue
		}
		for _, source := range t.stack.Sources(w.Lookup, t.Properties.Get("Layers")) {
			if layer := byPath[source]; layer != nil && layer.artifact != nil && !slices.Contains(layer.users, t) {
				layer.users = append(layer.users, t)
				// A function's code is not whole without its dependencies.
				layer.selected = layer.selected || t.selected && layer.artifact.Owners != nil
			}
		}
	}
	if t := w.directTarget(); t != nil {
		w.targets = append(w.targets, t)
	}
	for _, layer := range w.targets {
		for _, user := range layer.users {
			user.usesSelectedLayer = user.usesSelectedLayer || layer.selected
		}
	}
}

// Wanted reports whether a resource that the stack lacks should be in it. If
// its condition cannot be computed, CloudFormation's verdict stands.
func Wanted(scope template.Scope, r template.Resource) bool {
	holds, err := scope.Holds(r.Condition)
	return holds && err == nil
}
