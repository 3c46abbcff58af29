package wire

import (
	"crypto/rand"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"skiff/internal/blob"
	"skiff/template"
)

// Value returns what p points to, or zero.
func Value[T any](p *T) (v T) {
	if p != nil {
		v = *p
	}
	return v
}

// Optional returns nil for zero, which leaves a field out of a reply.
func Optional[T comparable](v T) *T {
	var zero T
	if v == zero {
		return nil
	}
	return &v
}

// A Table is a map that makes itself when first written to.
type Table[T any] map[string]T

func (t *Table[T]) made() Table[T] {
	if *t == nil {
		*t = Table[T]{}
	}
	return *t
}

// Put sets an entry.
func (t *Table[T]) Put(key string, v T) { t.made()[key] = v }

// PutAll sets several entries.
func (t *Table[T]) PutAll(entries map[string]T) {
	for key, v := range entries {
		t.Put(key, v)
	}
}

// Delete removes the entries that exist among keys.
func (t Table[T]) Delete(keys ...string) {
	for _, key := range keys {
		delete(t, key)
	}
}

// Keys returns the keys in order.
func (t Table[T]) Keys() []string { return slices.Sorted(maps.Keys(t)) }

// Page returns the items from where token says, and the token for the rest.
func Page[T any](items []T, token *string, size int) ([]T, *string) {
	start, _ := strconv.Atoi(Value(token))
	items = items[min(max(start, 0), len(items)):]
	if len(items) <= size {
		return items, nil
	}
	return items[:size], new(strconv.Itoa(start + size))
}

// RandomID returns n lower-case letters and digits, 26 at most.
func RandomID(n int) string { return strings.ToLower(rand.Text()[:n]) }

// NewRevisionID returns a value for a field that must differ after each change.
func NewRevisionID() *string { return new(RandomID(26)) }

// Fingerprint returns 10 hex digits that depend on the meaning of nodes, and
// not on the order of their keys.
func Fingerprint(nodes ...*template.Node) string {
	var generic any
	_ = json.Unmarshal([]byte(template.NewList(nodes...).String()), &generic) // String writes JSON
	sorted, _ := json.Marshal(generic)
	return blob.Sum(sorted).String()[:10]
}
