// Package nodes has the helpers on template values that several packages need,
// and that package template does not promise to its users.
package nodes

import (
	"strings"

	"skiff/template"
)

// IsCall reports whether n calls an intrinsic function.
func IsCall(n *template.Node) bool {
	function, _ := n.Intrinsic()
	return function != ""
}

// IsFunctionKey reports whether a field's key is an intrinsic function, a macro or a loop.
func IsFunctionKey(f template.Field) bool { return f.Key == "Ref" || strings.HasPrefix(f.Key, "Fn::") }

// IsCollection reports whether n is a list or a map.
func IsCollection(n *template.Node) bool { return n.Is(template.List) || n.Is(template.Map) }

// OneOrMore returns the items of a value that may be a list or a single item.
func OneOrMore(n *template.Node) []*template.Node {
	if n == nil || n.Is(template.List) {
		return n.Elements()
	}
	return []*template.Node{n}
}

// Texts returns the text of each item.
func Texts(items []*template.Node) []string {
	var texts []string
	for _, item := range items {
		texts = append(texts, item.Text)
	}
	return texts
}

// Convert returns a copy of n in which each item, or each field's value, is what
// convert makes of it. Those that become nil are left out.
func Convert(n *template.Node, convert func(*template.Node) *template.Node) *template.Node {
	if n == nil {
		return nil
	}
	converted := &template.Node{Kind: n.Kind, Text: n.Text, Line: n.Line}
	for _, item := range n.Items {
		if item = convert(item); item != nil {
			converted.Items = append(converted.Items, item)
		}
	}
	for _, field := range n.Fields {
		if field.Value = convert(field.Value); field.Value != nil {
			converted.Fields = append(converted.Fields, field)
		}
	}
	return converted
}
