package sync

import (
	"errors"
	"fmt"
	"strconv"

	"skiff/internal/deploy"
	"skiff/internal/state"
	"skiff/template"
)

// An argument is the effective value of one of the root's parameters.
type argument struct {
	template.Parameter
	value  string
	kept   bool // the stack's value stays
	masked bool // and it cannot be read
}

const mask = "****"

// argument returns a parameter's effective value. One that is not overridden
// keeps the stack's, unless that was the default: then it follows the default.
func (r *remote) argument(t *template.Template, p template.Parameter, overrides map[string]string) (argument, error) {
	if value, ok := overrides[p.Name]; ok {
		return argument{Parameter: p, value: value}, nil
	}
	if r.stack.Created() {
		if current, ok := r.stack.Parameters[p.Name]; ok {
			old := r.deployed.Written("Parameters", p.Name, "Default")
			newDefault := p.Default != nil && old != nil && old.Text != p.Default.Text && (current != mask || old.Text != deploy.AsRead(p.Default.Text))
			if newDefault && current == mask && !r.hasSecret(p.Name) {
				return argument{}, fmt.Errorf("%s: secret parameter %s has a new Default, and nothing shows whether the stack has the old one; pass --parameter-overrides %[2]s=VALUE once", t.Position(p.Node), p.Name)
			}
			if !newDefault || !r.holdsDefault(p.Name, old) {
				return argument{p, current, true, current == mask}, nil
			}
		}
	}
	if p.Default == nil {
		return argument{}, fmt.Errorf("%s: parameter %s has no value; pass --parameter-overrides %s=VALUE, or give it a Default", t.Position(p.Node), p.Name, p.Name)
	}
	return argument{Parameter: p, value: p.Default.Text}, nil
}

func (r *remote) arguments(t *template.Template, overrides map[string]string) (all []argument, err error) {
	for _, p := range t.Parameters() {
		a, missing := r.argument(t, p, overrides)
		all, err = append(all, a), errors.Join(err, missing)
	}
	return all, err
}

func (r *remote) holdsDefault(name string, old *template.Node) bool {
	current := r.stack.Parameters[name]
	if current == mask {
		return r.isSecret(name, old.Text)
	}
	a, aErr := strconv.ParseFloat(current, 64)
	b, bErr := strconv.ParseFloat(old.Text, 64)
	return deploy.AsRead(current) == deploy.AsRead(old.Text) || old.Is(template.Number) && aErr == nil && bErr == nil && a == b
}

// holds reports whether the stack is known to have a value for a parameter.
func (r *remote) holds(name, value string) bool {
	current := r.stack.Parameters[name]
	if current == mask || current != value && current == deploy.AsRead(value) {
		return r.isSecret(name, value)
	}
	return current == value
}

func (r *remote) hasSecret(name string) bool {
	_, ok := r.state.Record().Deploy.Secrets[name]
	return ok
}

func (r *remote) isSecret(name, value string) bool {
	key := [2]string{name, value}
	same, compared := r.secrets.Load(key)
	if !compared {
		same = r.state.Record().Deploy.Secrets[name].Is(value)
		r.secrets.Store(key, same)
	}
	return same.(bool)
}

// hashes returns what the record needs to recognize values that do not read back.
func (r *remote) hashes(arguments []argument) (hashes map[string]state.Secret) {
	before := r.state.Record().Deploy.Secrets
	for _, a := range arguments {
		if hash, ok := before[a.Name]; ok && (a.kept || r.isSecret(a.Name, a.value)) {
			state.Set(&hashes, a.Name, hash)
		} else if !a.masked && (a.NoEcho || !a.kept && deploy.AsRead(a.value) != a.value) {
			state.Set(&hashes, a.Name, state.NewSecret(a.value))
		}
	}
	return hashes
}
