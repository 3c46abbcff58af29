package cli

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"skiff/internal/app"
	"skiff/internal/cdk"
	"skiff/internal/config"
	"skiff/internal/workspace"
)

func (s *settings) appOptions() group {
	return group{"App", []option{
		{name: "app", once: true, value: text(&s.app, "FILE"), usage: "act on each stack of a skiff.yaml or a CDK app"},
		{name: "only", once: true, value: texts(&s.only, "KEY"), usage: "with --app: only this stack"},
		{
			name:    "context",
			aliases: []string{"c"},
			once:    true,
			value:   store(&s.cdkContext, repeated, "KEY=VALUE", readContext),
			usage:   "with --app cdk.json: a context value for the app",
		},
	}}
}

// checkApp refuses the flags that are about one template, or about an app that is not named.
func (l *commandLine) checkApp(s *settings) error {
	switch {
	case l.within != nil:
	case s.app == "" && len(s.only) > 0:
		return usagef("--only picks among the stacks of an app; add --app FILE")
	case len(s.cdkContext) > 0 && !cdk.IsApp(s.app):
		return usagef("--context is for a CDK app; add --app cdk.json")
	case s.app != "" && l.has("template_file"):
		return usagef("--app and --template-file exclude each other; drop one")
	case s.app != "" && s.saveParams:
		return usagef("--save-params saves for one template; write the app's settings in %s", s.file.Path)
	}
	return nil
}

// loadApp reads the app, and the settings of each stack. Even with an error it returns one, for its Inputs.
func (r *run) loadApp(ctx context.Context, s *settings) (*application, error) {
	loaded, err := r.readApp(ctx, s)
	a := &application{App: loaded, settings: s, members: map[string]*member{}}
	if err != nil {
		return a, err
	}
	a.Inputs = append(a.Inputs, workspace.Absolute(s.watch.Settings)...)
	a.Only = a.Expand(s.only)
	for _, key := range a.Only {
		if err := a.CheckKey(key); err != nil {
			return a, usagef("--only: %w", err)
		}
	}
	for _, stack := range a.Stacks {
		m := &member{Stack: stack, events: r.events.For(stack.Key)}
		a.members[stack.Key] = m
		if len(a.Only) > 0 && !slices.Contains(a.Only, stack.Key) {
			m.leftOut = "not named by --only"
		}
		m.settings, err = r.line.loadStack(s, stack)
		a.Inputs = append(a.Inputs, workspace.Absolute(m.settings.watch.Settings)...)
		if err == nil {
			err = r.fitToCDK(m)
		}
		if err != nil {
			return a, about(stack.Key, err)
		}
		for _, warning := range m.settings.warnings {
			if !slices.Contains(s.warnings, warning) {
				r.warnOnce(warning)
			}
		}
	}
	return a, a.splitPaths()
}

// loadStack returns a stack's settings, and completes the stack from them. The
// samconfig beside its template, if there is one, ranks above the app's.
func (l *commandLine) loadStack(whole *settings, stack *app.Stack) (*settings, error) {
	if stack.Name == "" && whole.StackName == "" && slices.Contains(l.command.flags(), "--stack-name") {
		return new(settings), whole.errNoStackName()
	}
	stack.Name = cmp.Or(stack.Name, whole.StackName+"-"+stack.Key)
	own := &commandLine{command: l.command, given: maps.Clone(l.given), within: whole}
	fixed := map[string]string{
		"stack_name":    stack.Name,
		"template_file": stack.Template,
		"region":        stack.Region,
		"config_env":    stack.ConfigEnv,
	}
	for key, text := range fixed {
		if text != "" {
			own.given[key] = config.Text(stack.Position, text)
		}
	}
	s, err := own.load()
	if err != nil {
		return s, err
	}
	if s.sandbox && !whole.sandbox {
		return s, fmt.Errorf("%s asks for the sandbox, which serves a whole app or none of it; pass --sandbox", s.file.Path)
	}
	stack.Region = s.region
	s.RoleARN = cmp.Or(s.RoleARN, stack.RoleARN)
	s.MaybeProduction = whole.MaybeProduction
	if s.Tags == nil {
		s.Tags = stack.Tags
	} else {
		maps.Copy(s.Tags, stack.Tags)
	}
	if stack.Parameters == nil {
		stack.Parameters = map[string]app.Value{}
	}
	var typed map[string]string
	if l.has("parameter_overrides") {
		typed, _, _ = l.given["parameter_overrides"].Parameters() // whose error has failed the load
	}
	for name, text := range s.Parameters {
		_, isTyped := typed[name]
		if _, inFile := stack.Parameters[name]; isTyped || !inFile {
			stack.Parameters[name] = app.Literal(text)
		}
	}
	return s, nil
}

// inherited returns the settings that a stack has from its app: all, unless it reads another environment of that file.
func (l *commandLine) inherited(s *settings) config.Table {
	if l.within == nil {
		return nil
	}
	sameFile := filepath.Clean(s.file.Path) == filepath.Clean(l.within.file.Path)
	if sameFile && s.configEnv != l.within.configEnv {
		return nil
	}
	return l.within.values
}

// warnOnce is for what each load of a watch would repeat.
func (r *run) warnOnce(warning string) {
	if _, repeated := r.warned.LoadOrStore(warning, true); !repeated {
		r.events.Warnf("%s", warning)
	}
}

// connectApp loads the app, and finds each stack's account and region.
func (r *run) connectApp(ctx context.Context, s *settings) (*application, error) {
	a, err := r.loadApp(ctx, s)
	if err != nil {
		return a, err
	}
	type identity struct {
		place
		name string
	}
	keys := map[identity]string{}
	for _, m := range a.all() {
		m.cfg, err = r.connect(ctx, m.settings, false)
		if err != nil {
			return a, err
		}
		m.Region = m.cfg.Region
		id := identity{m.place(), m.Name}
		if other, taken := keys[id]; taken {
			return a, fmt.Errorf("%s: %s and %s are both stack %s; give one another name", m.Position, other, m.Key, m.Name)
		}
		keys[id] = m.Key
	}
	return a, nil
}

// openApp returns the app in order, and fit to be synced.
func (r *run) openApp(ctx context.Context, s *settings) (*application, error) {
	a, err := r.connectApp(ctx, s)
	if err != nil {
		return a, err
	}
	return a, r.linkApp(ctx, a)
}

// linkApp orders and checks an app, and gives each stack only those of the shared parameters that it has.
func (r *run) linkApp(ctx context.Context, a *application) error {
	if err := a.Link(ctx); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(a.settings.Parameters)) {
		if !slices.ContainsFunc(a.Stacks, func(s *app.Stack) bool { return s.Declares(name) }) {
			r.warnOnce(fmt.Sprintf("no stack of the app has a parameter %s, so its value is ignored", name))
		}
		for _, s := range a.Stacks {
			if !s.Declares(name) && s.Parameters[name].Position == "" {
				delete(s.Parameters, name)
			}
		}
	}
	return a.Check()
}

func (s *settings) newShared() *app.Shared {
	options := workspace.Options{Root: s.folder(), Settings: workspace.Settings(s.Build)}
	return &app.Shared{Workspace: workspace.New(options)}
}
