package template

import (
	"errors"
	"regexp"
	"strings"
)

var placeholder = regexp.MustCompile(`\$\{[^}]+\}`)

// subParts splits the argument of Fn::Sub, which has two forms.
func subParts(argument *Node) (pattern, variables *Node) {
	if argument.Is(List) {
		return argument.Get("0"), argument.Get("1")
	}
	return argument, nil
}

// subName returns what stands between the braces of a ${placeholder}.
func subName(match string) string {
	name := match[2 : len(match)-1]
	if strings.HasPrefix(name, "!") {
		return name
	}
	return strings.TrimSpace(name)
}

// subVariables returns each name in a pattern once, with the expression that it stands for.
func subVariables(pattern string, given *Node) []Field {
	var variables []Field
	seen := map[string]bool{}
	for _, match := range placeholder.FindAllString(pattern, -1) {
		name := subName(match)
		if !seen[name] {
			seen[name] = true
			variables = append(variables, Field{name, subVariable(name, given)})
		}
	}
	return variables
}

func subVariable(name string, given *Node) *Node {
	if escaped, ok := strings.CutPrefix(name, "!"); ok {
		return NewString("${" + escaped + "}")
	}
	if value := given.Get(name); value != nil {
		return value
	}
	if strings.Contains(name, ".") {
		return longForm(NewMap(Field{"Fn::GetAtt", NewString(name)}))
	}
	return NewMap(Field{"Ref", NewString(name)})
}

func (s Scope) substitute(argument *Node) (*Node, error) {
	pattern, given := subParts(argument)
	if !pattern.Is(String) {
		return nil, errors.New(s.Template.Position(argument) + ": Fn::Sub needs a string")
	}
	values := map[string]string{}
	for _, variable := range subVariables(pattern.Text, given) {
		text, err := s.Text(variable.Value)
		if err != nil {
			return nil, err
		}
		values[variable.Key] = text
	}
	var tooLarge error
	text := placeholder.ReplaceAllStringFunc(pattern.Text, func(match string) string {
		value := values[subName(match)]
		if tooLarge == nil {
			tooLarge = s.count(argument, len(value))
		}
		if tooLarge != nil {
			return ""
		}
		return value
	})
	return NewString(text), tooLarge
}
