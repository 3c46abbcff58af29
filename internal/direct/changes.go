package direct

import (
	"slices"
	"strings"

	"skiff/template"
)

// Changes returns the dotted paths at which two sets of normalized properties
// differ, sorted. A path enters every map and no list, as in ReplaceOnChanges,
// so a first tag is a change to that tag and not to all of Tags.
func Changes(live, wanted *template.Node) []string {
	var paths []string
	var compare func(path string, live, wanted *template.Node)
	compare = func(path string, live, wanted *template.Node) {
		keys := map[string]bool{}
		for _, field := range slices.Concat(live.Entries(), wanted.Entries()) {
			keys[field.Key] = true
		}
		if len(keys) == 0 || isLeaf(live) || isLeaf(wanted) {
			if !live.Equal(wanted) {
				paths = append(paths, strings.TrimPrefix(path, "."))
			}
			return
		}
		for key := range keys {
			compare(path+"."+key, live.Get(key), wanted.Get(key))
		}
	}
	compare("", live, wanted)
	slices.Sort(paths)
	return slices.Compact(paths)
}

func isLeaf(n *template.Node) bool { return n != nil && !n.Is(template.Map) }

// Replaces reports whether a change at any of the paths takes a new instance.
func (r Resource) Replaces(changed []string) bool {
	for _, immutable := range slices.Concat(r.Definition.Immutable, r.replaceOnChanges) {
		for _, path := range changed {
			if within(path, immutable) || within(immutable, path) {
				return true
			}
		}
	}
	return false
}

// within reports whether a path is another, or lies below it.
func within(path, other string) bool {
	return other == "" || strings.HasPrefix(path+".", other+".")
}
