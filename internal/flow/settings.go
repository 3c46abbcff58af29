package flow

import (
	"maps"
	"slices"
	"strings"

	"skiff/internal/nodes"
	"skiff/internal/stack"
	"skiff/template"
)

// Settings are the parts of a resource that can be set one by one, by the names
// that the record knows them by. A name is a property's, or a group's and one
// member's, as in Environment.LEVEL. It never holds a secret.
//
// A setting that is not set is nil, and one that cannot be computed holds a
// call. Under a group's own name is whatever may add members that are not known.
type Settings map[string]*template.Node

// AddMap adds the entries of a map, as a group.
func (s Settings) AddMap(group string, members *template.Node) {
	if nodes.IsCall(members) || members.Get("Fn::Transform") != nil {
		s[group] = members
		return
	}
	for _, member := range members.Entries() {
		s[group+"."+member.Key] = member.Value
	}
}

// AddList adds the items of a list, as a group. Split returns an item's name and its value.
func (s Settings) AddList(group string, items *template.Node, split func(*template.Node) (name, value *template.Node)) {
	if items != nil && !items.Is(template.List) {
		s[group] = items
		return
	}
	for _, item := range items.Elements() {
		if name, value := split(item); name.Scalar() != "" && stack.Known(name) {
			s[group+"."+name.Text] = value
		} else {
			s[group] = template.NewList(append(slices.Clip(s[group].Elements()), Unknown(item))...)
		}
	}
}

// AddSet adds a list of names, such as ARNs, as a group.
func (s Settings) AddSet(group string, items *template.Node) {
	s.AddList(group, items, func(item *template.Node) (name, value *template.Node) { return item, item })
}

// AddTags adds a list of Key and Value pairs, or a map, as the group Tags.
func (s Settings) AddTags(tags *template.Node) {
	if tags.Is(template.Map) {
		s.AddMap("Tags", Text(tags))
		return
	}
	s.AddList("Tags", tags, func(tag *template.Node) (name, value *template.Node) {
		if tag.Get("Value") == nil {
			return tag.Get("Key"), template.NewString("")
		}
		return tag.Get("Key"), Text(tag.Get("Value"))
	})
}

// Group returns the members of a group, by their own names.
func (s Settings) Group(group string) Settings {
	members := Settings{}
	for name, value := range s {
		if member, ok := strings.CutPrefix(name, group+"."); ok {
			members[member] = value
		}
	}
	return members
}

// Only returns those of the settings that have one of the names.
func (s Settings) Only(names ...string) Settings {
	some := s.With(nil)
	maps.DeleteFunc(some, func(name string, _ *template.Node) bool { return !slices.Contains(names, name) })
	return some
}

// Get returns a setting, and whether it is known. If it is not, the value is what stands in the way.
func (s Settings) Get(name string) (value *template.Node, known bool) {
	value = s[name]
	if value == nil {
		group, _, _ := strings.Cut(name, ".")
		value = s[group]
	}
	return value, stack.Known(value)
}

// Names returns the names of the settings, sorted.
func (s Settings) Names() []string { return slices.Sorted(maps.Keys(s)) }

// With returns the settings after some changes.
func (s Settings) With(changes Settings) Settings {
	all := Settings{}
	maps.Copy(all, s)
	maps.Copy(all, changes)
	return all
}

// Differences returns the names of the settings that are not as in other, sorted.
func (s Settings) Differences(other Settings) []string {
	return slices.DeleteFunc(s.With(other).Names(), func(name string) bool { return s[name].Equal(other[name]) })
}

// Drift returns the names of the settings in which live is known to differ from s.
func (s Settings) Drift(live Settings) []string {
	return slices.DeleteFunc(s.Differences(live), func(name string) bool {
		_, known := s.Get(name)
		_, read := live.Get(name)
		return !known || !read
	})
}

// Text returns a resolved value with every scalar as text, which is how CloudFormation passes it on.
func Text(n *template.Node) *template.Node {
	switch {
	case n == nil || nodes.IsCall(n):
		return n
	case nodes.IsCollection(n):
		return nodes.Convert(n, Text)
	}
	return template.NewString(n.Text)
}

// Unknown returns a call that stands for a value, which then is neither compared with what is live nor swapped.
func Unknown(n *template.Node) *template.Node {
	return template.NewMap(template.Field{Key: "Fn::Unknown", Value: n})
}
