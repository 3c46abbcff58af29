package direct

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"skiff/internal/nodes"
	"skiff/template"
)

// errNotYetKnown is what a scope's Lookup gives for a value that is not known yet.
var errNotYetKnown = errors.New("not known yet")

// A normalizer evaluates properties, checks them against their schema, and
// returns them in a form that can be compared: every scalar is a string, and a
// property that is empty or has its default is absent. A value that is not
// known yet is null, and so equals no live one. Its errors never quote a value.
//
// The zero normalizer is for live properties, which it neither evaluates nor checks.
type normalizer struct {
	resource string
	scope    *template.Scope

	partial  bool // some value is not known yet
	problems []error
}

// A location is a dotted path, and the line of its value or of the nearest one around it.
type location struct {
	path string
	line int
}

func (l location) child(key string, value *template.Node) location {
	l.path = strings.TrimPrefix(l.path+"."+key, ".")
	if value != nil && value.Line != 0 {
		l.line = value.Line
	}
	return l
}

func (z *normalizer) errorf(at location, format string, args ...any) {
	if z.scope == nil {
		return
	}
	position := z.scope.Template.Position(&template.Node{Line: at.line})
	problem := fmt.Sprintf(format, args...)
	z.problems = append(z.problems, fmt.Errorf("%s: %s: %s %s", position, z.resource, at.path, problem))
}

// normalize returns nil for no value, and null for one that is wrong or not known yet.
func (z *normalizer) normalize(n *template.Node, s schema, at location) *template.Node {
	n, err := z.evaluate(n)
	switch {
	case errors.Is(err, errNotYetKnown):
		z.partial = true
	case err != nil:
		z.errorf(at, "cannot be computed: %v; write it out, or take it from a parameter that is not NoEcho", err)
	case n == nil || n.Is(template.Null):
		return nil
	case s.wrongType(n) != "":
		z.errorf(at, "must be %s", s.wrongType(n))
	case z.scope != nil && !s.offers(n):
		z.errorf(at, "must be one of %s", strings.Join(s.list("enum"), ", "))
	case hasType(n, "string"):
		z.checkText(n, s, at)
		return template.NewString(n.Text)
	case n.Is(template.List):
		return z.normalizeList(n, s, at)
	case s.custom:
		return z.normalizeAsWritten(n, s, at)
	case s.Get("properties") == nil:
		return z.normalizeMap(n, s, at)
	default:
		return z.normalizeObject(n, s, at)
	}
	return &template.Node{Kind: template.Null}
}

// evaluate leaves lists and maps alone, so that one unknown part spares the rest.
func (z *normalizer) evaluate(n *template.Node) (*template.Node, error) {
	if z.scope == nil {
		return n, nil
	}
	n, err := z.scope.Choose(n)
	if err != nil {
		return nil, err
	}
	if !nodes.IsCall(n) && !n.Is(template.String) {
		return n, nil
	}
	return z.scope.Evaluate(n)
}

func (z *normalizer) checkText(n *template.Node, s schema, at location) {
	z.checkBounds(float64(utf8.RuneCountInString(n.Text)), s, "minLength", "maxLength", " characters long", at)
	if value, isNumber := number(n); isNumber {
		z.checkBounds(value, s, "minimum", "maximum", "", at)
	}
	pattern := s.Get("pattern").Scalar()
	switch matches, err := regexp.MatchString(pattern, n.Text); {
	case err != nil:
		z.errorf(at, "cannot be checked: %v; correct the type's schema", err)
	case !matches && s.custom:
		z.errorf(at, "must match %s", pattern)
	case !matches:
		z.errorf(at, "must be %s", s.Get("description").Scalar())
	}
}

// checkBounds checks a size against two keywords.
func (z *normalizer) checkBounds(size float64, s schema, lower, upper, unit string, at location) {
	if least, isSet := number(s.Get(lower)); isSet && size < least {
		z.errorf(at, "must be at least %s%s", s.Get(lower).Text, unit)
	}
	if most, isSet := number(s.Get(upper)); isSet && size > most {
		z.errorf(at, "must be at most %s%s", s.Get(upper).Text, unit)
	}
}

func (z *normalizer) normalizeList(n *template.Node, s schema, at location) *template.Node {
	result := template.NewList()
	for i, item := range n.Items {
		value := z.normalize(item, s.child("items"), at.child(strconv.Itoa(i), item))
		if value != nil {
			result.Items = append(result.Items, value)
		}
	}
	z.checkBounds(float64(len(result.Items)), s, "minItems", "maxItems", " items long", at)
	return result
}

// normalizeAsWritten is for a map of a custom type. It keeps what is empty, and fills in defaults.
func (z *normalizer) normalizeAsWritten(n *template.Node, s schema, at location) *template.Node {
	result := template.NewMap()
	for _, field := range n.Fields {
		property, allowed := s.field(field.Key)
		propertyAt := at.child(field.Key, field.Value)
		if !allowed {
			z.errorf(propertyAt, "is not a property; use %s", strings.Join(s.propertyNames(), ", "))
		}
		result = result.With(z.normalize(field.Value, property, propertyAt), field.Key)
	}
	for _, name := range s.list("required") {
		if result.Get(name) == nil {
			z.errorf(at.child(name, nil), "is missing; give it a value")
		}
	}
	for _, name := range s.propertyNames() {
		if result.Get(name) == nil {
			preset := s.child("properties", name).Get("default")
			result = result.With(new(normalizer).normalize(preset, schema{custom: true}, at), name)
		}
	}
	return result
}

// normalizeMap is for a map that takes any key. There, an empty value counts.
func (z *normalizer) normalizeMap(n *template.Node, s schema, at location) *template.Node {
	result := template.NewMap()
	for _, field := range n.Fields {
		if at.path == "Tags" && strings.HasPrefix(field.Key, tagPrefix) {
			z.errorf(at, "has the key %s, but those that start with %q are skiff's; rename it", field.Key, tagPrefix)
		}
		value := z.normalize(field.Value, s.child("additionalProperties"), at.child(field.Key, field.Value))
		result = result.With(value, field.Key)
	}
	return result
}

// normalizeObject is for a map with named properties, which it puts in the schema's order.
func (z *normalizer) normalizeObject(n *template.Node, s schema, at location) *template.Node {
	names := s.propertyNames()
	for _, field := range n.Fields {
		if !slices.Contains(names, field.Key) {
			z.errorf(at.child(field.Key, field.Value), "is not a property; use %s", strings.Join(names, ", "))
		}
	}
	result := template.NewMap()
	known := 0
	for _, name := range names {
		property := s.child("properties", name)
		propertyAt := at.child(name, n.Get(name))
		value := z.normalize(n.Get(name), property, propertyAt)
		switch {
		case value.Is(template.Null):
			result = result.With(value, name)
		case !isEmpty(value) && !value.Equal(property.Get("default")):
			result = result.With(value, name)
			known++
		case slices.Contains(s.list("required"), name):
			z.errorf(propertyAt, "is missing or empty; give it a value")
		}
	}
	if s.Get("maxProperties").Scalar() == "1" && known > 1 {
		z.errorf(at, "takes only one of %s", strings.Join(names, ", "))
	}
	return result
}

func isEmpty(n *template.Node) bool {
	return n.Scalar() == "" && len(n.Entries()) == 0 && len(n.Elements()) == 0
}
