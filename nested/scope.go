package nested

import (
	"cmp"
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
		if hops > maxHops {
			return nil, fmt.Errorf("%s depends on itself", name)
		}
		if child, value := s.output(name, attribute); child != nil {
			return child.scope(lookup, hops+1).Evaluate(value)
		}
		p, isParameter := s.Template.Parameter(name)
		if !isParameter || s.Parent == nil || p.FromSSM() {
			return lookup(s, name, attribute)
		}
		parent := s.Parent.scope(lookup, hops+1)
		value, err := parent.Evaluate(s.passed(parent, name))
		if value = cmp.Or(value, p.Default); err != nil || value == nil {
			return nil, cmp.Or(err, fmt.Errorf("parameter %s of %s has no value", name, s.Path))
		}
		var items []string
		for _, item := range value.Items {
			items = append(items, item.Text)
		}
		return p.Value(value.Text + strings.Join(items, ",")), nil
	}}
}

// output returns the expression behind Child.Outputs.Name, if it can be read.
func (s *Stack) output(id, attribute string) (*Stack, *template.Node) {
	if name, ok := strings.CutPrefix(attribute, "Outputs."); ok {
		if child := s.Child(id); child != nil && child.Template != nil {
			if value := child.Template.Root.Get("Outputs", name, "Value"); value != nil {
				return child, value
			}
		}
	}
	return nil, nil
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
			source, expression = s.Parent, s.passed(s.Parent.Scope(lookup), ref.Name)
		}
		switch path := Join(s.Path, ref.Name); {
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
