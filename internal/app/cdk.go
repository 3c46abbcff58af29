package app

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"skiff/internal/cdk"
	"skiff/nested"
)

// LoadCDK is Load for a cdk.json or a cloud assembly. A stack's key is its construct path.
func LoadCDK(ctx context.Context, loader *cdk.Loader, path string, env cdk.Environment) (*App, error) {
	assembly, err := loader.Load(ctx, path, env)
	a := &App{File: path, Inputs: slices.Clone(assembly.Inputs), Complete: true}
	for _, from := range assembly.Stacks {
		s := &Stack{
			Key:        from.Path,
			Position:   from.Manifest,
			Template:   from.TemplateFile,
			Name:       from.StackName,
			Region:     from.Region,
			RoleARN:    from.ExecutionRole,
			Tags:       from.Tags,
			Parameters: map[string]Value{},
			CDK:        from,
		}
		if s.Tags == nil { // so that the last one can be removed
			s.Tags = map[string]string{}
		}
		for name, text := range from.Parameters {
			s.Parameters[name] = Literal(text)
		}
		for _, key := range from.After {
			s.After = append(s.After, Dependency{key, from.Manifest})
		}
		a.Stacks = append(a.Stacks, s)
	}
	return a, err
}

// Expand returns keys with the stacks of a CDK app's stage in place of its name.
func (a *App) Expand(keys []string) (all []string) {
	for _, key := range keys {
		within := slices.DeleteFunc(a.Keys(), func(other string) bool { return !strings.HasPrefix(other, key+"/") })
		if a.Stack(key) != nil || len(within) == 0 {
			within = []string{key}
		}
		all = append(all, within...)
	}
	return all
}

// CheckOneStage refuses an app with several stages, of which one is often production.
func (a *App) CheckOneStage() error {
	var stages, choices []string
	for _, s := range a.Stacks {
		if s.CDK == nil {
			continue
		}
		stages = append(stages, s.CDK.Stage)
		choices = append(choices, cmp.Or(s.CDK.Stage, s.Key))
	}
	slices.Sort(stages)
	slices.Sort(choices)
	if len(slices.Compact(stages)) > 1 {
		among := strings.Join(slices.Compact(choices), ", ")
		return fmt.Errorf("the app has several stages; pick with --only among %s", among)
	}
	return nil
}

// Logical returns the key and logical ids that a construct's id or path stands for. Any other name stays as it is.
func (a *App) Logical(name string) string {
	if key, rest := a.Split(name); key != "" {
		return nested.Join(key, rest)
	}
	return name
}

// findConstruct returns the stack and the resource path of a construct, if only one stack has it.
func (a *App) findConstruct(construct string) (key, path string) {
	path = construct
	for _, s := range a.Stacks {
		found := s.CDK.ResourcePath(construct)
		if found == "" || (len(a.Only) > 0 && !slices.Contains(a.Only, s.Key)) {
			continue
		}
		if key != "" {
			return "", construct
		}
		key = s.Key
		path = found
	}
	return key, path
}
