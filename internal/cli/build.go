package cli

import (
	"context"
	"errors"
	"path/filepath"
	"strings"

	"skiff/internal/config"
	"skiff/internal/direct/builtin"
	"skiff/internal/workspace"
	"skiff/telemetry"
)

const buildDir = ".aws-sam/build"

func buildCommand() command {
	return command{
		name:     "build",
		summary:  "Build the code into a folder, as sam build does",
		argument: "RESOURCE",
		examples: []string{"skiff build", "skiff build Orders --use-container"},
		tables:   []string{"build"},
		options: func(s *settings) []group {
			b := &s.build
			return []group{s.buildOptions(), {"Output", []option{
				{
					name:    "build-dir",
					aliases: []string{"b"},
					initial: buildDir,
					value:   text(&b.Dir, "DIR"),
					usage:   "where the template and a folder for each resource go",
				},
				{
					name:    "cache-dir",
					aliases: []string{"cd"},
					value:   text(&s.cacheDir, "DIR"),
					usage:   "where the cache goes, if not in .skiff",
				},
				{
					name:    "manifest",
					aliases: []string{"m"},
					value:   text(&b.Manifest, "FILE"),
					usage:   "the list of dependencies, if not each function's own",
				},
				{
					name:    "exclude",
					aliases: []string{"x"},
					value:   texts(&b.Exclude, "PATH"),
					usage:   "leave this resource unbuilt",
				},
				{
					name:    "container-env-var",
					aliases: []string{"e"},
					value:   value{repeated, "[ID.]NAME=VALUE", s.addContainerEnv},
					usage:   "one variable for the container",
				},
				{
					name:    "cached",
					aliases: []string{"c"},
					initial: "true",
					value:   onOffNot(&s.uncached),
					usage:   "use the cache",
				},
				{
					name:    "parallel",
					aliases: []string{"p"},
					value:   ignored(bare),
					usage:   "accepted for SAM's sake; builds always run side by side",
				},
			}}, s.parameterOptions(), s.streamOptions(), s.projectOptions("t")}
		},
		run: runBuild,
	}
}

// addContainerEnv lays variables over those of --container-env-var-file.
func (s *settings) addContainerEnv(v config.Value) error {
	words, err := v.Strings()
	if s.Build.ContainerEnv == nil {
		s.Build.ContainerEnv = map[string]map[string]string{}
	}
	for _, word := range words {
		name, value, ok := strings.Cut(word, "=")
		if !ok || name == "" {
			return v.Errorf("want NAME=value or Id.NAME=value")
		}
		id := ""
		if before, after, ok := strings.Cut(name, "."); ok {
			id = before
			name = after
		}
		if s.Build.ContainerEnv[id] == nil {
			s.Build.ContainerEnv[id] = map[string]string{}
		}
		s.Build.ContainerEnv[id][name] = value
	}
	return err
}

func runBuild(ctx context.Context, r *run) (result telemetry.Result, err error) {
	s := r.settings
	if err := s.findTemplate(); err != nil {
		return result, err
	}
	s.build.Only = r.line.argument
	s.Build.NoCache = s.Build.NoCache || s.uncached
	w, project, err := r.loadOffline(ctx, false)
	if err != nil {
		return result, err
	}
	for stack := range project.Root.All() {
		if !stack.Remote && stack.Err != nil {
			r.events.Warnf("%v, so the build does not see what that snippet sets", stack.Err)
		}
	}
	if err := w.Export(ctx, project, s.build); err != nil {
		return result, err
	}
	r.events.Noticef("Built into %s", s.build.Dir)
	return result, nil
}

// loadOffline loads the project for a command that asks no stack. With raw, its code is packed as it lies.
func (r *run) loadOffline(ctx context.Context, raw bool) (*workspace.Workspace, *workspace.Project, error) {
	s := r.settings
	w := workspace.New(workspace.Options{
		Root:     filepath.Dir(s.Template),
		CacheDir: s.cacheDir,
		Settings: workspace.Settings(s.Build),
		Events:   r.events,
	})
	request := workspace.Offline(s.Template, s.Parameters)
	request.Raw = raw
	project, err := w.Load(ctx, request)
	if project.Direct != nil || project.Providers != nil {
		err = errors.Join(builtin.Check(project.Root.Template, project.Providers, project.Direct), err)
	}
	if err != nil {
		return nil, nil, err
	}
	for _, warning := range project.Warnings() {
		r.events.Warnf("%s", warning)
	}
	for _, path := range project.Placeholders {
		r.events.Warnf("%s is switched off and its files are missing, so this template cannot switch it on", path)
	}
	return w, project, nil
}
