package flow

import (
	"slices"
	"strings"

	"skiff/internal/deploy"
	"skiff/internal/state"
	"skiff/sanitize"
	"skiff/template"
)

// Swappable reports whether flows can apply all of a stack's differences.
func (s *Snapshot) Swappable(stack string, differences []sanitize.Difference) bool {
	for _, d := range differences {
		if !s.isHot(stack, d.Path) {
			return false
		}
	}
	return !slices.ContainsFunc(s.found, func(o *observation) bool {
		return o.target.stack.Path == stack && o.kind.swappable != nil && !o.kind.swappable(o.target)
	})
}

func (s *Snapshot) isHot(stack string, path []string) bool {
	return len(path) > 2 && slices.ContainsFunc(s.found, func(o *observation) bool {
		t := o.target
		property, own := strings.CutPrefix(strings.Join(path, ".")+".", "Resources."+t.ID+".Properties.")
		if !own && t.Type == serverlessFunction {
			property, own = strings.CutPrefix(property, "Globals.Function.")
		}
		return own && t.stack.Path == stack && slices.ContainsFunc(o.kind.hot, func(hot string) bool { return strings.HasPrefix(property, hot+".") })
	})
}

// rewritten reports whether a property is not as in the deployed template, as
// far as that reads back.
func rewritten(old, now *template.Node) bool {
	return !old.Equal(now) && old.String() != deploy.AsRead(now.String())
}

// A swap tracks the settings of one function that are set past CloudFormation.
// They are marked in the record before they change, and stay marked until the
// deployed template agrees: so undoing an edit undoes the swap too.
type swap struct {
	path    string
	edited  []string // not as in the deployed template
	managed []string // to be made as in the local one
}

func (p *Plan) swap(t *Target, edited []string) swap {
	s := swap{t.path, edited, p.Record.Hotswapped[t.path]}
	if p.swapping {
		s.managed = sortedSet(slices.Concat(s.managed, edited))
	}
	return s
}

func (s swap) mark(r *state.Record) { state.Set(&r.Hotswapped, s.path, s.managed) }

func (s swap) remember(r *state.Record) {
	if len(s.managed) == 0 {
		return
	}
	delete(r.Hotswapped, s.path)
	if marks := slices.DeleteFunc(slices.Clone(s.managed), func(name string) bool { return !slices.Contains(s.edited, name) }); len(marks) > 0 {
		state.Set(&r.Hotswapped, s.path, marks)
	}
}

func sortedSet(names []string) []string {
	slices.Sort(names)
	return slices.Compact(names)
}
