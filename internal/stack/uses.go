package stack

import (
	"slices"

	"skiff/internal/workspace"
	"skiff/nested"
	"skiff/template"
)

// A Use is a place in the local templates that draws on a resource.
type Use struct {
	Path     string // of a resource, or of an output
	Type     string // as written, or ExportType, or workspace.DirectBlock
	Property string
}

// ExportType is the Type of a use by an exported output.
const ExportType = "Export"

// Uses returns where, in any stack, a resource path ends up. A path such as
// Child/Fn.Version asks for one attribute.
func (t *Tree) Uses(source string) []Use { return t.uses()[source] }

func (t *Tree) findUses() map[string][]Use {
	uses := map[string][]Use{}
	add := func(in *nested.Stack, value *template.Node, use Use) {
		for _, source := range in.Sources(t.Lookup, value) {
			if !slices.Contains(uses[source], use) {
				uses[source] = append(uses[source], use)
			}
		}
	}
	add(t.Root, t.Direct, Use{Type: workspace.DirectBlock})
	for in := range t.Root.All() {
		if in.Template == nil {
			continue
		}
		for _, r := range in.Template.Resources() {
			child := in.Child(r.ID)
			for _, field := range r.Properties.Entries() {
				seenInside := field.Key == "Parameters" && child != nil && child.Template != nil
				if !seenInside {
					add(in, template.NewMap(field), Use{nested.Join(in.Path, r.ID), r.Type, field.Key})
				}
			}
		}
		for _, field := range in.Template.Root.Get("Resources").Entries() {
			if field.Value.Get("Type") == nil { // a loop
				add(in, field.Value, Use{Path: nested.Join(in.Path, field.Key)})
			}
		}
		for _, output := range in.Template.Root.Get("Outputs").Entries() {
			if output.Value.Get("Export") != nil {
				add(in, output.Value, Use{Path: nested.Join(in.Path, output.Key), Type: ExportType})
			}
		}
	}
	return uses
}

// linkLayers connects each function in the stack with the local layers that it uses.
func (t *Tree) linkLayers() {
	for _, function := range t.Resources {
		written := function.Written.Properties.Get("Layers")
		if function.Type != "AWS::Lambda::Function" || function.PhysicalID == "" || written == nil {
			continue
		}
		for _, source := range function.Stack.Sources(t.Lookup, written) {
			layer := t.byPath[source]
			isLocal := layer != nil && !layer.Absent() && layer.Artifacts["Content"].Artifact != nil
			if isLocal && !slices.Contains(function.Layers, layer) {
				function.Layers = append(function.Layers, layer)
				layer.Users = append(layer.Users, function)
			}
		}
	}
}

// Has reports whether the local templates have a resource of a type.
func (t *Tree) Has(resourceType string) bool {
	return slices.ContainsFunc(t.Resources, func(r *Resource) bool { return r.Type == resourceType && r.Wanted != nil })
}

// HasImplicitResources reports whether the stack has a resource that can be swapped, and that only an expansion shows.
func (t *Tree) HasImplicitResources() bool {
	types := []string{
		"AWS::ApiGateway::RestApi", "AWS::ApiGatewayV2::Api", "AWS::Events::Rule", "AWS::IAM::ManagedPolicy",
		"AWS::IAM::Role", "AWS::Lambda::EventSourceMapping", "AWS::SQS::Queue", "AWS::SQS::QueuePolicy",
		"AWS::Scheduler::Schedule",
	}
	for in := range t.Root.All() {
		deployed := t.Deployed.At(in.Path)
		if deployed == nil {
			continue
		}
		for id, physical := range deployed.Resources {
			if slices.Contains(types, physical.Type) && t.byPath[nested.Join(in.Path, id)] == nil {
				return true
			}
		}
	}
	return false
}
