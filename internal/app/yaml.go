package app

import (
	"errors"
	"fmt"
	"strings"

	"go.yaml.in/yaml/v3"

	"skiff/internal/textfile"
	"skiff/internal/yamlwalk"
	"skiff/template"
)

// Limits on an app's file.
const (
	maxFile   = 1 << 20
	maxValues = 50_000
	maxDepth  = 20
)

// readYAML reads a file of settings. Unlike in a template, a scalar keeps its
// spelling, so that an account id keeps its leading zero, and no key may repeat.
func readYAML(path string) (*template.Node, error) {
	data, err := textfile.Read(path, maxFile)
	if err != nil {
		return nil, fmt.Errorf("read the app: %w; check --app", err)
	}
	if len(data) > maxFile {
		return nil, fmt.Errorf("%s: larger than the limit of %d MB; check --app", path, maxFile>>20)
	}
	text := textfile.Decode(data)
	root, err := yamlwalk.Parse[*template.Node](text, &yamlBuilder{}, nil)
	fault, ok := errors.AsType[*yamlwalk.Error](err)
	switch {
	case !ok:
		return root, err
	case fault.Syntax:
		const quote = `check the indentation, and quote a value with ${ inside { } or [ ]`
		return nil, fmt.Errorf("%s:%d: not valid YAML: %s; %s", path, fault.Line, fault.Cause, quote)
	}
	return nil, fmt.Errorf("%s:%d: %s", path, fault.Line, fault.Cause)
}

type yamlBuilder struct{ values int }

func (b *yamlBuilder) Enter(node *yaml.Node, depth int) error {
	b.values++
	switch {
	case b.values > maxValues || depth > maxDepth:
		return &yamlwalk.Error{Line: node.Line, Cause: "too many values, or too deep; check the aliases"}
	case !strings.HasPrefix(node.ShortTag(), "!!"):
		return &yamlwalk.Error{Line: node.Line, Cause: "an app's file has no functions; write an output as ${key.Output}"}
	}
	return nil
}

func (*yamlBuilder) Scalar(node *yaml.Node) (*template.Node, error) {
	if node.ShortTag() == "!!null" {
		return &template.Node{Kind: template.Null, Line: node.Line}, nil
	}
	return &template.Node{Kind: template.String, Text: node.Value, Line: node.Line}, nil
}

func (*yamlBuilder) List(node *yaml.Node, items []*template.Node) (*template.Node, error) {
	return &template.Node{Kind: template.List, Items: items, Line: node.Line}, nil
}

func (*yamlBuilder) Map(
	node *yaml.Node, entries []yamlwalk.Entry[*template.Node], merged []*template.Node,
) (*template.Node, error) {
	n := &template.Node{Kind: template.Map, Line: node.Line}
	seen := map[string]bool{}
	for _, entry := range entries {
		key := entry.Key.Value
		if seen[key] {
			return nil, &yamlwalk.Error{Line: entry.Key.Line, Cause: key + " is there twice; remove one"}
		}
		seen[key] = true
		entry.Value.Line = entry.Key.Line
		n.Fields = append(n.Fields, template.Field{Key: key, Value: entry.Value})
	}
	for _, other := range merged {
		for _, field := range other.Entries() {
			if !seen[field.Key] {
				seen[field.Key] = true
				n.Fields = append(n.Fields, field)
			}
		}
	}
	return n, nil
}
