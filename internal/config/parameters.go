package config

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

const (
	includeKey  = "$include"
	filePrefix  = "file://"
	maxIncludes = 100
)

// An override sets a parameter or, with includeKey, names a file of more.
type override struct {
	key, value, origin string
}

// Parameters reads parameter overrides in any of SAM's forms; later ones win.
// It also returns the files that it tried to read, even with an error.
func (v Value) Parameters() (values map[string]string, files []string, err error) {
	r := parameterReader{values: map[string]string{}}
	err = r.read(v, nil)
	return r.values, r.files, err
}

type parameterReader struct {
	values map[string]string
	files  []string
}

// read adds the overrides of v, which was reached through a chain of files.
func (r *parameterReader) read(v Value, chain []string) error {
	overrides, err := v.overrides()
	if err != nil {
		return err
	}
	for _, o := range overrides {
		if o.key != includeKey {
			r.values[o.key] = o.value
			continue
		}
		if err := r.include(o, chain); err != nil {
			return err
		}
	}
	return nil
}

func (r *parameterReader) include(o override, chain []string) error {
	path := filepath.Clean(o.value)
	if len(chain) > 0 && !filepath.IsAbs(path) {
		path = filepath.Join(filepath.Dir(chain[len(chain)-1]), path)
	}
	if slices.Contains(chain, path) {
		return &Error{o.origin, "parameter files include each other: " + strings.Join(append(chain, path), " → ")}
	}
	if len(r.files) == maxIncludes {
		return &Error{o.origin, fmt.Sprintf("more than %d parameter files are included; merge some", maxIncludes)}
	}
	r.files = append(r.files, path)
	root, text, err := readFile(path)
	if _, hasOrigin := errors.AsType[*Error](err); hasOrigin {
		return err
	}
	if err != nil {
		return fmt.Errorf("%s: read parameters: %w", o.origin, err)
	}
	if strings.TrimSpace(text) == "" { // as a failed export leaves it
		return &Error{path, "the file is empty; put parameters or a comment in it"}
	}
	return r.read(root, append(chain, path))
}

// overrides lists what v sets, in order, without reading any file.
func (v Value) overrides() ([]override, error) {
	var all []override
	for _, item := range v.flatten() {
		read := item.wordOverrides
		if item.kind == mapping {
			read = item.mapOverrides
		}
		some, err := read()
		if err != nil {
			return nil, err
		}
		all = append(all, some...)
	}
	return all, nil
}

const (
	overrideForms = `Key=Value, Key="a value", ParameterKey=Key,ParameterValue=Value or file://path`
	unquotedSpace = `what follows the value of %[1]s is not Key=Value; quote a value that has spaces, as in %[1]s="a b"`
)

func (v Value) wordOverrides() ([]override, error) {
	text := strings.Trim(v.text, spaces)
	if path, ok := strings.CutPrefix(text, filePrefix); ok {
		return []override{{includeKey, path, v.origin}}, nil
	}
	var all []override
	for text != "" {
		equals := "="
		if rest, long := strings.CutPrefix(text, "ParameterKey="); long {
			text = rest
			equals = ",ParameterValue="
		}
		key, value, rest, ok := cutPair(text, equals, spaces)
		reversed := key == "ParameterValue" && strings.Contains(value, ",ParameterKey=")
		switch {
		case !ok && len(all) > 0:
			return nil, v.Errorf(unquotedSpace, all[len(all)-1].key)
		case !ok || !isParameterName(key) || reversed:
			return nil, v.Errorf("want %s, with keys of letters and digits", overrideForms)
		case value == "" && strings.HasSuffix(text[:len(text)-len(rest)], "="):
			// Likely an unset shell variable, which must not blank a parameter.
			return nil, v.Errorf(`%[1]s has no value; for an empty one write %[1]s="", and in a shell '%[1]s=""'`, key)
		}
		all = append(all, override{key, value, v.origin})
		text = strings.TrimLeft(rest, spaces)
	}
	return all, nil
}

func (v Value) mapOverrides() ([]override, error) {
	entries := v.items
	key := v.child("ParameterKey")
	value := v.child("ParameterValue")
	if key != nil && value != nil {
		entries = []Value{*value} // the AWS CLI's form
		entries[0].key = key.text
	}
	var all []override
	for _, entry := range entries {
		if entry.key != includeKey && !isParameterName(entry.key) {
			return nil, &Error{entry.origin, "a parameter's name has only letters and digits"}
		}
		var texts []string
		for _, item := range entry.flatten() {
			on, _ := item.Bool()
			switch {
			case item.kind == mapping:
				return nil, entry.Errorf("a parameter's value cannot be a table; quote it if it is JSON")
			case item.kind == boolean && on: // spelled as SAM sends them
				item.text = "True"
			case item.kind == boolean:
				item.text = "False"
			}
			texts = append(texts, item.text)
		}
		if entry.key != includeKey {
			all = append(all, override{entry.key, strings.Join(texts, ","), entry.origin})
			continue
		}
		for _, path := range texts {
			all = append(all, override{includeKey, strings.TrimPrefix(path, filePrefix), entry.origin})
		}
	}
	return all, nil
}

func isParameterName(key string) bool {
	return key != "" && strings.Trim(key, alphanumeric) == ""
}

// written returns the override in a form that reads back as the same.
func (o override) written() Value {
	switch {
	case o.key == includeKey:
		return Text(o.origin, filePrefix+o.value)
	case strings.Contains(o.value, `\`), o.key == "ParameterKey": // a word cannot say these
		return Value{kind: mapping, items: []Value{{kind: scalar, key: o.key, text: o.value}}}
	}
	return Text(o.origin, o.key+`="`+strings.ReplaceAll(o.value, `"`, `\"`)+`"`)
}
