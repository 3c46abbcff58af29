package flow

import (
	"slices"

	"skiff/internal/stack"
)

// Two resources can take turns at one setting, as two policies do at one name on
// a role. The one that lets go may act last, and so delete what the other has put.

// isTaken reports whether another resource wants a setting that the target does not, so that it must stay.
func (s Swapper) isTaken(t Target, name string, wanted Settings) bool {
	if s.Shares == nil || wanted[name] != nil {
		return false
	}
	return slices.ContainsFunc(t.Tree.Resources, func(other *stack.Resource) bool {
		return s.Shares(t, name, other, other.Wanted)
	})
}

// inherited returns the settings that another resource has let go of, in the deploy that has just ended.
func (s Swapper) inherited(t Target) []string {
	if s.Shares == nil || t.BeforeDeploy == nil {
		return nil
	}
	return filter(s.Flatten(t.Deployed).Names(), func(name string) bool {
		return slices.ContainsFunc(t.BeforeDeploy.Tree.Resources, func(before *stack.Resource) bool {
			if before.Path == t.Path || !s.Shares(t, name, before, before.Deployed) {
				return false
			}
			now := t.Tree.Resource(before.Path)
			return now == nil || !s.Shares(t, name, now, now.Deployed)
		})
	})
}
