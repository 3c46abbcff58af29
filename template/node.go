package template

import (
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
	// KeyLine is the line of the key that the node was written under, or 0.
	KeyLine int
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
		i := n.index(key)
		switch {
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
	i := n.index(path[0])
	child := n.Get(path[0]).With(value, path[1:]...)
	if i >= 0 && n.Kind == List {
		items := slices.Clone(n.Items)
		items[i] = child
		if child == nil {
			items = slices.Delete(items, i, i+1)
		}
		return &Node{Kind: List, Line: n.Line, Items: items}
	}
	edited := NewMap(slices.Clone(n.Entries())...)
	if n != nil {
		edited.Line = n.Line
		edited.KeyLine = n.KeyLine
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
		counterpart := other.Fields[i].Value
		if other.Fields[i].Key != field.Key {
			counterpart = other.Get(field.Key)
		}
		if !field.Value.Equal(counterpart) {
			return false
		}
	}
	return slices.EqualFunc(n.Items, other.Items, (*Node).Equal)
}

// Intrinsic returns the name and argument of the function that n calls, such
// as "Ref" or "Fn::Sub", or "" if n is not a call.
func (n *Node) Intrinsic() (name string, argument *Node) {
	if len(n.Entries()) != 1 {
		return "", nil
	}
	field := n.Fields[0]
	if field.Key != "Ref" && !strings.HasPrefix(field.Key, "Fn::") {
		return "", nil
	}
	return field.Key, field.Value
}

// isCall reports whether n calls an intrinsic function.
func (n *Node) isCall() bool {
	name, _ := n.Intrinsic()
	return name != ""
}
