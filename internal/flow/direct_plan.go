package flow

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"skiff/internal/project"
	"skiff/internal/state"
	"skiff/telemetry"
)

// diff plans a step for each resource that is not as declared, and after them
// all one for each that has instances to remove.
func (b *block) diff(p *Plan, _ *Target) (v verdict) {
	if !b.read {
		for _, n := range b.nodes {
			if n.declared || slices.ContainsFunc(n.recorded, func(i state.Instance) bool { return !i.Kept() }) {
				v.held = append(v.held, telemetry.Reason{Resource: n.ID, What: "not selected, so not checked"})
			}
		}
		return v
	}
	noDeploy := p.Narrowed || slices.ContainsFunc(p.Artifacts, func(a *project.Artifact) bool { return !a.Ready })
	held := map[string]bool{}
	add := func(step Step, but string) {
		if but == "" {
			v.steps = append(v.steps, step)
		} else {
			held[step.Path], v.held = true, append(v.held, telemetry.Reason{Resource: step.Path, What: step.What + ", but " + but})
		}
	}
	var applied []string
	for _, n := range b.nodes {
		if n.err == nil {
			n.err = b.clash(n)
		}
		step, needed := b.applyStep(n)
		switch {
		case !needed:
			continue
		case !n.selected:
			add(step, "is not selected")
		case n.err != nil && p.Before == nil: // after a deploy, the other flows go on
			v.err = errors.Join(v.err, n.err)
		case noDeploy && (n.needsDeploy || p.Deployed == nil):
			add(step, "waits for a deploy")
		case b.anyNeeded(n, func(need *node) bool { return held[need.ID] }):
			add(step, "waits for what it refers to")
		default:
			add(step, "")
		}
		applied = append(applied, n.ID)
		if n.err == nil && n.selected && n.managed() && (!n.unsettled || n.rediscovered()) {
			p.remember = append(p.remember, n.mend())
		}
	}
	for _, step := range b.removals(applied) {
		switch {
		case !b.node(step.Path).selected:
			add(step, "is not selected")
		case len(held) > 0 || noDeploy && p.Deployed == nil:
			add(step, "waits for what is left out")
		default:
			add(step, "")
		}
	}
	for _, n := range b.nodes {
		if id := n.Given.Scalar(); n.managed() && id != "" && n.current != nil && !n.current.Imported && n.current.ID != id {
			v.notes = append(v.notes, fmt.Sprintf("%s has its own instance, %s, so its Import is ignored; remove that", n.ID, n.current.ID))
		}
	}
	return v
}

// clash refuses two resources that would be the same one.
func (b *block) clash(n *node) error {
	for _, other := range b.nodes[:slices.Index(b.nodes, n)] {
		sameName := n.name() != "" && n.name() == other.name()
		sameID := n.current != nil && other.current != nil && n.current.ID == other.current.ID
		if n.managed() && other.managed() && n.Type == other.Type && (sameName || sameID) {
			return n.explain(fmt.Errorf("it has the same Name or Import as %s; change one", other.ID))
		}
	}
	return nil
}

func (b *block) applyStep(n *node) (step Step, needed bool) {
	step = Step{Path: n.ID, Type: n.Type, after: n.Needs, run: func(ctx context.Context, c *Cloud) (string, error) { return b.apply(ctx, c, n) }}
	changed := strings.Join(n.changed, ", ") + " changed"
	if n.Partial {
		changed = strings.Join(n.changed, ", ") + " may change"
	}
	switch {
	case n.err != nil:
		step.What, step.action = "could not be checked", "check"
	case !n.declared:
		return step, false
	case n.IsSource():
		step.What, step.action = "is read once its id is known", "read"
		return step, n.current == nil
	case n.current == nil:
		step.What, step.action = "does not exist", "create"
	case n.replaces():
		step.What, step.action = changed+", which replaces it", "replace"
	case len(n.changed) > 0:
		step.What, step.action = changed, "update"
	default:
		step.What, step.action = "its record is out of date", "record"
		needed = !reflect.DeepEqual(n.settled(), n.recorded)
	}
	if n.current != nil && n.current.Imported && !slices.ContainsFunc(n.recorded, n.current.Is) {
		step.What = "imports " + n.current.ID + "; " + step.What
	}
	return step, needed || step.action != "record"
}

// removals returns the steps that remove old instances, dependents first. They
// follow all that was applied, since what used an instance may not be on record.
func (b *block) removals(applied []string) (steps []Step) {
	for _, n := range slices.Backward(b.nodes) {
		var doomed []string
		for _, i := range n.old {
			if !i.Retain && !b.inUse(i) {
				doomed = append(doomed, i.ID)
			}
		}
		if n.replaces() && !n.current.Retain && !n.deletesFirst() {
			doomed = append(doomed, n.current.ID)
		}
		step := Step{Path: n.ID, Type: n.Type, action: "delete", after: slices.Clone(applied), run: func(ctx context.Context, c *Cloud) (string, error) { return b.remove(ctx, c, n) }}
		switch {
		case n.err != nil:
			continue
		case doomed != nil && n.managed():
			step.What = "deletes the old " + strings.Join(doomed, ", ")
		case doomed != nil:
			step.What = "is no longer declared, which deletes " + strings.Join(doomed, ", ")
		case !n.managed() && !reflect.DeepEqual(n.settled(), n.recorded) || slices.ContainsFunc(n.old, func(i *instance) bool { return !i.Retain }):
			step.What = "is let go, and nothing is deleted"
		default:
			continue
		}
		for _, user := range b.nodes {
			if slices.Contains(user.Needs, n.ID) || slices.ContainsFunc(user.recorded, func(i state.Instance) bool { return slices.Contains(i.Needs, n.ID) }) {
				step.after = append(step.after, user.ID)
			}
		}
		step.Kind, steps = directKind, append(steps, step)
	}
	return steps
}

// inUse reports whether another resource has imported an instance, or reads it.
func (b *block) inUse(i *instance) bool {
	return slices.ContainsFunc(b.nodes, func(n *node) bool { return n.current != nil && n.current.Is(i.Instance) })
}

// rediscovered reports whether its tags alone led to the node's instance, and
// recording that as current would lift no Retain.
func (n *node) rediscovered() bool {
	return n.recorded == nil && n.current != nil && !n.current.Imported && n.current.Retain == n.Retain
}

// mend returns the edit that puts a resource's instances on record, unless a
// step or another writer has been there since.
func (n *node) mend() func(*state.Record) {
	entries := n.settled()
	return func(r *state.Record) {
		if reflect.DeepEqual(r.Direct[n.ID], n.recorded) {
			state.Set(&r.Direct, n.ID, entries)
		}
	}
}
