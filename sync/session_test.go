package sync_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	stdsync "sync"
	"testing"
	"time"

	"skiff/internal/sandbox"
	"skiff/sync"
	"skiff/telemetry"
)

// A session is a watch of a stack that was in sync. It is also the watch's clock, which moves only in rest.
type session struct {
	*testing.T
	*checkout
	interrupt context.CancelFunc
	ended     chan struct{}
	changed   chan struct{}

	mu    stdsync.Mutex
	log   []string // the events, as lines
	read  int      // how many of them await has passed
	now   time.Time
	timer *timer
}

type timer struct {
	delay time.Duration
	do    func()
}

type configuration func(*session, *sync.Options, *sync.WatchOptions)

// startWatch returns once the first round has ended. Configure may be nil.
func startWatch(t *testing.T, configure configuration) *session {
	t.Parallel()
	s := &session{T: t, checkout: newCheckout(t, newCloud(t)), now: time.Now()}
	s.ended = make(chan struct{})
	s.changed = make(chan struct{}, 1)
	s.check(s.sync(t.Context(), false))
	s.events = telemetry.NewStream(s.see)
	options := s.options(false)
	watchOptions := sync.WatchOptions{Swap: true}
	if configure != nil {
		configure(s, &options, &watchOptions)
	}
	var ctx context.Context
	ctx, s.interrupt = context.WithCancel(t.Context())
	go func() {
		defer close(s.ended)
		open := func(context.Context) (*sync.Executor, sync.WatchOptions, error) {
			return s.executor(options), watchOptions, nil
		}
		if err := sync.WatchBy(ctx, s, s.events, open); err != nil {
			t.Error(err)
		}
	}()
	t.Cleanup(func() {
		s.cloud.ReleaseStacks()
		s.stop()
		if t.Failed() {
			t.Log("the events:\n" + strings.Join(s.log, "\n"))
		}
	})
	s.await("watching")
	return s
}

func noSwaps(_ *session, _ *sync.Options, w *sync.WatchOptions) { w.Swap = false }

func (s *session) check(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *session) see(e telemetry.Event) {
	switch {
	case e.Type == telemetry.Watching:
		s.note("watching")
	case e.Type == telemetry.RoundEnd && e.Error != "":
		s.note("round failed: " + e.Error)
	case e.Type == telemetry.RoundEnd:
		r := e.Result
		s.note(fmt.Sprintf("round ended: deployed=%t lagging=%t synced=%v left=%v", r.Deployed, r.Lagging, r.Synced, r.Left))
	case e.Type == telemetry.Warning:
		s.note("warning: " + e.Message)
	case e.Type == telemetry.SyncFlowEnd && e.Resource == "cloudformation:UpdateStack":
		s.note("deploy began")
	}
}

func (s *session) note(line string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.log = append(s.log, line)
	select {
	case s.changed <- struct{}{}:
	default:
	}
}

// until asks done again after each event.
func (s *session) until(done func() error) {
	s.Helper()
	deadline := time.After(time.Minute)
	for err := done(); err != nil; err = done() {
		select {
		case <-s.changed:
		case <-deadline:
			s.Fatal(err)
		}
	}
}

// await waits for an event that has some text, and that comes after the last one awaited.
func (s *session) await(text string) {
	s.Helper()
	s.until(func() error {
		s.mu.Lock()
		defer s.mu.Unlock()
		i := slices.IndexFunc(s.log[s.read:], func(line string) bool { return strings.Contains(line, text) })
		if i < 0 {
			return fmt.Errorf("no event has %q", text)
		}
		s.read += i + 1
		return nil
	})
}

// awaitLive waits until some parts of the tree are live, or else all.
func (s *session) awaitLive(parts ...string) {
	s.Helper()
	s.until(func() error { return s.checkLive(s.Context(), parts...) })
}

// expect checks how many events so far have some text.
func (s *session) expect(count int, text string) {
	s.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	if got := strings.Count(strings.Join(s.log, "\n"), text); got != count {
		s.Errorf("%d events have %q, want %d", got, text, count)
	}
}

// edit saves one part, and passes over the events so far.
func (s *session) edit(part string, version int) {
	s.Helper()
	s.mu.Lock()
	s.read = len(s.log)
	s.mu.Unlock()
	s.tree = s.tree.with(tree{part: version})
	s.check(s.save())
}

// push saves one part, and waits for the round that makes it live.
func (s *session) push(part string, version int) {
	s.Helper()
	s.edit(part, version)
	s.awaitLive(part)
	s.await("round ")
}

// holdDeploy saves an edit, and returns while its deploy is held open.
func (s *session) holdDeploy(part string) {
	s.Helper()
	s.cloud.HoldStacks()
	s.edit(part, 1)
	s.await("deploy began")
}

func (s *session) deny(action string) {
	s.cloud.Intercept(func(call sandbox.Call) sandbox.Fault {
		if call.Action == action {
			return sandbox.Deny
		}
		return sandbox.None
	})
}

// stop is Ctrl-C, and waits for the watch to end.
func (s *session) stop() {
	s.interrupt()
	<-s.ended
}

// stopInSync ends the watch, and checks that it has left a plain sync nothing to do.
func (s *session) stopInSync() {
	s.Helper()
	s.stop()
	s.check(s.checkLive(s.Context()))
	plan, err := s.executor(s.options(false)).Plan(s.Context())
	if err != nil || !plan.Empty() {
		s.Errorf("a plain sync would do %+v, with error %v", plan, err)
	}
	s.expect(0, "lags behind")
}

func (s *session) Now() time.Time {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.now
}

func (s *session) AfterFunc(delay time.Duration, do func()) func() bool {
	set := &timer{delay, do}
	s.mu.Lock()
	s.timer = set
	s.mu.Unlock()
	s.note("timer of " + delay.String())
	return func() bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		pending := s.timer == set
		if pending {
			s.timer = nil
		}
		return pending
	}
}

// rest lets the time pass that the watch is waiting for.
func (s *session) rest() {
	s.Helper()
	s.await("timer of 10s")
	s.mu.Lock()
	due := s.timer
	s.timer = nil
	s.now = s.now.Add(due.delay)
	s.mu.Unlock()
	due.do()
}
