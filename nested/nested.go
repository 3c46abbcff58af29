// Package nested is the tree of a stack and the stacks inside it, both as it
// is written (files, and templates in S3) and as it is deployed.
package nested

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path"
	"path/filepath"
	"strings"

	"skiff/template"
)

const (
	maxDepth  = 20
	maxStacks = 2500 // CloudFormation's limit on the resources of one operation
)

// A Stack is one template in the tree, as it is written.
type Stack struct {
	Path     string // "" for the root, else a resource path such as Child/Leaf
	Parent   *Stack
	Children []*Stack
	// Template is nil, and Err says why, if it is in S3 and could not be read.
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

// A Loader reads the tree below a template.
type Loader struct {
	// Lookup gives the values that the location of a nested template may need.
	Lookup Lookup
	// Fetch reads a template from S3.
	Fetch func(context.Context, Object) ([]byte, error)
	// Opening, if set, is told of each local template before it is read.
	Opening func(path string)

	stacks int
}

// Load reads the template in a file, and every template nested in it.
func (l Loader) Load(ctx context.Context, file string) (*Stack, error) {
	root := &Stack{}
	return root, l.loadFile(ctx, root, file)
}

func (l *Loader) loadFile(ctx context.Context, s *Stack, file string) (err error) {
	if l.Opening != nil {
		l.Opening(file)
	}
	if s.Template, err = template.ReadFile(file); err != nil {
		return err
	}
	if s.Template, err = s.Scope(l.Lookup).ExpandLoops(); err != nil {
		return err
	}
	s.Template = s.Template.WithAssets()
	return l.loadChildren(ctx, s)
}

func (l *Loader) loadChildren(ctx context.Context, s *Stack) error {
	for _, a := range s.Template.Artifacts() {
		if a.Content != template.NestedTemplate || a.Value.Get("ApplicationId") != nil {
			continue
		}
		child := &Stack{Path: Join(s.Path, a.Resource.ID), Parent: s}
		s.Children = append(s.Children, child)
		place := s.Template.Position(a.Value) + ": " + child.Path
		if l.stacks++; l.stacks > maxStacks || strings.Count(child.Path, "/") >= maxDepth {
			return fmt.Errorf("%s: more than %d nested stacks, or more than %d deep; flatten them", place, maxStacks, maxDepth)
		}
		location, err := s.Scope(l.Lookup).Text(a.Value)
		if err != nil || s.Remote || strings.Contains(location, "://") {
			child.Remote, child.Err = true, err
			if err := l.loadRemote(ctx, child, location); err != nil {
				return err
			}
			continue
		}
		if !filepath.IsAbs(location) {
			location = filepath.Join(filepath.Dir(s.Template.Name), location)
		}
		if chain := child.cycle(location); chain != "" {
			return fmt.Errorf("%s: stacks nest in a cycle: %s; remove one link", place, chain)
		}
		var unreadable *fs.PathError
		if err := l.loadFile(ctx, child, location); errors.As(err, &unreadable) && child.Template == nil {
			return fmt.Errorf("%s: %w", place, err)
		} else if err != nil {
			return err
		}
	}
	return nil
}

// loadRemote leaves a failure to read in s.Err: CloudFormation may be able to
// read what skiff cannot.
func (l *Loader) loadRemote(ctx context.Context, s *Stack, location string) error {
	if s.Err != nil {
		return nil
	}
	if chain := s.cycle(location); chain != "" {
		return fmt.Errorf("%s: stacks nest in a cycle: %s; remove one link", s.Path, chain)
	}
	object, ok := ParseURL(location)
	if !ok {
		s.Err = fmt.Errorf("%s is not an S3 URL", location)
		return nil
	}
	var data []byte
	if data, s.Err = l.Fetch(ctx, object); s.Err != nil {
		return nil
	}
	if s.Template, s.Err = template.Parse(location, data); s.Err != nil {
		s.Template = nil
		return nil
	}
	return l.loadChildren(ctx, s)
}

// cycle returns the chain of templates that leads back to location, if one does.
func (s *Stack) cycle(location string) string {
	file, _ := os.Stat(location)
	chain := fmt.Sprintf("%s (%s)", location, s.Path)
	for above := s.Parent; above != nil; above = above.Parent {
		chain = above.Template.Name + " → " + chain
		if other, _ := os.Stat(above.Template.Name); above.Template.Name == location || os.SameFile(file, other) {
			return chain
		}
	}
	return ""
}
