// Package validate finds the mistakes in a tree of templates that would fail a
// deploy. It makes no AWS calls.
//
// A false refusal is worse than a miss. So what a macro may rewrite is not
// checked, and a mistake that AWS may yet accept is only a warning.
package validate

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"skiff/internal/nodes"
	"skiff/nested"
	"skiff/template"
)

// A Finding is one mistake. It never holds a parameter's value.
type Finding struct {
	File    string // empty if Message says where
	Line    int
	Subject string // a resource path, or a place such as Outputs.Url
	Message string
	Warning bool
}

func (f Finding) String() string {
	if f.File == "" {
		return f.Message
	}
	return fmt.Sprintf("%s:%d: %s: %s", f.File, f.Line, f.Subject, f.Message)
}

// Check returns the findings of every local template, by file and line.
// The lookup decides conditions, and gives the values that constraints apply to.
func Check(root *nested.Stack, lookup nested.Lookup) []Finding {
	var all []Finding
	known := readNames()
	for stack := range root.All() {
		if !stack.Remote && isKnown(stack.Template) {
			all = append(all, newChecker(stack, lookup, known).check()...)
		}
	}
	slices.SortStableFunc(all, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(a.File, b.File), a.Line-b.Line, cmp.Compare(a.Message, b.Message))
	})
	// Globals, and a template that is nested twice, show one mistake many times.
	return slices.CompactFunc(all, func(a, b Finding) bool {
		b.Subject = a.Subject
		return a == b
	})
}

// Report passes each warning to warn, and returns all the errors as one.
func Report(findings []Finding, warn func(string)) error {
	var lines []string
	for _, f := range findings {
		if f.Warning {
			warn(f.String())
		} else {
			lines = append(lines, f.String())
		}
	}
	switch len(lines) {
	case 0:
		return nil
	case 1:
		return errors.New(lines[0])
	}
	return fmt.Errorf("%d mistakes\n%s", len(lines), strings.Join(lines, "\n"))
}

// Refusal adds the next step to Report's error, where that stops a sync.
func Refusal(mistakes error) error {
	return fmt.Errorf("%w\ncorrect the template, or pass --no-validate to go on regardless", mistakes)
}

// ErrUnknown is Lookup's error.
var ErrUnknown = errors.New("not known without a stack")

// Lookup returns a lookup that knows the given parameters and pseudo parameters, and the defaults of the others.
func Lookup(values map[string]string) nested.Lookup {
	return func(s *nested.Stack, name, _ string) (*template.Node, error) {
		p, declared := s.Template.Parameter(name)
		value, given := values[name]
		isParameter := declared || strings.HasPrefix(name, "AWS::")
		switch {
		case p.FromSSM():
		case given && isParameter:
			return p.Value(value), nil
		case p.Default != nil:
			return p.Value(p.Default.Text), nil
		}
		return nil, fmt.Errorf("%s is %w", name, ErrUnknown)
	}
}

// isKnown reports whether a template was read, and no macro may rewrite all of it.
func isKnown(t *template.Template) bool {
	if t == nil || hasMacro(t.Root) {
		return false
	}
	for _, transform := range nodes.OneOrMore(t.Root.Get("Transform")) {
		name, _, _ := strings.Cut(transform.Text, "-")
		if !slices.Contains([]string{"AWS::Serverless", "AWS::LanguageExtensions", "AWS::SecretsManager"}, name) {
			return false
		}
	}
	return true
}

// hasMacro reports whether a macro, or an include that is not in place, may rewrite a map.
func hasMacro(n *template.Node) bool { return n.Get("Fn::Transform") != nil }

// isPlain reports whether n is a map whose keys are the ones written.
func isPlain(n *template.Node) bool {
	return n.Is(template.Map) && !slices.ContainsFunc(n.Fields, nodes.IsFunctionKey)
}

// keyLine returns the line of the key that a value stands under.
func keyLine(value *template.Node) int { return cmp.Or(value.KeyLine, value.Line) }
