package config

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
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

// invalid reports a syntax error. Parsers word the usual causes obscurely, and
// some cannot be seen, so it looks at the line for them.
func (s *source) invalid(line int, language, cause string) error {
	lines := strings.Split(s.text, "\n")
	switch text := lines[min(max(line, 1), len(lines))-1]; {
	case strings.Contains(text, "\u00a0"):
		cause += "; the line has a no-break space, retype it as a plain one"
	case strings.ContainsAny(text, "“”‘’"):
		cause += "; the line has curly quotes, retype them as straight ones"
	case strings.HasPrefix(text, "```"):
		cause += "; remove the Markdown fence"
	case language == "YAML" && strings.HasPrefix(strings.TrimLeft(text, " "), "\t"):
		cause += "; indent with spaces, not tabs"
	}
	return &Error{s.origin(line), "not valid " + language + ": " + cause}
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
	file, err := os.Open(path)
	if err != nil {
		return Value{}, "", err
	}
	data, err := io.ReadAll(io.LimitReader(file, maxBytes+1))
	if err = errors.Join(err, file.Close()); err != nil {
		return Value{}, "", err
	}
	if len(data) > maxBytes {
		return Value{}, "", &Error{path, "the file is larger than 1 MiB; is it the right one?"}
	}
	data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return Value{}, "", fmt.Errorf("%s: %w", path, err)
	}
	root, err = parse(path, string(data))
	return root, string(data), err
}

func withLineFeeds(text string) string {
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)
}

func parse(path, text string) (Value, error) {
	format, err := formatOf(path)
	if err != nil {
		return Value{}, err
	}
	src := &source{path: path, text: withLineFeeds(text)}
	if at := strings.IndexAny(src.text, "\x00"+string(utf8.RuneError)); at >= 0 {
		return Value{}, &Error{src.originAt(at), "this is not UTF-8 text; save the file as UTF-8"}
	}
	return format.parse(src)
}
