package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"skiff/internal/sam"
	"skiff/internal/suggest"
	"skiff/internal/workspace"
	"skiff/nested"
	"skiff/template"
)

// Filter is sync.Filter, which describes it.
type Filter struct {
	CodeOnly  bool
	Resources []string
	Types     []string
	Stacks    []string
}

// Narrows reports whether the filter rules a deploy out.
func (f Filter) Narrows() bool { return f.CodeOnly || len(f.Stacks) > 0 }

// covers reports whether a resource path is in, or is, one of the filter's stacks.
func (f Filter) covers(path string) bool {
	holds := func(stack string) bool { return strings.HasPrefix(path+"/", stack+"/") }
	return len(f.Stacks) == 0 || slices.ContainsFunc(f.Stacks, holds)
}

// Selects reports whether a resource of a local template is to be synced.
func (f Filter) Selects(s *nested.Stack, r template.Resource) bool {
	path := nested.Join(s.Path, r.ID)
	if !f.covers(path) {
		return false
	}
	if len(f.Resources)+len(f.Types) == 0 {
		return true
	}
	return slices.Contains(f.Resources, path) || slices.Contains(f.Resources, nickname(s, r)) ||
		slices.Contains(f.Types, r.Type)
}

// nickname returns the path that SAM knows a resource by.
func nickname(s *nested.Stack, r template.Resource) string {
	if s.Parent == nil {
		return r.Nickname()
	}
	holder, _ := s.Parent.Template.Resource(s.ID())
	return nested.Join(nickname(s.Parent, holder), r.Nickname())
}

// Sources returns what has to be built. Functions may share a dependency
// layer, so those beside a selected one are built too.
func (f Filter) Sources(p *workspace.Project) []*workspace.Source {
	splits := map[*nested.Stack]bool{}
	for _, s := range p.Sources {
		if s.Spec.SplitDependencies && f.Selects(s.Stack, s.Resource) {
			splits[s.Stack] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(p.Sources), func(s *workspace.Source) bool {
		mayShare := s.Spec.SplitDependencies && splits[s.Stack]
		isPushed := s.IsCode() || s.IsFolder()
		return isPushed && !f.Selects(s.Stack, s.Resource) && !mayShare
	})
}

// Check refuses a filter that names nothing, since the sync would then pass for
// done. Served has the CloudFormation types that flows serve.
func (f Filter) Check(p *workspace.Project, served []string) error {
	isServed := func(written string) bool { return slices.Contains(served, sam.Type(written)) }
	var resources, types, stacks []string
	for _, field := range p.Direct.Entries() {
		resources = append(resources, field.Key)
		types = append(types, field.Value.Get("Type").Scalar())
	}
	for s := range p.Root.All() {
		if s.Parent != nil {
			stacks = append(stacks, s.Path)
		}
		if s.Template == nil || !f.Narrows() {
			continue
		}
		for _, r := range s.Template.Resources() {
			if isServed(r.Type) {
				resources = append(resources, nested.Join(s.Path, r.ID), nickname(s, r))
				types = append(types, r.Type)
			}
		}
	}
	unserved := slices.DeleteFunc(slices.Clone(f.Types), isServed)
	return cmp.Or(
		among(f.Resources, resources, "--resource-id: no function, layer, API, state machine or direct resource is at %s"),
		among(unserved, types, "--resource: the code of an %s cannot be synced"),
		among(f.Stacks, stacks, "--stack-filter: there is no nested stack %s"))
}

func among(given, choices []string, problem string) error {
	for _, name := range given {
		switch {
		case slices.Contains(choices, name):
		case len(choices) == 0:
			return fmt.Errorf(problem+"; leave the flag out", name)
		default:
			return fmt.Errorf(problem+"; did you mean %s?", name, suggest.Nearest(name, choices))
		}
	}
	return nil
}
