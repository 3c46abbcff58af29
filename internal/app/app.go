// Package app is an application of several stacks, as plain values: what its
// file says, the order that follows, and the outputs that one stack hands to
// another. It makes no AWS call.
package app

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"skiff/internal/cdk"
	"skiff/internal/suggest"
	"skiff/nested"
)

// An App is a set of stacks that are synced together.
type App struct {
	File   string
	Stacks []*Stack // after Link, each follows those that it depends on
	// Inputs are the absolute paths whose change calls for another Load.
	Inputs []string
	// Complete says that After has every dependency, so that Link reads no template.
	Complete bool
	// Only, unless empty, has the keys of the stacks in which a construct's id is looked for.
	Only []string
}

// A Stack is one of an app's root stacks.
type Stack struct {
	Key      string
	Position string // the file and line that declare it
	Template string // a path from the working directory

	// What is empty here is left to the flags and samconfig.
	Name       string
	Region     string
	ConfigEnv  string
	RoleARN    string
	Tags       map[string]string
	Parameters map[string]Value

	After []Dependency
	CDK   *cdk.Stack // nil unless it is from a cloud assembly

	root    *nested.Stack // the templates, if Link could read them
	lookup  nested.Lookup
	follows map[string]bool
}

// A Dependency is a stack that has to be synced before another.
type Dependency struct {
	Key      string
	Position string // of what calls for it
}

// Stack returns the stack with a key, or nil.
func (a *App) Stack(key string) *Stack {
	if i := slices.Index(a.Keys(), key); i >= 0 {
		return a.Stacks[i]
	}
	return nil
}

// Keys returns the keys of the stacks, in their order.
func (a *App) Keys() []string {
	var keys []string
	for _, s := range a.Stacks {
		keys = append(keys, s.Key)
	}
	return keys
}

// CheckKey returns an error unless a stack has the key.
func (a *App) CheckKey(key string) error {
	keys := a.Keys()
	if slices.Contains(keys, key) {
		return nil
	}
	return fmt.Errorf("the app has no stack %s%s; it has %s", key, suggest.Hint(key, keys), strings.Join(keys, ", "))
}

// Split cuts key/Path in two. If it starts with no stack's key, the key is "" and the path is whole.
// In a CDK app it also takes a construct's id or path.
func (a *App) Split(path string) (key, rest string) {
	for _, s := range a.Stacks {
		if strings.HasPrefix(path+"/", s.Key+"/") && len(s.Key) > len(key) {
			key = s.Key
		}
	}
	if key == "" {
		return a.findConstruct(path)
	}
	rest = strings.TrimPrefix(path[len(key):], "/")
	return key, cmp.Or(a.Stack(key).CDK.ResourcePath(rest), rest)
}

// Needs reports whether the stack depends directly on the one with a key.
func (s *Stack) Needs(key string) bool {
	return slices.ContainsFunc(s.After, func(d Dependency) bool { return d.Key == key })
}

// Follows is Needs for a linked app, directly or through other stacks.
func (s *Stack) Follows(key string) bool { return s.follows[key] }
