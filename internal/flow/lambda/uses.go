package lambda

import (
	"bytes"
	"strings"

	"skiff/internal/flow"
	"skiff/internal/stack"
	"skiff/internal/workspace"
	"skiff/nested"
)

// untrackedUse says where a layer's or a version's ARN goes that no flow can
// update, if it does. The attribute is "" for the target's own.
func untrackedUse(t flow.Target, attribute string) string {
	source := strings.TrimSuffix(t.Path+"."+attribute, ".")
	name := strings.TrimSuffix(t.Written.ID+"."+attribute, ".")
	for _, a := range t.Tree.Artifacts {
		if a.Stack == t.Stack && stack.IsSnippet(a) && bytes.Contains(a.Blob.Data, []byte(name)) {
			return "an included snippet names " + name
		}
	}
	for _, use := range t.Tree.Uses(source) {
		isFunction := use.Type == functionType || use.Type == "AWS::Serverless::Function"
		switch {
		case use.Type == workspace.DirectBlock:
			return "a direct resource holds " + name
		case use.Type == stack.ExportType:
			return "output " + use.Path + " exports " + name
		case !isFunction || use.Property != "Layers":
			return use.Path + " holds " + name
		}
	}
	return ""
}

// hiddenFunction returns a function whose layers are unknown, since a transform made or shaped it.
func hiddenFunction(tree *stack.Tree) (first string) {
	for in := range tree.Root.All() {
		deployed := tree.Deployed.At(in.Path)
		if in.Template == nil || deployed == nil {
			continue
		}
		for id, physical := range deployed.Resources {
			path := nested.Join(in.Path, id)
			resource := tree.Resource(path)
			hidden := resource == nil || resource.Wanted.Get("Fn::Transform") != nil
			comesFirst := first == "" || path < first
			if physical.Type == functionType && hidden && comesFirst {
				first = path
			}
		}
	}
	return first
}
