package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"skiff/internal/app"
	"skiff/sync"
	"skiff/telemetry"
)

// A stackWatch is the watch of one stack in an app.
type stackWatch struct {
	whole    *appWatch
	key      string
	stop     func()
	reload   chan struct{}
	follower *follower

	// Under the mutex of the whole:
	given
	found   map[string]app.Output // by a round that has yet to end
	started bool                  // all that it depends on has been live
	live    bool                  // a round has left nothing that it might have done
	failed  bool                  // the last round
	saved   bool                  // the last round put a save live
	busy    bool                  // it has not dealt with all that it was given
	working bool                  // a round that may deploy is under way
	changed bool                  // more than code may have, and the stacks that depend on it have yet to be told
	changes int                   // how often they have been told
}

// given is what a stack is to be synced with.
type given struct {
	member  *member
	values  map[string]string
	err     error  // why some values are missing
	version string // differs whenever the rest does
}

// start starts a stack's watch, which waits until the stacks that it depends on are live.
func (w *appWatch) start(ctx context.Context, m *member) *stackWatch {
	ctx, cancel := context.WithCancel(ctx)
	s := &stackWatch{whole: w, key: m.Key, stop: cancel, reload: make(chan struct{}, 1)}
	s.follower = w.startFollower(ctx, m)
	w.running.Go(func() {
		defer cancel()
		s.run(ctx, m)
	})
	return s
}

func (s *stackWatch) run(ctx context.Context, m *member) {
	w := s.whole
	var waitsFor []string
	w.update(func() { waitsFor = s.dependencies(isNotLive) })
	if len(waitsFor) > 0 {
		m.events.Noticef("waits for %s", list(waitsFor))
	}
	rounds := telemetry.NewStream(func(e telemetry.Event) { s.report(m, e) })
	failedAt := ""
	for w.await(ctx, func() bool { return s.started && s.version != failedAt }) {
		err := sync.Watch(ctx, rounds, func(context.Context) (*sync.Executor, sync.WatchOptions, error) {
			failedAt = s.now().version
			return s.open(ctx)
		})
		if err != nil { // at its very start, so it is tried again with the next thing that it is given
			rounds.Emit(telemetry.Event{Type: telemetry.RoundEnd, Error: err.Error()})
			rounds.Emit(telemetry.Event{Type: telemetry.Watching})
		}
	}
}

// dependencies returns the keys of the watched stacks that this one depends on, and that pass a test.
func (s *stackWatch) dependencies(test func(*stackWatch) bool) []string {
	w := s.whole
	stack := w.app.Stack(s.key)
	return slices.DeleteFunc(w.app.Keys(), func(key string) bool {
		return stack == nil || !stack.Follows(key) || w.stacks[key] == nil || !test(w.stacks[key])
	})
}

func isWorking(s *stackWatch) bool { return s.working }
func isNotLive(s *stackWatch) bool { return !s.live }

// refresh works out what the stack is given now, and has its watch load again if that is new.
func (s *stackWatch) refresh() {
	m := s.whole.app.members[s.key]
	values, err := m.Arguments(s.whole.outputs.read())
	isReady := len(s.dependencies(isNotLive)) == 0
	outputMayCome := errors.Is(err, app.ErrNoOutput) && len(s.dependencies(isWorking)) > 0
	if !isReady || outputMayCome {
		if !s.started {
			s.member = m
		}
		return
	}
	var changes int // which may have moved an export, or a value in SSM
	for _, key := range s.dependencies(func(*stackWatch) bool { return true }) {
		changes += s.whole.stacks[key].changes
	}
	version := fmt.Sprintf("%#v %#v %#v %q %v %v %v %d", m.settings.Options, m.settings.watchSettings(), values,
		m.settings.profile, m.cfg.Region, err, m.CDK.Digest(), changes)
	if version != s.version {
		s.busy = true
		select {
		case s.reload <- struct{}{}:
		default:
		}
	}
	s.started = true
	s.given = given{m, values, err, version}
}

func (s *stackWatch) now() given {
	s.whole.mu.Lock()
	defer s.whole.mu.Unlock()
	return s.given
}

// open returns an executor for what the stack is given now.
func (s *stackWatch) open(ctx context.Context) (*sync.Executor, sync.WatchOptions, error) {
	w := s.whole
	var failed bool
	w.update(func() { failed = s.failed })
	g := s.now()
	m := *g.member
	options := m.settings.watchSettings()
	options.Settings = nil // the app's watch has them
	if s.follower.invoker == nil {
		options.Triggers = nil
	}
	if g.err != nil {
		return nil, options, g.err
	}
	var err error
	m.cfg, err = w.connect(ctx, m.settings, failed)
	if err != nil {
		return nil, options, err
	}
	s.follower.stack.Store(&watchedStack{member: &m})
	in := app.Member{Found: func(found map[string]app.Output) { w.update(func() { s.found = found }) }}
	in.Watch = &app.Watch{
		Version:   func() string { return s.now().version },
		Reload:    s.reload,
		Work:      s.work,
		Changed:   func() { w.update(func() { s.changed = true }) },
		MayDeploy: func() bool { return s.mayDeploy(ctx, g) },
	}
	return w.memberExecutor(ctx, &m, in, g.values), options, nil
}

func (s *stackWatch) work() (done func()) {
	s.whole.update(func() {
		s.working = true
		s.busy = true
	})
	return func() { s.whole.update(func() { s.working = false }) }
}

func (s *stackWatch) mayDeploy(ctx context.Context, with given) bool {
	w := s.whole
	var waitsFor []string
	w.update(func() { waitsFor = s.dependencies(isWorking) })
	if len(waitsFor) > 0 {
		with.member.events.Noticef("its deploy waits for %s", list(waitsFor))
	}
	return w.await(ctx, func() bool { return len(s.dependencies(isWorking)) == 0 }) && s.now().version == with.version
}

// report takes the events that end the stack's rounds. Only the app as a whole says that it is watching.
func (s *stackWatch) report(m *member, e telemetry.Event) {
	w := s.whole
	if e.Type == telemetry.Watching {
		w.update(func() { s.busy = false })
		s.invokeIfDue()
		w.Idle()
		return
	}
	if e.Result != nil { // before the round is told to have ended, for whoever waits for that
		if err := w.writeOutputs(s.key, *e.Result); err != nil {
			w.events.Warnf("%v", err)
		}
	}
	m.events.Emit(e)
	if e.Type != telemetry.RoundEnd {
		return
	}
	w.update(func() {
		w.ended = true
		s.failed = e.Result == nil
		s.saved = !s.failed && e.Saves != nil
		if s.failed {
			s.changed = true // it may have failed halfway
		} else {
			s.succeeded(*e.Result)
		}
		s.found = nil
	})
}

func (s *stackWatch) succeeded(result telemetry.Result) {
	w := s.whole
	filter := s.member.settings.Filter
	s.live = s.live || len(result.Left) == 0 || filter.CodeOnly || len(filter.Stacks) > 0
	if s.found != nil { // a round beside a deploy finds none
		w.outputs.post(s.key, s.found)
	}
	if result.Deployed || s.changed {
		s.changes++
	}
	s.changed = false
}
