package stack

import (
	"encoding/json"
	"slices"

	"skiff/internal/blob"
	"skiff/internal/deploy"
	"skiff/nested"
	"skiff/sanitize"
	"skiff/template"
)

// EditDigest returns the digest by which the record knows a hidden edit in the stack at a path.
func EditDigest(path string, d sanitize.Difference) blob.Digest {
	text, _ := json.Marshal(d) // nodes always encode
	return blob.Sum(append([]byte(path), text...))
}

// ReadsBackAs reports whether a difference is only that GetTemplate shows ? for non-ASCII text.
func ReadsBackAs(d sanitize.Difference) bool {
	return d.Old != nil && d.New != nil && d.Old.String() == deploy.AsRead(d.New.String())
}

// deployedTwins returns, for each local stack, the deployed one in the same shape of tree.
func (t *Tree) deployedTwins(justDeployed bool) map[*nested.Stack]*nested.Stack {
	twins := map[*nested.Stack]*nested.Stack{}
	for in := range t.Root.All() {
		deployed := t.Deployed.At(in.Path)
		parent := twins[in.Parent]
		orphan := in.Parent != nil && parent == nil
		if deployed == nil || deployed.Template == nil || orphan {
			continue
		}
		twin := &nested.Stack{Path: in.Path, Parent: parent, Template: t.asSent(in, deployed.Template, justDeployed)}
		if parent != nil {
			parent.Children = append(parent.Children, twin)
		}
		twins[in] = twin
	}
	return twins
}

// asSent returns a deployed template with the hidden edits in it that are still in the local one.
func (t *Tree) asSent(in *nested.Stack, deployed *template.Template, justDeployed bool) *template.Template {
	hidden := t.Record.Deploy.HiddenEdits
	nothingHidden := len(hidden) == 0 && !justDeployed
	if in.Template == nil || nothingHidden {
		return deployed
	}
	for _, d := range sanitize.Compare(deployed, in.Template) {
		justSent := justDeployed && ReadsBackAs(d)
		if justSent || slices.Contains(hidden, EditDigest(in.Path, d)) {
			deployed = deployed.With(d.New, d.Path...)
		}
	}
	return deployed
}
