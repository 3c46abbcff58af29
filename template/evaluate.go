package template

import (
	"encoding/base64"
	"fmt"
	"strconv"
	"strings"

	"skiff/internal/limit"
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
	// Fn::ImportValue and Fn::GetStackOutput. The argument has been evaluated.
	Call func(function string, argument *Node) (*Node, error)

	conditions map[string]outcome // those that one call of Holds has met
	computed   *int               // the bytes that one call of Evaluate has made
}

// Evaluate returns n with every intrinsic function replaced by its value.
// AWS::NoValue is nil, and drops out of lists and maps.
func (s Scope) Evaluate(n *Node) (value *Node, err error) {
	if s.computed == nil {
		s.computed = new(int)
	}
	function, argument := n.Intrinsic()
	switch {
	case function != "":
		value, err = s.call(function, argument)
		if err == nil {
			err = s.count(n, len(value.Scalar())+valueOverhead*len(value.Elements()))
		}
	case n.Is(List) || n.Is(Map):
		return s.evaluateEach(n)
	default:
		value = n
	}
	if err != nil {
		return nil, err
	}
	if strings.Contains(value.Scalar(), "{{resolve:") {
		return s.external(DynamicReference, value)
	}
	return value, nil
}

// count charges what the call at n makes against the limit, since calls inside calls can multiply.
func (s Scope) count(n *Node, bytes int) error {
	*s.computed += bytes
	if *s.computed > maxComputed {
		return limit.Errorf("%s: intrinsic functions make more than %d MB for one value; nest fewer of them",
			s.Template.Position(n), maxComputed>>20)
	}
	return nil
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
		value, err := s.Evaluate(item)
		if err != nil {
			return nil, err
		}
		if value != nil {
			result.Items = append(result.Items, value)
		}
	}
	for _, field := range n.Fields {
		if field.Key == "Fn::Transform" {
			return s.external(field.Key, field.Value)
		}
		value, err := s.Evaluate(field.Value)
		if err != nil {
			return nil, err
		}
		if value != nil {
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
	first := args.Get("0")
	second := args.Get("1")
	var value *Node
	switch function {
	case "Ref":
		if args.Scalar() == "AWS::NoValue" {
			return nil, nil
		}
		return s.Lookup(args.Scalar(), "")
	case "Fn::GetAtt":
		ref := referenceTo(args)
		return s.Lookup(ref.Name, ref.Attribute)
	case "Fn::Join":
		if err := s.count(argument, len(first.Scalar())*len(second.Elements())); err != nil {
			return nil, err
		}
		if second.Is(List) {
			value = NewString(join(second, first.Scalar()))
		}
	case "Fn::Split":
		if err := s.count(argument, valueOverhead*strings.Count(second.Scalar(), first.Scalar())); err != nil {
			return nil, err
		}
		value = NewList()
		for part := range strings.SplitSeq(second.Scalar(), first.Scalar()) {
			value.Items = append(value.Items, NewString(part))
		}
	case "Fn::Select":
		value = second.Get(first.Scalar())
	case "Fn::FindInMap":
		value = s.Template.Root.Get("Mappings", first.Scalar(), second.Scalar(), args.Get("2").Scalar())
		if value == nil {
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
