package cli

import (
	"context"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"

	"skiff/internal/app"
	"skiff/internal/async"
	"skiff/internal/inventory"
	"skiff/nested"
	"skiff/sync"
	"skiff/telemetry"
)

// An application is the stacks of a run, with the settings and the account of
// each. Without --app it has one, whose key is empty.
type application struct {
	*app.App
	settings *settings // those of the app as a whole
	members  map[string]*member
}

// A member is one stack of an application.
type member struct {
	*app.Stack
	settings *settings
	cfg      aws.Config
	events   *telemetry.Stream
	leftOut  string           // why the run does not act on it, or ""
	result   telemetry.Result // of a one-shot sync
	plan     sync.Plan
}

// connectStacks returns the stacks of --app, or else the one of --stack-name.
func (r *run) connectStacks(ctx context.Context) (*application, error) {
	if r.settings.app != "" {
		return r.connectApp(ctx, r.settings)
	}
	m, err := r.connectStack(ctx, r.settings)
	return m.alone(), err
}

// connectStack returns the stack that s names, with credentials that are read anew.
func (r *run) connectStack(ctx context.Context, s *settings) (*member, error) {
	cfg, err := r.connect(ctx, s, true)
	return &member{Stack: &app.Stack{Name: s.StackName}, settings: s, cfg: cfg, events: r.events}, err
}

// alone returns the application of a stack that is in no app.
func (m *member) alone() *application {
	only := &app.App{Stacks: []*app.Stack{m.Stack}}
	return &application{App: only, settings: m.settings, members: map[string]*member{m.Key: m}}
}

// all returns the members, in the order of the stacks.
func (a *application) all() []*member {
	var all []*member
	for _, s := range a.Stacks {
		all = append(all, a.members[s.Key])
	}
	return all
}

// selected returns the members that the run acts on.
func (a *application) selected() []*member {
	return slices.DeleteFunc(a.all(), func(m *member) bool { return m.leftOut != "" })
}

// leftOut returns the stacks that the run does not act on.
func (a *application) leftOut() (left []telemetry.Reason) {
	for _, m := range a.all() {
		if m.leftOut != "" {
			left = append(left, telemetry.Reason{Resource: m.Key, What: m.leftOut})
		}
	}
	return left
}

// tellLeft is for the commands that show no result.
func (r *run) tellLeft(left []telemetry.Reason) {
	for _, reason := range left {
		r.events.Noticef("left out: %s", reason)
	}
}

// gather reads something of each stack, side by side. With an error it still returns what it found.
func gather[T any](members []*member, read func(*member) ([]T, error)) ([]T, error) {
	return async.Gather(members, len(members), func(m *member) ([]T, error) {
		found, err := read(m)
		return found, about(m.Key, err)
	})
}

// resources returns what the stack consists of, with paths that start at the app.
func (m *member) resources(ctx context.Context) ([]inventory.Resource, error) {
	all, err := inventory.Read(ctx, m.cfg, m.Name)
	for i := range all {
		all[i].Path = nested.Join(m.Key, all[i].Path)
	}
	return all, err
}

// options returns a stack's settings as an executor takes them.
func (r *run) options(ctx context.Context, m *member) sync.Options {
	s := m.settings
	o := s.Options
	o.Events = m.events
	o.Build.ForHost = r.settings.sandbox
	o.Sandbox = r.settings.sandbox
	o.Build.Ignore = s.ownFiles()
	// A round outlives Ctrl-C, and its question must not.
	o.Confirm = func(_ context.Context, why string) error { return r.confirm(ctx, s, why) }
	if r.interactive && !s.yes {
		o.ConfirmDataLoss = func(asking context.Context) (bool, error) { return r.confirmDataLoss(ctx, asking, s) }
	}
	return o
}

// executor returns the one for a stack that takes nothing from others.
func (r *run) executor(ctx context.Context, m *member) *sync.Executor {
	return sync.New(m.cfg, r.options(ctx, m))
}

// memberExecutor returns the one for a stack of an app, with the values of its parameters.
func (r *run) memberExecutor(ctx context.Context, m *member, in app.Member, values map[string]string) *sync.Executor {
	in.Stack = m.Stack
	in.Shared = r.shared()
	options := r.options(ctx, m)
	options.Parameters = values
	return sync.New(in.Attach(m.cfg), options)
}
