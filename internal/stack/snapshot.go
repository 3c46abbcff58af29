// Package stack reads a deployed stack into plain values, and resolves its
// templates and the local ones into resources that can be compared.
package stack

import (
	"path"
	"strings"
	"sync"
	"time"

	"skiff/internal/artifact"
	"skiff/internal/deploy"
	"skiff/internal/state"
	"skiff/nested"
)

// A Snapshot is a stack as one read found it.
type Snapshot struct {
	Name     string
	Stack    *deploy.Stack    // nil if there is none
	Deployed *nested.Deployed // nil unless the stack was created
	// Nested has each nested stack's description, by its id.
	Nested map[string]Description
	// Waited says that an operation had to end before the stack could be read.
	Waited  bool
	Account deploy.Account
	Folder  artifact.Folder // its bucket is "" until the managed one is made

	// Values has what has been read of the values from outside the stack.
	Values map[Reference]Value

	Record    state.Record
	RecordErr error // why the record could not be read

	// comparisons remembers the slow comparisons of a secret with its hash. It may be nil.
	comparisons *sync.Map
}

// A Description is a nested stack as CloudFormation describes it, or why it does not.
type Description struct {
	Stack *deploy.Stack
	Err   error
}

// Binding returns what a record of the stack is bound to.
func (s Snapshot) Binding() state.Binding {
	if s.Stack == nil {
		return state.Binding{}
	}
	return state.Binding{StackID: s.Stack.ID, Changed: s.Stack.Changed}
}

// WithRecord returns the snapshot with the record as it is now. It waits for the store's first read.
func (s Snapshot) WithRecord(store *state.Store) Snapshot {
	s.Record = store.Record()
	s.RecordErr = store.Err()
	return s
}

// Describe returns the description of the stack at a path, or nil.
func (s Snapshot) Describe(path string) *deploy.Stack {
	if path == "" {
		return s.Stack
	}
	if deployed := s.Deployed.At(path); deployed != nil {
		return s.Nested[deployed.ID].Stack
	}
	return nil
}

// hasSecret reports whether the record has a hash under a name.
func (s Snapshot) hasSecret(name string) bool {
	_, ok := s.Record.Deploy.Secrets[name]
	return ok
}

// isSecret reports whether the record's hash under a name is that of a value.
func (s Snapshot) isSecret(name, value string) bool {
	secret := s.Record.Deploy.Secrets[name]
	if s.comparisons == nil {
		return secret.Is(value)
	}
	compare := sync.OnceValue(func() bool { return secret.Is(value) })
	first, _ := s.comparisons.LoadOrStore([2]string{secret.Salt, value}, compare)
	return first.(func() bool)()
}

// HasRecord reports whether the snapshot has the record yet. The reads that start ahead of it do not.
func (s Snapshot) HasRecord() bool { return s.Record.Version != 0 }

// NestedTimes returns when each nested stack last changed, by its path.
func (s Snapshot) NestedTimes() map[string]time.Time {
	var times map[string]time.Time
	var visit func(at string, parent *nested.Deployed)
	visit = func(at string, parent *nested.Deployed) {
		for id, child := range parent.Children {
			if described := s.Nested[child.ID].Stack; described != nil {
				state.Set(&times, nested.Join(at, id), described.Changed)
			}
			visit(nested.Join(at, id), child)
		}
	}
	visit("", s.Deployed)
	return times
}

// Physical returns what a resource path is in the stack.
func (s Snapshot) Physical(resourcePath string) (nested.Physical, bool) {
	stack, id := path.Split(resourcePath)
	return s.Deployed.At(strings.TrimSuffix(stack, "/")).Physical(id)
}
