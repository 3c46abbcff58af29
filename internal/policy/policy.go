// Package policy compares documents in IAM's policy language.
package policy

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"skiff/internal/nodes"
	"skiff/template"
)

// JSON returns a document as AWS takes it. A template may have it as text or as an object.
func JSON(document *template.Node) string {
	if document == nil || document.Is(template.String) {
		return document.Scalar()
	}
	return document.String()
}

// Canonical returns a document without what AWS may spell otherwise when it is
// read back. A scalar that is no document stays as it is.
func Canonical(document *template.Node) *template.Node {
	if strings.HasPrefix(strings.TrimSpace(document.Scalar()), "{") {
		if parsed, err := template.ParseValue("a policy", []byte(document.Text)); err == nil {
			document = parsed
		}
	}
	if document.Get("Version").Scalar() == "2008-10-17" { // the default
		document = document.With(nil, "Version")
	}
	return canonical(document, false)
}

// canonical makes text of each scalar, and takes a list of one for that one.
// AWS lists principals in any order, and gives an account as its root's ARN.
func canonical(n *template.Node, isPrincipal bool) *template.Node {
	switch {
	case len(n.Items) == 1:
		return canonical(n.Items[0], isPrincipal)
	case n.Is(template.List):
		list := nodes.Convert(n, func(item *template.Node) *template.Node { return canonical(item, isPrincipal) })
		if isPrincipal {
			slices.SortFunc(list.Items, func(a, b *template.Node) int { return cmp.Compare(a.Text, b.Text) })
		}
		return list
	case n.Is(template.Map):
		object := template.NewMap()
		for _, field := range n.Fields {
			value := canonical(field.Value, isPrincipal || field.Key == "Principal" || field.Key == "NotPrincipal")
			object.Fields = append(object.Fields, template.Field{Key: field.Key, Value: value})
		}
		return object
	}
	if parts := strings.Split(n.Text, ":"); isPrincipal && len(parts) == 6 && parts[5] == "root" {
		return template.NewString(parts[4])
	}
	return template.NewString(n.Text)
}

// Narrows reports whether going from one canonical document to another surely allows nothing new.
func Narrows(from, to *template.Node) bool {
	return from != nil && within(to, from, "Allow") && within(from, to, "Deny")
}

// within reports whether each statement of an effect in one document is covered by one in another.
func within(inner, outer *template.Node, effect string) bool {
	others := nodes.OneOrMore(outer.Get("Statement"))
	for _, statement := range nodes.OneOrMore(inner.Get("Statement")) {
		coversIt := func(other *template.Node) bool { return covers(other, statement) }
		if statement.Get("Effect").Scalar() == effect && !slices.ContainsFunc(others, coversIt) {
			return false
		}
	}
	return true
}

// covers reports whether a statement says all that another does.
func covers(wide, narrow *template.Node) bool {
	for _, key := range []string{"Action", "Resource"} {
		for _, name := range nodes.OneOrMore(narrow.Get(key)) {
			matchesIt := func(pattern *template.Node) bool { return matches(pattern.Text, name.Text) }
			if !slices.ContainsFunc(nodes.OneOrMore(wide.Get(key)), matchesIt) {
				return false
			}
		}
		wide = wide.With(nil, key)
		narrow = narrow.With(nil, key)
	}
	return wide.With(nil, "Sid").Equal(narrow.With(nil, "Sid"))
}

func matches(pattern, name string) bool {
	matched, _ := regexp.MatchString("^"+strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*")+"$", name)
	return matched
}
