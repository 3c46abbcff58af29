package nested

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"skiff/internal/limit"
	"skiff/internal/nodes"
	"skiff/template"
)

// A Lookup gives what the templates alone cannot: the root's parameters,
// pseudo parameters, the values behind SSM parameters, and resources.
type Lookup func(s *Stack, name, attribute string) (*template.Node, error)

// maxParameter is CloudFormation's limit on a parameter's value, in bytes.
const maxParameter = 4096

// Scope returns the scope of the stack's template. In it, values flow down
// through nested stacks' parameters and up through their outputs.
func (s *Stack) Scope(lookup Lookup) template.Scope {
	return template.Scope{
		Template: s.Template,
		Lookup: func(name, attribute string) (*template.Node, error) {
			return newResolver(lookup).resolve(s, name, attribute)
		},
	}
}

// A resolver follows values between stacks. It computes each one once, so that
// the work does not double at each level, and a cycle ends.
type resolver struct {
	lookup Lookup
	known  map[valueKey]outcome
}

type valueKey struct {
	stack           *Stack
	name, attribute string
}

type outcome struct {
	value *template.Node
	err   error
}

func newResolver(lookup Lookup) resolver {
	return resolver{lookup, map[valueKey]outcome{}}
}

func (r resolver) scope(s *Stack) template.Scope {
	return template.Scope{
		Template: s.Template,
		Lookup: func(name, attribute string) (*template.Node, error) {
			return r.resolve(s, name, attribute)
		},
	}
}

func (r resolver) resolve(s *Stack, name, attribute string) (*template.Node, error) {
	key := valueKey{s, name, attribute}
	if known, ok := r.known[key]; ok {
		return known.value, known.err
	}
	r.known[key] = outcome{err: errors.New(name + " depends on itself")}
	value, err := r.compute(s, name, attribute)
	r.known[key] = outcome{value, err}
	return value, err
}

func (r resolver) compute(s *Stack, name, attribute string) (*template.Node, error) {
	if child, value := s.output(name, attribute); child != nil {
		return r.scope(child).Evaluate(value)
	}
	p, isParameter := s.Template.Parameter(name)
	if !isParameter || s.Parent == nil || p.FromSSM() {
		return r.lookup(s, name, attribute)
	}
	parent := r.scope(s.Parent)
	value, err := parent.Evaluate(s.passed(parent, name))
	if err != nil {
		return nil, err
	}
	value = cmp.Or(value, p.Default)
	if value == nil {
		return nil, fmt.Errorf("parameter %s of %s has no value", name, s.Path)
	}
	text := value.Text + strings.Join(nodes.Texts(value.Items), ",")
	if len(text) > maxParameter {
		return nil, limit.Errorf("%s: %s: parameter %s is past CloudFormation's limit of %d bytes; pass a shorter value",
			parent.Template.Position(s.passed(parent, name)), s.Path, name, maxParameter)
	}
	return p.Value(text), nil
}

// output returns the expression behind Child.Outputs.Name, if it can be read.
func (s *Stack) output(id, attribute string) (*Stack, *template.Node) {
	name, isOutput := strings.CutPrefix(attribute, "Outputs.")
	if !isOutput {
		return nil, nil
	}
	child := s.Child(id)
	if child == nil || child.Template == nil {
		return nil, nil
	}
	value := child.Template.Root.Get("Outputs", name, "Value")
	if value == nil {
		return nil, nil
	}
	return child, value
}

// passed returns the expression that the parent gives a parameter. If that
// cannot be told apart, it returns all that the parent gives.
func (s *Stack) passed(parent template.Scope, name string) *template.Node {
	all := s.Parent.Template.Root.Get("Resources", s.ID(), "Properties", "Parameters")
	chosen, err := parent.Choose(all)
	if err != nil || chosen.Get("Fn::Transform") != nil {
		return all
	}
	return chosen.Get(name)
}

// Sources returns the paths of the resources and root parameters that a value
// in the stack's template comes from, in whichever stack they are. The use of
// an attribute adds a second path, such as Child/Fn.Arn.
func (s *Stack) Sources(lookup Lookup, value *template.Node) []string {
	return s.sources(lookup, value, map[*template.Node]bool{})
}

func (s *Stack) sources(lookup Lookup, value *template.Node, followed map[*template.Node]bool) []string {
	var paths []string
	for _, ref := range s.Scope(lookup).References(value) {
		source, expression := s.output(ref.Name, ref.Attribute)
		if _, isParameter := s.Template.Parameter(ref.Name); isParameter && s.Parent != nil {
			source = s.Parent
			expression = s.passed(s.Parent.Scope(lookup), ref.Name)
		}
		path := Join(s.Path, ref.Name)
		switch {
		case source == nil && ref.Attribute != "":
			paths = append(paths, path, path+"."+ref.Attribute)
		case source == nil:
			paths = append(paths, path)
		case !followed[expression]:
			followed[expression] = true
			paths = append(paths, source.sources(lookup, expression, followed)...)
		}
	}
	return paths
}

// checkParameters refuses a value that grows past a limit on its way through the stacks.
func (s *Stack) checkParameters(lookup Lookup) error {
	// Defaults are tried first, since the true values may have to be waited for.
	byDefaults := newResolver(defaultValue)
	truly := newResolver(lookup)
	for stack := range s.All() {
		if stack.Parent == nil || stack.Template == nil {
			continue
		}
		for _, p := range stack.Template.Parameters() {
			if _, err := byDefaults.resolve(stack, p.Name, ""); !limit.Exceeded(err) {
				continue
			}
			if _, err := truly.resolve(stack, p.Name, ""); limit.Exceeded(err) && !stack.isOff(lookup) {
				return err
			}
		}
	}
	return nil
}

// defaultValue is a Lookup that knows only the defaults of parameters.
func defaultValue(s *Stack, name, _ string) (*template.Node, error) {
	p, _ := s.Template.Parameter(name)
	if p.Default == nil {
		return nil, errors.New(name + " has no default")
	}
	return p.Value(p.Default.Text), nil
}

// isOff reports whether a condition is known to keep the stack, or one above it, from being made.
func (s *Stack) isOff(lookup Lookup) bool {
	if s.Parent == nil {
		return false
	}
	resource, _ := s.Parent.Template.Resource(s.ID())
	holds, err := s.Parent.Scope(lookup).Holds(resource.Condition)
	if err == nil && !holds {
		return true
	}
	return s.Parent.isOff(lookup)
}
