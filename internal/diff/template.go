package diff

import "skiff/template"

// Templates returns the changes from a deployed template to a local one. It sets aside
// the code fields at the given paths, the locations of nested templates, and what packagers add.
func Templates(deployed, local *template.Template, code [][]string) []Change {
	before := deployed.Root
	after := local.Root
	// What is set aside becomes as deployed, so that an equal field costs no copy.
	setAside := func(path ...string) {
		if old := before.Get(path...); !old.Equal(after.Get(path...)) {
			after = after.With(old, path...)
		}
	}
	for _, path := range code {
		setAside(path...)
	}
	for _, a := range local.Artifacts() {
		fromRepository := a.Value.Get("ApplicationId") != nil || before.Get(a.Path...).Get("ApplicationId") != nil
		if a.Content == template.NestedTemplate && !fromRepository {
			before = before.With(nil, a.Path...)
			after = after.With(nil, a.Path...)
		}
	}
	// Packagers copy a local path in Globals down to the functions, and leave it.
	globalCode := []string{"Globals", "Function", "CodeUri"}
	isLocal := func(root *template.Node) bool { return template.Artifact{Value: root.Get(globalCode...)}.IsLocal() }
	if isLocal(before) && isLocal(after) {
		setAside(globalCode...)
	}
	return Nodes(withoutMarks(before), withoutMarks(after))
}

// withoutMarks removes what packagers add, and the maps that this leaves empty.
func withoutMarks(root *template.Node) *template.Node {
	var resources []template.Field
	for _, field := range root.Get("Resources").Entries() {
		resource := field.Value
		for _, mark := range []string{"SamResourceId", "SkiffResolved", "aws:asset:path"} {
			resource = resource.With(nil, "Metadata", mark)
		}
		for _, path := range [][]string{{"Properties", "Code"}, {"Properties"}, {"Metadata"}} {
			if n := resource.Get(path...); n.Is(template.Map) && len(n.Fields) == 0 {
				resource = resource.With(nil, path...)
			}
		}
		resources = append(resources, template.Field{Key: field.Key, Value: resource})
	}
	return root.With(template.NewMap(resources...), "Resources")
}
