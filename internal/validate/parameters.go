package validate

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"skiff/internal/nodes"
	"skiff/template"
)

// child returns the template of a nested stack, if it is known.
func (c *checker) child(id string) *template.Template {
	if child := c.stack.Child(id); child != nil && isKnown(child.Template) {
		return child.Template
	}
	return nil
}

func (c *checker) checkOutput(at place, line int, id, name string) {
	child := c.child(id)
	if child == nil {
		return
	}
	if outputs := readSection(child.Root.Get("Outputs")); !outputs.mayHave(name) {
		hint, _ := c.hint(name, outputs.names)
		c.errorf(at, line, "%s has no output %s%s", child.Name, name, hint)
	}
}

// checkPassed compares the parameters that a nested stack is given with those that it declares.
func (c *checker) checkPassed(at place, r template.Resource) {
	child := c.child(r.ID)
	if child == nil || !isPlain(r.Properties) {
		return
	}
	passed, err := c.scope.Choose(r.Properties.Get("Parameters"))
	isComputed := passed.Is(template.Map) && !isPlain(passed)
	if err != nil || isComputed {
		return
	}
	declared := readSection(child.Root.Get("Parameters"))
	for _, field := range passed.Entries() {
		value, err := c.scope.Choose(field.Value)
		mayBeAbsent := err != nil || value.Get("Ref").Scalar() == "AWS::NoValue"
		if !declared.mayHave(field.Key) && !mayBeAbsent {
			hint, _ := c.hint(field.Key, declared.names)
			c.errorf(at, keyLine(field.Value), "%s has no parameter %s%s", child.Name, field.Key, hint)
		}
	}
	for name, parameter := range entries(child.Root.Get("Parameters")) {
		if parameter.Get("Default") == nil && passed.Get(name) == nil {
			line := keyLine(cmp.Or(passed, r.Node))
			c.errorf(at, line, "%s needs the parameter %s; pass it, or give it a Default", child.Name, name)
		}
	}
}

// checkConstraints warns of a parameter whose value is known, and breaks one of its own constraints.
func (c *checker) checkConstraints(at place, p template.Parameter) {
	value, err := c.scope.Lookup(p.Name, "")
	if err != nil || strings.Contains(value.String(), "{{resolve:") {
		return
	}
	for _, item := range nodes.OneOrMore(value) {
		for _, field := range p.Node.Entries() {
			if breaks(item.Text, field.Key, field.Value) {
				c.warnf(at, keyLine(field.Value), "its value does not meet %s: %s", field.Key, show(field.Value))
			}
		}
	}
}

func breaks(value, constraint string, limit *template.Node) bool {
	number, notNumber := strconv.ParseFloat(value, 64)
	length := float64(utf8.RuneCountInString(value))
	bound, notBound := strconv.ParseFloat(limit.Text, 64)
	switch constraint {
	case "Type":
		return strings.Contains(limit.Text, "Number") && notNumber != nil
	case "AllowedValues":
		return limit.Is(template.List) && !slices.ContainsFunc(limit.Items, func(allowed *template.Node) bool {
			sameBool := allowed.Is(template.Bool) && strings.EqualFold(allowed.Text, value) // YAML reads True as true
			return sameBool || allowed.Text == value
		})
	case "AllowedPattern":
		pattern, err := regexp.Compile("^(?:" + limit.Text + ")$") // Java has syntax that Go lacks
		return err == nil && !pattern.MatchString(value)
	case "MinLength":
		return notBound == nil && length < bound
	case "MaxLength":
		return notBound == nil && length > bound
	case "MinValue":
		return notBound == nil && notNumber == nil && number < bound
	case "MaxValue":
		return notBound == nil && notNumber == nil && number > bound
	}
	return false
}

func show(limit *template.Node) string {
	return strings.Join(nodes.Texts(nodes.OneOrMore(limit)), ", ")
}
