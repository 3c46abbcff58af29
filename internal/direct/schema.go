package direct

import (
	"encoding/json"
	"math"
	"slices"
	"strings"

	"skiff/internal/nodes"
	"skiff/template"
)

// A schema is one part of a JSON Schema, with the keywords that CheckSchema allows.
//
// In skiff's own, a part with no type is text, properties allows no others,
// maxProperties may be 1, and description puts a pattern in words.
type schema struct {
	*template.Node
	defs   *template.Node
	custom bool // a user wrote it
}

func (t Type) parseSchema() (schema, error) {
	root, err := template.ParseValue("the type's schema", t.Schema)
	return schema{root, root.Get("$defs"), t.Custom}, err
}

// child returns the schema under a keyword, following its $ref.
func (s schema) child(path ...string) schema {
	child := s.Get(path...)
	if name, isRef := strings.CutPrefix(child.Get("$ref").Scalar(), "#/$defs/"); isRef {
		child = s.defs.Get(name)
	}
	return schema{child, s.defs, s.custom}
}

// field returns the schema of a map's key, and whether the map may have that key.
func (s schema) field(key string) (schema, bool) {
	if s.Get("properties", key) != nil {
		return s.child("properties", key), true
	}
	return s.child("additionalProperties"), s.Get("additionalProperties").Scalar() != "false"
}

// typeNames has what a message calls each type.
func typeNames() map[string]string {
	return map[string]string{
		"object":  "a map",
		"array":   "a list",
		"string":  "text",
		"number":  "a number",
		"integer": "a whole number",
		"boolean": "true or false",
	}
}

// wrongType returns what a value should be, or "" if it has one of the schema's types.
func (s schema) wrongType(n *template.Node) string {
	types := nodes.OneOrMore(s.Get("type"))
	if types == nil && !s.custom {
		types = nodes.OneOrMore(template.NewString("string"))
	}
	var names []string
	for _, t := range types {
		if hasType(n, t.Text) {
			return ""
		}
		names = append(names, typeNames()[t.Text])
	}
	return strings.Join(names, " or ")
}

// hasType goes by a scalar's text, since a parameter makes text of every value.
func hasType(n *template.Node, name string) bool {
	value, isNumber := number(n)
	switch name {
	case "object":
		return n.Is(template.Map)
	case "array":
		return n.Is(template.List)
	case "number":
		return isNumber
	case "integer":
		return isNumber && value == math.Trunc(value)
	case "boolean":
		return n.Text == "true" || n.Text == "false"
	}
	return !nodes.IsCollection(n)
}

func number(n *template.Node) (float64, bool) {
	value, err := json.Number(n.Scalar()).Float64()
	return value, err == nil && json.Valid([]byte(n.Text))
}

// propertyNames returns the names in the order written, or nil for a map that takes any key.
func (s schema) propertyNames() []string {
	var names []string
	for _, property := range s.Get("properties").Entries() {
		names = append(names, property.Key)
	}
	return names
}

// list returns the value of a keyword that takes a list of strings.
func (s schema) list(keyword string) []string {
	return nodes.Texts(s.Get(keyword).Elements())
}

// hasPath reports whether a dotted path can lead to a value.
func (s schema) hasPath(path string) bool {
	for key := range strings.SplitSeq(path, ".") {
		if !slices.Contains(s.propertyNames(), key) {
			// The rest of the path is one key of a map, which may hold dots.
			_, allowed := s.field(key)
			if s.custom {
				return allowed
			}
			return s.Get("additionalProperties").Is(template.Map)
		}
		s = s.child("properties", key)
	}
	return true
}

// offers reports whether a value is in the schema's enum, if it has one.
func (s schema) offers(n *template.Node) bool {
	if s.Get("enum") == nil {
		return true
	}
	return hasType(n, "string") && slices.Contains(s.list("enum"), n.Text)
}
