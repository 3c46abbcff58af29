package flow

import (
	"bytes"
	"cmp"
	"iter"
	"slices"
	"strings"

	"skiff/nested"
	"skiff/template"
)

// users yields the path of each resource, in any stack, of which the given part draws on a source.
func (w *World) users(source string, part func(template.Resource) *template.Node) iter.Seq2[string, template.Resource] {
	return func(yield func(string, template.Resource) bool) {
		for s := range w.Root.All() {
			if s.Template == nil {
				continue
			}
			for _, field := range s.Template.Root.Get("Resources").Entries() {
				r, _ := s.Template.Resource(field.Key)
				if child := s.Child(r.ID); child != nil && child.Template != nil { // what it does with them is seen in there
					r.Properties = r.Properties.With(nil, "Parameters")
				}
				if slices.Contains(s.Sources(w.Lookup, part(r)), source) && !yield(nested.Join(s.Path, r.ID), r) {
					return
				}
			}
		}
	}
}

// pinned returns a note for each hand-written version of a target.
func (w *World) pinned(t *Target, versionType string) (notes []string) {
	if !w.types[versionType] {
		return nil
	}
	for path, r := range w.users(t.path, func(r template.Resource) *template.Node { return r.Properties }) {
		if r.Type == versionType {
			notes = append(notes, "version "+path+", and any alias of it, stays on the old code; AutoPublishAlias would follow")
		}
	}
	return notes
}

// escape says where a layer's or a version's ARN goes that no flow can follow,
// if it does. The attribute is "" for the target's own.
func (w *World) escape(t *Target, attribute string) string {
	source, name := strings.TrimSuffix(t.path+"."+attribute, "."), strings.TrimSuffix(t.ID+"."+attribute, ".")
	for _, a := range w.Artifacts {
		if a.Stack == t.stack && a.Path[len(a.Path)-1] == "Location" && bytes.Contains(a.Blob.Data, []byte(name)) {
			return "an included snippet names " + name
		}
	}
	if slices.Contains(w.Root.Sources(w.Lookup, w.Direct), source) {
		return "a direct resource holds " + name
	}
	if _, known := w.sources[t.stack]; !known {
		w.sources[t.stack] = t.stack.Sources(w.Lookup, t.stack.Template.Root)
	}
	if !slices.Contains(w.sources[t.stack], source) { // spares each of many aliases the search below
		return ""
	}
	for path := range w.users(source, func(r template.Resource) *template.Node {
		if isFunction(r.Type) {
			return r.Properties.With(nil, "Layers")
		}
		return cmp.Or(r.Properties, r.Node) // a loop has no properties
	}) {
		return path + " holds " + name
	}
	for s := range w.Root.All() {
		if s.Template == nil {
			continue
		}
		for _, output := range s.Template.Root.Get("Outputs").Entries() {
			if output.Value.Get("Export") != nil && slices.Contains(s.Sources(w.Lookup, output.Value), source) {
				return "output " + nested.Join(s.Path, output.Key) + " exports " + name
			}
		}
	}
	return ""
}

// hiddenFunction returns a function that a transform made, so that its layers are unknown.
func (w *World) hiddenFunction() (first string) {
	for s := range w.Root.All() {
		deployed := w.Deployed.At(s.Path)
		if s.Template == nil || deployed == nil {
			continue
		}
		for id, resource := range deployed.Resources {
			if path := nested.Join(s.Path, id); resource.Type == lambdaFunction && deployed.Written("Resources", id) == nil && (first == "" || path < first) {
				first = path
			}
		}
	}
	return first
}
