package stepfunctions

import (
	"cmp"
	"errors"
	"regexp"
	"slices"
	"strings"

	"skiff/internal/flow"
	"skiff/internal/nodes"
	"skiff/internal/stack"
	"skiff/internal/textfile"
	"skiff/template"
)

// A pattern is a definition, with a wildcard for each value that cannot be computed.
type pattern struct {
	*template.Node
	unknown string // why it has a wildcard, if it has
}

// wildcard is a number, so that a definition still parses where it stands outside quotes.
const wildcard = "-9007199254740881"

var placeholder = regexp.MustCompile(`\$\{[^{}"]+\}`)

func written(properties *template.Node) *template.Node {
	return cmp.Or(properties.Get("Definition"), properties.Get("DefinitionString"))
}

// compute returns the definition that CloudFormation makes of a file, or of the
// one in the properties if file is nil.
func compute(path string, properties *template.Node, file *flow.File) (p pattern, err error) {
	name := path
	var text string
	if file != nil {
		name = file.Name
		text = asJSON(file.Data)
	} else {
		inline := p.hideUnknown(written(properties))
		text = cmp.Or(inline.Scalar(), inline.String())
	}
	if text == wildcard {
		p.Node = template.NewString(wildcard)
		return p, nil
	}
	p.Node, err = template.ParseValue(name, []byte(p.substitute(text, properties.Get("DefinitionSubstitutions"))))
	if err == nil && p.Get("States") == nil {
		err = errors.New(name + ": not a state machine's definition, since it has no States")
	}
	return p, err
}

// asJSON leaves JSON as it is, since that may have a placeholder outside quotes and so not parse yet.
func asJSON(source []byte) string {
	text := textfile.Decode(source)
	if strings.HasPrefix(strings.TrimSpace(text), "{") {
		return text
	}
	if parsed, err := template.ParseValue("", source); err == nil {
		return parsed.String()
	}
	return text
}

// hideUnknown returns a resolved value with a wildcard in place of each call.
func (p *pattern) hideUnknown(n *template.Node) *template.Node {
	if stack.Known(n) {
		return n
	}
	if nodes.IsCall(n) || n.Is(template.String) || n.Get("Fn::Transform") != nil {
		p.unknown = "part of it cannot be computed"
		return template.NewString(wildcard)
	}
	return nodes.Convert(n, p.hideUnknown)
}

// substitute applies DefinitionSubstitutions to a definition's text, as CloudFormation does.
func (p *pattern) substitute(text string, values *template.Node) string {
	return placeholder.ReplaceAllStringFunc(text, func(match string) string {
		key := match[2 : len(match)-1]
		value := values.Get(key)
		isList := values != nil && strings.Contains(key, ",")
		switch {
		case nodes.IsCall(values) || isList:
			p.unknown = "only CloudFormation can compute " + match
		case value == nil:
			return match
		case !stack.Known(value) || nodes.IsCollection(value):
			p.unknown = match + " cannot be computed"
		default:
			return value.Text
		}
		return wildcard
	})
}

// matches reports whether a live definition fits the pattern. The types of
// scalars do not count, since CloudFormation may have passed them as text.
func (p pattern) matches(live *template.Node) bool { return fits(p.Node, live) }

func fits(want, live *template.Node) bool {
	switch {
	case want == nil || live == nil:
		return false
	case want.Text == wildcard:
		return true
	case want.Is(template.List):
		return live.Is(template.List) && slices.EqualFunc(want.Items, live.Items, fits)
	case want.Is(template.Map):
		misfit := func(f template.Field) bool {
			return !strings.Contains(f.Key, wildcard) && !fits(f.Value, live.Get(f.Key))
		}
		return live.Is(template.Map) && len(want.Fields) == len(live.Fields) && !slices.ContainsFunc(want.Fields, misfit)
	case strings.Contains(want.Text, wildcard):
		expression := strings.ReplaceAll(regexp.QuoteMeta(want.Text), wildcard, ".*")
		matched, _ := regexp.MatchString("(?s)^"+expression+"$", live.Text) // quoted text always compiles
		return matched
	}
	return want.Text == live.Text
}
