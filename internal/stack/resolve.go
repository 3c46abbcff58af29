package stack

import (
	"errors"
	"slices"
	"strings"

	"skiff/internal/blob"
	"skiff/internal/nodes"
	"skiff/nested"
	"skiff/template"
)

// Known reports whether a resolved value has no part that only CloudFormation can compute.
func Known(n *template.Node) bool {
	// The second is what a change set gives a nested stack for a parameter that its parent computes.
	if strings.Contains(n.Scalar(), "{{resolve:") || strings.Contains(n.Scalar(), "{{IntrinsicFunction:") {
		return false
	}
	for _, field := range n.Entries() {
		isRef := field.Key == "Ref" && len(n.Fields) == 1
		if isRef || strings.HasPrefix(field.Key, "Fn::") || !Known(field.Value) {
			return false
		}
	}
	return !slices.ContainsFunc(n.Elements(), func(item *template.Node) bool { return !Known(item) })
}

// NeedsSAM reports whether a resolved value has a part that only SAM's transform can compute.
func NeedsSAM(n *template.Node) bool {
	return slices.ContainsFunc(n.Elements(), NeedsSAM) ||
		slices.ContainsFunc(n.Entries(), func(f template.Field) bool { return f.Key == "Fn::SAM" || NeedsSAM(f.Value) })
}

// KnownToSAM reports whether a resolved value is known, or will be once SAM's transform has run.
func KnownToSAM(n *template.Node) bool { return Known(withoutSAM(n)) }

func withoutSAM(n *template.Node) *template.Node {
	if written := n.Get("Fn::SAM"); written != nil {
		return withoutSAM(written)
	}
	return nodes.Convert(n, withoutSAM)
}

var errUnknown = errors.New("only CloudFormation knows its value")

// A side is the deployed templates or the local ones, with their values.
type side struct {
	lookup nested.Lookup
	// call serves the functions that need a value from outside the stack.
	call   func(function string, argument *template.Node) (*template.Node, error)
	scopes map[*nested.Stack]*scope
	mask   *mask // nil unless the values are to be shown
}

// A scope resolves the values in one template. What it cannot compute stays a
// call, with all that it comes from resolved in turn. So two unknown values are
// equal only if their expressions and all their inputs are.
type scope struct {
	template.Scope
	side  *side
	stack *nested.Stack
	// plain is the lookup that knows only what can be computed.
	plain      func(name, attribute string) (*template.Node, error)
	names      map[template.Reference]*template.Node
	conditions map[string]*template.Node
}

func (d *side) scope(in *nested.Stack) *scope {
	if s := d.scopes[in]; s != nil {
		return s
	}
	s := &scope{
		Scope:      in.Scope(d.lookup),
		side:       d,
		stack:      in,
		names:      map[template.Reference]*template.Node{},
		conditions: map[string]*template.Node{},
	}
	s.plain = s.Lookup
	s.Call = d.call
	s.Lookup = func(name, attribute string) (*template.Node, error) {
		if value := s.named(template.Reference{Name: name, Attribute: attribute}); Known(value) {
			return value, nil
		}
		return nil, errUnknown
	}
	d.scopes[in] = s
	return s
}

func (s *scope) resolve(n *template.Node) *template.Node {
	function, argument := n.Intrinsic()
	if function == "" && nodes.IsCollection(n) {
		return nodes.Convert(n, s.resolve)
	}
	if value, err := s.Evaluate(n); err == nil {
		return value
	}
	switch function {
	case "": // text with a dynamic reference
		return n
	case "Ref", "Fn::GetAtt":
		if references := s.References(n); references[0].Name != "" {
			return s.named(references[0])
		}
	case "Fn::If":
		if branch, err := s.Choose(n); err == nil {
			return s.resolve(branch)
		}
		return call(function, s.condition(argument.Get("0").Scalar()), s.resolve(argument))
	case "Fn::Sub":
		if s.side.mask != nil {
			return s.asJoin(argument)
		}
		inputs := []*template.Node{s.resolve(argument)}
		for _, reference := range s.References(n) {
			inputs = append(inputs, s.named(reference))
		}
		return call(function, inputs...)
	case "Fn::FindInMap":
		keys := s.resolve(argument)
		mappings := s.Template.Root.Get("Mappings")
		if named := mappings.Get(keys.Get("0").Scalar()); named != nil {
			mappings = named
		}
		return call(function, keys, mappings)
	}
	return call(function, s.resolve(argument))
}

// nameOf spells a reference from the root stack down.
func (s *scope) nameOf(r template.Reference) *template.Node {
	return template.NewString(nested.Join(s.stack.Path, strings.TrimSuffix(r.Name+"."+r.Attribute, ".")))
}

// named resolves a parameter, a resource or its attribute.
func (s *scope) named(r template.Reference) *template.Node {
	if value, done := s.names[r]; done {
		return value
	}
	if value := s.masked(r); value != nil {
		s.names[r] = value
		return value
	}
	value, err := s.plain(r.Name, r.Attribute)
	if err != nil || !Known(value) {
		name := s.nameOf(r)
		s.names[r] = call("Ref", name) // ends a cycle
		value = s.origin(r, name)
	}
	s.names[r] = value
	return value
}

// changing has the attributes that an update in place changes.
var changing = []string{
	"AttachmentCount", "DefaultVersionId", "SnapStartResponse.ApplyOn", "SnapStartResponse.OptimizationStatus",
	"StateMachineRevisionId", "Type", "UpdateDate", "Value", "Version",
}

// origin resolves what a name that cannot be computed stands for, in whichever stack that is.
func (s *scope) origin(r template.Reference, name *template.Node) *template.Node {
	var input *template.Node
	p, isParameter := s.Template.Parameter(r.Name)
	output, isOutput := strings.CutPrefix(r.Attribute, "Outputs.")
	child := s.stack.Child(r.Name)
	id, generated, _ := strings.Cut(r.Name, ".")
	switch {
	case isParameter && s.stack.Parent != nil:
		input = s.passed(p)
		if input.Is(template.String) && Known(input) && !p.FromSSM() {
			return p.Value(input.Text)
		}
		input = template.NewList(template.NewString(p.Type), digest(input))
	case isParameter: // its type says how its text is read
		input = template.NewString(p.Type)
	case isOutput && child != nil && child.Template != nil:
		input = s.side.scope(child).resolve(child.Template.Root.Get("Outputs", output, "Value"))
		if input != nil && Known(input) {
			return input
		}
	case slices.Contains(changing, r.Attribute) || slices.Contains(changing, generated):
		written, _ := s.Template.Resource(id)
		input = s.resolve(written.Properties)
	}
	if input == nil {
		return call("Ref", name)
	}
	return call("Ref", name, digest(input))
}

// passed resolves what a nested stack's parent gives a parameter. If that
// cannot be told apart, it resolves all that the parent gives.
func (s *scope) passed(p template.Parameter) *template.Node {
	parent := s.side.scope(s.stack.Parent)
	all := parent.Template.Root.Get("Resources", s.stack.ID(), "Properties", "Parameters")
	chosen, err := parent.Choose(all)
	if err != nil || chosen.Get("Fn::Transform") != nil {
		return template.NewList(parent.resolve(all), digest(p.Default))
	}
	if value := parent.resolve(chosen.Get(p.Name)); value != nil {
		return value
	}
	return p.Default
}

// condition returns the digest of a condition that cannot be computed, with its inputs.
func (s *scope) condition(name string) *template.Node {
	if value, done := s.conditions[name]; done {
		return value
	}
	s.conditions[name] = template.NewString(name) // ends a cycle
	definition := s.Template.Root.Get("Conditions", name)
	inputs := template.NewList(s.resolve(definition))
	var visit func(*template.Node)
	visit = func(n *template.Node) {
		if other := n.Get("Condition"); other != nil {
			inputs.Items = append(inputs.Items, s.condition(other.Text))
		}
		_, operands := n.Intrinsic()
		for _, operand := range operands.Elements() {
			visit(operand)
		}
	}
	visit(definition)
	s.conditions[name] = digest(inputs)
	return s.conditions[name]
}

func call(function string, inputs ...*template.Node) *template.Node {
	return template.NewMap(template.Field{Key: function, Value: template.NewList(inputs...)})
}

// digest stands for an input, so that values which multiply through stacks or conditions stay small.
func digest(n *template.Node) *template.Node {
	return template.NewString(blob.Sum([]byte(n.String())).String())
}
