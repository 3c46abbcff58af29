package config

import (
	"fmt"
	"path/filepath"
	"strings"

	"skiff/internal/textfile"
)

// Limits on one file. Real ones hold a few kilobytes.
const (
	maxBytes  = 1 << 20 // also once aliases are expanded
	maxValues = 10_000
)

// A format is a language that settings are kept in.
type format struct {
	parse func(src *source) (Value, error)
	// set returns text with the key at path set, and all else kept.
	set func(text string, path []string, v Value) (string, error)
	// empty is a samconfig with no settings.
	empty string
}

func formatOf(path string) (format, error) {
	switch strings.ToLower(filepath.Ext(path)) {
	case ".toml":
		return format{parseTOML, setTOML, "version = 0.1\n"}, nil
	case ".yaml", ".yml":
		return format{parseYAML, setYAML, "version: 0.1\n"}, nil
	case ".json":
		return format{parse: parseYAML}, nil
	}
	return format{}, &Error{path, "the name must end in .toml, .yaml, .yml or .json"}
}

// A source is a text being parsed, and how much it has yielded so far.
type source struct {
	path, text    string
	values, bytes int
}

func (s *source) origin(line int) string {
	return fmt.Sprintf("%s:%d", s.path, line)
}

func (s *source) originAt(offset int) string {
	return s.origin(1 + strings.Count(s.text[:offset], "\n"))
}

// invalid reports a syntax error.
func (s *source) invalid(line int, language, cause string) error {
	advice := textfile.Advice(s.text, line)
	if language == "YAML" {
		advice = textfile.YAMLAdvice(s.text, line)
	}
	return &Error{s.origin(line), strings.TrimSuffix("not valid "+language+": "+cause+"; "+advice, "; ")}
}

// count charges one value to the file's limits.
func (s *source) count(v Value) error {
	s.values++
	s.bytes += len(v.text)
	if s.values > maxValues || s.bytes > maxBytes {
		return v.Errorf("the file expands to more than %d values or 1 MiB; make it smaller", maxValues)
	}
	return nil
}

// readFile returns what a file holds, and its text as UTF-8.
func readFile(path string) (root Value, text string, err error) {
	data, err := textfile.Read(path, maxBytes)
	if err != nil {
		return Value{}, "", err
	}
	if len(data) > maxBytes {
		return Value{}, "", &Error{path, "the file is larger than 1 MiB; is it the right one?"}
	}
	text = textfile.Decode(data)
	root, err = parse(path, text)
	return root, text, err
}

func parse(path, text string) (Value, error) {
	format, err := formatOf(path)
	if err != nil {
		return Value{}, err
	}
	src := &source{path: path, text: textfile.WithLineFeeds(text)}
	if line := textfile.NotUTF8(src.text); line > 0 {
		return Value{}, &Error{src.origin(line), "this is not UTF-8 text; save the file as UTF-8"}
	}
	return format.parse(src)
}
