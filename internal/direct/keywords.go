package direct

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"skiff/internal/nodes"
	"skiff/template"
)

const checkedKeywords = "type, properties, additionalProperties, required, default, items, enum, pattern, " +
	"minimum, maximum, minLength, maxLength, minItems, maxItems, $defs and $ref"

// CheckSchema refuses a user's JSON Schema unless all that it says will be checked. It was read from file.
func CheckSchema(file string, root *template.Node) error {
	c := &schemaChecker{file: file, root: root}
	c.check(root)
	return errors.Join(c.problems...)
}

type schemaChecker struct {
	file     string
	root     *template.Node
	problems []error
}

func (c *schemaChecker) require(holds bool, at *template.Node, format string, args ...any) {
	if !holds {
		c.problems = append(c.problems, fmt.Errorf("%s:%d: %s", c.file, max(at.Line, 1), fmt.Sprintf(format, args...)))
	}
}

func (c *schemaChecker) check(s *template.Node) {
	c.require(s.Is(template.Map), s, "a schema must be a map; write {} for any value")
	for _, field := range s.Entries() {
		if slices.Contains([]string{"$schema", "$id", "$comment", "title", "description", "examples"}, field.Key) {
			continue
		}
		c.require(s.Get("$ref") == nil || field.Key == "$ref", field.Value, "%s cannot stand beside $ref", field.Key)
		if wanted := c.checkKeyword(s, field.Key, field.Value); wanted != "" {
			c.require(false, field.Value, "%s must be %s", field.Key, wanted)
		}
	}
}

// checkKeyword returns what a keyword's value must be, or "" if it is that.
func (c *schemaChecker) checkKeyword(s *template.Node, keyword string, value *template.Node) (wanted string) {
	holds := true
	switch keyword {
	case "default":
	case "type":
		wanted = "object, array, string, number, integer or boolean, or a list of these"
		holds = !slices.ContainsFunc(nodes.OneOrMore(value), func(t *template.Node) bool { return typeNames()[t.Text] == "" })
	case "properties", "$defs":
		wanted = "a map of schemas"
		holds = value.Is(template.Map)
		for _, field := range value.Entries() {
			c.check(field.Value)
		}
	case "items":
		c.check(value)
	case "additionalProperties":
		if !value.Is(template.Bool) {
			c.check(value)
		}
	case "required", "enum":
		wanted = "a list of plain values"
		isCompound := func(item *template.Node) bool { return !hasType(item, "string") }
		holds = value.Is(template.List) && !slices.ContainsFunc(value.Items, isCompound)
	case "pattern":
		wanted = "a regular expression in Go's syntax"
		_, err := regexp.Compile(value.Text)
		holds = err == nil && value.Is(template.String)
	case "minimum", "maximum", "minLength", "maxLength", "minItems", "maxItems":
		wanted = "a number"
		_, holds = number(value)
	case "$ref":
		wanted = "#/$defs/NAME, below the top, for a schema that is no $ref itself"
		name, isLocal := strings.CutPrefix(value.Text, "#/$defs/")
		target := c.root.Get("$defs", name)
		holds = isLocal && target != nil && target.Get("$ref") == nil && s != c.root
	default:
		c.require(false, value, "skiff cannot check the keyword %s; use only %s", keyword, checkedKeywords)
	}
	if holds {
		return ""
	}
	return wanted
}
