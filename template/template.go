// Package template reads and writes CloudFormation and SAM templates, and
// evaluates their intrinsic functions. It makes no AWS calls.
package template

import (
	"fmt"
	"slices"
	"strings"
)

// A Template is a parsed template. Like its nodes, it is never changed.
type Template struct {
	Name     string // its path or URL
	Root     *Node
	Warnings []string // about its text, such as a repeated key
	Shadowed []Shadowed
}

// Shadowed is an entry of a map that does not count, since its key is written again.
type Shadowed struct {
	Field
	By *Node // the value that came after it
}

// With returns a copy that has value at path. A nil value removes what is there.
func (t *Template) With(value *Node, path ...string) *Template {
	edited := *t
	edited.Root = t.Root.With(value, path...)
	return &edited
}

// Position returns the file and line of one of the template's nodes.
func (t *Template) Position(n *Node) string {
	if n == nil || n.Line == 0 {
		return t.Name
	}
	return fmt.Sprintf("%s:%d", t.Name, n.Line)
}

// A Resource is one entry of the Resources section.
type Resource struct {
	ID         string
	Type       string
	Condition  string
	Properties *Node // with Globals applied
	Node       *Node // the entry as written
}

// Resources returns the template's resources, in the order written.
func (t *Template) Resources() []Resource {
	var all []Resource
	for _, field := range t.Root.Get("Resources").Entries() {
		if field.Value.Get("Type") != nil {
			all = append(all, t.resource(field.Key, field.Value))
		}
	}
	return all
}

// Resource returns the resource with a logical id.
func (t *Template) Resource(id string) (Resource, bool) {
	node := t.Root.Get("Resources", id)
	return t.resource(id, node), node != nil
}

func (t *Template) resource(id string, node *Node) Resource {
	r := Resource{
		ID:         id,
		Type:       node.Get("Type").Scalar(),
		Condition:  node.Get("Condition").Scalar(),
		Properties: node.Get("Properties"),
		Node:       node,
	}
	section, serverless := strings.CutPrefix(r.Type, "AWS::Serverless::")
	globals := t.Root.Get("Globals", section)
	ignored := node.Get("IgnoreGlobals")
	if !serverless || globals == nil || ignored.Scalar() == "*" {
		return r
	}
	for _, name := range ignored.Elements() {
		globals = globals.With(nil, name.Text)
	}
	if r.Properties.Get("Architectures") != nil { // the one list that SAM does not join
		globals = globals.With(nil, "Architectures")
	}
	if r.Properties.Get("CodeUri").Is(Null) { // left blank, which is as good as missing
		r.Properties = r.Properties.With(nil, "CodeUri")
	}
	r.Properties = withGlobals(globals, r.Properties)
	return r
}

// withGlobals merges as SAM does: maps deeply, lists with the global items
// first, and anything else in favour of the resource.
func withGlobals(global, own *Node) *Node {
	switch {
	case own == nil:
		return global
	case global.Is(List) && own.Is(List):
		return &Node{Kind: List, Line: own.Line, Items: slices.Concat(global.Items, own.Items)}
	case global.Is(Map) && own.Is(Map) && !global.isCall() && !own.isCall():
		for _, field := range global.Fields {
			own = own.With(withGlobals(field.Value, own.Get(field.Key)), field.Key)
		}
	}
	return own
}

// A Parameter is one entry of the Parameters section.
type Parameter struct {
	Name    string
	Type    string
	NoEcho  bool
	Default *Node
	Node    *Node // the entry as written
}

// Parameters returns the template's parameters, in the order written.
func (t *Template) Parameters() []Parameter {
	var all []Parameter
	for _, field := range t.Root.Get("Parameters").Entries() {
		p, _ := t.Parameter(field.Key)
		all = append(all, p)
	}
	return all
}

// Parameter returns the parameter with a name.
func (t *Template) Parameter(name string) (Parameter, bool) {
	node := t.Root.Get("Parameters", name)
	noEcho := strings.EqualFold(node.Get("NoEcho").Scalar(), "true")
	return Parameter{name, node.Get("Type").Scalar(), noEcho, node.Get("Default"), node}, node != nil
}

// FromSSM reports whether the parameter is given the name of an SSM parameter,
// and stands for that one's value.
func (p Parameter) FromSSM() bool {
	return strings.HasPrefix(p.Type, "AWS::SSM::Parameter::Value<")
}

// Value returns what a Ref to the parameter yields when its value is text.
func (p Parameter) Value(text string) *Node {
	if !strings.Contains(p.Type, "List") {
		return NewString(text)
	}
	list := NewList()
	for item := range strings.SplitSeq(text, ",") {
		list.Items = append(list.Items, NewString(strings.TrimSpace(item)))
	}
	return list
}
