package cloudformation

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"skiff/internal/sandbox/s3"
	"skiff/internal/sandbox/sam"
	"skiff/internal/sandbox/wire"
	"skiff/template"
)

// A processed is a revision with its transforms applied.
type processed struct {
	region      *wire.Region
	stack       *stack
	revision    revision
	template    *template.Template
	transformed bool
	imports     wire.Table[bool]  // the exports that evaluating it has read
	renamed     map[string]string // the logical ids that SAM gave to names such as Layer and Fn.Alias
	prefixes    []string          // of the logical ids that a transform may make and the sandbox does not
}

func process(r *wire.Region, s *stack, rev revision) (*processed, error) {
	t, err := template.Parse("template", []byte(rev.Body))
	if err != nil {
		return nil, err
	}
	p := &processed{region: r, stack: s, revision: rev, template: t, renamed: map[string]string{}}
	root, err := p.expandMacros(t.Root)
	if err != nil {
		return nil, err
	}
	p.template = t.With(root)
	p.template, err = p.earlyScope().ExpandLoops()
	if err != nil {
		return nil, err
	}
	if root.Get("Transform") == nil {
		return p, nil
	}
	return p, p.applyTransforms(commaJoined(root.Get("Transform")))
}

// body is the template at the Processed stage.
func (p *processed) body() string {
	if !p.transformed {
		return p.revision.Body
	}
	return p.template.Root.String()
}

func (p *processed) applyTransforms(names string) error {
	p.transformed = true
	if names != sam.Name {
		p.prefixes = []string{""} // a macro may make anything
	}
	if !strings.Contains(names, sam.Name) {
		return nil
	}
	t, prefixes, err := sam.Transform(p.earlyScope(), p.renamed)
	if err != nil {
		return fmt.Errorf("transform %s failed with: %w", sam.Name, err)
	}
	p.template = t
	p.prefixes = append(p.prefixes, prefixes...)
	return nil
}

// mayBeGenerated reports whether AWS's transforms might make a resource with this id.
func (p *processed) mayBeGenerated(id string) bool {
	return slices.ContainsFunc(p.prefixes, func(prefix string) bool { return strings.HasPrefix(id, prefix) })
}

// expandMacros replaces each AWS::Include by its snippet, and drops other macros.
func (p *processed) expandMacros(n *template.Node) (*template.Node, error) {
	result := &template.Node{Kind: n.Kind, Text: n.Text, Line: n.Line}
	for _, item := range n.Items {
		expanded, err := p.expandMacros(item)
		if err != nil {
			return nil, err
		}
		result.Items = append(result.Items, expanded)
	}
	for _, f := range n.Fields {
		expanded, err := p.expandMacros(f.Value)
		if err != nil {
			return nil, err
		}
		result.Fields = append(result.Fields, template.Field{Key: f.Key, Value: expanded})
	}
	macro := n.Get("Fn::Transform")
	if macro == nil {
		return result, nil
	}
	p.transformed = true
	result = result.With(nil, "Fn::Transform")
	macro = cmp.Or(macro.Get("0"), macro)
	if macro.Get("Name").Scalar() != "AWS::Include" {
		return result, nil
	}
	return p.include(macro.Get("Parameters", "Location"), result.Fields)
}

// include returns a snippet, with the fields that stood beside the macro.
func (p *processed) include(location *template.Node, siblings []template.Field) (*template.Node, error) {
	url, err := p.earlyScope().Text(location)
	if err != nil {
		return nil, err
	}
	data, err := s3.ReadURL(p.region.Account, url)
	if err != nil {
		return nil, fmt.Errorf("transform AWS::Include of %s failed with: %w", url, err)
	}
	snippet, err := template.ParseValue(url, data)
	if err != nil {
		return nil, err
	}
	for _, f := range siblings {
		snippet = snippet.With(f.Value, f.Key)
	}
	return snippet, nil
}
