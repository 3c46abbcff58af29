package sandbox

import (
	"crypto/rand"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"skiff/internal/archive"
	"skiff/template"
)

// value returns what p points to, or zero.
func value[T any](p *T) (v T) {
	if p != nil {
		v = *p
	}
	return v
}

// optional returns nil for zero, which leaves a field out of a reply.
func optional[T comparable](v T) *T {
	if v == *new(T) {
		return nil
	}
	return &v
}

// A table is a map that makes itself when first written to.
type table[T any] map[string]T

func (t *table[T]) put(key string, v T) T {
	if *t == nil {
		*t = table[T]{}
	}
	(*t)[key] = v
	return v
}

func (t table[T]) keys() []string { return slices.Sorted(maps.Keys(t)) }

// obtain returns an entry of a table, which it adds if need be.
func obtain[T any](t *table[*T], key string) *T {
	if v := (*t)[key]; v != nil {
		return v
	}
	return t.put(key, new(T))
}

// randomID returns n lower-case letters and digits, 26 at most.
func randomID(n int) string { return strings.ToLower(rand.Text()[:n]) }

func text(s string) *template.Node { return template.NewString(s) }

func ref(id string) *template.Node { return object{"Ref": text(id)}.node() }

// An object is a map node in the making. Its nil values are left out.
type object map[string]*template.Node

func (o object) node() *template.Node {
	n := template.NewMap()
	for _, key := range slices.Sorted(maps.Keys(o)) {
		n = n.With(o[key], key)
	}
	return n
}

// fingerprint returns 10 hex digits that depend on the meaning of nodes, and
// not on the order of their keys.
func fingerprint(nodes ...*template.Node) string {
	var generic any
	_ = json.Unmarshal([]byte(template.NewList(nodes...).String()), &generic) // String writes JSON
	sorted, _ := json.Marshal(generic)
	return archive.Sum(sorted).String()[:10]
}
