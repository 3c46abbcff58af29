package nested

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"skiff/template"
)

// A Lookup gives what the templates alone cannot: the root's parameters,
// pseudo parameters, the values behind SSM parameters, and resources.
type Lookup func(s *Stack, name, attribute string) (*template.Node, error)

// maxHops bounds how often a value passes between stacks, to end a cycle.
const maxHops = 4 * maxDepth

// Scope returns the scope of the stack's template. In it, values flow down
// through nested stacks' parameters and up through their outputs.
func (s *Stack) Scope(lookup Lookup) template.Scope { return s.scope(lookup, 0) }

func (s *Stack) scope(lookup Lookup, hops int) template.Scope {
	return template.Scope{Template: s.Template, Lookup: func(name, attribute string) (*template.Node, error) {
		source, value := s.source(name, attribute)
		if source == nil {
			return lookup(s, name, attribute)
		}
		if hops > maxHops {
			return nil, fmt.Errorf("%s depends on itself", name)
		}
		p, isParameter := s.Template.Parameter(name)
		if !isParameter {
			return source.scope(lookup, hops+1).Evaluate(value)
		}
		if p.FromSSM() {
			return lookup(s, name, attribute)
		}
		text, err := s.argument(lookup, p, hops+1)
		if err != nil {
			return nil, err
		}
		return p.Value(text), nil
	}}
}

// source returns the expression behind a name, if another stack holds it.
func (s *Stack) source(name, attribute string) (*Stack, *template.Node) {
	if _, ok := s.Template.Parameter(name); ok && s.Parent != nil {
		return s.Parent, s.Parent.Template.Root.Get("Resources", s.ID(), "Properties", "Parameters", name)
	}
	if output, ok := strings.CutPrefix(attribute, "Outputs."); ok {
		if child := s.Child(name); child != nil && child.Template != nil {
			if value := child.Template.Root.Get("Outputs", output, "Value"); value != nil {
				return child, value
			}
		}
	}
	return nil, nil
}

// Argument returns the text that a nested stack's parameter is given: what
// its parent passes, or else its default.
func (s *Stack) Argument(lookup Lookup, p template.Parameter) (string, error) {
	return s.argument(lookup, p, 0)
}

func (s *Stack) argument(lookup Lookup, p template.Parameter, hops int) (string, error) {
	passed := s.Parent.Template.Root.Get("Resources", s.ID(), "Properties", "Parameters")
	parent := s.Parent.scope(lookup, hops)
	passed, err := parent.Choose(passed)
	if err != nil {
		return "", err
	}
	if passed.Get("Fn::Transform") != nil {
		return "", errors.New("only CloudFormation can evaluate Fn::Transform")
	}
	value, err := parent.Evaluate(passed.Get(p.Name))
	if value = cmp.Or(value, p.Default); err != nil || value == nil {
		return "", cmp.Or(err, fmt.Errorf("parameter %s of %s has no value", p.Name, s.Path))
	}
	items := []string{}
	for _, item := range value.Items {
		items = append(items, item.Text)
	}
	return value.Text + strings.Join(items, ","), nil
}

// Sources returns the paths of the resources and root parameters that a value
// in the stack's template comes from, in whichever stack they are.
func (s *Stack) Sources(lookup Lookup, value *template.Node) []string {
	return s.sources(lookup, value, map[*template.Node]bool{})
}

func (s *Stack) sources(lookup Lookup, value *template.Node, followed map[*template.Node]bool) []string {
	var paths []string
	for _, ref := range s.Scope(lookup).References(value) {
		if source, expression := s.source(ref.Name, ref.Attribute); source == nil {
			paths = append(paths, Join(s.Path, ref.Name))
		} else if !followed[expression] {
			followed[expression] = true
			paths = append(paths, source.sources(lookup, expression, followed)...)
		}
	}
	return paths
}
