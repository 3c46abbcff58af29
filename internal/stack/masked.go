package stack

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"skiff/internal/nodes"
	"skiff/nested"
	"skiff/template"
)

// A Renewal says that a deploy gives a name another value, which the templates
// do not show. Each value that draws on the name has it among its inputs.
type Renewal string

// The renewals.
const (
	Renewed      Renewal = "\x00renewed"
	MayBeRenewed Renewal = "\x00may be renewed"
)

// In reports whether a value of a masked tree has the renewal among its inputs.
func (r Renewal) In(n *template.Node) bool {
	inField := func(f template.Field) bool { return r.In(f.Value) }
	return n.Scalar() == string(r) || slices.ContainsFunc(n.Elements(), r.In) || slices.ContainsFunc(n.Entries(), inField)
}

// A mask keeps some names from resolving on one side.
type mask struct {
	secret  map[string]bool // the paths of the parameters that are NoEcho on either side
	renewed map[string]Renewal
}

// Masked resolves the tree again, to be shown. No NoEcho parameter of any stack
// resolves, nor does what is renewed: resources and parameters by their paths,
// and References. It also has the resources of the nested stacks that go.
func (t *Tree) Masked(expansion *Expansion, renewed map[string]Renewal) *Tree {
	o := t.options
	o.Expansion = expansion
	o.mask = &mask{secret: map[string]bool{}, renewed: renewed}
	masked, _ := Resolve(t.Snapshot, t.Assembly, o) // only the arguments can be wrong, and they were not
	return masked
}

// apply sets a resolver up for the mask, and gives the twins the deployed stacks that have no local one.
func (m *mask) apply(r *resolver, root *nested.Stack) {
	r.wanted.mask = m
	r.deployed.mask = &mask{secret: m.secret}
	r.deployed.call = func(function string, argument *template.Node) (*template.Node, error) {
		for _, reference := range references(function, argument) {
			if m.renewed[string(reference)] != "" { // what was read is its new value
				return nil, errUnknown
			}
		}
		return r.referDeployed(function, argument)
	}
	m.findSecrets(r.Root)
	if root != nil {
		adopt(root, r.Deployed)
		m.findSecrets(root)
	}
}

func adopt(twin *nested.Stack, deployed *nested.Deployed) {
	for _, id := range slices.Sorted(maps.Keys(deployed.Children)) {
		child := deployed.Children[id]
		if child.Template == nil {
			continue
		}
		if twin.Child(id) == nil {
			found := &nested.Stack{Path: nested.Join(twin.Path, id), Parent: twin, Template: child.Template}
			twin.Children = append(twin.Children, found)
		}
		adopt(twin.Child(id), child)
	}
}

func (m *mask) findSecrets(root *nested.Stack) {
	for in := range root.All() {
		if in.Template == nil {
			continue
		}
		for _, p := range in.Template.Parameters() {
			if p.NoEcho {
				m.secret[nested.Join(in.Path, p.Name)] = true
			}
		}
	}
}

// addRemoved adds the resources of the deployed stacks that are removed or switched off.
func (r *resolver) addRemoved(root *nested.Stack) {
	for twin := range root.All() {
		if holder := r.byPath[twin.Path]; holder == nil || holder.Wanted != nil {
			continue
		}
		deployed := r.deployed.scope(twin)
		deployed.Template = expand(twin.Template, nil)
		for _, entry := range deployed.Template.Resources() {
			r.add(twin, entry).Deployed = deployed.properties(entry, true)
		}
	}
}

// masked resolves a name where a mask may have a say in it, and else returns nil.
func (s *scope) masked(r template.Reference) *template.Node {
	m := s.side.mask
	if m == nil {
		return nil
	}
	id, _, _ := strings.Cut(r.Name, ".")
	path := nested.Join(s.stack.Path, id)
	name := s.nameOf(r)
	renewal := template.NewString(string(cmp.Or(m.renewed[path], m.renewed[name.Text])))
	s.names[r] = call("Ref", name) // ends a cycle

	p, isParameter := s.Template.Parameter(r.Name)
	isPassed := isParameter && s.stack.Parent != nil
	output, isOutput := strings.CutPrefix(r.Attribute, "Outputs.")
	child := s.stack.Child(r.Name)
	switch {
	case m.secret[path] && isPassed:
		return call("Ref", template.NewString(Mask), digest(s.passed(p)), renewal)
	case m.secret[path]:
		return call("Ref", template.NewString(Mask), name, renewal)
	case isOutput && child != nil && child.Template != nil:
		return through(name, s.side.scope(child).resolve(child.Template.Root.Get("Outputs", output, "Value")))
	case renewal.Text != "":
		return call("Ref", name, renewal)
	case !isPassed || p.FromSSM():
		return nil
	}
	value := through(name, s.passed(p))
	if !Known(value) {
		return value
	}
	return p.Value(value.Text + strings.Join(nodes.Texts(value.Items), ","))
}

// through returns what a name stands for that gets its value from another stack.
func through(name, input *template.Node) *template.Node {
	if input.Get("Ref") != nil {
		return input
	}
	if input != nil && Known(input) {
		return input
	}
	inputs := []*template.Node{name, digest(input)}
	for _, renewal := range []Renewal{Renewed, MayBeRenewed} {
		if renewal.In(input) {
			inputs = append(inputs, template.NewString(string(renewal)))
		}
	}
	return call("Ref", inputs...)
}

// asJoin resolves an Fn::Sub that cannot be computed to an Fn::Join, in which the parts that can be show.
func (s *scope) asJoin(argument *template.Node) *template.Node {
	parts := template.NewList()
	rest := cmp.Or(argument.Get("0"), argument).Scalar()
	for {
		text, opened, _ := strings.Cut(rest, "${")
		variable, after, found := strings.Cut(opened, "}")
		if !found {
			parts.Items = append(parts.Items, template.NewString(rest))
			return call("Fn::Join", template.NewList(template.NewString(""), parts))
		}
		variable = strings.TrimSpace(variable)
		var value *template.Node
		if literal, escaped := strings.CutPrefix(variable, "!"); escaped {
			value = template.NewString("${" + literal + "}")
		} else if given := argument.Get("1", variable); given != nil {
			value = cmp.Or(s.resolve(given), template.NewString(""))
		} else {
			name, attribute, _ := strings.Cut(variable, ".")
			value = s.named(template.Reference{Name: name, Attribute: attribute})
		}
		parts.Items = append(parts.Items, template.NewString(text), value)
		rest = after
	}
}
