package template

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"
)

// A Kind is the type of a Node.
type Kind uint8

// The kinds of node, which are JSON's.
const (
	Null Kind = iota
	String
	Number
	Bool
	List
	Map
)

// A Node is a value in a template, with its spelling gone: aliases are
// expanded and short intrinsics are in their long form.
//
// Nodes are shared, so they must not be changed once made; With makes an edited
// copy. A nil Node is an absent value, and every method accepts one.
type Node struct {
	Kind   Kind
	Text   string  // of a String, Number or Bool
	Items  []*Node // of a List
	Fields []Field // of a Map, in the order written
	Line   int     // in the source, or 0
}

// A Field is one entry of a map.
type Field struct {
	Key   string
	Value *Node
}

// NewString returns a string node.
func NewString(text string) *Node { return &Node{Kind: String, Text: text} }

// NewList returns a list node.
func NewList(items ...*Node) *Node { return &Node{Kind: List, Items: items} }

// NewMap returns a map node.
func NewMap(fields ...Field) *Node { return &Node{Kind: Map, Fields: fields} }

// Is reports whether n is present and of the kind.
func (n *Node) Is(kind Kind) bool { return n != nil && n.Kind == kind }

// Scalar returns the text of a string, number or boolean, and "" for the rest.
func (n *Node) Scalar() string {
	if n == nil {
		return ""
	}
	return n.Text
}

// Elements returns the items of a list.
func (n *Node) Elements() []*Node {
	if n == nil {
		return nil
	}
	return n.Items
}

// Entries returns the fields of a map.
func (n *Node) Entries() []Field {
	if n == nil {
		return nil
	}
	return n.Fields
}

// Get returns the value at a path of map keys and list indexes, or nil.
func (n *Node) Get(path ...string) *Node {
	for _, key := range path {
		switch i := n.index(key); {
		case i < 0:
			return nil
		case n.Kind == List:
			n = n.Items[i]
		default:
			n = n.Fields[i].Value
		}
	}
	return n
}

func (n *Node) index(key string) int {
	if n.Is(List) {
		if i, err := strconv.Atoi(key); err == nil && i < len(n.Items) {
			return i
		}
		return -1
	}
	return slices.IndexFunc(n.Entries(), func(f Field) bool { return f.Key == key })
}

// With returns a copy of n that has value at path, making maps on the way as
// needed. A nil value removes what is there.
func (n *Node) With(value *Node, path ...string) *Node {
	if len(path) == 0 {
		return value
	}
	if value == nil && n.Get(path...) == nil {
		return n
	}
	i, child := n.index(path[0]), n.Get(path[0]).With(value, path[1:]...)
	if i >= 0 && n.Kind == List {
		items := slices.Clone(n.Items)
		items[i] = child
		return &Node{Kind: List, Line: n.Line, Items: slices.DeleteFunc(items, func(n *Node) bool { return n == nil })}
	}
	edited := NewMap(slices.Clone(n.Entries())...)
	if n != nil {
		edited.Line = n.Line
	}
	switch {
	case i < 0:
		edited.Fields = append(edited.Fields, Field{path[0], child})
	case child == nil:
		edited.Fields = slices.Delete(edited.Fields, i, i+1)
	default:
		edited.Fields[i].Value = child
	}
	return edited
}

// Equal reports whether two nodes mean the same. The order of keys does not count.
func (n *Node) Equal(other *Node) bool {
	if n == nil || other == nil || n == other {
		return n == other
	}
	if n.Kind != other.Kind || n.Text != other.Text || len(n.Fields) != len(other.Fields) {
		return false
	}
	for i, field := range n.Fields {
		twin := other.Fields[i].Value
		if other.Fields[i].Key != field.Key {
			twin = other.Get(field.Key)
		}
		if !field.Value.Equal(twin) {
			return false
		}
	}
	return slices.EqualFunc(n.Items, other.Items, (*Node).Equal)
}

// Intrinsic returns the name and argument of the function that n calls, such
// as "Ref" or "Fn::Sub", or "" if n is not a call.
func (n *Node) Intrinsic() (name string, argument *Node) {
	if fields := n.Entries(); len(fields) == 1 && (fields[0].Key == "Ref" || strings.HasPrefix(fields[0].Key, "Fn::")) {
		return fields[0].Key, fields[0].Value
	}
	return "", nil
}

// String returns n as compact JSON.
func (n *Node) String() string {
	var text strings.Builder
	n.writeJSON(&text)
	return text.String()
}

// MarshalJSON keeps the order of keys and the digits of numbers.
func (n *Node) MarshalJSON() ([]byte, error) { return []byte(n.String()), nil }

func (n *Node) writeJSON(out *strings.Builder) {
	switch {
	case n == nil || n.Kind == Null:
		out.WriteString("null")
	case n.Kind == String:
		out.WriteString(quoteJSON(n.Text))
	case n.Kind == List:
		out.WriteByte('[')
		for i, item := range n.Items {
			if i > 0 {
				out.WriteByte(',')
			}
			item.writeJSON(out)
		}
		out.WriteByte(']')
	case n.Kind == Map:
		out.WriteByte('{')
		for i, field := range n.Fields {
			if i > 0 {
				out.WriteByte(',')
			}
			out.WriteString(quoteJSON(field.Key) + ":")
			field.Value.writeJSON(out)
		}
		out.WriteByte('}')
	default:
		out.WriteString(n.Text)
	}
}

func quoteJSON(text string) string {
	var quoted strings.Builder
	encoder := json.NewEncoder(&quoted)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // a string always encodes
	return strings.TrimSuffix(quoted.String(), "\n")
}
