package stack

import (
	"cmp"
	"slices"
	"strings"

	"skiff/template"
)

// Attributes is the property under which a resolved resource has those of its
// attributes that take effect through a deploy, such as DeletionPolicy.
const Attributes = "ResourceAttributes"

// properties resolves a template's entry, or returns nil if its condition is
// false. Where that cannot be computed, CloudFormation's last verdict stands.
func (s *scope) properties(entry template.Resource, exists bool) *template.Node {
	holds, unknown := s.Holds(entry.Condition)
	if unknown == nil && !holds {
		return nil
	}
	attributes := template.NewMap()
	if unknown != nil {
		attributes = attributes.With(s.condition(entry.Condition), "Condition")
		if !exists && s.side.mask == nil {
			return template.NewMap().With(attributes, Attributes)
		}
	}
	for _, field := range entry.Node.Entries() {
		elsewhere := []string{"Type", "Properties", "Condition", "DependsOn", "IgnoreGlobals", "Metadata"}
		if !slices.Contains(elsewhere, field.Key) {
			attributes = attributes.With(s.resolve(field.Value), field.Key)
		}
	}
	for _, field := range entry.Node.Get("Metadata").Entries() {
		if strings.HasPrefix(field.Key, "AWS::CloudFormation::") { // which instances read
			attributes = attributes.With(s.resolve(field.Value), field.Key)
		}
	}
	properties := entry.Properties
	if child := s.stack.Child(entry.ID); child != nil && child.Template != nil { // they take effect in there
		properties = properties.With(nil, "TemplateURL").With(nil, "Parameters")
		attributes = attributes.With(s.side.scope(child).opaqueParameters(), "Parameters")
	}
	properties = cmp.Or(s.resolve(properties), template.NewMap())
	if len(attributes.Fields) > 0 {
		properties = properties.With(attributes, Attributes)
	}
	return properties
}

// opaqueParameters resolves what a nested stack is given for its SSM and
// undeclared parameters, since no resource in it shows a change to those.
func (s *scope) opaqueParameters() *template.Node {
	var all *template.Node
	for _, p := range s.Template.Parameters() {
		if p.FromSSM() {
			all = all.With(s.passed(p), p.Name)
		}
	}
	given := s.stack.Parent.Template.Root.Get("Resources", s.stack.ID(), "Properties", "Parameters")
	for _, field := range given.Entries() {
		if _, declared := s.Template.Parameter(field.Key); !declared && !strings.HasPrefix(field.Key, "Fn::") {
			all = all.With(template.NewString("undeclared"), field.Key)
		}
	}
	return all
}

// outputs resolves the outputs whose conditions may hold.
func (s *scope) outputs() *template.Node {
	all := template.NewMap()
	for _, field := range s.Template.Root.Get("Outputs").Entries() {
		condition := field.Value.Get("Condition").Scalar()
		holds, unknown := s.Holds(condition)
		if unknown == nil && !holds {
			continue
		}
		output := s.resolve(field.Value.With(nil, "Condition").With(nil, "Description"))
		if unknown != nil {
			output = output.With(call("Fn::If", s.condition(condition)), "Condition")
		}
		all.Fields = append(all.Fields, template.Field{Key: field.Key, Value: output})
	}
	return all
}

// Absent reports whether a resource is neither in the stack nor known to be wanted there.
func (r *Resource) Absent() bool {
	return r.PhysicalID == "" && (r.Wanted == nil || r.Wanted.Get(Attributes, "Condition") != nil)
}
