package template

import (
	"cmp"
	"errors"
	"strings"

	"go.yaml.in/yaml/v3"

	"skiff/internal/textfile"
	"skiff/internal/yamlwalk"
)

func (r *reader) yaml(text string) (*Node, error) {
	root, err := yamlwalk.Parse(text, yamlBuilder{r}, &Node{})
	fault, ok := errors.AsType[*yamlwalk.Error](err)
	if !ok {
		return root, err
	}
	if !fault.Syntax {
		return nil, r.errorf(fault.Line, "%s", fault.Cause)
	}
	advice := cmp.Or(textfile.YAMLAdvice(text, fault.Line), "check the indentation and the quoting from this line on")
	return nil, r.errorf(fault.Line, "invalid YAML: %s; %s", fault.Cause, advice)
}

// A yamlBuilder makes nodes from YAML.
type yamlBuilder struct{ *reader }

func (b yamlBuilder) Enter(source *yaml.Node, depth int) error {
	return b.count(source.Line, depth, source.Value)
}

func (b yamlBuilder) Scalar(source *yaml.Node) (*Node, error) {
	node := &Node{Kind: String, Text: source.Value, Line: source.Line}
	typed := source.Style&yaml.TaggedStyle != 0 && shortFunction(source) == "" && source.Tag != "!!str"
	if source.Style == 0 || typed {
		node.Kind, node.Text = plainScalar(source.Value)
	}
	return withTag(source, node), nil
}

func (b yamlBuilder) List(source *yaml.Node, items []*Node) (*Node, error) {
	return withTag(source, &Node{Kind: List, Line: source.Line, Items: items}), nil
}

func (b yamlBuilder) Map(source *yaml.Node, entries []yamlwalk.Entry[*Node], merged []*Node) (*Node, error) {
	fields := b.newMap(source.Line)
	for _, entry := range entries {
		key, err := b.key(entry.Key)
		if err != nil {
			return nil, err
		}
		fields.add(key, entry.Key.Line, entry.Value)
	}
	for _, other := range merged {
		if other.Kind != Map {
			return nil, b.errorf(source.Line, "<< merges only maps; point it at one")
		}
		for _, field := range other.Fields {
			if !fields.has(field.Key) {
				fields.add(field.Key, other.Line, field.Value)
			}
		}
	}
	node, err := fields.done()
	return withTag(source, node), err
}

// key returns a map's key as JSON spells it.
func (b yamlBuilder) key(source *yaml.Node) (string, error) {
	if err := b.Enter(source, 0); err != nil {
		return "", err
	}
	key, err := b.Scalar(source)
	switch key.Kind {
	case Null:
		return "null", err
	case Map:
		return "", b.errorf(source.Line, "a key must be plain text; quote it")
	}
	return key.Text, err
}

// shortFunction returns the function that a tag such as !Sub stands for, or "".
func shortFunction(source *yaml.Node) string {
	name, tagged := strings.CutPrefix(source.Tag, "!")
	switch {
	case !tagged || name == "" || strings.HasPrefix(name, "!"):
		return ""
	case name == "Ref" || name == "Condition":
		return name
	}
	return "Fn::" + name
}

// withTag wraps a node in the call that its source's tag stands for, if any.
func withTag(source *yaml.Node, node *Node) *Node {
	function := shortFunction(source)
	if function == "" || node == nil {
		return node
	}
	return longForm(&Node{Kind: Map, Line: source.Line, Fields: []Field{{function, node}}})
}

// longForm gives Fn::GetAtt its one spelling, the list.
func longForm(n *Node) *Node {
	function, argument := n.Intrinsic()
	if function != "Fn::GetAtt" {
		return n
	}
	resource, attribute, dotted := strings.Cut(argument.Text, ".")
	if !dotted || argument.Kind != String {
		return n
	}
	return n.With(NewList(NewString(resource), NewString(attribute)), function)
}
