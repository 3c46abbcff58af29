// Package change says what a plan does to each resource: its resolved values,
// whether it is replaced, who gains or loses access, and what stored data is at
// risk. Like the planner, it does no I/O.
package change

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"skiff/internal/deploy"
	"skiff/internal/plan"
	"skiff/internal/sam"
	"skiff/internal/stack"
	"skiff/nested"
	"skiff/telemetry"
)

const stackType = "AWS::CloudFormation::Stack"

// An Input is all that a list of changes is made from.
type Input struct {
	Tree *stack.Tree
	Plan *plan.Plan
	// Expansion, if set, shows all that SAM makes. It must hold no secret.
	Expansion *stack.Expansion
	// Schemas has those that were asked for, by type. One that could not be read is nil.
	Schemas map[string]*Schema
	// Preview is what a change set lists, if one was made.
	Preview []deploy.Change
}

// List returns the changes, stack by stack, and the types whose schemas would make it more exact.
func List(in Input) (changes []telemetry.Change, unread []string) {
	l := &lister{Input: in}
	if len(in.Plan.Deploy) > 0 || in.Plan.Swapping {
		// A replacement gives its users a new value, which may replace them in turn.
		for renewed := renewals(in.Tree); l.view == nil || l.renew(renewed); {
			l = &lister{Input: in, view: in.Tree.Masked(in.Expansion, renewed)}
			l.listResources()
		}
		l.listUnexplained("", in.Tree.Deployed)
		l.listPreviewed()
		l.listOutputs()
	}
	l.listSteps()
	l.addUndos()
	l.addLosses()
	if !in.Plan.HasWork() && len(in.Plan.Left) == 0 { // so an earlier sync has made the swaps
		l.changes = slices.DeleteFunc(l.changes, func(c telemetry.Change) bool { return c.Action == telemetry.Swap })
	}
	slices.SortStableFunc(l.changes, func(a, b telemetry.Change) int {
		return slices.Compare(stackOf(a.Resource), stackOf(b.Resource))
	})
	slices.Sort(l.unread)
	return l.changes, slices.Compact(l.unread)
}

func stackOf(resource string) []string {
	parts := strings.Split(resource, "/")
	return parts[:len(parts)-1]
}

// A lister is the state of one pass over the resources.
type lister struct {
	Input
	view    *stack.Tree // masked; no value is shown that comes from another
	changes []telemetry.Change
	unread  []string
}

// find returns the change to a resource, or nil.
func (l *lister) find(resource string) *telemetry.Change {
	isIt := func(c telemetry.Change) bool { return c.Resource == resource && c.Type != outputType }
	if i := slices.IndexFunc(l.changes, isIt); i >= 0 {
		return &l.changes[i]
	}
	return nil
}

// renewals returns what gets a new value although no resource is replaced.
func renewals(t *stack.Tree) map[string]stack.Renewal {
	renewed := map[string]stack.Renewal{}
	for _, r := range t.Resources {
		if r.PhysicalID == "" && r.Deployed == nil {
			renewed[r.Path] = stack.Renewed
		}
	}
	for _, a := range t.Arguments {
		isHidden := a.NoEcho || a.FromSSM()
		if a.Changed && isHidden {
			renewed[a.Name] = stack.MayBeRenewed
		}
	}
	for _, p := range t.SSMParameters() {
		value := t.Values[p.Reference]
		moved := p.Reference != "" && value.Err == nil && value.Text != p.Deployed
		holder := t.Resource(p.Stack)
		renamed := holder != nil && holder.Edited(stack.Attributes, "Parameters", p.Name)
		if moved || renamed {
			renewed[nested.Join(p.Stack, p.Name)] = stack.MayBeRenewed
		}
	}
	for _, referral := range t.References {
		if t.Moved(referral.Reference) {
			renewed[string(referral.Reference)] = stack.MayBeRenewed
		}
	}
	return renewed
}

// renew adds the replacements that have been found, and reports whether any is news.
func (l *lister) renew(renewed map[string]stack.Renewal) bool {
	before := maps.Clone(renewed)
	for _, c := range l.changes {
		// SAM replaces the stage, which others name through its API.
		renamesStage := sam.IsType(c.Type) && c.Action == telemetry.Update &&
			slices.ContainsFunc(c.Edits, func(e telemetry.Edit) bool { return e.Property == "StageName" })
		switch {
		case renamesStage:
			renewed[c.Resource+".Stage"] = stack.Renewed
		case c.Action != telemetry.Replace:
		case !c.Uncertain:
			renewed[c.Resource] = stack.Renewed
		case renewed[c.Resource] == "":
			renewed[c.Resource] = stack.MayBeRenewed
		}
	}
	return !maps.Equal(before, renewed)
}

const outputType = "Output"

// listOutputs adds the root's outputs, and the exports of every stack.
func (l *lister) listOutputs() {
	for _, o := range l.view.Outputs {
		isExported := cmp.Or(o.Wanted.Get("Export"), o.Deployed.Get("Export")) != nil
		if o.Stack.Parent != nil && !isExported {
			continue
		}
		c := telemetry.Change{Resource: nested.Join(o.Stack.Path, o.Key), Type: outputType, Action: telemetry.Update}
		found := differences(o.Deployed, o.Wanted)
		switch {
		case len(found) == 0:
			continue
		case o.Deployed == nil:
			c.Action = telemetry.Create
		case o.Wanted == nil:
			c.Action = telemetry.Delete
		default:
			c.Uncertain = !slices.ContainsFunc(found, isCertain)
		}
		for _, d := range found {
			c.Edits = append(c.Edits, edit(o.Stack.Path, d))
		}
		l.changes = append(l.changes, c)
	}
}

// listSteps adds what goes live by direct calls, or by the deploy in their place.
func (l *lister) listSteps() {
	for _, step := range l.Plan.Steps {
		if step.Needed != nil {
			continue
		}
		c := l.find(step.Path)
		if c == nil {
			l.changes = append(l.changes, telemetry.Change{Resource: step.Path, Type: step.Type, Action: telemetry.Push})
			c = &l.changes[len(l.changes)-1]
		}
		if step.Swaps && c.Action == telemetry.Push {
			c.Action = telemetry.Swap
		}
		isShown := c.Action == telemetry.Create || slices.Contains(c.Notes, step.What)
		repeatsEdits := step.Swaps && len(c.Edits)+len(step.Undoes) > 0
		if !isShown && !repeatsEdits {
			c.Notes = append(c.Notes, step.What)
		}
	}
}

// listPreviewed adds what a change set lists, and the templates did not show.
func (l *lister) listPreviewed() {
	actions := map[string]string{"Add": telemetry.Create, "Import": telemetry.Create, "Remove": telemetry.Delete}
	for _, p := range l.Preview {
		c := telemetry.Change{Resource: p.Path, Type: p.Type, Action: cmp.Or(actions[p.Action], telemetry.Update)}
		c.Notes = []string{"the change set lists it"}
		c.Uncertain = p.Action == "Dynamic" || p.Replacement == "Conditional"
		if p.Replacement == "True" || p.Replacement == "Conditional" {
			c.Action = telemetry.Replace
		}
		// CloudFormation lists a nested stack although nothing in it changes.
		onlyHolds := p.Type == stackType && c.Action == telemetry.Update
		known := l.find(p.Path)
		switch {
		case known == nil && !onlyHolds:
			l.addUnresolved(c)
		case known != nil && c.Action == telemetry.Delete:
			c.Type = known.Type
			c.Notes = nil
			c.Permissions = known.Permissions
			c.Exposure = known.Exposure
			*known = c
			l.assess(l.resource(c), known)
		}
	}
}

// previewed returns the Replacement that the change set gives a resource, or "".
func (l *lister) previewed(resource string) string {
	for _, p := range l.Preview {
		if p.Path == resource {
			return p.Replacement
		}
	}
	return ""
}

// holder returns the change to the nested stack that a resource is in, or nil.
func (l *lister) holder(resource string) *telemetry.Change { return l.find(path.Dir(resource)) }
