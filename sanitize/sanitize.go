// Package sanitize compares a template with its deployed twin by meaning,
// after setting aside the code that a sync can push without a deploy.
package sanitize

import (
	"regexp"
	"slices"
	"strconv"

	"skiff/template"
)

// A Difference is one value that is not as deployed. Old is nil if the value
// was added, and New if it was removed.
type Difference struct {
	Path     []string // from the template's root
	Old, New *template.Node
}

// Compare lists what differs between a deployed template and a local one whose
// code fields still name local paths. It does not enter nested stacks.
func Compare(deployed, local *template.Template) []Difference {
	before, after := deployed.Root, local.Root
	setAside := func(path ...string) {
		before, after = before.With(nil, path...), after.With(nil, path...)
	}
	for _, a := range local.Artifacts() {
		old := deployed.Root.Get(a.Path...)
		switch {
		case a.IsCode() && a.IsLocal() && Packaged(old):
			setAside(a.Path...)
		case a.Content == template.NestedTemplate && a.Value.Get("ApplicationId") == nil && old.Get("ApplicationId") == nil:
			setAside(a.Path...)
		}
	}
	// Packagers copy a local path in Globals down to the functions, and leave it.
	globalCode := []string{"Globals", "Function", "CodeUri"}
	if (template.Artifact{Value: after.Get(globalCode...)}).IsLocal() && (template.Artifact{Value: before.Get(globalCode...)}).IsLocal() {
		setAside(globalCode...)
	}
	return appendDifferences(nil, nil, withoutMarks(before), withoutMarks(after))
}

var (
	packagedKey   = regexp.MustCompile(`(^|/)([0-9a-f]{32}|[0-9a-f]{64}(\.again)?)$`)
	packagedImage = regexp.MustCompile(`(:[\w.-]+-[0-9a-f]{12}-[\w.-]+|@sha256:[0-9a-f]{64})$`)
)

// Packaged reports whether a code field's value is one that a packager wrote:
// a key that is a content hash, as skiff, SAM and the AWS CLI make them.
func Packaged(location *template.Node) bool {
	key := location.Scalar() + location.Get("Key").Scalar() + location.Get("S3Key").Scalar()
	return packagedKey.MatchString(key) || packagedImage.MatchString(location.Scalar())
}

// withoutMarks removes what packagers add, and the maps that this leaves empty.
func withoutMarks(root *template.Node) *template.Node {
	var resources []template.Field
	for _, field := range root.Get("Resources").Entries() {
		resource := field.Value.With(nil, "Metadata", "SamResourceId")
		for _, path := range [][]string{{"Properties", "Code"}, {"Properties"}, {"Metadata"}} {
			if n := resource.Get(path...); n.Is(template.Map) && len(n.Fields) == 0 {
				resource = resource.With(nil, path...)
			}
		}
		resources = append(resources, template.Field{Key: field.Key, Value: resource})
	}
	return root.With(template.NewMap(resources...), "Resources")
}

func appendDifferences(found []Difference, path []string, before, after *template.Node) []Difference {
	if before.Equal(after) {
		return found
	}
	switch {
	case isRecord(before) && isRecord(after):
		for _, field := range after.Fields {
			found = appendDifferences(found, append(path, field.Key), before.Get(field.Key), field.Value)
		}
		for _, field := range before.Fields {
			if after.Get(field.Key) == nil {
				found = appendDifferences(found, append(path, field.Key), field.Value, nil)
			}
		}
	case before.Is(template.List) && after.Is(template.List) && len(before.Items) == len(after.Items):
		for i := range after.Items {
			found = appendDifferences(found, append(path, strconv.Itoa(i)), before.Items[i], after.Items[i])
		}
	default:
		found = append(found, Difference{slices.Clone(path), before, after})
	}
	return found
}

// isRecord reports whether a map is compared key by key. A call reads better whole.
func isRecord(n *template.Node) bool {
	call, _ := n.Intrinsic()
	return n.Is(template.Map) && (call == "" || call == "Fn::Transform")
}
