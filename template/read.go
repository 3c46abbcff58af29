package template

import (
	"fmt"
	"strings"

	"skiff/internal/textfile"
)

// Limits on input, all well above what CloudFormation takes.
const (
	// MaxSize is the size in bytes of the largest document that is read.
	MaxSize       = 8 << 20
	maxSeparators = 500_000
	maxDepth      = 200
	maxKeys       = 5000    // in one map
	maxComputed   = 8 << 20 // the bytes that intrinsic functions make for one value
	maxResources  = 2500
	maxWarnings   = 100
	maxExpanded   = 32 << 20 // roughly the bytes of the document with its aliases expanded
)

// valueOverhead is what a value counts for in a limit, beside the bytes of its text.
const valueOverhead = 32

// ReadFile reads the template in a YAML or JSON file.
func ReadFile(path string) (*Template, error) {
	data, err := textfile.Read(path, MaxSize)
	if err != nil {
		return nil, err
	}
	return Parse(path, data)
}

// Parse reads a YAML or JSON template. The name is used in messages.
func Parse(name string, data []byte) (*Template, error) {
	reader := reader{name: name}
	root, err := reader.document(data)
	if err != nil {
		return nil, err
	}
	t := &Template{Name: name, Root: root, Warnings: reader.warnings, Shadowed: reader.shadowed}
	return t, t.check()
}

// ParseValue reads any YAML or JSON document as CloudFormation would.
func ParseValue(name string, data []byte) (*Node, error) {
	return (&reader{name: name}).document(data)
}

// A reader turns one document into nodes.
type reader struct {
	name     string
	warnings []string
	shadowed []Shadowed
	expanded int
}

func (r *reader) errorf(line int, format string, args ...any) error {
	return fmt.Errorf("%s:%d: %s", r.name, max(line, 1), fmt.Sprintf(format, args...))
}

func (r *reader) document(data []byte) (*Node, error) {
	if len(data) > MaxSize {
		return nil, fmt.Errorf("%s: larger than the limit of %d MB; split it up", r.name, MaxSize>>20)
	}
	text := textfile.Decode(data)
	if line := textfile.NotUTF8(text); line > 0 {
		return nil, r.errorf(line, "not UTF-8 text; save the file as UTF-8")
	}
	// The YAML library holds all of a document before any of it can be counted.
	if strings.Count(text, ",")+strings.Count(text, "\n") > maxSeparators {
		return nil, fmt.Errorf("%s: more than %d lines and commas; split it up", r.name, maxSeparators)
	}
	if !strings.HasPrefix(strings.TrimSpace(text), "{") {
		return r.yaml(text)
	}
	root, jsonErr := r.json(text)
	if jsonErr == nil {
		return root, nil
	}
	*r = reader{name: r.name}
	if root, err := r.yaml(text); err == nil { // YAML's flow style starts with a brace too
		return root, nil
	}
	return nil, jsonErr
}

// count charges a value against the limits.
func (r *reader) count(line, depth int, text string) error {
	r.expanded += valueOverhead + len(text)
	if r.expanded > maxExpanded {
		return r.errorf(line, "too large with its aliases expanded; use fewer aliases, or split it up")
	}
	if depth > maxDepth {
		return r.errorf(line, "values nest more than %d deep; check for an alias inside its own anchor", maxDepth)
	}
	return nil
}

// A mapBuilder collects the fields of a map. Of two equal keys the last wins.
type mapBuilder struct {
	reader *reader
	node   *Node
	seen   map[string]keyPlace
}

type keyPlace struct{ index, line int }

func (r *reader) newMap(line int) mapBuilder {
	return mapBuilder{r, &Node{Kind: Map, Line: line}, map[string]keyPlace{}}
}

func (m mapBuilder) has(key string) bool {
	_, ok := m.seen[key]
	return ok
}

func (m mapBuilder) add(key string, line int, value *Node) {
	if value.KeyLine == 0 { // else it is merged in from another map
		value.KeyLine = line
	}
	first, repeated := m.seen[key]
	if !repeated {
		m.seen[key] = keyPlace{len(m.node.Fields), line}
		m.node.Fields = append(m.node.Fields, Field{key, value})
		return
	}
	m.reader.shadowed = append(m.reader.shadowed, Shadowed{m.node.Fields[first.index], value})
	m.node.Fields[first.index].Value = value
	if len(m.reader.warnings) < maxWarnings {
		warning := m.reader.errorf(line, "key %q repeats line %d; the last one wins", key, first.line)
		m.reader.warnings = append(m.reader.warnings, warning.Error())
	}
}

func (m mapBuilder) done() (*Node, error) {
	if len(m.node.Fields) > maxKeys {
		return nil, m.reader.errorf(m.node.Line, "a map has more than %d keys; split it up", maxKeys)
	}
	return longForm(m.node), nil
}
