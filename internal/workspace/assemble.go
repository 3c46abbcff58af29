package workspace

import (
	"slices"
	"strings"

	"skiff/internal/blob"
	"skiff/internal/cdk"
	"skiff/nested"
	"skiff/template"
)

// An Assembly is a project with what its builds call for worked into its
// templates. They still name local paths.
type Assembly struct {
	Root      *nested.Stack
	Artifacts []*Artifact
	Direct    *template.Node
	Providers *template.Node
	Folders   map[string]*Folder // by the direct resource's id
	CDK       *cdk.Stack         // nil unless it is from a cloud assembly
}

// An Artifact is a property of a template, with its content.
type Artifact struct {
	template.Artifact
	Stack        *nested.Stack
	ResourcePath string
	File         string // the source's absolute path
	Key          string // the source's; for a dependency layer, that of its first function
	Blob         blob.Blob
	Unsigned     *blob.Blob // what Blob is the signed form of, if it is
	Ready        bool       // false while its build runs, fails or is left out
	Owners       []string   // for a dependency layer, the paths of its functions

	// These are set if it is from a cloud assembly.
	Asset     *cdk.Asset
	Published *template.Node // the location that the assembly gives it
}

// Assemble combines the project with the outputs that there are so far.
func (p *Project) Assemble(outputs Outputs) *Assembly {
	copies := copyTree(p.Root)
	a := &Assembly{
		Root:      copies[p.Root],
		Direct:    p.Direct,
		Providers: p.Providers,
		Folders:   map[string]*Folder{},
		CDK:       p.CDK,
	}
	// In the order of ids, so that reordering a template names no layer anew.
	byPath := func(a, b *Source) int { return strings.Compare(a.Spec.Path, b.Spec.Path) }
	for _, source := range slices.SortedStableFunc(slices.Values(p.Sources), byPath) {
		out, built := outputs[source.Key]
		ready := built && out.Err == nil
		if source.IsFolder() {
			a.Folders[source.Resource.ID] = &Folder{Files: out.Files, Digest: out.Code.Digest, Ready: ready}
			continue
		}
		item := &Artifact{
			Artifact:     source.Artifact,
			Stack:        copies[source.Stack],
			ResourcePath: source.Spec.Path,
			File:         source.Spec.Source,
			Key:          source.Key,
			Blob:         out.Code,
			Ready:        ready,
		}
		if source.Asset != nil {
			item.Asset = source.Asset
			item.Published = a.Synthesized(item.Stack, item.Path...)
		}
		a.Artifacts = append(a.Artifacts, item)
		// An outdated output still shapes the template, until the next one is there.
		if out.Handler != "" {
			item.set(template.NewString(out.Handler), "Handler")
		}
		if out.SourceMaps && !strings.Contains(source.Spec.NodeOptions, sourceMapsFlag) {
			item.enableSourceMaps()
		}
		if out.Dependencies != nil {
			a.addDependencies(item, *out.Dependencies)
		}
	}
	return a
}

// copyTree returns a copy of each stack, linked to the other copies.
func copyTree(root *nested.Stack) map[*nested.Stack]*nested.Stack {
	copies := map[*nested.Stack]*nested.Stack{}
	for s := range root.All() {
		copied := *s
		copied.Parent = copies[s.Parent]
		copied.Children = nil
		if copied.Parent != nil {
			copied.Parent.Children = append(copied.Parent.Children, &copied)
		}
		copies[s] = &copied
	}
	return copies
}

func (a *Artifact) set(value *template.Node, property ...string) {
	path := append([]string{"Resources", a.Resource.ID, "Properties"}, property...)
	a.Stack.Template = a.Stack.Template.With(value, path...)
}

// In returns the artifacts of one stack's template.
func (a *Assembly) In(s *nested.Stack) []*Artifact {
	return slices.DeleteFunc(slices.Clone(a.Artifacts), func(item *Artifact) bool { return item.Stack != s })
}

// Changes returns the resources with code that an earlier assembly lacked, and
// whether all else is as it was then.
func (a *Assembly) Changes(earlier *Assembly) (changed map[string]bool, sameTemplates bool) {
	if earlier == nil || len(a.Artifacts) != len(earlier.Artifacts) {
		return nil, false
	}
	if !a.Direct.Equal(earlier.Direct) || !a.Providers.Equal(earlier.Providers) {
		return nil, false
	}
	changed = map[string]bool{}
	for id, now := range a.Folders {
		then := earlier.Folders[id]
		isNew := then == nil || !then.Ready || now.Digest != then.Digest
		if now.Ready && isNew {
			changed[id] = true
		}
	}
	for i, now := range a.Artifacts {
		then := earlier.Artifacts[i]
		isNew := !then.Ready || now.Blob.Digest != then.Blob.Digest
		if now.Ready && isNew {
			changed[now.ResourcePath] = true
		}
	}
	return changed, slices.EqualFunc(slices.Collect(a.Root.All()), slices.Collect(earlier.Root.All()), sameTemplate)
}

func sameTemplate(a, b *nested.Stack) bool {
	if a.Template == nil || b.Template == nil {
		return a.Path == b.Path && a.Template == b.Template
	}
	return a.Path == b.Path && a.Template.Root.Equal(b.Template.Root)
}
