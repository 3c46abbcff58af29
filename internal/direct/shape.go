package direct

import (
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"skiff/template"
)

// ErrLater is what a scope's Lookup gives for a value that is not known yet.
var ErrLater = errors.New("not known yet")

// A rule narrows what a property may hold.
type rule struct {
	required bool
	union    bool   // only one of a struct's fields may be set
	pattern  string // that text must match
	means    string // the pattern, in words
	implied  string // the text that is the same as none
}

func oneOf(implied string, choices ...string) rule {
	return rule{pattern: strings.Join(choices, "|"), means: "one of " + strings.Join(choices, ", "), implied: implied}
}

// A shaper checks properties against their type and gives them their canonical
// form, in which every scalar is a string and whatever is empty or implied is
// absent. A value that is not known yet is null, and so equals no live one.
// Its complaints never quote a value.
type shaper struct {
	Type
	resource string
	scope    *template.Scope // nil if the values are plain
	line     int             // of the value in hand, or of the nearest around it
	later    bool
	problems []error
}

func (s *shaper) complain(path, format string, args ...any) {
	if s.scope != nil {
		position := s.scope.Template.Position(&template.Node{Line: s.line})
		s.problems = append(s.problems, fmt.Errorf("%s: %s: %s %s", position, s.resource, path, fmt.Sprintf(format, args...)))
	}
}

// at moves the position to n, and returns a function that moves it back.
func (s *shaper) at(n *template.Node) func() {
	outer := s.line
	if n != nil && n.Line != 0 {
		s.line = n.Line
	}
	return func() { s.line = outer }
}

func (s *shaper) shape(n *template.Node, t reflect.Type, path string) *template.Node {
	defer s.at(n)()
	n, err := s.evaluate(n)
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	switch kind := t.Kind(); {
	case errors.Is(err, ErrLater):
		s.later = true
	case err != nil:
		s.complain(path, "cannot be computed: %v; write it out, or take it from a parameter that is not NoEcho", err)
	case n == nil || n.Is(template.Null):
		return nil
	case kind == reflect.String && !n.Is(template.List) && !n.Is(template.Map):
		return template.NewString(n.Text)
	case kind == reflect.Struct && n.Is(template.Map):
		return s.shapeStruct(n, t, path)
	case kind == reflect.Map && n.Is(template.Map):
		shaped := template.NewMap()
		for _, field := range n.Fields {
			if path == "Tags" && strings.HasPrefix(field.Key, tagPrefix) {
				s.complain(path, "has the key %s, but those that start with %q are skiff's; rename it", field.Key, tagPrefix)
			}
			if value := s.shape(field.Value, t.Elem(), below(path, field.Key)); value != nil {
				shaped = shaped.With(value, field.Key)
			}
		}
		return shaped
	case kind == reflect.Slice && n.Is(template.List):
		shaped := template.NewList()
		for i, item := range n.Items {
			if value := s.shape(item, t.Elem(), below(path, strconv.Itoa(i))); value != nil {
				shaped.Items = append(shaped.Items, value)
			}
		}
		return shaped
	default:
		s.complain(path, "must be %s", map[reflect.Kind]string{reflect.String: "text", reflect.Slice: "a list", reflect.Map: "a map", reflect.Struct: "a map"}[kind])
	}
	return &template.Node{Kind: template.Null}
}

// evaluate leaves lists and maps alone, so that one unknown part spares the rest.
func (s *shaper) evaluate(n *template.Node) (*template.Node, error) {
	if s.scope == nil {
		return n, nil
	}
	n, err := s.scope.Choose(n)
	if call, _ := n.Intrinsic(); err != nil || call == "" && !n.Is(template.String) {
		return n, err
	}
	return s.scope.Evaluate(n)
}

func (s *shaper) shapeStruct(n *template.Node, t reflect.Type, path string) *template.Node {
	shaped, names := template.NewMap(), fieldNames(t)
	for _, field := range n.Fields {
		if !slices.Contains(names, field.Key) {
			back := s.at(field.Value)
			s.complain(below(path, field.Key), "is not a property; use %s", strings.Join(names, ", "))
			back()
		}
	}
	for _, name := range names {
		field, _ := t.FieldByName(name)
		r, path, back := s.rules[t.Name()+"."+name], below(path, name), s.at(n.Get(name))
		switch value := s.shape(n.Get(name), field.Type, path); {
		case value.Is(template.String) && r.pattern != "" && s.scope != nil && !regexp.MustCompile(`^(?s:`+r.pattern+`)$`).MatchString(value.Text):
			s.complain(path, "must be %s", r.means)
			fallthrough
		case value.Is(template.Null) || value.Scalar() != "" && value.Text != r.implied || len(value.Entries())+len(value.Elements()) > 0:
			shaped = shaped.With(value, name)
		case r.required:
			s.complain(path, "is missing or empty; give it a value")
		}
		back()
	}
	known := slices.DeleteFunc(slices.Clone(shaped.Fields), func(f template.Field) bool { return f.Value.Is(template.Null) })
	if s.rules[t.Name()].union && len(known) > 1 {
		s.complain(path, "takes only one of %s", strings.Join(names, ", "))
	}
	return shaped
}

func fieldNames(t reflect.Type) (names []string) {
	for field := range t.Fields() {
		if field.IsExported() {
			names = append(names, field.Name)
		}
	}
	return names
}

// hasPath reports whether a dotted path can lead to a value of a type.
func hasPath(t reflect.Type, path string) bool {
	for key := range strings.SplitSeq(path, ".") {
		if t.Kind() == reflect.Pointer {
			t = t.Elem()
		}
		if t.Kind() != reflect.Struct || !slices.Contains(fieldNames(t), key) {
			return t.Kind() == reflect.Map // whose keys may hold dots
		}
		field, _ := t.FieldByName(key)
		t = field.Type
	}
	return true
}
