// Package diff lists where two template values differ.
package diff

import (
	"slices"
	"strconv"

	"skiff/internal/nodes"
	"skiff/template"
)

// A Change is one value that differs. Old is nil if the value was added, and
// New if it was removed.
type Change struct {
	Path     []string // of map keys and list indexes
	Old, New *template.Node
}

// Nodes returns the changes from one value to another, in the order written.
// It enters maps, and lists of equal length.
func Nodes(before, after *template.Node) []Change {
	return appendChanges(nil, nil, before, after)
}

func appendChanges(found []Change, path []string, before, after *template.Node) []Change {
	if before.Equal(after) {
		return found
	}
	switch {
	case comparedByKey(before) && comparedByKey(after):
		for _, field := range after.Fields {
			found = appendChanges(found, append(path, field.Key), before.Get(field.Key), field.Value)
		}
		for _, field := range before.Fields {
			if after.Get(field.Key) == nil {
				found = appendChanges(found, append(path, field.Key), field.Value, nil)
			}
		}
	case before.Is(template.List) && after.Is(template.List) && len(before.Items) == len(after.Items):
		for i := range after.Items {
			found = appendChanges(found, append(path, strconv.Itoa(i)), before.Items[i], after.Items[i])
		}
	default:
		found = append(found, Change{slices.Clone(path), before, after})
	}
	return found
}

// comparedByKey reports whether a map is compared key by key. A call reads better whole.
func comparedByKey(n *template.Node) bool {
	if n.Get("Fn::Transform") != nil {
		return true
	}
	return n.Is(template.Map) && !nodes.IsCall(n)
}
