package app

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"skiff/internal/suggest"
	"skiff/nested"
	"skiff/template"
)

// Check finds where a linked app does not fit its templates.
func (a *App) Check() error {
	var mistakes []error
	for _, s := range a.Stacks {
		if _, err := os.Stat(s.Template); err != nil {
			mistakes = append(mistakes, fmt.Errorf("%s: read the template: %w; its path starts at this file", s.Position, err))
		}
		mistakes = append(mistakes, s.checkParameters())
		for _, use := range s.Uses() {
			mistakes = append(mistakes, s.checkUse(use, a.Stack(use.Key)))
		}
	}
	return errors.Join(mistakes...)
}

// Declares reports whether the stack's template may have a parameter.
func (s *Stack) Declares(parameter string) bool {
	if s.CDK != nil {
		return s.CDK.Templates[s.Template].Root.Get("Parameters", parameter) != nil
	}
	return s.root == nil || s.root.Template.Root.Get("Parameters", parameter) != nil
}

// checkParameters looks at those that the app's file sets.
func (s *Stack) checkParameters() error {
	var mistakes []error
	for _, name := range slices.Sorted(maps.Keys(s.Parameters)) {
		if position := s.Parameters[name].Position; position != "" && !s.Declares(name) {
			mistakes = append(mistakes, s.errLacks(position, "Parameters", "parameter", name))
		}
	}
	return errors.Join(mistakes...)
}

func (s *Stack) checkUse(use Use, from *Stack) error {
	if from.root == nil || mayAddOutputs(from.root.Template) {
		return nil
	}
	output := from.root.Template.Root.Get("Outputs", use.Output)
	if output == nil {
		return from.errLacks(use.Position, "Outputs", "output", use.Output)
	}
	if from.IsSecret(use.Output) {
		return s.acceptSecret(use)
	}
	return nil
}

// IsSecret reports whether the template makes an output from a NoEcho parameter.
func (s *Stack) IsSecret(output string) bool {
	return s.root != nil && IsSecretOutput(s.root, s.lookup, output)
}

// IsSecretOutput is IsSecret for any root template.
func IsSecretOutput(root *nested.Stack, lookup nested.Lookup, output string) bool {
	t := root.Template
	return slices.ContainsFunc(root.Sources(lookup, t.Root.Get("Outputs", output, "Value")), func(name string) bool {
		p, _ := t.Parameter(name)
		return p.NoEcho
	})
}

// mayAddOutputs reports whether a loop, an include or a macro may make outputs that are not written.
func mayAddOutputs(t *template.Template) bool {
	isCall := func(f template.Field) bool { return strings.HasPrefix(f.Key, "Fn::") }
	isMacro := func(n *template.Node) bool { return !strings.HasPrefix(n.Scalar(), "AWS::") }
	return slices.ContainsFunc(t.Root.Get("Outputs").Entries(), isCall) ||
		slices.ContainsFunc(oneOrMore(t.Root.Get("Transform")), isMacro)
}

func (s *Stack) errLacks(position, section, kind, name string) error {
	var names []string
	for _, field := range s.root.Template.Root.Get(section).Entries() {
		names = append(names, field.Key)
	}
	return fmt.Errorf("%s: %s has no %s %s%s; it has %s",
		position, s.Template, kind, name, suggest.Hint(name, names), cmp.Or(strings.Join(names, ", "), "none"))
}
