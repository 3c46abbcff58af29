package config

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"go.yaml.in/yaml/v3"
)

func parseYAML(src *source) (Value, error) {
	root := Value{origin: src.origin(1)}
	for decoder := yaml.NewDecoder(strings.NewReader(src.text)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return root, nil
		} else if err != nil {
			return Value{}, src.yamlError(err)
		}
		v, err := src.yamlValue(document.Content[0])
		switch {
		case err != nil:
			return Value{}, err
		case root.kind == null:
			root = v
		case v.kind != null:
			return Value{}, v.Errorf("a second YAML document starts here; remove the --- before it")
		}
	}
}

func (s *source) yamlError(err error) error {
	line, cause := 1, strings.TrimPrefix(err.Error(), "yaml: ") // the library leaves out "line 1"
	if strings.HasPrefix(cause, "unknown anchor") {             // its name may be a password
		return &Error{s.path, "an alias has no anchor; quote a value that starts with *"}
	}
	if _, err := fmt.Sscanf(cause, "line %d:", &line); err == nil {
		_, cause, _ = strings.Cut(cause, ": ")
	}
	return s.invalid(line, "YAML", cause)
}

func (s *source) yamlValue(node *yaml.Node) (Value, error) {
	v := Text(s.origin(node.Line), node.Value)
	if err := s.count(v); err != nil {
		return Value{}, err
	}
	switch tag := node.ShortTag(); {
	case node.Kind == yaml.AliasNode:
		return s.yamlValue(node.Alias)
	case !strings.HasPrefix(tag, "!!"):
		return Value{}, v.Errorf("settings have no YAML tags; quote a value that starts with !")
	case node.Kind == yaml.MappingNode:
		return s.yamlMapping(node)
	case node.Kind == yaml.SequenceNode:
		v.kind = list
		for _, child := range node.Content {
			item, err := s.yamlValue(child)
			if err != nil {
				return Value{}, err
			}
			v.items = append(v.items, item)
		}
	case tag == "!!null" && node.Anchor != "":
		return Value{}, v.Errorf("an anchor has no value; quote a value that starts with &")
	case tag == "!!null":
		v.kind, v.text = null, ""
	case tag == "!!bool":
		v.kind = boolean
	}
	return v, nil
}

func (s *source) yamlMapping(node *yaml.Node) (Value, error) {
	v := Value{origin: s.origin(node.Line), kind: mapping}
	var merged []Value
	for i := 0; i < len(node.Content); i += 2 {
		key := node.Content[i]
		entry, err := s.yamlValue(node.Content[i+1])
		if err != nil {
			return Value{}, err
		}
		entry.origin = s.origin(key.Line)
		if key.ShortTag() == "!!merge" {
			merged = append(merged, entry.flatten()...)
		} else if err := v.add(key.Value, entry); err != nil {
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
			node.Kind, node.Tag, node.Value = yaml.MappingNode, "", ""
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
	name, value := new(yaml.Node), &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!null"}
	name.SetString(key)
	node.Content = append(node.Content, name, value)
	return value
}
