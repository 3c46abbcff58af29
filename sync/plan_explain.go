package sync

import (
	"encoding/json"
	"slices"
	"strings"

	"skiff/nested"
	"skiff/sanitize"
	"skiff/template"
)

const wholeResource = "resource"

// explain words a difference: "Orders/Api: Timeout 3 → 10".
func explain(s *nested.Stack, deployed *template.Template, d sanitize.Difference) reason {
	r, path := reason{Resource: s.Path}, d.Path
	r.Old, r.New = shorten(show(d.Old), show(d.New))
	if len(path) > 1 && path[0] == "Resources" {
		r.Resource, path = nested.Join(s.Path, path[1]), path[2:]
		if len(path) == 0 {
			r.What, r.Old, r.New = wholeResource, d.Old.Get("Type").Scalar(), d.New.Get("Type").Scalar()
			return r
		}
		if len(path) > 1 && path[0] == "Properties" {
			path = path[1:]
		}
	}
	r.What = strings.Join(path, ".")
	if sanitize.Packaged(d.Old) && sanitize.Packaged(d.New) {
		return reason{Resource: r.Resource, What: "the content of " + r.What + " changed"}
	}
	declaring := []*template.Template{s.Template, deployed}
	if child := s.Child(strings.TrimPrefix(r.Resource, s.Path+"/")); r.Resource != s.Path && child != nil {
		declaring = []*template.Template{child.Template}
	}
	if (path[0] == "Parameters" || path[0] == "Properties") && slices.ContainsFunc(declaring, func(t *template.Template) bool { return mayHide(t, path[1:]) }) {
		return reason{Resource: r.Resource, What: r.What + " changed"}
	}
	return r
}

// mayHide reports whether a path below a template's parameters may lead to a secret.
func mayHide(t *template.Template, path []string) bool {
	return t == nil || slices.ContainsFunc(t.Parameters(), func(p template.Parameter) bool { return p.NoEcho && (len(path) == 0 || path[0] == p.Name) })
}

// show spells a value. Quotes stay where they tell text from a number, or show its spaces.
func show(n *template.Node) string {
	if n == nil {
		return ""
	}
	text := n.String()
	if text == `"`+n.Text+`"` && n.Text == strings.TrimSpace(n.Text) && n.Text != "" && !json.Valid([]byte(n.Text)) {
		return n.Text
	}
	return text
}

// shorten cuts two long values down to where they start to differ.
func shorten(before, after string) (string, string) {
	const longest, lead = 100, 20
	a, b, same := []rune(before), []rune(after), 0
	for same < min(len(a), len(b)) && a[same] == b[same] {
		same++
	}
	cut := func(text []rune) string {
		if max(len(a), len(b)) > longest && same > lead {
			text = append([]rune("…"), text[same-lead:]...)
		}
		if len(text) > longest {
			return string(text[:longest]) + "…"
		}
		return string(text)
	}
	return cut(a), cut(b)
}
