// Package exec makes types of direct resources from the programs that a
// template names as providers. docs/providers.md has their protocol, which
// later releases must keep.
package exec

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"skiff/internal/build/paths"
	"skiff/internal/direct"
	"skiff/internal/textfile"
	"skiff/internal/workspace"
	"skiff/template"
)

// A Mode says whether and how providers run.
type Mode int

// The modes.
const (
	Forbidden Mode = iota
	Sandboxed      // with none of the user's AWS settings
	Allowed
)

var errForbidden = errors.New("its provider could reach real services, so --sandbox does not run it; " +
	"add --run-providers to run it with fake AWS credentials")

// A provider is one entry of the block.
type provider struct {
	typeName string
	args     []string
	dir      string
	timeout  time.Duration
	mode     Mode
}

// Types checks a template's block of providers, which may be nil, and returns their types.
func Types(t *template.Template, block *template.Node, mode Mode) (direct.Types, error) {
	if block != nil && !block.Is(template.Map) && !block.Is(template.Null) {
		return nil, fmt.Errorf("%s: %s must be a map from types to providers", t.Position(block), workspace.ProvidersBlock)
	}
	types := direct.Types{}
	var problems []error
	for _, field := range block.Entries() {
		p := provider{typeName: field.Key, mode: mode}
		definition, err := p.parse(t, field.Value)
		types[field.Key] = definition
		problems = append(problems, err)
	}
	return types, errors.Join(problems...)
}

func (p provider) parse(t *template.Template, entry *template.Node) (direct.Type, error) {
	var problems []error
	refuse := func(key, format string, args ...any) {
		position := t.Position(cmp.Or(entry.Get(key), entry))
		problems = append(problems, fmt.Errorf("%s: %s: %s", position, p.typeName, fmt.Sprintf(format, args...)))
	}
	if !regexp.MustCompile(`^[\w@-]+(::[\w@-]+)+$`).MatchString(p.typeName) || direct.IsReserved(p.typeName) {
		refuse("", "a provider cannot have that name; give one such as Custom::Flag")
	}
	keys := []string{"Command", "Directory", "Schema", "Timeout"}
	for _, field := range entry.Entries() {
		if !slices.Contains(keys, field.Key) {
			refuse(field.Key, "%s has no meaning here; use %s", field.Key, strings.Join(keys, ", "))
		}
	}
	var err error
	p.args, err = workspace.Words(entry.Get("Command"))
	if err != nil {
		refuse("Command", "Command %v", err)
	}
	p.dir, err = workspace.ProviderDir(t, entry)
	isWritten := cmp.Or(entry.Get("Directory"), template.NewString(".")).Text != ""
	if err != nil || !isWritten || !paths.IsDir(p.dir) {
		refuse("Directory", "Directory must be the path of a folder")
	}
	seconds, err := strconv.Atoi(cmp.Or(entry.Get("Timeout"), template.NewString("60")).Text)
	if err != nil || seconds < 1 || seconds > 3600 {
		refuse("Timeout", "Timeout must be a number of seconds from 1 to 3600")
	}
	p.timeout = time.Duration(seconds) * time.Second
	file, schema, err := p.readSchema(t, entry.Get("Schema"))
	if err != nil {
		refuse("Schema", "Schema: %v", err)
		return direct.Type{}, errors.Join(problems...)
	}
	problems = append(problems, direct.CheckSchema(file, schema))

	definition := direct.Type{Schema: []byte(schema.String()), DataSource: true, Custom: true}
	definition.Open = func(s direct.Subject) direct.Client { return client{p, s, definition} }
	if p.mode == Forbidden {
		definition.Refusal = errForbidden
	}
	return definition, errors.Join(problems...)
}

// readSchema returns a schema that is written in place or in a file, and the name of the file that holds it.
func (p provider) readSchema(t *template.Template, written *template.Node) (string, *template.Node, error) {
	if !written.Is(template.String) {
		return t.Name, cmp.Or(written, template.NewMap()), nil
	}
	text, err := textfile.Read(paths.Resolve(p.dir, written.Text), template.MaxSize)
	if err != nil {
		return "", nil, err
	}
	schema, err := template.ParseValue(written.Text, text)
	return written.Text, cmp.Or(schema, template.NewString("")), err
}
