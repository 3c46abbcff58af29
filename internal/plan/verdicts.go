package plan

import (
	"cmp"
	"errors"
	"slices"

	"skiff/internal/artifact"
	"skiff/internal/flow"
)

// verdicts are what the flows make of all the observations.
type verdicts struct {
	steps      []flow.Step
	unselected map[string]bool // paths that were read only for the sake of others
	deploy     []reason
	unread     []reason // those reasons for a deploy that are a failure to read
	needSAM    []reason // those that an expansion may lift
	waiting    []reason
	stuck      []reason
	losses     []reason

	undoFirst    []string
	prepare      []flow.Step
	keys         map[string]artifact.KeyChoice
	notes, drift []reason
	remember     []remembered
	unexpanded   []string // paths whose verdicts an expansion may change
}

// judge diffs each observation. On one resource, each flow sees the steps of those before it.
func judge(in Input, swap bool) (verdicts, error) {
	all := verdicts{keys: map[string]artifact.KeyChoice{}, unselected: map[string]bool{}}
	earlier := map[string][]flow.Step{}
	var refusals []error
	for _, o := range in.Observations {
		t := o.Target
		t.Swap = swap
		t.Earlier = earlier[t.Path]
		var v flow.Verdict
		if o.Live != nil {
			v = o.Live.Diff(t)
		}
		if v.Outcome == flow.IsRefused {
			refusals = append(refusals, v.Err)
		}
		if in.ProtectData && v.Outcome == flow.NeedsPush && v.Loss != "" {
			v = flow.Stuck("not undone, as " + v.Loss + "; put the swapped value back, or leave out --protect-data")
		}
		v.Steps = named(o.Claims.Name, v.Steps)
		v.Prepare = named(o.Claims.Name, v.Prepare)
		earlier[t.Path] = append(earlier[t.Path], v.Steps...)
		all.add(o, v)
	}
	return all, errors.Join(refusals...)
}

func named(name string, steps []flow.Step) []flow.Step {
	steps = slices.Clone(steps)
	for i := range steps {
		steps[i].Name = name
	}
	return steps
}

func (all *verdicts) add(o flow.Observation, v flow.Verdict) {
	path := o.Target.Path
	addOnce := func(reasons *[]reason, what string) {
		*reasons = appendOnce(*reasons, reason{Resource: path, What: what})
	}
	switch v.Outcome {
	case flow.NeedsDeploy:
		why := cmp.Or(v.Why, "no flow can tell whether it is live")
		addOnce(&all.deploy, why)
		if v.NeedsExpansion {
			addOnce(&all.needSAM, why)
		}
		if o.Err != nil {
			addOnce(&all.unread, why)
		}
	case flow.MustWait:
		addOnce(&all.waiting, v.Why)
	case flow.IsStuck:
		addOnce(&all.stuck, v.Why)
	case flow.NeedsPush:
		all.steps = append(all.steps, v.Steps...)
		all.unselected[path] = !o.Target.Selected && !o.Claims.FollowsLayers
	}
	if v.NeedsExpansion {
		all.unexpanded = append(all.unexpanded, path)
	}
	if v.UndoFirst {
		all.undoFirst = append(all.undoFirst, path)
	}
	all.prepare = append(all.prepare, v.Prepare...)
	if v.Key > all.keys[path] {
		all.keys[path] = v.Key
	}
	if v.Loss != "" {
		addOnce(&all.losses, v.Loss)
	}
	for _, note := range v.Notes {
		addOnce(&all.notes, note)
	}
	for _, drift := range v.Drift {
		addOnce(&all.drift, drift)
	}
	if v.Remember != nil {
		all.remember = append(all.remember, remembered{path: path, edit: v.Remember})
	}
	if v.Repair != nil {
		all.remember = append(all.remember, remembered{path: path, edit: v.Repair, always: true})
	}
}

// runnable returns the steps that may run, in the order of their stages, and why each other one may not.
func (all *verdicts) runnable(in Input) (steps []flow.Step, held []reason) {
	blocked := map[string]string{}
	for _, r := range all.waiting {
		blocked[r.Resource] = "waits"
	}
	for _, r := range all.deploy {
		blocked[r.Resource] = "waits for a deploy"
	}
	isBlocked := func(path string) bool { return blocked[path] != "" }
	noDeploy := cannotDeploy(in)
	for _, step := range inOrder(all.steps) {
		needsDeploy := step.NeedsDeploy || !in.Tree.Stack.Created()
		switch {
		case all.unselected[step.Path]:
			blocked[step.Path] = "is not selected"
		case step.Stage == flow.Remove && len(held) > 0:
			blocked[step.Path] = "waits for what is left out"
		case isBlocked(step.Path):
		case in.Running.holds(in.Tree, step) != "":
			blocked[step.Path] = in.Running.holds(in.Tree, step)
		case needsDeploy && noDeploy:
			blocked[step.Path] = "waits for a deploy"
		case slices.ContainsFunc(step.After, isBlocked):
			blocked[step.Path] = "waits for what it refers to"
		default:
			steps = append(steps, step)
			continue
		}
		if step.Needed == nil {
			held = append(held, reason{Resource: step.Path, What: step.What + ", but " + blocked[step.Path]})
		}
	}
	return steps, held
}

// inOrder sorts steps by stage. Removals go in reverse, so that what refers to a resource goes before it.
func inOrder(steps []flow.Step) []flow.Step {
	steps = slices.Clone(steps)
	slices.SortStableFunc(steps, func(a, b flow.Step) int { return cmp.Compare(a.Stage, b.Stage) })
	if first := slices.IndexFunc(steps, func(s flow.Step) bool { return s.Stage == flow.Remove }); first >= 0 {
		slices.Reverse(steps[first:])
	}
	return steps
}

// rolledBack keeps only the steps on what a failed deploy left other than it
// found it: a rollback writes the old template's code over what was pushed since.
func (all *verdicts) rolledBack(in Input) verdicts {
	type key struct{ flow, path string }
	before := map[key]string{}
	for _, o := range in.BeforeRollback.Observations {
		before[key{o.Claims.Name, o.Target.Path}] = o.Live.Revision()
	}
	affected := map[string]bool{}
	for _, o := range in.Observations {
		if revision := before[key{o.Claims.Name, o.Target.Path}]; revision != "" && revision != o.Live.Revision() {
			affected[o.Target.Path] = true
		}
	}
	for _, step := range slices.Backward(all.steps) {
		for _, path := range step.After {
			affected[path] = affected[path] || affected[step.Path]
		}
	}
	steps := slices.DeleteFunc(all.steps, func(step flow.Step) bool { return !affected[step.Path] })
	return verdicts{steps: steps, deploy: all.deploy, waiting: all.waiting, unexpanded: all.unexpanded}
}
