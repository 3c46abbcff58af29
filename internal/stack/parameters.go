package stack

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"skiff/internal/deploy"
	"skiff/internal/nodes"
	"skiff/internal/state"
	"skiff/template"
)

// Mask is how a NoEcho value reads back.
const Mask = "****"

// An Argument is the effective value of one of the root's parameters.
type Argument struct {
	template.Parameter
	Text    string
	Kept    bool // the stack's value stays, and Text is how that reads back
	Changed bool // the stack has the parameter, and is not known to have this value
}

// Masked reports whether the value is one that the stack keeps and does not show.
func (a Argument) Masked() bool { return a.Kept && a.Text == Mask }

// Argument returns a parameter's effective value. One that is not overridden
// keeps the stack's, unless that was the default: then it follows the default.
func (s Snapshot) Argument(t *template.Template, p template.Parameter, overrides map[string]string) (Argument, error) {
	current, deployed := s.parameter(p.Name)
	given := func(text string) (Argument, error) {
		return Argument{Parameter: p, Text: text, Changed: deployed && !s.holds(p, text)}, nil
	}
	if text, ok := overrides[p.Name]; ok {
		return given(text)
	}
	if !deployed && p.Default == nil {
		return Argument{}, fmt.Errorf(
			"%s: parameter %s has no value; pass --parameter-overrides %[2]s=VALUE, or give it a Default",
			t.Position(p.Node), p.Name)
	}
	if !deployed {
		return given(p.Default.Text)
	}
	if old := s.replacedDefault(p); old != nil {
		if current == Mask && !s.hasSecret(p.Name) {
			return Argument{}, fmt.Errorf("%s: secret parameter %s has a new Default, and nothing shows whether "+
				"the stack has the old one; pass --parameter-overrides %[2]s=VALUE once", t.Position(p.Node), p.Name)
		}
		if s.holdsDefault(p, old) {
			return given(p.Default.Text)
		}
	}
	return Argument{Parameter: p, Text: current, Kept: true}, nil
}

func (s Snapshot) arguments(t *template.Template, overrides map[string]string) ([]Argument, error) {
	var all []Argument
	var missing []error
	for _, p := range t.Parameters() {
		a, err := s.Argument(t, p, overrides)
		all = append(all, a)
		missing = append(missing, err)
	}
	return all, errors.Join(missing...)
}

func (s Snapshot) parameter(name string) (text string, deployed bool) {
	if !s.Stack.Created() {
		return "", false
	}
	text, deployed = s.Stack.Parameters[name]
	return text, deployed
}

// replacedDefault returns the deployed template's default, if the parameter now has another.
func (s Snapshot) replacedDefault(p template.Parameter) *template.Node {
	old := s.Deployed.Written("Parameters", p.Name, "Default")
	if old == nil || p.Default == nil || old.Text == p.Default.Text {
		return nil
	}
	if s.Stack.Parameters[p.Name] == Mask && old.Text == deploy.AsRead(p.Default.Text) {
		return nil
	}
	return old
}

func (s Snapshot) holdsDefault(p template.Parameter, old *template.Node) bool {
	current := s.Stack.Parameters[p.Name]
	if current == Mask {
		return s.isSecret(p.Name, old.Text)
	}
	if old.Is(template.Number) && sameNumber(current, old.Text) {
		return true
	}
	return deploy.AsRead(tidy(p, current)) == deploy.AsRead(tidy(p, old.Text))
}

func sameNumber(a, b string) bool {
	x, xErr := strconv.ParseFloat(a, 64)
	y, yErr := strconv.ParseFloat(b, 64)
	return xErr == nil && yErr == nil && x == y
}

// A NestedParameter names a parameter of the nested stack at a path.
type NestedParameter struct{ Stack, Name string }

// checkParameters finds the parameters that someone has given a deployed nested stack directly.
func (t *Tree) checkParameters(deployed *scope) {
	described := t.Describe(deployed.stack.Path)
	if deployed.stack.Parent == nil || described == nil {
		return
	}
	for _, p := range deployed.Template.Parameters() {
		passed := deployed.passed(p)
		current, has := described.Parameters[p.Name]
		if !has || current == Mask || passed.Scalar() == "" || !Known(passed) {
			continue
		}
		sameText := deploy.AsRead(tidy(p, current)) == deploy.AsRead(tidy(p, passed.Text))
		if !sameText && !sameNumber(current, passed.Text) {
			t.Overridden = append(t.Overridden, NestedParameter{deployed.stack.Path, p.Name})
		}
	}
}

// holds reports whether the stack is known to have a value for a parameter.
func (s Snapshot) holds(p template.Parameter, text string) bool {
	current := s.Stack.Parameters[p.Name]
	mayBeAltered := strings.Contains(current, "?") && s.hasSecret(p.Name)
	if current == Mask || mayBeAltered {
		return s.isSecret(p.Name, text)
	}
	return tidy(p, current) == tidy(p, text)
}

// tidy spells a list as CloudFormation reads it back, with no spaces around its commas.
func tidy(p template.Parameter, text string) string {
	list := p.Value(text)
	if !list.Is(template.List) {
		return text
	}
	return strings.Join(nodes.Texts(list.Items), ",")
}

// Hashes returns what the record needs, after a deploy of the tree, to
// recognize the values that do not read back.
func (t *Tree) Hashes() map[string]state.Secret {
	var hashes map[string]state.Secret
	add := func(name, text string) {
		if t.isSecret(name, text) {
			state.Set(&hashes, name, t.Record.Deploy.Secrets[name])
		} else {
			state.Set(&hashes, name, state.NewSecret(text))
		}
	}
	for _, a := range t.Arguments {
		altered := !a.Kept && deploy.AsRead(a.Text) != a.Text
		switch {
		case a.Kept && t.hasSecret(a.Name):
			state.Set(&hashes, a.Name, t.Record.Deploy.Secrets[a.Name])
		case a.Masked():
		case a.NoEcho || altered:
			add(a.Name, a.Text)
		}
	}
	if secrets := t.resolvedSecrets(); secrets != "" {
		add(resolvedSecrets, secrets)
	}
	return hashes
}
