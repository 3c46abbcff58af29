package config

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"skiff/internal/textfile"
)

var errLayout = errors.New("its table is written in a form that cannot be edited safely; set it by hand")

// Edited returns the file's text with the given settings saved for a command,
// and all else kept. Overrides of the secret parameters are left out.
func (f *File) Edited(command string, given Table, secret []string) (string, error) {
	format, err := formatOf(f.Path)
	if err != nil {
		return "", err
	}
	if format.set == nil {
		return "", &Error{f.Path, "settings can be saved only as TOML or YAML"}
	}
	text := textfile.WithLineFeeds(f.text)
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	if len(f.root.items) == 0 {
		text += format.empty
	}
	edited := &File{Path: f.Path, env: f.env, text: text, root: f.root}

	own := f.Table(command)
	shared := f.Table(global)
	for _, key := range slices.Sorted(maps.Keys(given)) {
		v := given[key]
		table := command
		old, inOwnTable := own[key]
		switch {
		case key == overridesKey:
			v, err = savedOverrides(old, v, secret)
			if err != nil {
				return "", err
			}
			if len(v.items) == 0 {
				continue
			}
		case inOwnTable: // it stays there, where it hides the global one
		case shared[key].kind != null && same(v, shared[key]):
			continue
		case key == regionKey:
			table = global
		}
		if err := edited.set(format, table, key, v); err != nil {
			return "", fmt.Errorf("%s: save %s: %w", f.Path, key, err)
		}
	}
	if strings.Contains(f.text, "\r\n") {
		return strings.ReplaceAll(edited.text, "\n", "\r\n"), nil
	}
	return edited.text, nil
}

// set changes one setting, and reads the result back: an inline table or a
// YAML merge could otherwise turn the edit into a broken or different file.
func (f *File) set(format format, command, key string, v Value) error {
	_, path := f.find(f.env, command, "parameters", key)
	text, err := format.set(f.text, path, v)
	if err != nil {
		return err
	}
	before := f.root
	f.root, err = parse(f.Path, text)
	if err != nil {
		return errLayout
	}
	if saved, _ := f.find(path...); !same(saved, v) || !keeps(f.root, before, path) {
		return errLayout
	}
	f.text = text
	return nil
}

// keeps reports whether after has all that before had, apart from the value at path.
func keeps(after, before Value, path []string) bool {
	if len(path) == 0 {
		return true
	}
	for _, old := range before.items {
		kept := after.child(old.key)
		switch {
		case kept == nil:
			return false
		case old.key == path[0]:
			if !keeps(*kept, old, path[1:]) {
				return false
			}
		case !same(*kept, old):
			return false
		}
	}
	return true
}

// savedOverrides lays the given overrides over the saved ones, as a run would.
func savedOverrides(saved, given Value, secret []string) (Value, error) {
	all, err := saved.overrides()
	if err != nil {
		return Value{}, err
	}
	added, err := given.overrides()
	if err != nil {
		return Value{}, err
	}
	for _, o := range added {
		if slices.Contains(secret, o.key) {
			continue
		}
		all = append(slices.DeleteFunc(all, o.replaces), o)
	}
	v := Value{kind: list}
	for _, o := range all {
		v.items = append(v.items, o.written())
	}
	return v, nil
}

// replaces reports whether o sets the same parameter as old, or names the same file.
func (o override) replaces(old override) bool {
	if o.key == includeKey {
		return old.key == includeKey && old.value == o.value
	}
	return old.key == o.key
}

func same(a, b Value) bool {
	return reflect.DeepEqual(a.decoded(), b.decoded())
}

// decoded returns v as an encoder takes it.
func (v Value) decoded() any {
	switch v.kind {
	case boolean:
		return strings.EqualFold(v.text, "true")
	case list:
		items := make([]any, len(v.items))
		for i, item := range v.items {
			items[i] = item.decoded()
		}
		return items
	case mapping:
		entries := map[string]any{}
		for _, entry := range v.items {
			entries[entry.key] = entry.decoded()
		}
		return entries
	}
	return v.text
}
