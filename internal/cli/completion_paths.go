package cli

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"skiff/internal/app"
	"skiff/internal/cdk"
	"skiff/internal/workspace"
	"skiff/nested"
)

// pathTypes has, for each flag and each command's argument that takes a resource
// path, how the names of the types end that it takes.
func pathTypes() map[string][]string {
	runnable := []string{"::Function", "::StateMachine"}
	built := []string{"::Function", "::LayerVersion"}
	return map[string][]string{
		"invoke":         runnable,
		"--invoke":       runnable,
		"build":          built,
		"--exclude":      built,
		"--name":         runnable,
		"--resource-id":  {"::Function", "::LayerVersion", "::StateMachine", "::Api", "::HttpApi", "::RestApi"},
		"--stack-filter": {"::Stack", "Serverless::Application"},
	}
}

// completePaths returns the resource paths that may follow some words. It reads only
// local files, and takes no mistake amiss, since the line is still being typed.
func completePaths(ctx context.Context, words []string) []string {
	words = slices.DeleteFunc(withOwnName(words), func(word string) bool { return word == "=" }) // bash splits there
	if len(words) < 2 {
		return nil
	}
	cmd, err := findCommand(words[1])
	if err != nil {
		return nil
	}
	line, _ := cmd.parse(words[2:])
	awaited := line.awaits(words[len(words)-1])
	types := pathTypes()[awaited]
	if types == nil && awaited != "--only" {
		return nil
	}
	s, _ := line.load()
	var paths []string
	switch {
	case s.app == "" && s.findTemplate() == nil:
		paths = resourcePaths(ctx, s.Template, s.Parameters, types)
	case s.app != "" && !cdk.IsApp(s.app): // which would have to be run
		a, _ := app.Load(s.app)
		for _, stack := range a.Stacks {
			if awaited == "--only" {
				paths = append(paths, stack.Key)
			}
			for _, path := range resourcePaths(ctx, stack.Template, s.Parameters, types) {
				paths = append(paths, nested.Join(stack.Key, path))
			}
		}
	}
	plain := regexp.MustCompile(`^[A-Za-z0-9/_-]+$`) // the shell would expand anything else
	return slices.DeleteFunc(paths, func(path string) bool { return !plain.MatchString(path) })
}

// resourcePaths returns those, at any depth of a template, whose type ends in one of types.
func resourcePaths(ctx context.Context, file string, parameters map[string]string, types []string) (paths []string) {
	offline := workspace.Offline(file, parameters)
	root, _ := nested.Loader{Lookup: offline.Lookup, Fetch: offline.Fetch}.Load(ctx, file)
	for stack := range root.All() {
		if stack.Template == nil {
			continue
		}
		for _, r := range stack.Template.Resources() {
			isOfType := func(ending string) bool { return strings.HasSuffix(r.Type, ending) }
			if slices.ContainsFunc(types, isOfType) {
				paths = append(paths, nested.Join(stack.Path, r.ID))
			}
		}
	}
	return paths
}

// awaits names what the word after the last is for: a long flag, the command for its argument, or "".
func (l *commandLine) awaits(last string) string {
	for _, o := range l.command.allOptions(new(settings)) {
		if o.value.placeholder != "" && slices.Contains(o.flags(), last) {
			return "--" + o.name
		}
	}
	if l.argument != "" || l.more != nil {
		return ""
	}
	return l.command.name
}
