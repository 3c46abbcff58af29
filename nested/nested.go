// Package nested is the tree of a stack and the stacks inside it, both as it
// is written (files, and templates in S3) and as it is deployed.
package nested

import (
	"iter"
	"path"

	"skiff/template"
)

// A Stack is one template in the tree, as it is written.
type Stack struct {
	Path     string // "" for the root, else a resource path such as Child/Leaf
	Parent   *Stack
	Children []*Stack
	// Err says why something in S3 could not be read: the template, which is
	// then nil, or a snippet, which then stays an AWS::Include.
	Template *template.Template
	Err      error
	Remote   bool // the template is in S3, so nothing in it is packaged
}

// Join returns the resource path of a logical id in the stack at a path.
func Join(stack, id string) string { return path.Join(stack, id) }

// ID returns the stack's logical id in its parent.
func (s *Stack) ID() string { return path.Base(s.Path) }

// Child returns the nested stack with a logical id, or nil.
func (s *Stack) Child(id string) *Stack {
	for _, child := range s.Children {
		if child.ID() == id {
			return child
		}
	}
	return nil
}

// All yields the stack and those below it, parents first.
func (s *Stack) All() iter.Seq[*Stack] {
	return func(yield func(*Stack) bool) { s.walk(yield) }
}

func (s *Stack) walk(yield func(*Stack) bool) bool {
	more := yield(s)
	for _, child := range s.Children {
		more = more && child.walk(yield)
	}
	return more
}
