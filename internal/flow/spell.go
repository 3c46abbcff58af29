package flow

import (
	"slices"
	"strconv"
	"strings"
	"sync"

	"skiff/internal/stack"
	"skiff/template"
)

// A template and AWS spell the same value in different ways. These helpers give
// a Flatten or a Canonical one spelling for both.

// Pick returns some properties as settings, spelled as Encode spells them.
func Pick(properties *template.Node, names ...string) Settings {
	picked := Settings{}
	for _, name := range names {
		if value := Compact(Text(properties.Get(name))); value != nil {
			picked[name] = value
		}
	}
	return picked
}

// MayBeRespelled reports whether CloudFormation may pass a number on as other text: 1.1 for 1.10, or 1.0E-4 for 0.0001.
func MayBeRespelled(n *template.Node) bool {
	if !n.Is(template.Number) || !strings.Contains(n.Text, ".") {
		return false
	}
	value, _ := strconv.ParseFloat(n.Text, 64)
	return value < 1e-3 || value >= 1e7 || strconv.FormatFloat(value, 'f', -1, 64) != n.Text
}

// Literal returns a function that gives the settings in a constant JSON object. They must not be changed.
func Literal(object string) func() Settings {
	return sync.OnceValue(func() Settings {
		parsed, err := template.ParseValue("a literal", []byte(object))
		if err != nil {
			panic(err)
		}
		all := Settings{}
		for _, field := range parsed.Entries() {
			all[field.Key] = Text(field.Value)
		}
		return all
	})
}

// Resetting returns changes in which each removal is the value that resets the setting.
func (s Settings) Resetting(resets Settings) Settings {
	all := s.With(nil)
	for name, value := range s {
		if value == nil {
			all[name] = resets[name]
		}
	}
	return all
}

// OrDefault returns a map with a text at a path, unless it has a value there, or cannot be computed.
func OrDefault(n *template.Node, text string, path ...string) *template.Node {
	if !stack.Known(n) || n.Get(path...) != nil {
		return n
	}
	return n.With(template.NewString(text), path...)
}

// Sorted returns a list whose order means nothing to AWS in one order. Any other value stays as it is.
func Sorted(n *template.Node) *template.Node {
	if !n.Is(template.List) {
		return n
	}
	key := func(item *template.Node) string { return item.Scalar() + item.Get("Name").Scalar() }
	byKey := func(a, b *template.Node) int { return strings.Compare(key(a), key(b)) }
	return template.NewList(slices.SortedStableFunc(slices.Values(n.Items), byKey)...)
}

// ParseJSON returns a document that may be given as text as a value, so that its layout does not count.
func ParseJSON(n *template.Node) *template.Node {
	if !n.Is(template.String) || !stack.Known(n) {
		return n
	}
	parsed, err := template.ParseValue("a document", []byte(n.Text))
	if err != nil || !parsed.Is(template.Map) || !stack.Known(parsed) {
		return n
	}
	return parsed
}
