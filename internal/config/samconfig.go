package config

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"
)

// The keys that have rules of their own.
const (
	stackKey        = "stack_name"
	templateKey     = "template_file"
	regionKey       = "region"
	capabilitiesKey = "capabilities"
	overridesKey    = "parameter_overrides"
)

const (
	// DefaultEnv is the environment that is read when none is named.
	DefaultEnv = "default"
	// Deploy names the table that "sam deploy" reads.
	Deploy = "deploy"
	global = "global"
)

// A Table holds settings by their keys, such as "stack_name".
type Table map[string]Value

// A File is one environment of a samconfig file, which need not exist.
type File struct {
	// Path is where the file is, or would be saved.
	Path string

	env  string
	text string
	root Value
}

// Candidates returns the paths where Open looks, in order.
func Candidates(dir, name string) []string {
	switch {
	case filepath.IsAbs(name):
		return []string{name}
	case name != "" && name != "samconfig.toml":
		return []string{filepath.Join(dir, name)}
	}
	base := filepath.Join(dir, "samconfig")
	return []string{base + ".toml", base + ".yaml", base + ".yml"}
}

// Open reads the first of paths that exists. If none does, the File is empty.
func Open(paths []string, env string) (*File, error) {
	for _, path := range paths {
		root, text, err := readFile(path)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			continue
		case err != nil:
			return nil, err
		case root.kind != mapping && root.kind != null:
			return nil, root.Errorf("want tables of settings, such as default.sync.parameters")
		}
		return &File{Path: path, env: env, text: text, root: root}, nil
	}
	return &File{Path: paths[0], env: env}, nil
}

// Exists reports whether the file was found.
func (f *File) Exists() bool { return f.root.origin != "" }

// normalKey returns a key as SAM spells it.
func normalKey(key string) string {
	key = strings.ReplaceAll(strings.ToLower(key), "-", "_")
	if key == "template" {
		return templateKey
	}
	return key
}

// find follows keys from the root, whatever their letter case. It returns
// the value there, if any, and the keys as the file spells them.
func (f *File) find(keys ...string) (v Value, spelled []string) {
	v = f.root
	for _, key := range keys {
		key = v.spelling(key)
		spelled = append(spelled, key)
		if next := v.child(key); next != nil {
			v = *next
		} else {
			v = Value{}
		}
	}
	return v, spelled
}

// spelling returns a key as the mapping v spells it, if v has it.
func (v Value) spelling(key string) string {
	if v.child(key) != nil {
		return key
	}
	for _, item := range v.items {
		if normalKey(item.key) == normalKey(key) {
			return item.key
		}
	}
	return key
}

// Table returns the settings of a command, or of "global".
func (f *File) Table(command string) Table {
	table := Table{}
	parameters, _ := f.find(f.env, command, "parameters")
	for _, entry := range parameters.items {
		if entry.kind != null {
			table[normalKey(entry.key)] = entry
		}
	}
	return table
}

// Ignored describes what was probably meant for a command, and has no effect.
// The function explain says why a key has none, or returns "".
func (f *File) Ignored(command string, explain func(key string) string) (warnings []string) {
	warn := func(v Value, why string) {
		warnings = append(warnings, v.Errorf("ignored; %s", why).Error())
	}
	if env, _ := f.find(f.env); env.kind != mapping && f.env != DefaultEnv {
		warnings = append(warnings, fmt.Sprintf("%s has no environment %q; check --config-env", f.Path, f.env))
	}
	for _, name := range []string{global, command} {
		table, _ := f.find(f.env, name)
		for _, entry := range table.items {
			if normalKey(entry.key) != "parameters" {
				warn(entry, fmt.Sprintf("settings go in the table %s.%s.parameters", f.env, name))
			}
		}
	}
	parameters, _ := f.find(f.env, command, "parameters")
	for _, entry := range parameters.items {
		if why := explain(normalKey(entry.key)); why != "" {
			warn(entry, why)
		}
	}
	return warnings
}

// Stack returns the stack that a command's table is for, if any.
func (f *File) Stack(command string) string {
	return merge(f.Table(command), f.Table(global))[stackKey].text
}

// Resolve returns the settings in force: the given ones, then those of each
// command's table, then the global ones, then the defaults.
//
// Unless it comes first, the command Deploy is special. Its table ranks below the global one,
// and counts only for the stack that it is for, so that no other inherits
// production's parameters or role. If it alone names the stack, byDeploy is set.
func (f *File) Resolve(given, defaults Table, commands ...string) (settings Table, byDeploy bool) {
	settings = given
	borrowsDeploy := slices.Index(commands, Deploy) > 0
	for _, command := range append(slices.Clip(commands), global) {
		if command != Deploy || !borrowsDeploy {
			settings = merge(settings, f.Table(command))
		}
	}
	stack, named := settings[stackKey]
	otherStack := named && stack.text != f.Stack(Deploy)
	if !borrowsDeploy || f.Stack(Deploy) == "" || otherStack {
		return merge(settings, defaults), false
	}
	deploy := f.Table(Deploy)
	if more, ok := deploy[capabilitiesKey]; ok {
		deploy[capabilitiesKey] = join(defaults[capabilitiesKey], more)
	}
	// "sam deploy --guided" writes this, and with it a sync could replace no resource.
	delete(deploy, "disable_rollback")
	delete(deploy, "force_upload") // and with this it would build all that is live
	// What "sam build" left is not the working tree.
	if strings.Contains(deploy[templateKey].text, ".aws-sam") {
		delete(deploy, templateKey)
	}
	return merge(settings, deploy, defaults), !named
}

// merge lays tables over each other, the first on top. Only parameter
// overrides show through, key by key.
func merge(tables ...Table) Table {
	merged := Table{}
	for _, table := range slices.Backward(tables) {
		below, both := merged[overridesKey]
		maps.Copy(merged, table)
		if above, ok := table[overridesKey]; ok && both {
			merged[overridesKey] = join(below, above)
		}
	}
	return merged
}

func join(first, second Value) Value {
	return Value{origin: second.origin, kind: list, items: []Value{first, second}}
}
