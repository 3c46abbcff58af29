package sam

import (
	"slices"

	"skiff/internal/nodes"
	"skiff/template"
)

// properties are the fields of a map that is being taken apart or put together.
type properties []template.Field

// propertiesOf returns the fields of n but the null ones, which SAM ignores.
func propertiesOf(n *template.Node) properties {
	return slices.DeleteFunc(slices.Clone(n.Entries()), func(f template.Field) bool {
		return f.Value.Is(template.Null)
	})
}

func (p *properties) index(name string) int {
	return slices.IndexFunc(*p, func(f template.Field) bool { return f.Key == name })
}

func (p *properties) get(name string) *template.Node {
	if i := p.index(name); i >= 0 {
		return (*p)[i].Value
	}
	return nil
}

// take removes a property and returns its value, or nil.
func (p *properties) take(name string) *template.Node {
	i := p.index(name)
	if i < 0 {
		return nil
	}
	value := (*p)[i].Value
	*p = slices.Delete(*p, i, i+1)
	return value
}

// set gives a property a value, unless that is nil.
func (p *properties) set(name string, value *template.Node) {
	if value != nil {
		p.take(name)
		*p = append(*p, field(name, value))
	}
}

// move takes the named properties from another set.
func (p *properties) move(from *properties, names ...string) {
	for _, name := range names {
		p.set(name, from.take(name))
	}
}

func field(key string, value *template.Node) template.Field {
	return template.Field{Key: key, Value: value}
}

// object returns a map of those fields that have a value. It keeps the slice.
func object(fields ...template.Field) *template.Node {
	absent := func(f template.Field) bool { return f.Value == nil }
	return template.NewMap(slices.DeleteFunc(fields, absent)...)
}

func text(s string) *template.Node { return template.NewString(s) }

func call(function string, argument *template.Node) *template.Node {
	return template.NewMap(field(function, argument))
}

func ref(name string) *template.Node { return call("Ref", text(name)) }

func arn(id string) *template.Node {
	return call("Fn::GetAtt", template.NewList(text(id), text("Arn")))
}

func choice(condition, then, otherwise *template.Node) *template.Node {
	return call("Fn::If", template.NewList(condition, then, otherwise))
}

// unknown stands for whatever the transform makes of a written value.
func unknown(written *template.Node) *template.Node { return call("Fn::SAM", written) }

// isChoice reports whether n is a well-formed Fn::If.
func isChoice(n *template.Node) bool { return nodes.IsCall(n) && len(n.Get("Fn::If").Elements()) == 3 }

func isNoValue(n *template.Node) bool { return n.Get("Ref").Scalar() == "AWS::NoValue" }

// isSet reports whether SAM takes n as given: it ignores what is empty or false.
func isSet(n *template.Node) bool {
	if n.Is(template.Bool) {
		return n.Text == "true"
	}
	return n.Scalar() != "" || len(n.Elements()) > 0 || len(n.Entries()) > 0
}
