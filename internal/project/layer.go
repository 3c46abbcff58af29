package project

import (
	"errors"
	"slices"
	"strings"

	"skiff/internal/archive"
	"skiff/internal/artifact"
	"skiff/nested"
	"skiff/template"
)

// DependencyLayer starts the logical id of each layer that skiff adds.
const DependencyLayer = "SkiffDeps"

const maxLayers = 5

// takesLayer reports whether one more layer can go on the function and reach
// all who call it.
func (s *Source) takesLayer(pinned []string) bool {
	properties := s.Resource.Properties
	for _, layers := range []*template.Node{properties.Get("Layers"), s.Stack.Template.Root.Get("Globals", "Function", "Layers")} {
		if layers != nil && (!layers.Is(template.List) || len(layers.Items) >= maxLayers) {
			return false
		}
	}
	// A signed function takes only signed layers.
	return !slices.Contains(pinned, s.Resource.ID) && properties.Get("DeploymentPreference") == nil && properties.Get("CodeSigningConfigArn") == nil
}

// pinnedFunctions returns the ids of the functions whose versions the template
// names. A version follows only the code, and Lambda@Edge takes no layers.
func pinnedFunctions(t *template.Template) (ids []string) {
	scope := template.Scope{Template: t, Lookup: func(string, string) (*template.Node, error) { return nil, errors.ErrUnsupported }}
	for _, ref := range scope.References(t.Root) {
		if strings.HasPrefix(ref.Attribute, "Version") {
			ids = append(ids, ref.Name)
		}
	}
	for _, r := range t.Resources() {
		if r.Type == "AWS::Lambda::Version" {
			for _, ref := range scope.References(r.Properties) {
				ids = append(ids, ref.Name)
			}
		}
	}
	return ids
}

// HasDependencyLayer reports whether a function's Layers name one that skiff added.
func HasDependencyLayer(layers *template.Node) bool {
	return slices.ContainsFunc(layers.Elements(), func(layer *template.Node) bool {
		return strings.HasPrefix(layer.Get("Ref").Scalar(), DependencyLayer)
	})
}

// addDependencies gives a function the layer that holds its dependencies, one
// for each set in a template. It is named for its first function, so that a
// new manifest is a new version of it and no change to the template.
func (a *Assembly) addDependencies(function *Artifact, dependencies artifact.Blob) {
	i := slices.IndexFunc(a.Artifacts, func(other *Artifact) bool {
		return other.Owners != nil && other.Stack == function.Stack && other.Blob.Digest == dependencies.Digest
	})
	if i < 0 {
		i, a.Artifacts = len(a.Artifacts), append(a.Artifacts, newLayer(function, dependencies))
	}
	layer := a.Artifacts[i]
	layer.Owners = append(layer.Owners, function.ResourcePath)
	own := function.Resource.Node.Get("Properties", "Layers").Elements()
	ref := template.NewMap(template.Field{Key: "Ref", Value: template.NewString(layer.Resource.ID)})
	function.set(template.NewList(append(slices.Clip(own), ref)...), "Layers")
}

func newLayer(function *Artifact, dependencies artifact.Blob) *Artifact {
	const longestName = 64
	id, stack := DependencyLayer+function.Resource.ID, function.Stack
	if len(id) > longestName {
		id = id[:longestName-8] + archive.Sum([]byte(id)).String()[:8]
	}
	path := []string{"Resources", id, "Properties", "Content"}
	stack.Template = stack.Template.
		With(template.NewString("AWS::Lambda::LayerVersion"), "Resources", id, "Type").
		With(function.Value, path...)
	resource, _ := stack.Template.Resource(id)
	return &Artifact{
		Artifact: template.Artifact{Resource: resource, Path: path, Value: function.Value, Content: template.LayerCode, Form: template.S3BucketKey},
		Stack:    stack, ResourcePath: nested.Join(stack.Path, id), Blob: dependencies, Ready: true,
	}
}
