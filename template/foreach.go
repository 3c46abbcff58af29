package template

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

var notAlphanumeric = regexp.MustCompile(`[^A-Za-z0-9]`)

// ExpandLoops returns the template with each Fn::ForEach that makes resources
// with artifacts replaced by those resources, so that each can be packaged on
// its own. Their logical ids are the ones that CloudFormation would give them.
func (s Scope) ExpandLoops() (*Template, error) {
	resources := s.Template.Root.Get("Resources")
	if !slices.ContainsFunc(resources.Fields, s.loopsOverArtifacts) {
		return s.Template, nil
	}
	expanded, err := s.expand(nil, resources.Fields)
	if err != nil {
		return nil, err
	}
	t := s.Template.With(NewMap(expanded...), "Resources")
	return t, t.check()
}

func (s Scope) loopsOverArtifacts(loop Field) bool {
	body := loop.Value.Get("2")
	if !strings.HasPrefix(loop.Key, "Fn::ForEach::") || !body.Is(Map) {
		return false
	}
	return slices.ContainsFunc(body.Fields, s.loopsOverArtifacts) ||
		slices.ContainsFunc(s.Template.With(body, "Resources").Artifacts(), func(a Artifact) bool { return a.Resource.ID != "" })
}

func (s Scope) expand(done, fields []Field) ([]Field, error) {
	for _, field := range fields {
		position := s.Template.Position(field.Value)
		if !s.loopsOverArtifacts(field) {
			if slices.ContainsFunc(done, func(f Field) bool { return f.Key == field.Key }) {
				return nil, fmt.Errorf("%s: a loop makes a second resource %s; use the loop's variable in the id", position, field.Key)
			}
			if done = append(done, field); len(done) > maxResources {
				return nil, fmt.Errorf("%s: loops make more than %d resources; split the template up", position, maxResources)
			}
			continue
		}
		collection, err := s.Evaluate(field.Value.Get("1"))
		if err != nil {
			return nil, fmt.Errorf("%s: %s: its list is needed to package its resources: %w", position, field.Key, err)
		}
		for _, item := range collection.Elements() {
			body := bind(field.Value.Get("2"), field.Value.Get("0").Scalar(), item.Text)
			if done, err = s.expand(done, body.Fields); err != nil {
				return nil, err
			}
		}
	}
	return done, nil
}

// bind replaces a loop's variable in keys, in Ref and in Fn::Sub.
func bind(n *Node, variable, value string) *Node {
	fill := strings.NewReplacer("${"+variable+"}", value, "&{"+variable+"}", notAlphanumeric.ReplaceAllString(value, "")).Replace
	switch function, argument := n.Intrinsic(); {
	case function == "Ref" && argument.Text == variable:
		return &Node{Kind: String, Text: value, Line: n.Line}
	case function == "Fn::Sub" && argument.Is(String):
		return n.With(NewString(fill(argument.Text)), function)
	case function == "Fn::Sub" && argument.Get("0").Is(String):
		n = n.With(NewString(fill(argument.Get("0").Text)), function, "0")
	}
	bound := &Node{Kind: n.Kind, Text: n.Text, Line: n.Line}
	for _, item := range n.Items {
		bound.Items = append(bound.Items, bind(item, variable, value))
	}
	for _, field := range n.Fields {
		bound.Fields = append(bound.Fields, Field{fill(field.Key), bind(field.Value, variable, value)})
	}
	return bound
}
