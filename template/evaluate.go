package template

import (
	"encoding/base64"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// DynamicReference is the function name under which Scope.Call is given a
// string that holds {{resolve:...}}.
const DynamicReference = "{{resolve}}"

// A Scope evaluates the intrinsic functions of one template. It never guesses:
// what it cannot compute is an error that says why.
type Scope struct {
	Template *Template
	// Lookup returns a parameter, a pseudo parameter or a resource's Ref, or,
	// if attribute is not empty, its Fn::GetAtt.
	Lookup func(name, attribute string) (*Node, error)
	// Call, if set, serves the functions that need AWS, such as
	// Fn::ImportValue. The argument has been evaluated.
	Call func(function string, argument *Node) (*Node, error)

	conditions map[string]outcome // those that one call of Holds has met
}

// Evaluate returns n with every intrinsic function replaced by its value.
// AWS::NoValue is nil, and drops out of lists and maps.
func (s Scope) Evaluate(n *Node) (value *Node, err error) {
	function, argument := n.Intrinsic()
	switch {
	case function != "":
		value, err = s.call(function, argument)
	case n.Is(List) || n.Is(Map):
		return s.evaluateEach(n)
	default:
		value = n
	}
	if err == nil && strings.Contains(value.Scalar(), "{{resolve:") {
		return s.external(DynamicReference, value)
	}
	return value, err
}

// Text evaluates n to a scalar's text. An absent value is "".
func (s Scope) Text(n *Node) (string, error) {
	value, err := s.Evaluate(n)
	if value.Is(List) || value.Is(Map) {
		return "", fmt.Errorf("%s: a list or map stands where text is needed", s.Template.Position(n))
	}
	return value.Scalar(), err
}

func (s Scope) evaluateEach(n *Node) (*Node, error) {
	result := &Node{Kind: n.Kind, Line: n.Line}
	for _, item := range n.Items {
		if value, err := s.Evaluate(item); err != nil {
			return nil, err
		} else if value != nil {
			result.Items = append(result.Items, value)
		}
	}
	for _, field := range n.Fields {
		if field.Key == "Fn::Transform" {
			return s.external(field.Key, field.Value)
		}
		if value, err := s.Evaluate(field.Value); err != nil {
			return nil, err
		} else if value != nil {
			result.Fields = append(result.Fields, Field{field.Key, value})
		}
	}
	return result, nil
}

func (s Scope) call(function string, argument *Node) (*Node, error) {
	switch function { // these evaluate only the parts that they use
	case "Fn::If":
		branch, err := s.Choose(NewMap(Field{function, argument}))
		if err != nil {
			return nil, err
		}
		return s.Evaluate(branch)
	case "Fn::Sub":
		return s.substitute(argument)
	}
	args, err := s.Evaluate(argument)
	if err != nil {
		return nil, err
	}
	first, second := args.Get("0"), args.Get("1")
	var value *Node
	switch function {
	case "Ref":
		if args.Scalar() == "AWS::NoValue" {
			return nil, nil
		}
		return s.Lookup(args.Scalar(), "")
	case "Fn::GetAtt":
		name, attribute, _ := strings.Cut(args.Scalar()+join(args, "."), ".")
		return s.Lookup(name, attribute)
	case "Fn::Join":
		if second.Is(List) {
			value = NewString(join(second, first.Scalar()))
		}
	case "Fn::Split":
		value = NewList()
		for part := range strings.SplitSeq(second.Scalar(), first.Scalar()) {
			value.Items = append(value.Items, NewString(part))
		}
	case "Fn::Select":
		value = second.Get(first.Scalar())
	case "Fn::FindInMap":
		if value = s.Template.Root.Get("Mappings", first.Scalar(), second.Scalar(), args.Get("2").Scalar()); value == nil {
			value = args.Get("3", "DefaultValue")
		}
	case "Fn::Base64":
		value = NewString(base64.StdEncoding.EncodeToString([]byte(args.Scalar())))
	case "Fn::Length":
		value = &Node{Kind: Number, Text: strconv.Itoa(len(args.Elements()))}
	default:
		return s.external(function, args)
	}
	if value == nil {
		return nil, fmt.Errorf("%s: %s finds no value", s.Template.Position(argument), function)
	}
	return value, nil
}

func (s Scope) external(function string, argument *Node) (*Node, error) {
	if s.Call == nil {
		return nil, fmt.Errorf("only CloudFormation can evaluate %s", function)
	}
	return s.Call(function, argument)
}

func join(list *Node, separator string) string {
	var parts []string
	for _, item := range list.Elements() {
		parts = append(parts, item.Text)
	}
	return strings.Join(parts, separator)
}

var placeholder = regexp.MustCompile(`\$\{[^}]+\}`)

// subParts splits the argument of Fn::Sub, which has two forms.
func subParts(argument *Node) (pattern, variables *Node) {
	if argument.Is(List) {
		return argument.Get("0"), argument.Get("1")
	}
	return argument, nil
}

// subVariable returns the expression that a ${placeholder} stands for.
func subVariable(match string, variables *Node) *Node {
	if escaped, ok := strings.CutPrefix(match, "${!"); ok {
		return NewString("${" + escaped)
	}
	name := strings.TrimSpace(match[2 : len(match)-1])
	if given := variables.Get(name); given != nil {
		return given
	}
	if strings.Contains(name, ".") {
		return longForm(NewMap(Field{"Fn::GetAtt", NewString(name)}))
	}
	return NewMap(Field{"Ref", NewString(name)})
}

func (s Scope) substitute(argument *Node) (*Node, error) {
	pattern, variables := subParts(argument)
	if !pattern.Is(String) {
		return nil, errors.New(s.Template.Position(argument) + ": Fn::Sub needs a string")
	}
	var failure error
	text := placeholder.ReplaceAllStringFunc(pattern.Text, func(match string) (value string) {
		if failure == nil {
			value, failure = s.Text(subVariable(match, variables))
		}
		return value
	})
	if failure != nil {
		return nil, failure
	}
	return NewString(text), nil
}

// A Reference is the use of a parameter or resource, or of its attribute.
type Reference struct{ Name, Attribute string }

// References lists what n uses, leaving out the branches of Fn::If that are
// known not to be taken.
func (s Scope) References(n *Node) []Reference {
	if branch, err := s.Choose(n); err == nil {
		n = branch
	}
	var found []Reference
	parts := slices.Clone(n.Elements())
	switch function, argument := n.Intrinsic(); function {
	case "Ref", "Fn::GetAtt":
		// With AWS::LanguageExtensions the name is itself an expression.
		args, _ := s.Evaluate(argument)
		name, attribute, _ := strings.Cut(args.Scalar()+join(args, "."), ".")
		found = append(found, Reference{name, attribute})
	case "Fn::Sub":
		pattern, variables := subParts(argument)
		for _, match := range placeholder.FindAllString(pattern.Scalar(), -1) {
			parts = append(parts, subVariable(match, variables))
		}
	default:
		for _, field := range n.Entries() {
			parts = append(parts, field.Value)
		}
	}
	for _, part := range parts {
		found = append(found, s.References(part)...)
	}
	return found
}
