package stack

import (
	"maps"
	"reflect"
	"slices"
	"sync"

	"skiff/internal/workspace"
	"skiff/nested"
)

// Again is Resolve for a later assembly of the same templates, with other code.
// If all else is the same too, it resolves nothing anew, which a save in a large
// project has no time for. The tree may be nil.
func (t *Tree) Again(s Snapshot, assembly *workspace.Assembly, o Options) (*Tree, error) {
	if t == nil || !t.restsOn(s, o) || !sameSnippets(t.Assembly, assembly) {
		return Resolve(s, assembly, o)
	}
	stacks := map[string]*nested.Stack{}
	for in := range assembly.Root.All() {
		stacks[in.Path] = in
	}
	next := *t
	next.Snapshot = s
	next.Assembly = assembly
	next.uses = sync.OnceValue(next.findUses)
	next.Resources = make([]*Resource, len(t.Resources))
	next.byPath = make(map[string]*Resource, len(t.Resources))
	for i, earlier := range t.Resources {
		r := *earlier
		r.Stack = stacks[r.Stack.Path]
		r.Artifacts = nil
		r.Layers = nil
		r.Users = nil
		next.Resources[i] = &r
		next.byPath[r.Path] = &r
	}
	next.Outputs = slices.Clone(t.Outputs)
	for i, output := range next.Outputs {
		next.Outputs[i].Stack = stacks[output.Stack.Path]
	}
	next.References = slices.Clone(t.References)
	for i, referral := range next.References {
		if referral.Resource != nil {
			next.References[i].Resource = next.byPath[referral.Resource.Path]
		}
	}
	next.link()
	return &next, nil
}

// restsOn reports whether the tree was resolved from the same read of the stack, and in the same way.
func (t *Tree) restsOn(s Snapshot, o Options) bool {
	sameRead := s.Stack == t.Stack && s.Deployed == t.Deployed && len(s.Values) == len(t.Values)
	sameOptions := o.JustDeployed == t.options.JustDeployed && o.Expansion == t.options.Expansion &&
		maps.Equal(o.Overrides, t.options.Overrides)
	return sameRead && sameOptions && reflect.DeepEqual(s.Record.Deploy, t.Record.Deploy)
}
