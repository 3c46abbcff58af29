package app

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"skiff/internal/nodes"
	"skiff/internal/suggest"
	"skiff/internal/textfile"
	"skiff/internal/workspace"
	"skiff/template"
)

// maxStacks bounds what runs side by side.
const maxStacks = 200

// A key becomes part of a stack's name, and of paths and references.
var validKey = regexp.MustCompile(`^[A-Za-z0-9][-A-Za-z0-9]*$`)

var validName = regexp.MustCompile(`^[A-Za-z][-A-Za-z0-9]*$`)

// A fileReader reads an app's YAML file, and collects every mistake in it.
type fileReader struct {
	path     string
	mistakes []error
}

// Load reads an app's file. Even with an error it returns an app, for its Inputs.
func Load(path string) (*App, error) {
	a := &App{File: path, Inputs: workspace.Absolute([]string{path})}
	root, err := readYAML(path)
	if err != nil {
		return a, err
	}
	stacks := root.Get("stacks").Entries()
	if len(stacks) == 0 || len(stacks) > maxStacks {
		const example = "stacks: {api: {template: api/template.yaml}}"
		return a, fmt.Errorf("%s: an app lists 1 to %d stacks by key, as in %q", path, maxStacks, example)
	}
	f := &fileReader{path: path}
	f.checkFields(root, "stacks")
	for _, field := range stacks {
		a.Stacks = append(a.Stacks, f.stack(field.Key, field.Value))
	}
	return a, errors.Join(f.mistakes...)
}

func (f *fileReader) stack(key string, n *template.Node) *Stack {
	f.checkFields(n, "template", "name", "region", "config-env", "parameters", "tags", "after")
	s := &Stack{
		Key:        key,
		Position:   f.position(n),
		Name:       f.text(n.Get("name")),
		Region:     f.plain(n.Get("region")),
		ConfigEnv:  f.plain(n.Get("config-env")),
		Parameters: map[string]Value{},
	}
	if !validKey.MatchString(key) {
		f.failf(n, "%q cannot be a stack's key; use letters, digits and hyphens", key)
	}
	if s.Name != "" && !validName.MatchString(s.Name) {
		const rule = "start with a letter, and use letters, digits and hyphens"
		f.failf(n.Get("name"), "%q cannot be a stack's name; %s", s.Name, rule)
	}
	path := f.text(n.Get("template"))
	if path == "" {
		f.failf(n, "stack %s names no template; add template: PATH", key)
	}
	s.Template = textfile.Resolve(f.path, path)
	for _, field := range f.entries(n.Get("parameters")) {
		value, err := parseValue(f.position(field.Value), f.list(field.Value))
		f.mistakes = append(f.mistakes, err)
		s.Parameters[field.Key] = value
	}
	if n.Get("tags").Is(template.Map) {
		s.Tags = map[string]string{}
	}
	for _, field := range f.entries(n.Get("tags")) {
		s.Tags[field.Key] = f.plain(field.Value)
	}
	for _, item := range oneOrMore(n.Get("after")) {
		s.After = append(s.After, Dependency{Key: f.text(item), Position: f.position(item)})
	}
	return s
}

func (f *fileReader) checkFields(n *template.Node, known ...string) {
	for _, field := range f.entries(n) {
		if !slices.Contains(known, field.Key) {
			hint := suggest.Hint(field.Key, known)
			f.failf(field.Value, "there is no setting %s%s; use %s", field.Key, hint, strings.Join(known, ", "))
		}
	}
}

func (f *fileReader) entries(n *template.Node) []template.Field {
	if !isAbsent(n) && !n.Is(template.Map) {
		f.failf(n, "want a map of names to values")
	}
	return n.Entries()
}

// text returns a scalar. It may be a secret, so no mistake quotes it.
func (f *fileReader) text(n *template.Node) string {
	if nodes.IsCollection(n) {
		f.failf(n, "want text, not a list or a map")
	}
	return n.Scalar()
}

// plain is text for a setting in which nothing is filled in.
func (f *fileReader) plain(n *template.Node) string {
	if strings.Contains(n.Scalar(), "${") {
		f.failf(n, "only a parameter can take a ${key.Output}; write the value out")
	}
	return f.text(n)
}

// list returns a scalar, or a list as CloudFormation takes one.
func (f *fileReader) list(n *template.Node) string {
	var items []string
	for _, item := range oneOrMore(n) {
		items = append(items, f.text(item))
	}
	return strings.Join(items, ",")
}

func (f *fileReader) position(n *template.Node) string {
	return fmt.Sprintf("%s:%d", f.path, n.Line)
}

func (f *fileReader) failf(n *template.Node, format string, args ...any) {
	f.mistakes = append(f.mistakes, fmt.Errorf("%s: %s", f.position(n), fmt.Sprintf(format, args...)))
}

func isAbsent(n *template.Node) bool { return n == nil || n.Is(template.Null) }

func oneOrMore(n *template.Node) []*template.Node {
	if isAbsent(n) || n.Is(template.List) {
		return n.Elements()
	}
	return []*template.Node{n}
}
