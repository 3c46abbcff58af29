package stack

import (
	"slices"

	"skiff/internal/workspace"
	"skiff/template"
)

// IsSnippet reports whether an artifact is a snippet in a resource's properties, which CloudFormation includes.
func IsSnippet(a *workspace.Artifact) bool {
	return isProperty(a.Path) && slices.Contains(a.Path, "Fn::Transform")
}

// HasDeployedSnippet reports whether the deployed location has the content of a snippet, which may be the CDK's.
func (a Artifact) HasDeployedSnippet() bool {
	return a.IsDeployed() || a.Asset != nil && a.Deployed.Equal(a.Published)
}

// standIn returns what a template, which may be the deployed one, is resolved with in place of an artifact's
// location. For a snippet that is its content, since an API's body can use parameters and resources.
func standIn(a *workspace.Artifact, t *template.Template) *template.Node {
	if !IsSnippet(a) || !a.Ready {
		return template.NewString("(local)")
	}
	location := t.Root.Get(a.Path...)
	isLocal := t == a.Stack.Template
	if !isLocal && !(Artifact{a, location}).HasDeployedSnippet() {
		return location
	}
	content, err := template.ParseValue(a.File, a.Blob.Data)
	if err != nil { // a deploy says why
		return template.NewString(a.Blob.Digest.String())
	}
	return content
}

// sameSnippets reports whether two assemblies of the same templates have the same in their snippets.
func sameSnippets(a, b *workspace.Assembly) bool {
	snippets := func(of *workspace.Assembly) []*workspace.Artifact {
		return slices.DeleteFunc(slices.Clone(of.Artifacts), func(x *workspace.Artifact) bool { return !IsSnippet(x) })
	}
	isSame := func(x, y *workspace.Artifact) bool { return x.Blob.Digest == y.Blob.Digest }
	return slices.EqualFunc(snippets(a), snippets(b), isSame)
}
