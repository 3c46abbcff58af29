// Package config reads and saves SAM's settings: samconfig, parameter files,
// and the small languages of parameter overrides, tags and metadata.
//
// A value may be a secret, so an error names its place and never its text.
package config

import (
	"fmt"
	"strconv"
	"strings"
)

// An Error is a mistake in a setting.
type Error struct {
	Origin string // a file and line, a flag or a variable
	Cause  string
}

func (e *Error) Error() string { return e.Origin + ": " + e.Cause }

type kind int

const (
	null kind = iota
	scalar
	boolean
	list
	mapping
)

// A Value is a setting as it was written. Scalars keep their spelling, so that
// an account id keeps its leading zero and version 1.10 is not 1.1.
type Value struct {
	origin string
	kind   kind
	text   string
	items  []Value // of a list or a mapping
	key    string  // in the mapping that holds this value
}

// Text returns a scalar that came from origin.
func Text(origin, text string) Value {
	return Value{origin: origin, kind: scalar, text: text}
}

// Bool returns a boolean that came from origin.
func Bool(origin string, on bool) Value {
	return Value{origin: origin, kind: boolean, text: strconv.FormatBool(on)}
}

// Append returns a list of v's items and one more scalar.
func (v Value) Append(origin, text string) Value {
	return Value{origin: origin, kind: list, items: append(v.items, Text(origin, text))}
}

// Errorf returns an *Error that names where v was written.
func (v Value) Errorf(format string, args ...any) error {
	cause := fmt.Sprintf(format, args...)
	if v.key != "" {
		cause = v.key + ": " + cause
	}
	return &Error{Origin: v.origin, Cause: cause}
}

// Text returns a scalar's text.
func (v Value) Text() (string, error) {
	if v.kind == list || v.kind == mapping {
		return "", v.Errorf("want one value, not a list or a table")
	}
	return v.text, nil
}

// Bool reads a switch.
func (v Value) Bool() (bool, error) {
	switch strings.ToLower(v.text) {
	case "true", "yes", "on", "1":
		return true, nil
	case "false", "no", "off", "0":
		return false, nil
	}
	return false, v.Errorf("want true or false")
}

// Strings reads a list of scalars, or a lone one. It leaves out empty ones,
// and never returns nil without an error.
func (v Value) Strings() ([]string, error) {
	texts := []string{}
	for _, item := range v.flatten() {
		text, err := item.Text()
		if err != nil {
			return nil, err
		}
		if text != "" {
			texts = append(texts, text)
		}
	}
	return texts, nil
}

// flatten returns what nested lists hold, or else v alone.
func (v Value) flatten() []Value {
	if v.kind != list {
		return []Value{v}
	}
	var leaves []Value
	for _, item := range v.items {
		leaves = append(leaves, item.flatten()...)
	}
	return leaves
}

// child returns the entry of a mapping that has this very key, or nil.
func (v Value) child(key string) *Value {
	for i := range v.items {
		if v.kind == mapping && v.items[i].key == key {
			return &v.items[i]
		}
	}
	return nil
}

// add puts an entry in a mapping.
func (v *Value) add(key string, entry Value) error {
	if first := v.child(key); first != nil {
		return &Error{entry.origin, fmt.Sprintf("%q is set already, at %s; keep one of the two", key, first.origin)}
	}
	entry.key = key
	v.items = append(v.items, entry)
	return nil
}
