package change

import (
	"cmp"
	"slices"

	"skiff/internal/diff"
	"skiff/internal/sam"
	"skiff/internal/stack"
	"skiff/nested"
	"skiff/telemetry"
	"skiff/template"
)

func (l *lister) listResources() {
	for _, r := range l.view.Resources {
		if c := l.compare(*r); c.Action != "" {
			l.changes = append(l.changes, c)
		}
	}
}

// condition returns the digest of a resource's condition, if that cannot be computed.
func condition(properties *template.Node) *template.Node {
	return properties.Get(stack.Attributes, "Condition")
}

// exists reports whether the stack has a resource. Some of SAM's have no physical one of their own.
func exists(r *stack.Resource) bool {
	certainlyMade := r.Deployed != nil && condition(r.Deployed) == nil
	return r.PhysicalID != "" || certainlyMade
}

// compare returns the change to a resource, which has no Action if there is none.
func (l *lister) compare(r stack.Resource) telemetry.Change {
	c := telemetry.Change{Resource: r.Path, Type: l.writtenType(&r)}
	// A mask may hide a condition's verdict that the tree has.
	unmasked := cmp.Or(l.Tree.Resource(r.Path), &stack.Resource{})
	if unmasked.Wanted == nil {
		r.Wanted = nil
	}
	holder := cmp.Or(l.holder(r.Path), &telemetry.Change{})
	mayFlip := condition(r.Wanted) != nil && !condition(r.Wanted).Equal(condition(r.Deployed))
	physical, _ := l.Tree.Physical(r.Path)
	switch {
	case isRetyped(&r, physical):
		return l.compareRetyped(r, physical, c)
	case !exists(&r):
		isUndecided := condition(unmasked.Wanted) != nil
		staysOff := isUndecided && !mayFlip
		hasNoStack := r.Stack.Parent != nil && l.Tree.Deployed.At(r.Stack.Path) == nil && holder.Action == ""
		if r.Wanted == nil || staysOff || hasNoStack {
			return c
		}
		r.Deployed = nil
		c.Action = telemetry.Create
		c.Uncertain = isUndecided || holder.Uncertain
		c.Edits = edits(&r, differences(nil, r.Wanted))
	case r.Wanted == nil:
		c.Action = telemetry.Delete
	case r.Deployed == nil:
		return l.compareUnread(&r, c)
	default:
		l.update(&r, &c)
		if mayFlip || holder.Action == telemetry.Delete {
			c.Action = telemetry.Delete
			c.Uncertain = true
			c.Notes = append(c.Notes, "only CloudFormation can tell whether its condition still holds")
		}
	}
	if c.Action != "" {
		c.Permissions, c.Exposure = accessChanges(&r)
		l.assess(&r, &c)
	}
	return c
}

// writtenType returns the type that the user knows a resource by, also if only the deployed template has it.
func (l *lister) writtenType(r *stack.Resource) string {
	deployed := l.Tree.Deployed.At(r.Stack.Path).Written("Resources", r.ID(), "Type").Scalar()
	return cmp.Or(r.Written.Type, deployed, r.Type)
}

// isRetyped reports whether the stack has a resource of another type under the same logical id.
// If both templates give one type, a transform has made the other of it.
func isRetyped(r *stack.Resource, physical nested.Physical) bool {
	isNew := r.Wanted != nil && r.Deployed == nil && r.PhysicalID == ""
	return isNew && physical.ID != "" && !sam.IsType(r.Type)
}

// compareRetyped is compare for a resource whose type changes, so that nothing of the old one can stay.
func (l *lister) compareRetyped(r stack.Resource, physical nested.Physical, c telemetry.Change) telemetry.Change {
	c.Action = telemetry.Replace
	c.Notes = []string{"CloudFormation may refuse a change of type; a new logical id avoids that"}
	retyped := telemetry.Edit{Property: "Type", Old: physical.Type, New: r.Type, Replaces: yes}
	c.Edits = append([]telemetry.Edit{retyped}, edits(&r, differences(nil, r.Wanted))...)
	c.Permissions, c.Exposure = accessChanges(&r)
	r.Type = physical.Type
	r.PhysicalID = physical.ID
	l.assess(&r, &c)
	return c
}

// compareUnread is compare for a resource whose deployed properties are not known.
func (l *lister) compareUnread(r *stack.Resource, c telemetry.Change) telemetry.Change {
	if l.Tree.Deployed.At(r.Stack.Path).Written() != nil {
		return c
	}
	c.Action = telemetry.Update
	if holds(r.Type) != "" {
		c.Action = telemetry.Replace
	}
	c.Uncertain = true
	c.Notes = []string{"its deployed template could not be read"}
	l.assess(r, &c)
	return c
}

// update fills in the change to a resource that both sides have.
func (l *lister) update(r *stack.Resource, c *telemetry.Change) {
	found := differences(r.Deployed, r.Wanted)
	c.Edits = edits(r, found)
	c.Notes = l.hiddenEdits(r)
	if len(found)+len(c.Notes) == 0 {
		return
	}
	c.Action = telemetry.Update
	c.Uncertain = len(c.Notes) == 0 && !slices.ContainsFunc(found, isCertain)
	if l.Plan.Swapping && len(l.Plan.Deploy) == 0 {
		c.Action = telemetry.Swap
		return
	}
	var always, maybe bool
	for i, d := range found {
		c.Edits[i].Replaces = l.replaces(r, d)
		always = always || c.Edits[i].Replaces == yes
		maybe = maybe || c.Edits[i].Replaces == perhaps
	}
	previewed := l.previewed(r.Path)
	always = always || previewed == "True"
	if always || maybe || previewed == "Conditional" {
		c.Action = telemetry.Replace
		c.Uncertain = !always
	}
}

// hiddenEdits returns why a deploy updates a resource, beside what its resolved properties show.
func (l *lister) hiddenEdits(r *stack.Resource) []string {
	var notes []string
	for _, why := range l.Plan.Deploy {
		if why.Resource == r.Path && len(r.Artifacts) > 0 && why.Old+why.New == "" && !r.Edited() {
			notes = append(notes, why.What)
		}
	}
	if slices.ContainsFunc(l.Plan.Touch, func(touched *stack.Resource) bool { return touched.Path == r.Path }) {
		notes = append(notes, "its dynamic references are read again")
	}
	return notes
}

// edits spells the differences in a resource.
func edits(r *stack.Resource, found []diff.Change) []telemetry.Edit {
	var all []telemetry.Edit
	for _, d := range found {
		// Only a template that skiff cannot read would say which of these are NoEcho.
		if sam.Type(r.Type) == stackType && slices.Contains(d.Path, "Parameters") {
			d.Old = masked(d.Old)
			d.New = masked(d.New)
		}
		all = append(all, edit(r.Stack.Path, d))
	}
	return all
}
