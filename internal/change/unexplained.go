package change

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"unicode"

	"skiff/internal/nodes"
	"skiff/internal/sam"
	"skiff/internal/stack"
	"skiff/nested"
	"skiff/telemetry"
	"skiff/template"
)

// listUnexplained looks at the resources with data that a deployed stack has, and no template names:
// SAM, a macro or a loop made them, or the template could not be read.
func (l *lister) listUnexplained(at string, deployed *nested.Deployed) {
	if deployed == nil {
		return
	}
	for _, id := range slices.Sorted(maps.Keys(deployed.Resources)) {
		physical := deployed.Resources[id]
		c := telemetry.Change{Resource: nested.Join(at, id), Type: physical.Type, Action: telemetry.Delete}
		matters := holds(physical.Type) != "" || physical.Type == stackType
		isPreviewed := l.Preview != nil && l.holder(c.Resource) == nil
		if matters && l.view.Resource(c.Resource) == nil && !isPreviewed {
			var goes bool
			goes, c.Uncertain = l.goes(at, id)
			if goes {
				l.addUnresolved(c)
			}
		}
		l.listUnexplained(c.Resource, deployed.Children[id])
	}
}

// goes reports whether a deploy deletes, or may delete, a resource that no template names.
func (l *lister) goes(at, id string) (goes, uncertain bool) {
	if holder := l.find(at); holder != nil && ends(*holder) {
		return true, holder.Uncertain
	}
	var local *nested.Stack
	for s := range l.Tree.Root.All() {
		if s.Path == at {
			local = s
		}
	}
	deployed := l.Tree.Deployed.At(at)
	if local == nil || local.Template == nil {
		return l.getsNewInputs(at), true
	}
	owner, setting := l.queueOwner(at, id)
	if owner == nil {
		return deployed.Template == nil || l.mayMakeOthers(local, deployed.Template) || l.namesakeChanges(at, id), true
	}
	if retains(policy(owner.Deployed, "DeletionPolicy")) { // which SAM gives the queue too
		return false, false
	}
	if c := l.find(owner.Path); c != nil && c.Action == telemetry.Delete {
		return true, c.Uncertain
	}
	wanted := queueSetting(owner.ID(), owner.Wanted, id)
	return !setting.Equal(wanted) || l.mayChangeOrder(owner, id), wanted != nil
}

// mayChangeOrder reports whether an event may go to or from a FIFO topic, since SAM makes its queue to match.
func (l *lister) mayChangeOrder(owner *stack.Resource, queue string) bool {
	event := strings.TrimSuffix(strings.TrimPrefix(queue, owner.ID()), "Queue")
	isFIFO := func(r *stack.Resource) bool {
		return r.Stack.Path == owner.Stack.Path && cmp.Or(r.Deployed.Get("FifoTopic"), r.Wanted.Get("FifoTopic")) != nil
	}
	return owner.Edited("Events", event, "Properties", "Topic") && slices.ContainsFunc(l.view.Resources, isFIFO)
}

// getsNewInputs reports whether the template or a parameter is edited, of an unread nested stack or one around it.
func (l *lister) getsNewInputs(at string) bool {
	isInput := func(e telemetry.Edit) bool {
		return strings.HasPrefix(e.Property, "TemplateURL") || strings.HasPrefix(e.Property, "Parameters")
	}
	return slices.ContainsFunc(l.changes, func(c telemetry.Change) bool {
		return strings.HasPrefix(at+"/", c.Resource+"/") && slices.ContainsFunc(c.Edits, isInput)
	})
}

// namesakeChanges reports whether a resource is named after one of SAM's that is deleted, or has its events
// edited. That is all there is to go by where skiff cannot read the events, as in a loop.
func (l *lister) namesakeChanges(at, id string) bool {
	return slices.ContainsFunc(l.changes, func(c telemetry.Change) bool {
		editsEvents := slices.ContainsFunc(c.Edits, func(e telemetry.Edit) bool {
			return strings.HasPrefix(e.Property, "Event") && e.Old != ""
		})
		isNamesake := sam.IsType(c.Type) && strings.HasPrefix(nested.Join(at, id), c.Resource)
		return isNamesake && (c.Action == telemetry.Delete || editsEvents)
	})
}

// queueOwner returns the resource for which SAM made a queue, and the deployed setting that asked for it.
func (l *lister) queueOwner(at, queue string) (*stack.Resource, *template.Node) {
	for _, r := range l.view.Resources {
		if setting := queueSetting(r.ID(), r.Deployed, queue); setting != nil && r.Stack.Path == at {
			return r, setting
		}
	}
	return nil, nil
}

// queueSetting returns the part of a resource's properties for which SAM makes a queue with some logical id, or nil.
func queueSetting(owner string, properties *template.Node, queue string) *template.Node {
	for _, event := range properties.Get("Events").Entries() {
		given := event.Value.Get("Properties")
		setting := cmp.Or(given.Get("SqsSubscription"), given.Get("DeadLetterConfig"))
		if queue == cmp.Or(setting.Get("QueueLogicalId").Scalar(), owner+event.Key+"Queue") {
			return setting
		}
	}
	for _, destination := range properties.Get("EventInvokeConfig", "DestinationConfig").Entries() {
		if queue == owner+"EventInvokeConfig"+destination.Key+"Queue" {
			return destination.Value
		}
	}
	return nil
}

// mayMakeOthers reports whether the macros and loops of a stack may make other resources than they did.
func (l *lister) mayMakeOthers(local *nested.Stack, deployed *template.Template) bool {
	for _, transform := range nodes.OneOrMore(deployed.Root.Get("Transform")) {
		if !strings.HasPrefix(transform.Text, "AWS::") {
			return l.Plan.Edited
		}
	}
	differs := func(path ...string) bool { return !deployed.Root.Get(path...).Equal(local.Template.Root.Get(path...)) }
	// A parameter's new value has a reason that is about no resource, or about a stack.
	newInputs := slices.ContainsFunc(l.Plan.Deploy, func(why telemetry.Reason) bool {
		isAbove := why.Resource == "" || strings.HasPrefix(local.Path+"/", why.Resource+"/")
		return l.Plan.Edited && isAbove
	})
	return slices.ContainsFunc(deployed.Root.Get("Resources").Entries(), func(f template.Field) bool {
		isLoop := strings.HasPrefix(f.Key, "Fn::")
		return isLoop && (newInputs || differs("Resources", f.Key) || l.usesReplaced(local, f.Value))
	})
}

// usesReplaced reports whether a loop names a resource of its stack that is replaced.
func (l *lister) usesReplaced(in *nested.Stack, loop *template.Node) bool {
	isPunctuation := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }
	return slices.ContainsFunc(strings.FieldsFunc(loop.String(), isPunctuation), func(word string) bool {
		c := l.find(nested.Join(in.Path, word))
		return c != nil && c.Action == telemetry.Replace
	})
}

// addUnresolved adds a change that the templates' resolved values do not show.
func (l *lister) addUnresolved(c telemetry.Change) {
	if ends(c) {
		l.assess(l.resource(c), &c)
	}
	l.changes = append(l.changes, c)
}

// resource returns what a change is to, also if only the deployed stack has it.
func (l *lister) resource(c telemetry.Change) *stack.Resource {
	physical, _ := l.Tree.Physical(c.Resource)
	return cmp.Or(l.view.Resource(c.Resource), &stack.Resource{Path: c.Resource, Type: c.Type, PhysicalID: physical.ID})
}
