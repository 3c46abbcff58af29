package nested

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"skiff/internal/limit"
	"skiff/internal/textfile"
	"skiff/template"
)

const (
	maxDepth    = 20
	maxStacks   = 2500 // CloudFormation's limit on the resources of one operation
	maxIncludes = 10_000
	maxBytes    = 128 << 20 // of all the templates, as sizeOf counts them
)

// A Loader reads the tree below a template.
type Loader struct {
	// Lookup gives the values that the location of a nested template or a snippet may need.
	Lookup Lookup
	// Fetch reads a template or a snippet from S3.
	Fetch func(context.Context, Object) ([]byte, error)
	// Opening, if set, is told of each local template and snippet before it is read.
	Opening func(path string)
	// Open, if set, gives each local template in place of its file. The CDK's metadata in it is then left alone.
	Open func(path string) (*template.Template, error)

	stacks    int
	includes  int
	bytes     int
	templates map[string]*template.Template // by location, as they were read
	snippets  map[string]outcome
}

// Load reads the template in a file, and every template nested in it. It puts
// the snippets of AWS::Include in place, but for local ones that hide nothing.
// A nested stack that is switched off is left out if its file is missing.
func (l Loader) Load(ctx context.Context, file string) (*Stack, error) {
	l.templates = map[string]*template.Template{}
	l.snippets = map[string]outcome{}
	if l.Lookup == nil {
		l.Lookup = defaultValue
	}
	root := &Stack{}
	t, err := l.readTemplate(ctx, file)
	if err != nil {
		return root, err
	}
	if err := l.load(ctx, root, t); err != nil {
		return root, err
	}
	return root, root.checkParameters(l.Lookup)
}

// load gives a stack its template, and loads the stacks below it.
func (l *Loader) load(ctx context.Context, s *Stack, t *template.Template) error {
	s.Template = t
	if err := l.expandIncludes(ctx, s); err != nil {
		return err
	}
	if !s.Remote {
		expanded, err := s.Scope(l.Lookup).ExpandLoops()
		if err != nil {
			return err
		}
		hadLoops := expanded != s.Template
		s.Template = expanded
		if l.Open == nil {
			s.Template = expanded.WithAssets()
		}
		if hadLoops { // their variables may be in the locations of snippets
			if err := l.expandIncludes(ctx, s); err != nil {
				return err
			}
		}
	}
	if err := l.count(s, s.Template.Root); err != nil {
		return err
	}
	if err := l.loadChildren(ctx, s); err != nil {
		return err
	}
	if !s.Remote {
		s.dropAssetParameters()
	}
	return nil
}

// count charges a template or a snippet against the limit, once for each use.
func (l *Loader) count(s *Stack, n *template.Node) error {
	l.bytes += sizeOf(n)
	if l.bytes > maxBytes {
		return fmt.Errorf("%s: templates and snippets come to more than %d MB, counting each use; use fewer copies",
			s.Template.Name, maxBytes>>20)
	}
	return nil
}

// sizeOf returns the bytes of n's text, and 32 more for each key and value.
func sizeOf(n *template.Node) int {
	const overhead = 32
	size := overhead + len(n.Text)
	for _, item := range n.Items {
		size += sizeOf(item)
	}
	for _, field := range n.Fields {
		size += overhead + len(field.Key) + sizeOf(field.Value)
	}
	return size
}

func (l *Loader) loadChildren(ctx context.Context, s *Stack) error {
	for _, a := range s.Template.Artifacts() {
		if a.Content != template.NestedTemplate {
			continue
		}
		if chosen, _ := s.Scope(l.Lookup).Choose(a.Value); chosen.Get("ApplicationId") != nil {
			continue
		}
		if err := l.loadChild(ctx, s, a); err != nil {
			return err
		}
	}
	return nil
}

func (l *Loader) loadChild(ctx context.Context, parent *Stack, a template.Artifact) error {
	child := &Stack{Path: Join(parent.Path, a.Resource.ID), Parent: parent}
	place := parent.Template.Position(a.Value) + ": " + child.Path
	l.stacks++
	if l.stacks > maxStacks || strings.Count(child.Path, "/") >= maxDepth {
		return fmt.Errorf("%s: more than %d nested stacks, or more than %d deep; flatten them", place, maxStacks, maxDepth)
	}
	t, err := l.readChild(ctx, child, a.Value)
	switch {
	case err == nil:
		parent.Children = append(parent.Children, child)
		return l.load(ctx, child, t)
	case errors.Is(err, errCycle), limit.Exceeded(err):
	case child.Remote: // CloudFormation may be able to read what skiff cannot
		child.Err = err
		parent.Children = append(parent.Children, child)
		return nil
	case isAbsent(err) && child.isOff(l.Lookup):
		return nil
	}
	return fmt.Errorf("%s: %w", place, err)
}

var (
	errCycle      = errors.New("stacks nest in a cycle")
	errNoLocation = errors.New("the location of its template is empty; give it one, or a Condition")
)

func isAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, errNoLocation)
}

// readChild reads the template that a property of the parent names, and notes whether it is remote.
func (l *Loader) readChild(ctx context.Context, child *Stack, property *template.Node) (*template.Template, error) {
	parent := child.Parent
	location, err := parent.Scope(l.Lookup).Text(property)
	if err == nil && location == "" {
		return nil, errNoLocation
	}
	child.Remote = err != nil || parent.Remote || isURL(location)
	switch {
	case err != nil:
		return nil, err
	case !child.Remote:
		location = textfile.Resolve(parent.Template.Name, location)
	case !isURL(location):
		return nil, fmt.Errorf("%s is not an S3 URL", location)
	}
	if chain := child.cycle(location); chain != "" {
		return nil, fmt.Errorf("%w: %s; remove one link", errCycle, chain)
	}
	return l.readTemplate(ctx, location)
}

func (l *Loader) readTemplate(ctx context.Context, location string) (*template.Template, error) {
	if t, ok := l.templates[location]; ok {
		return t, nil
	}
	if l.Open != nil && !isURL(location) {
		return l.Open(location)
	}
	data, err := l.read(ctx, location)
	if err != nil {
		return nil, err
	}
	t, err := template.Parse(location, data)
	if err != nil {
		return nil, err
	}
	l.templates[location] = t
	return t, nil
}

func isURL(location string) bool { return strings.Contains(location, "://") }

// read returns the bytes of a file, or of an object in S3.
func (l *Loader) read(ctx context.Context, location string) ([]byte, error) {
	if !isURL(location) {
		if l.Opening != nil {
			l.Opening(location)
		}
		return textfile.Read(location, template.MaxSize)
	}
	object, ok := ParseURL(location)
	if !ok {
		return nil, fmt.Errorf("%s is not an S3 URL", location)
	}
	if l.Fetch == nil {
		return nil, errors.New("the loader has no Fetch")
	}
	return l.Fetch(ctx, object)
}

// cycle returns the chain of templates that leads back to location, if one does.
func (s *Stack) cycle(location string) string {
	file, _ := os.Stat(location)
	chain := fmt.Sprintf("%s (%s)", location, s.Path)
	for above := s.Parent; above != nil; above = above.Parent {
		chain = above.Template.Name + " → " + chain
		other, _ := os.Stat(above.Template.Name)
		if above.Template.Name == location || os.SameFile(file, other) {
			return chain
		}
	}
	return ""
}
