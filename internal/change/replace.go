package change

import (
	"encoding/json"
	"slices"
	"strings"

	"skiff/internal/diff"
	"skiff/internal/sam"
	"skiff/internal/stack"
)

// The values of an edit's Replaces.
const (
	yes     = "yes"
	perhaps = "maybe"
)

// A Schema says which of a type's properties cannot change in place. Each is a
// path such as A.B, in which * stands for any key or index.
type Schema struct {
	CreateOnly  []string `json:"createOnly,omitempty"`
	Conditional []string `json:"conditional,omitempty"`
}

// ParseSchema reads a resource provider's schema. Any change replaces an immutable type.
func ParseSchema(text string, immutable bool) (*Schema, error) {
	if immutable {
		return &Schema{CreateOnly: []string{"*"}}, nil
	}
	var provider struct{ CreateOnlyProperties, ConditionalCreateOnlyProperties []string }
	if err := json.Unmarshal([]byte(text), &provider); err != nil {
		return nil, err
	}
	return &Schema{dotted(provider.CreateOnlyProperties), dotted(provider.ConditionalCreateOnlyProperties)}, nil
}

func dotted(pointers []string) []string {
	var paths []string
	for _, pointer := range pointers {
		paths = append(paths, strings.ReplaceAll(strings.TrimPrefix(pointer, "/properties/"), "/", "."))
	}
	return paths
}

// schema returns what is known of a type, or nil.
func (l *lister) schema(resourceType string) *Schema {
	if known, ok := types[resourceType]; ok {
		return &Schema{strings.Fields(known.createOnly), strings.Fields(known.conditional)}
	}
	schema, asked := l.Schemas[resourceType]
	// A custom resource's own code decides, and SAM's types are in no registry.
	isCustom := strings.HasPrefix(resourceType, "Custom::") || resourceType == "AWS::CloudFormation::CustomResource"
	if !asked && !isCustom && !sam.IsType(resourceType) {
		l.unread = append(l.unread, resourceType)
	}
	return schema
}

// replaces says whether a difference replaces a resource: yes, perhaps or "".
func (l *lister) replaces(r *stack.Resource, d diff.Change) string {
	if d.Path[0] == stack.Attributes {
		return ""
	}
	schema := l.schema(r.Type)
	if d.Path[0] == "Properties" || strings.HasPrefix(d.Path[0], "Fn::") { // which may stand for any
		schema = nil
	}
	hits := func(property string) bool { return touches(d, strings.Split(property, ".")) }
	createOnly := schema != nil && slices.ContainsFunc(schema.CreateOnly, hits)
	switch {
	case createOnly && differsForSure(d):
		return yes
	case createOnly:
		return perhaps
	case l.previewed(r.Path) == "False":
		return ""
	case schema == nil || slices.ContainsFunc(schema.Conditional, hits):
		return perhaps
	}
	return ""
}

// touches reports whether a difference changes the property at a path.
func touches(d diff.Change, property []string) bool {
	for i, key := range property {
		if i == len(d.Path) {
			isOpaque := d.Old.Get("Fn::If") != nil || d.New.Get("Fn::If") != nil
			return isOpaque || !d.Old.Get(property[i:]...).Equal(d.New.Get(property[i:]...))
		}
		if key != "*" && key != d.Path[i] {
			return false
		}
	}
	return true
}

// differsForSure reports whether two values cannot turn out to be the same.
func differsForSure(d diff.Change) bool {
	bothKnown := stack.Known(d.Old) && stack.Known(d.New)
	return bothKnown || d.Old == nil || d.New == nil || stack.Renewed.In(d.New)
}
