package cli

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"skiff/internal/inventory"
	"skiff/internal/logs"
	"skiff/nested"
	"skiff/telemetry"
)

// A watchedStack is the stack of a watch, with the settings and credentials
// that it has now. Each deploy, and each change of those, makes a new one.
type watchedStack struct {
	*member
	listed atomic.Pointer[[]inventory.Resource]
}

// list reads the resources until that has worked once.
func (w *watchedStack) list(ctx context.Context) ([]inventory.Resource, error) {
	if known := w.listed.Load(); known != nil {
		return *known, nil
	}
	found, err := inventory.Read(ctx, w.cfg, w.Name)
	if err == nil {
		w.listed.Store(&found)
	}
	return found, err
}

// A follower keeps up with the rounds of one stack's watch, for --logs and --invoke.
type follower struct {
	key     string
	events  *telemetry.Stream
	stack   atomic.Pointer[watchedStack] // nil until the watch has connected
	invoker *invoker                     // nil unless --invoke is in this stack

	mu       sync.Mutex
	active   map[string]time.Time // when each resource was last pushed or invoked
	groupsOf *watchedStack
	groups   []inventory.LogGroup
}

func newFollower(key string, events *telemetry.Stream) *follower {
	return &follower{key: key, events: events, active: map[string]time.Time{}}
}

// see is a sink.
func (f *follower) see(e telemetry.Event) {
	f.mu.Lock()
	defer f.mu.Unlock()
	switch {
	case isDeployEnd(e): // so that the resources are listed again
		old := f.stack.Load()
		if old != nil {
			f.stack.CompareAndSwap(old, &watchedStack{member: old.member})
		}
	case e.Type == telemetry.InvokeStart, e.Type == telemetry.InvokeEnd:
		f.active[e.Resource] = e.Time
	case e.Result != nil:
		for _, path := range e.Result.Synced {
			f.active[path] = e.Time
		}
	}
	if f.invoker != nil {
		f.invoker.see(e)
	}
}

func isDeployEnd(e telemetry.Event) bool {
	return e.Type == telemetry.SyncFlowEnd && e.Name == telemetry.InfraSyncExecute
}

// followLogs streams the logs of some stacks that are in one place, until ctx ends.
func (r *run) followLogs(ctx context.Context, events *telemetry.Stream, followers func() []*follower) {
	var latest atomic.Pointer[watchedStack] // set before there is any group to read
	logs.Follow(ctx, logs.Options{
		Client: func() logs.Client { return logs.NewClient(latest.Load().cfg) },
		Groups: func() (all []inventory.LogGroup) {
			for _, f := range followers() {
				if stack := f.stack.Load(); stack != nil {
					latest.Store(stack)
					all = append(all, f.logGroups(ctx, stack)...)
				}
			}
			return all
		},
		Since:    time.Now(),
		LiveTail: r.settings.logs.liveTail,
		Events:   events,
	})
}

// logGroups returns those of the stack, with paths that start at the app.
func (f *follower) logGroups(ctx context.Context, stack *watchedStack) (all []inventory.LogGroup) {
	f.mu.Lock()
	isNew := f.groupsOf != stack
	f.groupsOf = stack
	f.mu.Unlock()
	if isNew {
		f.findGroups(ctx, stack)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, group := range f.groups {
		if at, ok := f.active[group.Path]; ok {
			group.Active = at
		}
		group.Path = nested.Join(f.key, group.Path)
		all = append(all, group)
	}
	return all
}

func (f *follower) findGroups(ctx context.Context, stack *watchedStack) {
	resources, err := stack.list(ctx)
	if err != nil {
		if ctx.Err() == nil {
			f.events.Noticef("Logs will follow the next deploy: %v", err)
		}
		return
	}
	groups, err := inventory.LogGroups(ctx, stack.cfg, resources)
	if err != nil && ctx.Err() == nil {
		f.events.Warnf("some logs cannot be found: %v", err)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.groups = groups
}
