// Package sam works out what the SAM transform makes of a template, without
// calling AWS.
//
// It never guesses and never drops. A property that it does not expand stays on
// the main resource under its SAM name, with the prefix "SAM." if
// CloudFormation has another use for the name. A value that it cannot work out
// becomes {"Fn::SAM": what was written}, and a list that may lack items gets
// such a value as an item.
//
// Versions, aliases, deployments, stages and implicit APIs are not generated.
// Code locations, an API's Body, and a state machine's Definition and
// DefinitionSubstitutions are as written.
package sam

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"skiff/internal/nodes"
	"skiff/template"
)

// Expand returns t with its SAM resources as the transform would make them, as
// far as skiff knows how. The conditions that it adds start with "SAM." or are
// the transform's own.
func Expand(t *template.Template) *template.Template {
	entries := t.Root.Get("Resources").Entries()
	e := &expansion{
		template:    t,
		resources:   make([]template.Field, 0, 2*len(entries)),
		taken:       make(map[string]bool, 2*len(entries)),
		conditions:  map[string]*template.Node{},
		lambdaTrust: trustPolicy("lambda"),
		policyARNs:  policyARNs(),
		macros:      len(t.Root.Get("Transform").Elements()) > 1,
	}
	for _, entry := range entries {
		e.taken[entry.Key] = true
	}
	typed := t.Resources()
	for _, entry := range entries {
		if len(typed) == 0 || typed[0].ID != entry.Key { // a loop or an include
			e.resources = append(e.resources, entry)
			continue
		}
		e.expand(typed[0])
		typed = typed[1:]
	}
	expanded := t.With(nil, "Globals").With(template.NewMap(e.resources...), "Resources")
	for _, name := range slices.Sorted(maps.Keys(e.conditions)) {
		expanded = expanded.With(e.conditions[name], "Conditions", name)
	}
	return expanded
}

// An expansion is the state of one call of Expand.
type expansion struct {
	template   *template.Template
	resources  []template.Field
	taken      map[string]bool           // logical ids
	conditions map[string]*template.Node // to add
	// macros says that another transform, such as AWS::LanguageExtensions, may
	// evaluate intrinsic functions before SAM sees them.
	macros bool

	// Most roles have these, so they are made once.
	lambdaTrust *template.Node
	policyARNs  map[string]*template.Node // by name
	xray        *template.Node            // made when first needed, as it adds a condition
}

// A resource is a SAM resource that is being expanded.
type resource struct {
	*expansion
	template.Resource
	left      properties // written, and not yet expanded
	made      properties
	generated []template.Field
}

func (e *expansion) expand(written template.Resource) {
	k, known := kinds[written.Type]
	if !known {
		node := written.Node.With(written.Properties, "Properties")
		e.resources = append(e.resources, field(written.ID, node))
		return
	}
	r := &resource{expansion: e, Resource: written, left: propertiesOf(written.Properties)}
	r.made = make(properties, 0, len(r.left)+2)
	r.moveCode(k)
	r.keepIncludedGlobals()
	// An include or a loop among the properties could add any other.
	if k.expand != nil && !slices.ContainsFunc(r.left, nodes.IsFunctionKey) {
		k.expand(r)
	}
	for _, f := range r.left {
		if slices.Contains(k.reserved, f.Key) {
			f.Key = "SAM." + f.Key
		}
		r.made = append(r.made, f)
	}
	r.generated = slices.DeleteFunc(r.generated, r.conflicts)
	node := written.Node.With(nil, "IgnoreGlobals").With(text(k.resourceType), "Type")
	e.resources = append(e.resources, field(r.ID, node.With(template.NewMap(r.made...), "Properties")))
	e.resources = append(e.resources, r.generated...)
}

// keepIncludedGlobals keeps an include that stands for the resource's Globals.
func (r *resource) keepIncludedGlobals() {
	globals := r.template.Root.Get("Globals")
	section := globals.Get(strings.TrimPrefix(r.Type, typePrefix))
	if cmp.Or(globals.Get("Fn::Transform"), section.Get("Fn::Transform")) != nil {
		r.left.set("Fn::Transform", unknown(template.NewList(globals, object(slices.Clone(r.left)...))))
	}
}

// conflicts claims a generated resource's logical id. If the id is in use,
// which the transform refuses, it leaves a note on the main resource.
func (r *resource) conflicts(generated template.Field) bool {
	if r.taken[generated.Key] {
		r.made.set("SAM."+generated.Key, unknown(generated.Value))
		return true
	}
	r.taken[generated.Key] = true
	return false
}

// child returns a resource that is generated for r.
func (r *resource) child(id, resourceType string, fields ...template.Field) template.Field {
	return field(id, object(
		field("Type", text(resourceType)),
		field("Condition", r.Node.Get("Condition")),
		field("DeletionPolicy", r.Node.Get("DeletionPolicy")),
		field("UpdateReplacePolicy", r.Node.Get("UpdateReplacePolicy")),
		field("Properties", object(fields...)),
	))
}

// whenEqual returns an Fn::If on whether a parameter has a value.
func (e *expansion) whenEqual(parameter, value string, then, otherwise *template.Node) *template.Node {
	name := "SAM." + parameter + "=" + value
	e.conditions[name] = call("Fn::Equals", template.NewList(ref(parameter), text(value)))
	return choice(text(name), then, otherwise)
}

// mayVanish reports whether another transform may remove n before SAM sees it.
func (e *expansion) mayVanish(n *template.Node) bool {
	if !e.macros || n == nil {
		return false
	}
	return isNoValue(n) || e.mayVanish(n.Get("Fn::If", "1")) || e.mayVanish(n.Get("Fn::If", "2"))
}

// tags takes the resource's Tags, and returns them as a list led by SAM's own.
func (r *resource) tags(createdBy string) *template.Node {
	written := r.left.take("Tags")
	if propagated := r.propagatedTags(); propagated != nil {
		return propagated
	}
	tags := template.NewList(tag(createdBy, text("SAM")))
	if written != nil && !written.Is(template.Map) {
		tags.Items = append(tags.Items, unknown(written))
	}
	for _, f := range written.Entries() {
		switch {
		case nodes.IsFunctionKey(f) || f.Key == createdBy || r.mayVanish(f.Value):
			tags.Items = append(tags.Items, unknown(object(f)))
		case f.Value.Is(template.Null):
			tags.Items = append(tags.Items, tag(f.Key, text("")))
		default:
			tags.Items = append(tags.Items, tag(f.Key, f.Value))
		}
	}
	return tags
}

// propagatedTags returns the Tags of each resource that PropagateTags reaches,
// or nil. They are unknown, as they reach resources that are not generated here.
func (r *resource) propagatedTags() *template.Node {
	tags := r.Properties.Get("Tags")
	if !isSet(r.Properties.Get("PropagateTags")) || !isSet(tags) {
		return nil
	}
	return template.NewList(unknown(tags))
}

func tag(key string, value *template.Node) *template.Node {
	return object(field("Key", text(key)), field("Value", value))
}
