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

// Handovers returns, by path, the settings that a deploy would have another resource take or let go of.
func (s *Survey) Handovers(flows []Flow) map[string][]string {
	changing := slices.DeleteFunc(slices.Clone(s.Tree.Resources), func(r *stack.Resource) bool {
		return r.Deployed.Equal(r.Wanted)
	})
	all := map[string][]string{}
	for _, f := range flows {
		for _, resource := range s.Tree.Resources {
			if f.handovers == nil || resource.Type != f.Type {
				continue
			}
			if names := f.handovers(s.Target(resource), changing); len(names) > 0 {
				all[resource.Path] = names
			}
		}
	}
	return all
}

func (s Swapper) handovers(t Target, changing []*stack.Resource) []string {
	return filter(t.Named(s.Flatten), func(name string) bool {
		return slices.ContainsFunc(changing, func(other *stack.Resource) bool {
			return other.Path != t.Path && s.Shares(t, name, other, other.Deployed) != s.Shares(t, name, other, other.Wanted)
		})
	})
}

// inherited returns the deployed settings that another resource has let go of, and so may have deleted.
func (s Swapper) inherited(t Target) []string {
	if s.Shares == nil || t.BeforeDeploy == nil && len(t.Entry.Handovers) == 0 {
		return nil
	}
	return filter(s.Flatten(t.Deployed).Names(), func(name string) bool {
		return s.wasJustLetGo(t, name) || s.awaitsCheck(t, name)
	})
}

// wasJustLetGo reports whether another resource let go of a setting in the deploy that has just ended.
func (s Swapper) wasJustLetGo(t Target, name string) bool {
	return t.BeforeDeploy != nil && slices.ContainsFunc(t.BeforeDeploy.Tree.Resources, func(before *stack.Resource) bool {
		if before.Path == t.Path || !s.Shares(t, name, before, before.Deployed) {
			return false
		}
		now := t.Tree.Resource(before.Path)
		return now == nil || !s.Shares(t, name, now, now.Deployed)
	})
}

// awaitsCheck reports whether the record has a handover of a setting that is now
// the target's alone, as after a rollback. One with an edit is about to be written anyway.
func (s Swapper) awaitsCheck(t Target, name string) bool {
	if t.DuringDeploy != nil || !slices.Contains(t.Entry.Handovers, name) {
		return false
	}
	isShared := slices.ContainsFunc(t.Tree.Resources, func(other *stack.Resource) bool {
		return other.Path != t.Path && s.Shares(t, name, other, other.Deployed)
	})
	return !isShared && s.settings(t.Deployed)[name].Equal(s.settings(t.Wanted)[name])
}
