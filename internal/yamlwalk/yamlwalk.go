// Package yamlwalk turns YAML into a caller's own values. Unlike decoding, it
// keeps the lines, the tags and the spelling of scalars.
package yamlwalk

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"go.yaml.in/yaml/v3"
)

// A Builder makes values of type T, from the leaves up. It sees no alias.
type Builder[T any] interface {
	// Enter is told of each value before those inside it, and again for each
	// alias of it. It must enforce a limit, since aliases can multiply or loop.
	Enter(node *yaml.Node, depth int) error
	Scalar(node *yaml.Node) (T, error)
	List(node *yaml.Node, items []T) (T, error)
	// Map is given the entries as written, and the values that << merges in.
	Map(node *yaml.Node, entries []Entry[T], merged []T) (T, error)
}

// An Entry is one key of a map, which is a scalar, and its value.
type Entry[T any] struct {
	Key   *yaml.Node
	Value T
}

// An Error is a fault in the text.
type Error struct {
	Line   int
	Cause  string
	Syntax bool // Cause is in the YAML library's words, and has no next step
}

func (e *Error) Error() string { return fmt.Sprintf("line %d: %s", e.Line, e.Cause) }

// Parse builds the one document in text. If there is none, it returns empty.
func Parse[T any](text string, builder Builder[T], empty T) (T, error) {
	root := empty
	found := false
	decoder := yaml.NewDecoder(strings.NewReader(text))
	for {
		var document yaml.Node
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			return root, nil
		}
		if err != nil {
			return empty, syntaxError(err)
		}
		node := document.Content[0]
		value, err := walk(builder, node, 0)
		switch {
		case err != nil:
			return empty, err
		case !found:
			root = value
			found = node.ShortTag() != "!!null"
		case node.ShortTag() != "!!null":
			return empty, &Error{Line: node.Line, Cause: "a second YAML document starts here; remove the --- before it"}
		}
	}
}

func syntaxError(err error) *Error {
	// The library leaves out "line 1".
	fault := &Error{Line: 1, Cause: strings.TrimPrefix(err.Error(), "yaml: "), Syntax: true}
	if _, err := fmt.Sscanf(fault.Cause, "line %d:", &fault.Line); err == nil {
		_, fault.Cause, _ = strings.Cut(fault.Cause, ": ")
	}
	return fault
}

func walk[T any](builder Builder[T], node *yaml.Node, depth int) (none T, err error) {
	node = followAlias(node)
	if err := builder.Enter(node, depth); err != nil {
		return none, err
	}
	switch node.Kind {
	case yaml.MappingNode:
		return walkMap(builder, node, depth)
	case yaml.SequenceNode:
		items, err := walkEach(builder, node.Content, depth+1)
		if err != nil {
			return none, err
		}
		return builder.List(node, items)
	}
	return builder.Scalar(node)
}

func walkEach[T any](builder Builder[T], nodes []*yaml.Node, depth int) (values []T, err error) {
	values = make([]T, len(nodes))
	for i, node := range nodes {
		values[i], err = walk(builder, node, depth)
		if err != nil {
			return nil, err
		}
	}
	return values, nil
}

func walkMap[T any](builder Builder[T], node *yaml.Node, depth int) (none T, err error) {
	var entries []Entry[T]
	var toMerge []*yaml.Node
	for i := 0; i < len(node.Content); i += 2 {
		key := followAlias(node.Content[i])
		value := followAlias(node.Content[i+1])
		switch {
		case key.Kind != yaml.ScalarNode:
			return none, &Error{Line: key.Line, Cause: "a key must be plain text; quote it"}
		case key.Tag == "!!merge" && value.Kind == yaml.SequenceNode:
			toMerge = append(toMerge, value.Content...)
		case key.Tag == "!!merge":
			toMerge = append(toMerge, value)
		default:
			built, err := walk(builder, value, depth+1)
			if err != nil {
				return none, err
			}
			entries = append(entries, Entry[T]{key, built})
		}
	}
	merged, err := walkEach(builder, toMerge, depth+1)
	if err != nil {
		return none, err
	}
	return builder.Map(node, entries, merged)
}

func followAlias(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}
