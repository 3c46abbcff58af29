package workspace

import (
	"errors"
	"path"
	"slices"
	"strings"

	"skiff/internal/blob"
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
	globalLayers := s.Stack.Template.Root.Get("Globals", "Function", "Layers")
	if !hasRoom(properties.Get("Layers")) || !hasRoom(globalLayers) {
		return false
	}
	signed := properties.Get("CodeSigningConfigArn") != nil // and so takes only signed layers
	gradual := properties.Get("DeploymentPreference") != nil
	included := properties.Get("Fn::Transform") != nil // which may set Layers
	return !signed && !gradual && !included && !slices.Contains(pinned, s.Resource.ID) && s.searchesLayers()
}

// searchesLayers reports whether the function would find its dependencies in a layer.
func (s *Source) searchesLayers() bool {
	isDependency := strings.HasPrefix(path.Clean(s.Spec.Handler), "node_modules/")
	environment := s.Resource.Properties.Get("Environment").String()
	return !s.Spec.StartsScript() && !isDependency && !strings.Contains(environment, "NODE_PATH")
}

// hasRoom reports whether a list of layers is known to have room for one more.
func hasRoom(layers *template.Node) bool {
	if layers == nil {
		return true
	}
	return layers.Is(template.List) && len(layers.Items) < maxLayers
}

// pinnedFunctions returns the ids of the functions whose versions the template
// names. A version follows only the code, and Lambda@Edge takes no layers.
func pinnedFunctions(t *template.Template) (ids []string) {
	unknown := func(string, string) (*template.Node, error) { return nil, errors.ErrUnsupported }
	scope := template.Scope{Template: t, Lookup: unknown}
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
func (a *Assembly) addDependencies(function *Artifact, dependencies blob.Blob) {
	i := slices.IndexFunc(a.Artifacts, func(other *Artifact) bool {
		return other.Owners != nil && other.Stack == function.Stack && other.Blob.Digest == dependencies.Digest
	})
	if i < 0 {
		i = len(a.Artifacts)
		a.Artifacts = append(a.Artifacts, newLayer(function, dependencies))
	}
	layer := a.Artifacts[i]
	layer.Owners = append(layer.Owners, function.ResourcePath)
	own := function.Resource.Node.Get("Properties", "Layers").Elements()
	ref := template.NewMap(template.Field{Key: "Ref", Value: template.NewString(layer.Resource.ID)})
	function.set(template.NewList(append(slices.Clip(own), ref)...), "Layers")
}

func newLayer(function *Artifact, dependencies blob.Blob) *Artifact {
	const longestName = 64
	id := DependencyLayer + function.Resource.ID
	stack := function.Stack
	if len(id) > longestName {
		id = id[:longestName-8] + blob.Sum([]byte(id)).String()[:8]
	}
	content := []string{"Resources", id, "Properties", "Content"}
	stack.Template = stack.Template.
		With(template.NewString("AWS::Lambda::LayerVersion"), "Resources", id, "Type").
		With(function.Value, content...)
	resource, _ := stack.Template.Resource(id)
	return &Artifact{
		Artifact: template.Artifact{
			Resource: resource,
			Path:     content,
			Value:    function.Value,
			Content:  template.LayerCode,
			Form:     template.S3BucketKey,
		},
		Stack:        stack,
		ResourcePath: nested.Join(stack.Path, id),
		Key:          function.Key,
		Blob:         dependencies,
		Ready:        true,
	}
}
