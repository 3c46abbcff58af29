package sam

import (
	"maps"
	"slices"
	"strings"

	"skiff/template"
)

// An object is a map node in the making. Its nil values are left out.
type object map[string]*template.Node

func (o object) node() *template.Node {
	n := template.NewMap()
	for _, key := range slices.Sorted(maps.Keys(o)) {
		n = n.With(o[key], key)
	}
	return n
}

// pick returns the named properties of a resource.
func pick(res template.Resource, names string) object {
	picked := object{}
	for name := range strings.FieldsSeq(names) {
		picked[name] = res.Properties.Get(name)
	}
	return picked
}

func text(s string) *template.Node { return template.NewString(s) }

func ref(id string) *template.Node { return object{"Ref": text(id)}.node() }

func getAtt(id, attribute string) *template.Node {
	return object{"Fn::GetAtt": template.NewList(text(id), text(attribute))}.node()
}
