package validate

import (
	"iter"
	"slices"
	"strings"

	"skiff/template"
)

const loopPrefix = "Fn::ForEach::"

// A section is the names that one part of a template declares.
type section struct {
	names  []string
	values map[string]*template.Node
	// starts are the beginnings of the names that loops and macros may add.
	starts []string
}

func readSection(n *template.Node) section {
	s := section{values: map[string]*template.Node{}}
	for _, field := range n.Entries() {
		if strings.HasPrefix(field.Key, "Fn::") {
			s.starts = append(s.starts, starts(field)...)
		} else {
			s.names = append(s.names, field.Key)
			s.values[field.Key] = field.Value
		}
	}
	return s
}

// starts returns what is fixed of the names that a field makes. Of a macro's, nothing is.
func starts(field template.Field) []string {
	if strings.HasPrefix(field.Key, loopPrefix) {
		var all []string
		for _, inner := range field.Value.Get("2").Entries() {
			all = append(all, starts(inner)...)
		}
		return all
	}
	if strings.HasPrefix(field.Key, "Fn::") {
		return []string{""}
	}
	if i := strings.IndexAny(field.Key, "$&"); i >= 0 {
		return []string{field.Key[:i]}
	}
	return []string{field.Key}
}

// mayHave reports whether a name is declared, or may be once loops and macros have run.
func (s section) mayHave(name string) bool {
	return s.values[name] != nil || hasStart(name, s.starts)
}

func hasStart(name string, starts []string) bool {
	return slices.ContainsFunc(starts, func(start string) bool { return strings.HasPrefix(name, start) })
}

// entries yields the entries of a map that no loop makes and no macro may rewrite.
func entries(n *template.Node) iter.Seq2[string, *template.Node] {
	return func(yield func(string, *template.Node) bool) {
		if hasMacro(n) {
			return
		}
		for _, field := range n.Entries() {
			isWritten := !strings.HasPrefix(field.Key, "Fn::") && !hasMacro(field.Value)
			if isWritten && !yield(field.Key, field.Value) {
				return
			}
		}
	}
}
