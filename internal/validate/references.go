package validate

import (
	"cmp"
	"slices"
	"strings"

	"skiff/internal/nodes"
	"skiff/template"
)

// walk checks every name that the intrinsic functions in n use.
func (c *checker) walk(at place, n *template.Node) {
	if n == nil || hasMacro(n) {
		return
	}
	function, args := n.Intrinsic()
	switch {
	case function == "Fn::If" && len(args.Items) == 3:
		c.walk(c.under(at, args.Items[0], true), args.Items[1])
		c.walk(c.under(at, args.Items[0], false), args.Items[2])
		return
	case function == "Ref" && args.Is(template.String):
		c.checkRef(at, n.Line, args.Text)
	case function == "Fn::GetAtt" && args.Get("0").Is(template.String):
		c.checkGetAtt(at, n.Line, args.Get("0").Text, args.Get("1").Scalar())
	case function == "Fn::GetAtt" && args.Is(template.String):
		c.errorf(at, n.Line, "Fn::GetAtt %s names no attribute; add one, as in %[1]s.Arn, or use Ref", args.Text)
	case function == "Fn::Sub":
		c.checkSub(at, n.Line, cmp.Or(args.Get("0"), args).Text, args.Get("1"))
	case function == "Fn::FindInMap":
		c.checkFindInMap(at, n.Line, args)
	case at.inCondition && n.Get("Condition") != nil:
		c.checkCondition(at, n.Get("Condition"))
		c.need(at, n.Line, "Conditions."+n.Get("Condition").Text)
	}
	for _, item := range n.Items {
		c.walk(at, item)
	}
	for _, field := range n.Fields {
		if !strings.HasPrefix(field.Key, loopPrefix) {
			c.walk(at, field.Value)
		}
	}
}

func (c *checker) checkSub(at place, line int, pattern string, given *template.Node) {
	if given != nil && !isPlain(given) {
		return
	}
	variables := readSection(given)
	for _, part := range strings.Split(pattern, "${")[1:] {
		name, _, closed := strings.Cut(part, "}")
		name = strings.TrimSpace(name)
		id, attribute, dotted := strings.Cut(name, ".")
		switch {
		case !closed || name == "" || name[0] == '!' || variables.mayHave(name):
		case !c.mayExist(id) && !strings.HasPrefix(id, "AWS::"):
			hint, isTypo := c.hint(id, slices.Concat(variables.names, c.referable()))
			if !isTypo {
				hint += "; for plain text write ${!" + name + "}"
			}
			c.errorf(at, line, "there is no parameter, resource or variable %s%s", id, hint)
		case dotted:
			c.checkGetAtt(at, line, id, attribute)
		default:
			c.checkRef(at, line, name)
		}
	}
}

func (c *checker) mayExist(name string) bool {
	return c.parameters.mayHave(name) || c.mayBeResource(name)
}

func (c *checker) mayBeResource(id string) bool {
	return c.resources.mayHave(id) || c.generated.MayHave(id)
}

// referable returns the names to suggest for a Ref.
func (c *checker) referable() []string {
	return slices.Concat(c.parameters.names, c.resourceNames(), c.known.allowed["Pseudo"])
}

func (c *checker) resourceNames() []string {
	return slices.Concat(c.resources.names, c.generated.Common)
}

func (c *checker) checkRef(at place, line int, name string) {
	id, attribute, dotted := strings.Cut(name, ".")
	resourceType := c.resources.values[id].Get("Type").Scalar()
	switch {
	case c.parameters.mayHave(name), c.known.has("Pseudo", name), c.known.has("Ref."+resourceType, attribute):
	case strings.HasPrefix(name, "AWS::"):
		c.unknown(at, line, "pseudo parameter", name, c.known.allowed["Pseudo"])
	case !c.mayBeResource(id):
		c.undeclared(at, line, "parameter or resource", id, c.referable())
	case at.inCondition && resourceType != "":
		c.errorf(at, line, "a condition cannot use the resource %s; use a parameter", id)
	case dotted && resourceType != "":
		var choices []string
		for _, choice := range c.known.allowed["Ref."+resourceType] {
			choices = append(choices, id+"."+choice)
		}
		hint, isTypo := c.hint(name, choices)
		if !isTypo {
			hint = "; for an attribute use Fn::GetAtt"
		}
		c.errorf(at, line, "there is no resource %s%s", name, hint)
	default:
		c.need(at, line, name)
	}
}

func (c *checker) checkGetAtt(at place, line int, id, attribute string) {
	id, more, dotted := strings.Cut(id, ".") // SAM takes [Fn.Version, Version]
	if dotted {
		attribute = more + "." + attribute
	}
	if !c.mayBeResource(id) {
		c.undeclared(at, line, "resource", id, c.resourceNames())
		return
	}
	resourceType := c.resources.values[id].Get("Type").Scalar()
	first, rest, _ := strings.Cut(attribute, ".")
	if c.known.has("Ref."+resourceType, first) { // another resource, which SAM makes
		return
	}
	c.need(at, line, id)
	attributes := c.known.allowed["GetAtt."+resourceType]
	switch {
	case first == "Outputs" && rest != "":
		c.checkOutput(at, line, id, rest)
	case first == "" || attributes == nil:
	case !slices.Contains(attributes, first) && !c.known.has(resourceType, first):
		c.unknown(at, line, "attribute", first, slices.Concat(attributes, c.known.allowed["Ref."+resourceType]))
	}
}

func (c *checker) checkDependsOn(at place, name *template.Node) {
	switch {
	case !name.Is(template.String):
	case c.mayBeResource(name.Text):
		c.need(at, name.Line, name.Text)
	default:
		c.undeclared(at, name.Line, "resource", name.Text, c.resourceNames())
	}
}

func (c *checker) checkCondition(at place, name *template.Node) {
	if name.Is(template.String) && !c.conditions.mayHave(name.Text) && !c.generated.MayHaveCondition(name.Text) {
		c.undeclared(at, name.Line, "condition", name.Text, c.conditions.names)
	}
}

// checkFindInMap checks the names that are written out. A key that follows a computed one must be under some key.
func (c *checker) checkFindInMap(at place, line int, args *template.Node) {
	name := args.Get("0")
	if !name.Is(template.String) || args.Get("3", "DefaultValue") != nil {
		return
	}
	if !c.mappings.mayHave(name.Text) {
		c.undeclared(at, line, "mapping", name.Text, c.mappings.names)
	}
	maps := nodes.OneOrMore(c.mappings.values[name.Text])
	for _, key := range []*template.Node{args.Get("1"), args.Get("2")} {
		var keys []string
		var matches []*template.Node
		for _, m := range maps {
			if !isPlain(m) {
				return
			}
			for _, field := range m.Fields {
				keys = append(keys, field.Key)
				if !key.Is(template.String) || key.Text == field.Key {
					matches = append(matches, field.Value)
				}
			}
		}
		if len(keys) > 0 && len(matches) == 0 {
			hint, _ := c.hint(key.Text, keys)
			c.errorf(at, line, "the mapping %s has no key %s%s", name.Text, key.Text, hint)
		}
		maps = matches
	}
}
