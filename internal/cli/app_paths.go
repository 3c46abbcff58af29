package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"skiff/nested"
	"skiff/telemetry"
)

// In an app, a resource path is key/Path, and an output is key.Output.

// splitPaths hands each path in the settings to the stack that it starts with.
// A path in a stack's own samconfig needs no key.
func (a *application) splitPaths() error {
	filter := a.settings.Filter
	for _, path := range slices.Concat(filter.Resources, filter.Stacks) {
		if _, _, err := a.resolve(path); err != nil {
			return err
		}
	}
	for _, m := range a.all() {
		s := m.settings
		f := &s.Filter
		hadResources := len(f.Resources) > 0 && len(f.Types) == 0
		hadStacks := len(f.Stacks) > 0
		f.Resources = a.ownPaths(m.Key, f.Resources)
		f.Stacks = a.ownPaths(m.Key, f.Stacks)
		switch {
		case hadResources && len(f.Resources) == 0:
			m.leftOut = "not named by --resource-id"
		case hadStacks && len(f.Stacks) == 0:
			m.leftOut = "not named by --stack-filter"
		}
		s.Storage.ImageRepositories = ownEntries(a, m.Key, s.Storage.ImageRepositories)
		s.Storage.SigningProfiles = ownEntries(a, m.Key, s.Storage.SigningProfiles)
		s.Build.Images = ownEntries(a, m.Key, s.Build.Images)
		s.Build.ContainerEnv = ownEntries(a, m.Key, s.Build.ContainerEnv)
		s.watch.Exclude = ownEntries(a, m.Key, s.watch.Exclude)
	}
	if len(a.selected()) == 0 {
		return usagef("--only, --resource-id and --stack-filter have no stack in common; drop one")
	}
	return nil
}

// resolve returns the stack that key/Path is in, and the path there.
func (a *application) resolve(path string) (*member, string, error) {
	key, rest := a.Split(path)
	if a.members[key] == nil || rest == "" {
		return nil, "", usagef("in an app a path is key/Path, and %s is not; the keys are %s", path, list(a.Keys()))
	}
	return a.members[key], rest, nil
}

// invoked returns the stack that --invoke is in, and the path there. The stack is nil if there is no --invoke.
func (a *application) invoked() (*member, string, error) {
	whole := a.settings.invoke.path
	if whole == "" {
		return nil, "", nil
	}
	m, path, err := a.resolve(whole)
	if err == nil && m.leftOut != "" {
		err = usageError{fmt.Errorf("%s is in a stack that is %s", whole, m.leftOut)}
	}
	return m, path, about("--invoke", err)
}

// owner returns the stack that a path is in or, if it is in none, the first that the run acts on.
func (a *application) owner(path string) *member {
	key, _ := a.Split(path)
	return cmp.Or(a.members[key], a.selected()[0])
}

// ownersOf returns the stacks whose key starts a name, before a separator, or else all that the run acts on.
func (a *application) ownersOf(name, separator string) []*member {
	owners := slices.DeleteFunc(a.all(), func(m *member) bool { return !strings.HasPrefix(name, m.Key+separator) })
	if len(owners) == 0 {
		return a.selected()
	}
	return owners
}

// ownPath returns a path as one stack knows it, unless it is another's.
func (a *application) ownPath(key, path string) (own string, ok bool) {
	owner, rest := a.Split(path)
	if rest == "" { // a resource that is named like a stack
		return path, true
	}
	return rest, owner == key || owner == ""
}

func (a *application) ownPaths(key string, paths []string) (all []string) {
	for _, path := range paths {
		if own, ok := a.ownPath(key, path); ok {
			all = append(all, own)
		}
	}
	return all
}

func ownEntries[T any](a *application, key string, byPath map[string]T) map[string]T {
	entries := map[string]T{}
	for path, value := range byPath {
		if own, ok := a.ownPath(key, path); ok {
			entries[own] = value
		}
	}
	return entries
}

// inStack returns a stack's reasons with paths that start at the app.
func inStack(key string, reasons []telemetry.Reason) (all []telemetry.Reason) {
	for _, reason := range reasons {
		reason.Resource = nested.Join(key, reason.Resource)
		all = append(all, reason)
	}
	return all
}

// addResult adds a stack's result to the app's.
func addResult(total *telemetry.Result, key string, result telemetry.Result) {
	total.Deployed = total.Deployed || result.Deployed
	total.Lagging = total.Lagging || result.Lagging
	total.Left = append(total.Left, inStack(key, result.Left)...)
	for _, path := range result.Synced {
		total.Synced = append(total.Synced, nested.Join(key, path))
	}
	if total.Outputs == nil {
		total.Outputs = map[string]string{}
	}
	for name, value := range result.Outputs {
		total.Outputs[key+"."+name] = value
	}
}

func list(words []string) string { return strings.Join(words, ", ") }
