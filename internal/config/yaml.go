package config

import (
	"errors"
	"strings"

	"go.yaml.in/yaml/v3"

	"skiff/internal/yamlwalk"
)

func parseYAML(src *source) (Value, error) {
	root, err := yamlwalk.Parse(src.text, yamlBuilder{src}, Value{origin: src.origin(1)})
	fault, ok := errors.AsType[*yamlwalk.Error](err)
	switch {
	case !ok:
		return root, err
	case strings.HasPrefix(fault.Cause, "unknown anchor"): // its name may be a password
		return Value{}, &Error{src.path, "an alias has no anchor; quote a value that starts with *"}
	case fault.Syntax:
		return Value{}, src.invalid(fault.Line, "YAML", fault.Cause)
	}
	return Value{}, &Error{src.origin(fault.Line), fault.Cause}
}

// A yamlBuilder makes values from YAML.
type yamlBuilder struct{ *source }

func (b yamlBuilder) Enter(node *yaml.Node, _ int) error {
	v := Text(b.origin(node.Line), node.Value)
	if !strings.HasPrefix(node.ShortTag(), "!!") {
		return v.Errorf("settings have no YAML tags; quote a value that starts with !")
	}
	return b.count(v)
}

func (b yamlBuilder) Scalar(node *yaml.Node) (Value, error) {
	v := Text(b.origin(node.Line), node.Value)
	switch node.ShortTag() {
	case "!!null":
		if node.Anchor != "" {
			return Value{}, v.Errorf("an anchor has no value; quote a value that starts with &")
		}
		return Value{origin: v.origin}, nil
	case "!!bool":
		v.kind = boolean
	}
	return v, nil
}

func (b yamlBuilder) List(node *yaml.Node, items []Value) (Value, error) {
	return Value{origin: b.origin(node.Line), kind: list, items: items}, nil
}

func (b yamlBuilder) Map(node *yaml.Node, entries []yamlwalk.Entry[Value], merged []Value) (Value, error) {
	v := Value{origin: b.origin(node.Line), kind: mapping}
	for _, entry := range entries {
		entry.Value.origin = b.origin(entry.Key.Line)
		if err := v.add(entry.Key.Value, entry.Value); err != nil {
			return Value{}, err
		}
	}
	for _, other := range merged {
		for _, entry := range other.items {
			if v.child(entry.key) == nil {
				v.items = append(v.items, entry)
			}
		}
	}
	return v, nil
}

// setYAML edits the syntax tree, which keeps comments, order and quoting.
func setYAML(text string, path []string, v Value) (string, error) {
	var document yaml.Node
	if err := yaml.Unmarshal([]byte(text), &document); err != nil {
		return "", err
	}
	node := document.Content[0]
	for _, key := range path {
		if node.ShortTag() == "!!null" {
			node.Kind = yaml.MappingNode
			node.Tag = ""
			node.Value = ""
		}
		if node.Kind != yaml.MappingNode {
			return "", errLayout
		}
		node = yamlEntry(node, key)
	}
	comment := node.LineComment
	if err := node.Encode(v.decoded()); err != nil {
		return "", err
	}
	node.LineComment = comment

	var out strings.Builder
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	err := errors.Join(encoder.Encode(&document), encoder.Close())
	return out.String(), err
}

// yamlEntry returns the value of a mapping's key, added as null if need be.
func yamlEntry(node *yaml.Node, key string) *yaml.Node {
	for i := 0; i < len(node.Content); i += 2 {
		if node.Content[i].Value == key {
			return node.Content[i+1]
		}
	}
	name := new(yaml.Node)
	value := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!null"}
	name.SetString(key)
	node.Content = append(node.Content, name, value)
	return value
}
