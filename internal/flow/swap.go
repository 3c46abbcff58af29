package flow

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"skiff/internal/stack"
	"skiff/internal/state"
	"skiff/template"
)

// A Swap is the Live of a Swapper.
//
// A setting is marked in the record before it changes, and stays marked until
// the deployed template agrees. While it is marked it follows the local
// template, so undoing an edit undoes the swap too. Any other setting that
// differs was changed by hand, and is only reported.
type Swap struct {
	Swapper
	Live Settings
	// Unsettled says that the resource may not run what it shows.
	Unsettled bool
}

// Revision implements Live.
func (s Swap) Revision() string { return fmt.Sprint(s.Live) }

// Diff implements Live.
func (s Swap) Diff(t Target) Verdict {
	s.Live = s.canonical(s.Live)
	wanted := s.settings(t.Wanted)
	deployed := wanted
	var edited []string
	if t.Edited() {
		deployed = s.settings(t.Deployed)
		edited = deployed.Differences(wanted)
	}
	managed := s.marks(t)
	if t.Swap {
		if v, found := s.obstacle(edited, deployed, wanted); found {
			return v
		}
		managed = append(managed, edited...)
	}
	lost := filter(s.lost(t, deployed), not(in(managed)))
	deleted := filter(s.inherited(t), func(name string) bool { return s.Live[name] == nil })
	managed = union(managed, lost, deleted)
	// What only SAM can compute stays marked until an expansion shows it.
	needsSAM := func(name string) bool {
		value, _ := wanted.Get(name)
		return stack.NeedsSAM(value)
	}
	pending := filter(managed, needsSAM)
	managed = filter(managed, not(needsSAM))

	v := s.follow(t, managed, edited, wanted)
	v.Prepare = s.restore(t, managed, deployed, wanted)
	v.UndoFirst = slices.ContainsFunc(filter(s.marks(t), in(edited)), func(name string) bool {
		from, _ := deployed.Get(name)
		to, _ := wanted.Get(name)
		return stack.NeedsSAM(from) && !stack.KnownToSAM(to)
	})
	mayHideSwaps := t.Tree.Record.Incomplete && slices.ContainsFunc(wanted.Names(), needsSAM)
	v.NeedsExpansion = len(pending) > 0 || mayHideSwaps
	if len(managed) > 0 && t.Deployed != nil {
		settled := filter(managed, not(in(edited)))
		if t.DuringDeploy != nil { // which may yet write another value
			settled = nil
		}
		v.Remember = state.Mark(filter(managed, in(edited)), settled)
	}
	drift := wanted.Drift(s.Live)
	if names := filter(drift, in(lost)); len(names) > 0 {
		v = v.Noting(list(names) + " may have been swapped, and no record says, so the template's value wins")
	}
	for _, name := range deleted {
		note := "a deploy deleted " + name + ", which another resource had too"
		if _, known := wanted.Get(name); !known {
			note += "; edit the policy and sync again to put it back"
		}
		v = v.Noting(note)
	}
	byHand := filter(drift, not(in(slices.Concat(managed, edited))))
	if s.IsOthers != nil {
		byHand = slices.DeleteFunc(byHand, func(name string) bool { return wanted[name] == nil && s.IsOthers(t, name) })
	}
	if len(byHand) > 0 && !t.Opaque {
		v.Drift = append(v.Drift, list(byHand)+" changed outside the template, and was left as it is")
	}
	return v
}

// obstacle returns the verdict on the first edit that cannot be swapped. The
// old value must be known too, or the swap could not be undone.
func (s Swap) obstacle(edited []string, deployed, wanted Settings) (v Verdict, found bool) {
	for _, name := range edited {
		from, wasKnown := deployed.Get(name)
		to, isKnown := wanted.Get(name)
		if !wasKnown || !isKnown {
			v = Deploy(name + " cannot be computed")
			v.NeedsExpansion = stack.NeedsSAM(from) || stack.NeedsSAM(to)
			return v, true
		}
		if why := s.loses(name, from, to); why != "" {
			return Deploy(why), true
		}
	}
	return v, false
}

func (s Swap) loses(name string, from, to *template.Node) string {
	if s.Obstacle == nil {
		return ""
	}
	return s.Obstacle(name, from, to)
}

// lost returns the settings that a record which is gone may have had as swapped.
func (s Swap) lost(t Target, deployed Settings) []string {
	if !t.Tree.Record.Incomplete || t.Deployed == nil || t.Opaque {
		return nil
	}
	return filter(deployed.Drift(s.Live), func(name string) bool {
		if s.loses(name, s.Live[name], deployed[name]) != "" {
			return false
		}
		isOwn := s.IsOwn != nil && s.IsOwn(t, name)
		return deployed[name] != nil || isOwn
	})
}

// follow returns the verdict that brings the managed settings to their wanted values.
func (s Swap) follow(t Target, managed, edited []string, wanted Settings) Verdict {
	v := InSync()
	byStage := map[Stage]Settings{}
	for _, name := range managed {
		value, known := wanted.Get(name)
		isLive := value.Equal(s.Live[name]) && !s.Unsettled
		if !known || isLive || s.justDeployed(t, name) || s.isTaken(t, name, wanted) {
			continue
		}
		if why := s.loses(name, s.Live[name], value); why != "" {
			swapped := cmp.Or(s.Live[name].Scalar(), "unlimited")
			v.Loss = fmt.Sprintf("it keeps less data than since its swap: %s %s → %s", name, swapped, value.Scalar())
			if slices.Contains(edited, name) { // else it is an undo, which no deploy would do
				return Verdict{Outcome: NeedsDeploy, Why: why, Loss: v.Loss}
			}
		}
		stage := Change
		if s.Stage != nil {
			stage = s.Stage(name, s.Live[name], value)
		}
		byStage[stage] = byStage[stage].With(Settings{name: value})
	}
	live := s.Live
	for _, stage := range []Stage{Grant, Change, Remove} {
		if changes := byStage[stage]; changes != nil {
			step := s.step(t, live, changes.Names(), t.Wanted)
			step.Stage = stage
			for _, name := range filter(live.Differences(live.With(changes)), not(in(edited))) {
				step.Undoes = append(step.Undoes, Undo{Setting: name, Live: live[name], Wanted: changes[name]})
			}
			v.Outcome = NeedsPush
			v.Steps = append(v.Steps, step)
			live = live.With(changes)
		}
	}
	return v
}

// justDeployed reports whether a deploy has just given a setting a new value.
// Then CloudFormation has had the last word.
func (s Swap) justDeployed(t Target, name string) bool {
	if t.BeforeDeploy == nil || slices.Contains(s.inherited(t), name) {
		return false
	}
	previous := t.BeforeDeploy.Tree.Resource(t.Path)
	if previous == nil || previous.Deployed == nil {
		return false
	}
	from, wasKnown := s.settings(previous.Deployed).Get(name)
	to, isKnown := s.settings(t.Deployed).Get(name)
	return wasKnown && isKnown && !from.Equal(to)
}

// step returns the step that gives the named settings their values in some properties.
func (s Swap) step(t Target, live Settings, names []string, properties *template.Node) Step {
	written := s.Flatten(properties)
	changes := Settings{}
	for _, name := range names {
		changes[name] = written[name]
	}
	did := list(names) + " updated"
	if s.Delay != "" {
		did += "; " + s.Delay
	}
	step := t.Step(list(names)+" changed", "update settings", func(ctx context.Context, save Save) (string, error) {
		t.Save = save
		return did, s.Apply(ctx, t, live, changes)
	})
	step.Intent = state.Mark(names, nil)
	step.Swaps = true
	return step
}

// restore returns the step that undoes each swap of which a deploy is about to
// make the value unknown. If that value is the deployed one after all,
// CloudFormation writes nothing, and skiff could no longer tell.
func (s Swap) restore(t Target, managed []string, deployed, wanted Settings) []Step {
	names := filter(managed, func(name string) bool {
		_, isKnown := wanted.Get(name)
		value, wasKnown := deployed.Get(name)
		return wasKnown && !isKnown && !value.Equal(s.Live[name])
	})
	if len(names) == 0 || t.Deployed == nil {
		return nil
	}
	return []Step{s.step(t, s.Live, names, t.Deployed)}
}

func union(lists ...[]string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(lists...))))
}

func list(names []string) string { return strings.Join(names, ", ") }

func filter(names []string, keep func(string) bool) []string {
	return slices.DeleteFunc(slices.Clone(names), not(keep))
}

func in(names []string) func(string) bool {
	return func(name string) bool { return slices.Contains(names, name) }
}

func not(test func(string) bool) func(string) bool {
	return func(name string) bool { return !test(name) }
}
