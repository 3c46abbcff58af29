package change

import (
	"cmp"
	"slices"
	"strings"

	"skiff/internal/diff"
	"skiff/internal/nodes"
	"skiff/internal/stack"
	"skiff/telemetry"
	"skiff/template"
)

// differences lists the properties and attributes that differ. Either side may be nil.
func differences(before, after *template.Node) []diff.Change {
	found := diff.Nodes(withAttributes(withoutRepeats(before)), withAttributes(withoutRepeats(after)))
	return slices.DeleteFunc(found, func(d diff.Change) bool { // CloudFormation makes text of a number
		return d.Old.Scalar() != "" && d.Old.Scalar() == d.New.Scalar()
	})
}

// withoutRepeats shows once what gives a role policies that only SAM knows, such as an event.
// It stands among both kinds, since it may add to either.
func withoutRepeats(role *template.Node) *template.Node {
	const managed = "ManagedPolicyArns"
	if !stack.NeedsSAM(role.Get(managed)) || !role.Get(managed).Is(template.List) {
		return role
	}
	isInline := func(n *template.Node) bool { return slices.ContainsFunc(role.Get("Policies").Elements(), n.Equal) }
	return role.With(template.NewList(slices.DeleteFunc(slices.Clone(role.Get(managed).Items), isInline)...), managed)
}

// withAttributes returns a map that has a map of attributes, so that each is a difference of its own.
func withAttributes(properties *template.Node) *template.Node {
	if nodes.IsCall(properties) {
		properties = template.NewMap(template.Field{Key: "Properties", Value: properties})
	}
	attributes := cmp.Or(properties.Get(stack.Attributes), template.NewMap())
	return properties.With(attributes.With(nil, "Condition"), stack.Attributes)
}

// isCertain reports whether a difference rests on more than a value that may be renewed.
func isCertain(d diff.Change) bool {
	return stack.Renewed.In(d.New) || !stack.MayBeRenewed.In(d.New)
}

// edit spells a difference in the stack at a path.
func edit(in string, d diff.Change) telemetry.Edit {
	return telemetry.Edit{
		Property: strings.TrimPrefix(strings.TrimPrefix(strings.Join(d.Path, "."), stack.Attributes+"."), "SAM."),
		Old:      diff.Show(d.Path, readable(in, d.Old)),
		New:      diff.Show(d.Path, readable(in, d.New)),
	}
}

// masked returns a value with a mask in place of each entry.
func masked(n *template.Node) *template.Node {
	isMap := n.Is(template.Map) && !nodes.IsCall(n)
	if n != nil && !isMap {
		return template.NewString(stack.Mask)
	}
	for _, field := range n.Entries() {
		n = n.With(template.NewString(stack.Mask), field.Key)
	}
	return n
}

// readable returns a resolved value of the stack at a path, with each call that
// is left spelled as people write it, and without the digests of its inputs.
func readable(in string, n *template.Node) *template.Node {
	if function, inputs := n.Intrinsic(); function != "" && inputs.Is(template.List) {
		return readableCall(in, function, inputs)
	}
	return nodes.Convert(n, func(part *template.Node) *template.Node { return readable(in, part) })
}

func readableCall(in, function string, inputs *template.Node) *template.Node {
	argument := inputs.Get("0")
	switch function {
	case "Fn::SAM": // what was written stands for what SAM makes of it
		return readable(in, argument)
	case "Fn::If":
		argument = inputs.Get("1")
		return template.NewMap(template.Field{Key: function, Value: readable(in, argument)})
	case "Ref":
		name := strings.TrimPrefix(argument.Scalar(), in+"/")
		switch {
		case name == stack.Mask:
			return argument
		case strings.Contains(name, "."):
			return template.NewString("!GetAtt " + name)
		case name != "":
			return template.NewString("!Ref " + name)
		}
	case "Fn::Split":
		separator := argument.Get("0")
		joined := argument.Get("1", "Fn::Join", "0")
		if separator.Scalar() != "" && separator.Equal(joined.Get("0")) && joined.Get("1").Is(template.List) {
			return split(in, separator.Text, joined.Get("1"))
		}
	case "Fn::Join":
		separator := argument.Get("0")
		if parts := argument.Get("1"); separator.Is(template.String) && parts.Is(template.List) {
			return interpolate(in, separator.Text, parts)
		}
	}
	return template.NewString("!" + strings.TrimPrefix(function, "Fn::") + " " + text(readable(in, argument)))
}

// split returns the list that comes of joining some parts and splitting them again, which is how templates add lists.
func split(in, separator string, parts *template.Node) *template.Node {
	list := template.NewList()
	for _, part := range parts.Items {
		if !part.Is(template.String) {
			list.Items = append(list.Items, readable(in, part))
			continue
		}
		for item := range strings.SplitSeq(part.Text, separator) {
			list.Items = append(list.Items, template.NewString(item))
		}
	}
	return list
}

// interpolate spells an Fn::Join as the Fn::Sub that it equals.
func interpolate(in, separator string, parts *template.Node) *template.Node {
	var prefix string
	var texts []string
	for _, part := range parts.Items {
		shown := text(readable(in, part))
		if part.Is(template.Map) && shown != stack.Mask {
			prefix = "!Sub "
			for _, tag := range []string{"!Ref ", "!GetAtt "} {
				shown = strings.TrimPrefix(shown, tag)
			}
			shown = "${" + shown + "}"
		}
		texts = append(texts, shown)
	}
	return template.NewString(prefix + strings.Join(texts, separator))
}

// text spells a readable value inside a sentence.
func text(n *template.Node) string {
	if nodes.IsCollection(n) {
		return diff.Show(nil, n)
	}
	return n.Scalar()
}
