package direct

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"skiff/internal/flow"
	"skiff/internal/state"
)

// An observed is one node of a block, as the planner sees it.
type observed struct {
	block *block
	node  *node
}

// Revision implements flow.Live. No deploy changes a direct resource.
func (observed) Revision() string { return "" }

// Diff implements flow.Live: a step if the resource is not as declared, and one if it has instances to remove.
func (o observed) Diff(t flow.Target) flow.Verdict {
	b := o.block
	n := o.node
	if n.unbuilt() {
		return flow.Wait(flow.Unbuilt)
	}
	if n.err != nil && n.selected && t.BeforeDeploy == nil { // after a deploy, the other flows go on
		return flow.Refuse(n.err)
	}
	apply := b.applySteps(n)
	v := flow.InSync()
	if steps := slices.Concat(apply, b.removeSteps(n), b.twinSteps(n)); len(steps) > 0 { // the last two run in reverse
		v = flow.Push(steps[0], steps[1:]...)
	}
	isKnown := !n.pending || n.rediscovered()
	if len(apply) > 0 && n.err == nil && n.selected && n.managed() && isKnown {
		v.Repair = n.repairRecord()
	}
	id := n.GivenID.Scalar()
	if n.managed() && id != "" && n.current != nil && !n.current.Imported && n.current.ID != id {
		return v.Noting(fmt.Sprintf("it has its own instance, %s, so its Import is ignored; remove that", n.current.ID))
	}
	return v
}

// applySteps returns the step that makes a resource as declared, if it needs one.
func (b *block) applySteps(n *node) []flow.Step {
	what, action := n.work()
	if action == "" {
		return nil
	}
	if n.current != nil && n.current.Imported && !n.isOnRecord() {
		what = "imports " + n.current.ID + "; " + what
	}
	// Beside a deploy, a new folder's bucket may not be there yet.
	waits := b.partial && action != "update"
	return []flow.Step{{
		Path:        n.ID,
		Type:        n.Type,
		What:        what,
		Action:      action,
		After:       n.Needs,
		NeedsDeploy: n.needsDeploy || waits,
		Run:         func(ctx context.Context, save flow.Save) (string, error) { return b.apply(ctx, save, n) },
	}}
}

// work says why a resource needs a step, and what that does. The action is "" if it needs none.
func (n *node) work() (what, action string) {
	changed := Summarize(n.changed) + " changed"
	if n.Partial {
		changed = Summarize(n.changed) + " may change"
	}
	switch {
	case n.err != nil:
		return "could not be checked", "check"
	case !n.declared:
	case n.IsDataSource() && n.current == nil:
		return "is read once its id is known", "read"
	case n.IsDataSource():
	case n.current == nil:
		return "does not exist", "create"
	case n.replaces():
		return changed + ", which replaces it", "replace"
	case len(n.changed) > 0:
		return changed, "update"
	case !reflect.DeepEqual(n.entries(), n.recorded):
		return "its record is out of date", "record"
	}
	return "", ""
}

// Summarize lists paths, of which a folder can have thousands.
func Summarize(paths []string) string {
	const most = 10
	if len(paths) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(paths[:most], ", "), len(paths)-most)
	}
	return strings.Join(paths, ", ")
}

// twinSteps returns a step that fails if, once all is applied, a resource
// whose id could not be known before has that of another.
func (b *block) twinSteps(n *node) []flow.Step {
	isKnown := !n.pending || (!n.Definition.Custom && !n.Partial)
	if isKnown || !n.managed() || b.partial {
		return nil
	}
	step := flow.Step{Path: n.ID, Type: n.Type, Action: "check", Stage: flow.Remove}
	step.Needed = func() bool { return slices.ContainsFunc(b.nodes, n.isTwin) }
	step.Run = func(context.Context, flow.Save) (string, error) {
		twin := b.nodes[slices.IndexFunc(b.nodes, n.isTwin)]
		return "", fmt.Errorf("it has been given the id of %s, %s; change one", twin.ID, n.current.ID)
	}
	return []flow.Step{step}
}

// removeSteps returns the step that removes a resource's old instances, if it
// has any. It comes after all that is applied, since what used an instance may
// not be on record, and after the removal of what refers to it.
func (b *block) removeSteps(n *node) []flow.Step {
	step := flow.Step{Name: flowName, Path: n.ID, Type: n.Type, What: b.removal(n), Action: "delete", Stage: flow.Remove}
	if step.What == "" && n.Definition.Custom && n.managed() && n.pending {
		step.What = "deletes the old one, if its provider replaces it"
		step.Needed = func() bool { return b.removal(n) != "" }
	}
	if step.What == "" || b.partial {
		return nil
	}
	step.Run = func(ctx context.Context, save flow.Save) (string, error) { return b.remove(ctx, save, n) }
	needed := func(i state.Instance) bool { return slices.Contains(i.Needs, n.ID) }
	for _, user := range b.nodes {
		if slices.Contains(user.Needs, n.ID) || slices.ContainsFunc(user.recorded, needed) {
			step.After = append(step.After, user.ID)
		}
	}
	return []flow.Step{step}
}

// removal says what there is to remove of a resource, or "".
func (b *block) removal(n *node) string {
	if n.err != nil || n.unbuilt() {
		return ""
	}
	var doomed []string
	for _, i := range n.old {
		if !i.Retain && !b.inUse(i) {
			doomed = append(doomed, i.ID)
		}
	}
	if n.replaces() && !n.current.Retain && !n.deletesFirst() {
		doomed = append(doomed, n.current.ID)
	}
	staleRecord := !n.managed() && !reflect.DeepEqual(n.entries(), n.recorded)
	switch {
	case doomed != nil && n.managed():
		return "deletes the old " + strings.Join(doomed, ", ")
	case doomed != nil:
		return "is no longer declared, which deletes " + strings.Join(doomed, ", ")
	case staleRecord || slices.ContainsFunc(n.old, func(i *owned) bool { return !i.Retain }):
		return "is let go, and nothing is deleted"
	}
	return ""
}

// inUse reports whether another resource has imported an instance, reads it, or has it on record as retained.
func (b *block) inUse(i *owned) bool {
	isRetained := func(entry state.Instance) bool { return entry.Is(i.Instance) && entry.Retain && !entry.Old }
	return slices.ContainsFunc(b.nodes, func(n *node) bool {
		isCurrent := n.current != nil && n.current.Is(i.Instance)
		return isCurrent || (n.Retain && slices.ContainsFunc(n.recorded, isRetained))
	})
}

// rediscovered reports whether its tags alone led to the node's instance, and
// recording that as current would lift no Retain.
func (n *node) rediscovered() bool {
	return n.recorded == nil && n.current != nil && !n.current.Imported && n.current.Retain == n.Retain
}

// repairRecord returns the edit that puts a resource's instances on record,
// unless a step or another writer has been there since.
func (n *node) repairRecord() state.Edit {
	entries := n.entries()
	return func(e *state.Entry) {
		if reflect.DeepEqual(e.Instances, n.recorded) {
			e.Instances = entries
		}
	}
}
