package sync

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"skiff/internal/flow"
	"skiff/internal/project"
	"skiff/nested"
	"skiff/template"
)

// narrows reports whether the filter rules a deploy out.
func (f Filter) narrows() bool { return f.CodeOnly || len(f.Stacks) > 0 }

// covers reports whether a resource path is in, or is, one of the filter's stacks.
func (f Filter) covers(path string) bool {
	return len(f.Stacks) == 0 || slices.ContainsFunc(f.Stacks, func(stack string) bool { return strings.HasPrefix(path+"/", stack+"/") })
}

func (f Filter) selects(s *nested.Stack, r template.Resource) bool {
	path := nested.Join(s.Path, r.ID)
	named := slices.Contains(f.Resources, path) || slices.Contains(f.Resources, nickname(s, r)) || slices.Contains(f.Types, r.Type)
	return f.covers(path) && (named || len(f.Resources)+len(f.Types) == 0)
}

// nickname returns the path that SAM knows a resource by.
func nickname(s *nested.Stack, r template.Resource) string {
	if s.Parent == nil {
		return r.Nickname()
	}
	holder, _ := s.Parent.Template.Resource(s.ID())
	return nested.Join(nickname(s.Parent, holder), r.Nickname())
}

// sources returns what has to be built. Functions may share a dependency
// layer, so those beside a selected one are built too.
func (f Filter) sources(p *project.Project) []*project.Source {
	splits := map[*nested.Stack]bool{}
	for _, s := range p.Sources {
		splits[s.Stack] = splits[s.Stack] || s.Spec.SplitDependencies && f.selects(s.Stack, s.Resource)
	}
	return slices.DeleteFunc(slices.Clone(p.Sources), func(s *project.Source) bool {
		return s.IsCode() && !f.selects(s.Stack, s.Resource) && (!s.Spec.SplitDependencies || !splits[s.Stack])
	})
}

// check refuses a filter that names nothing, since the sync would then pass for done.
func (f Filter) check(p *project.Project) error {
	var resources, types, stacks []string
	for _, field := range p.Direct.Entries() {
		resources, types = append(resources, field.Key), append(types, field.Value.Get("Type").Scalar())
	}
	for s := range p.Root.All() {
		if s.Parent != nil {
			stacks = append(stacks, s.Path)
		}
		if s.Template == nil || !f.narrows() {
			continue
		}
		for _, r := range s.Template.Resources() {
			if flow.Serves(r.Type) {
				resources, types = append(resources, nested.Join(s.Path, r.ID), nickname(s, r)), append(types, r.Type)
			}
		}
	}
	unserved := slices.DeleteFunc(slices.Clone(f.Types), flow.Serves)
	return cmp.Or(
		among(f.Resources, resources, "--resource-id: no function, layer, API, state machine or direct resource is at %s"),
		among(unserved, types, "--resource: the code of an %s cannot be synced"),
		among(f.Stacks, stacks, "--stack-filter: there is no nested stack %s"))
}

func among(given, choices []string, problem string) error {
	for _, name := range given {
		if slices.Contains(choices, name) {
			continue
		}
		if len(choices) == 0 {
			return fmt.Errorf(problem+"; leave the flag out", name)
		}
		distance := func(choice string) int {
			if strings.HasSuffix(choice, "/"+name) {
				return 0
			}
			return levenshtein.ComputeDistance(strings.ToLower(name), strings.ToLower(choice))
		}
		nearest := slices.MinFunc(choices, func(a, b string) int { return distance(a) - distance(b) })
		return fmt.Errorf(problem+"; did you mean %s?", name, nearest)
	}
	return nil
}
