package project

import (
	"slices"
	"strings"

	"skiff/internal/artifact"
	"skiff/nested"
	"skiff/template"
)

// An Assembly is a project with what its builds call for worked into its
// templates. They still name local paths.
type Assembly struct {
	Root      *nested.Stack
	Artifacts []*Artifact
	Direct    *template.Node
}

// An Artifact is a property of a template, with its content.
type Artifact struct {
	template.Artifact
	Stack        *nested.Stack
	ResourcePath string
	File         string // the source's absolute path
	Blob         artifact.Blob
	Ready        bool     // false while its build runs, fails or is left out
	Owners       []string // for a dependency layer, the paths of its functions
}

// Assemble combines the project with the outputs that there are so far.
func (p *Project) Assemble(outputs Outputs) *Assembly {
	copies := map[*nested.Stack]*nested.Stack{}
	for s := range p.Root.All() {
		twin := *s
		twin.Parent, twin.Children = copies[s.Parent], nil
		if copies[s] = &twin; twin.Parent != nil {
			twin.Parent.Children = append(twin.Parent.Children, &twin)
		}
	}
	a := &Assembly{Root: copies[p.Root], Direct: p.Direct}
	// In the order of ids, so that reordering a template names no layer anew.
	byPath := func(a, b *Source) int { return strings.Compare(a.Spec.Path, b.Spec.Path) }
	for _, source := range slices.SortedStableFunc(slices.Values(p.Sources), byPath) {
		out, built := outputs[source.Key]
		item := &Artifact{
			Artifact: source.Artifact, Stack: copies[source.Stack], ResourcePath: source.Spec.Path,
			File: source.Spec.Source, Blob: out.Code, Ready: built && out.Err == nil,
		}
		a.Artifacts = append(a.Artifacts, item)
		// An outdated output still shapes the template, until the next one is there.
		if out.Handler != "" {
			item.set(template.NewString(out.Handler), "Handler")
		}
		const sourceMaps = "--enable-source-maps"
		options := item.Resource.Properties.Get("Environment", "Variables", "NODE_OPTIONS")
		if out.SourceMaps && !options.Is(template.Map) && !strings.Contains(options.Scalar(), sourceMaps) {
			item.set(template.NewString(strings.TrimSpace(options.Scalar()+" "+sourceMaps)), "Environment", "Variables", "NODE_OPTIONS")
		}
		if out.Dependencies != nil {
			a.addDependencies(item, *out.Dependencies)
		}
	}
	return a
}

func (a *Artifact) set(value *template.Node, property ...string) {
	a.Stack.Template = a.Stack.Template.With(value, append([]string{"Resources", a.Resource.ID, "Properties"}, property...)...)
}

// Changes returns the resources with code that an earlier assembly lacked, and
// whether all else is as it was then.
func (a *Assembly) Changes(earlier *Assembly) (changed map[string]bool, sameTemplates bool) {
	if earlier == nil || len(a.Artifacts) != len(earlier.Artifacts) || !a.Direct.Equal(earlier.Direct) {
		return nil, false
	}
	sameTemplates = slices.EqualFunc(slices.Collect(a.Root.All()), slices.Collect(earlier.Root.All()), func(now, then *nested.Stack) bool {
		return now.Path == then.Path && (now.Template == nil) == (then.Template == nil) && (now.Template == nil || now.Template.Root.Equal(then.Template.Root))
	})
	changed = map[string]bool{}
	for i, now := range a.Artifacts {
		if then := earlier.Artifacts[i]; now.Ready && (!then.Ready || now.Blob.Digest != then.Blob.Digest) {
			changed[now.ResourcePath] = true
		}
	}
	return changed, sameTemplates
}
