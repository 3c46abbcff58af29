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
	resources := s.Template.Root.Get("Resources").Entries()
	if !slices.ContainsFunc(resources, s.loopsOverArtifacts) {
		return s.Template, s.Template.check()
	}
	e := expander{Scope: s}
	if err := e.expand(resources, nil); err != nil {
		return nil, err
	}
	t := s.Template.With(NewMap(e.resources...), "Resources")
	return t, t.check()
}

func (s Scope) loopsOverArtifacts(loop Field) bool {
	body := loop.Value.Get("2")
	if !strings.HasPrefix(loop.Key, "Fn::ForEach::") || !body.Is(Map) {
		return false
	}
	for _, a := range s.Template.With(body, "Resources").Artifacts() {
		if a.Resource.ID != "" {
			return true
		}
	}
	return slices.ContainsFunc(body.Fields, s.loopsOverArtifacts)
}

// An expander collects the resources that loops make.
type expander struct {
	Scope
	resources []Field
	bytes     int // of all the copies of loops' bodies
}

// A binding is a loop's variable, with its value in one turn.
type binding struct{ variable, value string }

// expand adds the fields of a Resources section, or of a body inside the given loops.
func (e *expander) expand(fields []Field, loops []binding) error {
	for _, field := range fields {
		add := e.addResource
		if e.loopsOverArtifacts(field) {
			add = e.addLoop
		}
		if err := add(field, loops); err != nil {
			return err
		}
	}
	return nil
}

func (e *expander) addLoop(loop Field, outer []binding) error {
	position := e.Template.Position(loop.Value)
	collection, err := e.Evaluate(loop.Value.Get("1"))
	if err != nil {
		return fmt.Errorf("%s: %s: its list is needed to package its resources: %w", position, loop.Key, err)
	}
	body := loop.Value.Get("2")
	for _, item := range collection.Elements() {
		turn := binding{loop.Value.Get("0").Scalar(), item.Text}
		e.bytes += turn.size(body)
		if e.bytes > maxExpanded {
			return fmt.Errorf("%s: loops expand to more than %d MB; split the template up", position, maxExpanded>>20)
		}
		if err := e.expand(turn.bind(body).Fields, append(outer, turn)); err != nil {
			return err
		}
	}
	return nil
}

func (e *expander) addResource(resource Field, loops []binding) error {
	position := e.Template.Position(resource.Value)
	if slices.ContainsFunc(e.resources, func(f Field) bool { return f.Key == resource.Key }) {
		return fmt.Errorf("%s: a loop makes a second resource %s; use its variable in the id", position, resource.Key)
	}
	if len(e.resources) == maxResources {
		return fmt.Errorf("%s: loops make more than %d resources; split the template up", position, maxResources)
	}
	if len(loops) > 0 {
		resource.Value = e.fillPaths(resource, loops)
	}
	e.resources = append(e.resources, resource)
	return nil
}

// fillPaths replaces the loops' variables in a resource's local paths, where they need no Fn::Sub.
func (e *expander) fillPaths(resource Field, loops []binding) *Node {
	const longestPath = 4096
	alone := &Template{Root: NewMap(Field{"Resources", NewMap(resource)})}
	paths := [][]string{
		{"Resources", resource.Key, "Metadata", "DockerContext"},
		{"Resources", resource.Key, "Metadata", "Dockerfile"},
	}
	for _, a := range alone.Artifacts() {
		if a.IsLocal() {
			paths = append(paths, a.Path)
		}
	}
	for _, path := range paths {
		for _, turn := range loops {
			value := alone.Root.Get(path...)
			if value.Is(String) && turn.size(value) < longestPath {
				alone = alone.With(&Node{Kind: String, Text: turn.fill(value.Text), Line: value.Line}, path...)
			}
		}
	}
	return alone.Root.Get("Resources", resource.Key)
}

func (b binding) fill(text string) string {
	if !strings.Contains(text, "{"+b.variable+"}") {
		return text
	}
	alphanumeric := notAlphanumeric.ReplaceAllString(b.value, "")
	return strings.NewReplacer("${"+b.variable+"}", b.value, "&{"+b.variable+"}", alphanumeric).Replace(text)
}

// size returns roughly the bytes that n has once it is bound.
func (b binding) size(n *Node) int {
	size := b.textSize(n.Text)
	for _, item := range n.Items {
		size += b.size(item)
	}
	for _, field := range n.Fields {
		size += b.textSize(field.Key) + b.size(field.Value)
	}
	return size
}

func (b binding) textSize(text string) int {
	return valueOverhead + len(text) + strings.Count(text, "{"+b.variable+"}")*len(b.value)
}

// bind replaces the variable in keys, in Ref and in Fn::Sub.
func (b binding) bind(n *Node) *Node {
	function, argument := n.Intrinsic()
	switch {
	case function == "Ref" && argument.Text == b.variable:
		return &Node{Kind: String, Text: b.value, Line: n.Line}
	case function == "Fn::Sub" && argument.Is(String):
		return n.With(NewString(b.fill(argument.Text)), function)
	case function == "Fn::Sub" && argument.Get("0").Is(String):
		n = n.With(NewString(b.fill(argument.Get("0").Text)), function, "0")
	}
	bound := &Node{Kind: n.Kind, Text: n.Text, Line: n.Line}
	for _, item := range n.Items {
		bound.Items = append(bound.Items, b.bind(item))
	}
	for _, field := range n.Fields {
		bound.Fields = append(bound.Fields, Field{b.fill(field.Key), b.bind(field.Value)})
	}
	return bound
}
