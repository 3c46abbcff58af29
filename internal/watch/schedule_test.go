package watch

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

// A bench is a project of two sources, /a and /b, on a fake clock.
type bench struct {
	t       *testing.T
	changes chan Change
	stop    context.CancelFunc
	done    chan struct{}

	mu    sync.Mutex
	files map[string]string // "broken" fails; "slow" takes a minute
	log   []string
	told  []string // each round's start, failure and return to idleness
}

func (b *bench) Set([]string) error     { return nil }
func (b *bench) Changes() <-chan Change { return b.changes }

func (b *bench) read(path string) string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.files[path]
}

func (b *bench) write(path, text string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.files[path] = text
}

func (b *bench) note(line string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.log = append(b.log, line)
}

func (b *bench) tell(line string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.told = slices.Compact(append(b.told, line))
}

func (b *bench) Idle() { b.tell("idle") }

func (b *bench) Failed(err error, saved []string) {
	b.note(err.Error())
	b.tell(fmt.Sprint("failed ", saved))
}

func (b *bench) save(path, text string) {
	b.write(path, text)
	b.changes <- Change{Paths: []string{path}, Saved: []string{path}}
	synctest.Wait()
}

// after lets time pass, and checks what was logged since it last did.
func (b *bench) after(d time.Duration, want ...string) {
	b.t.Helper()
	<-time.After(d)
	synctest.Wait()
	b.mu.Lock()
	defer b.mu.Unlock()
	if !slices.Equal(b.log, want) {
		b.t.Fatalf("got %q, want %q", b.log, want)
	}
	b.log = nil
}

func (b *bench) load(context.Context, bool) (Work[string], error) {
	work := Work[string]{Inputs: []string{"/template"}, Shared: []string{"/shared"}, Round: b.round}
	if b.read("/template") == "broken" {
		return work, errors.New("bad template")
	}
	for _, path := range []string{"/a", "/b"} {
		work.Jobs = append(work.Jobs, Job[string]{
			Key:     path,
			Exclude: []*regexp.Regexp{regexp.MustCompile(`\.log$`)},
			Build:   func(ctx context.Context) Output[string] { return b.build(ctx, path) },
		})
	}
	return work, nil
}

func (b *bench) build(ctx context.Context, path string) Output[string] {
	out := Output[string]{Value: b.read(path), Inputs: []string{path}}
	switch out.Value {
	case "broken":
		out.Err = errors.New("bad build")
	case "slow":
		select {
		case <-time.After(time.Minute):
		case <-ctx.Done():
		}
	}
	return out
}

// round takes a second, and fails while /cloud says so.
func (b *bench) round(ctx context.Context, outputs map[string]Output[string], _ bool, saved []string) error {
	b.tell(fmt.Sprint("round ", saved))
	<-time.After(time.Second)
	var parts []string
	for _, path := range []string{"/a", "/b"} {
		out := outputs[path]
		if out.Err != nil {
			out.Value = "-"
		}
		parts = append(parts, out.Value)
	}
	switch b.read("/cloud") {
	case "down":
		b.note("failed")
		return errors.New("no network")
	case "refusing":
		b.note("failed")
		return SlowRetry{errors.New("rolled back")}
	}
	b.note(strings.Join(parts, " "))
	return ctx.Err()
}

func watching(t *testing.T, story func(*bench)) {
	synctest.Test(t, func(t *testing.T) {
		ctx, stop := context.WithCancel(t.Context())
		b := &bench{t: t, changes: make(chan Change), stop: stop, done: make(chan struct{})}
		b.files = map[string]string{"/a": "a0", "/b": "b0"}
		go func() {
			defer close(b.done)
			Run(ctx, b, b.load, b)
		}()
		defer func() { stop(); <-b.done }()
		b.after(time.Hour, "a0 b0")
		story(b)
	})
}

func TestSavesDuringARoundAreMerged(t *testing.T) {
	watching(t, func(b *bench) {
		for n := 1; n <= 9; n++ {
			b.save("/a", fmt.Sprint("a", n))
		}
		b.after(time.Hour, "a1 b0", "a9 b0")
		b.save("/a/debug.log", "")
		b.save("/elsewhere", "")
		b.after(time.Hour)
	})
}

func TestASlowBuildHoldsNoOtherBack(t *testing.T) {
	watching(t, func(b *bench) {
		b.save("/a", "slow")
		b.save("/b", "b1")
		b.after(2*time.Second, "- b1")
		b.save("/a", "a2") // while it builds
		b.after(time.Hour, "a2 b1")
	})
}

func TestFailuresAreShownOnceAndMended(t *testing.T) {
	watching(t, func(b *bench) {
		b.save("/a", "broken")
		b.save("/b", "b1")
		b.after(time.Hour, "bad build", "- b1")
		b.write("/a", "a1") // with no event, as when a registry comes back
		b.after(time.Hour, "a1 b1")

		b.save("/template", "broken")
		b.save("/b", "b2")
		b.after(time.Hour, "bad template")
		b.save("/template", "")
		b.after(time.Hour, "a1 b2")
	})
}

func TestAFailedRoundIsTriedAgain(t *testing.T) {
	watching(t, func(b *bench) {
		b.write("/cloud", "down")
		b.save("/a", "a1")
		b.after(4*time.Second, "failed", "failed")
		b.write("/cloud", "")
		b.after(time.Hour, "a1 b0")

		b.write("/cloud", "refusing")
		b.save("/a", "a2")
		b.after(slowRetryDelay, "failed")
		b.write("/cloud", "")
		b.after(time.Hour, "a2 b0")
	})
}

func TestLostEventsAndSharedInputsBuildEverything(t *testing.T) {
	watching(t, func(b *bench) {
		for n, change := range []Change{{All: true}, {Paths: []string{"/shared"}}} {
			b.write("/b", fmt.Sprint("b", n+1))
			b.changes <- change
			b.after(time.Hour, fmt.Sprint("a0 b", n+1))
		}
	})
}

func TestStoppingLetsTheRoundFinish(t *testing.T) {
	watching(t, func(b *bench) {
		b.save("/a", "a1")
		b.stop()
		<-b.done
		b.after(0, "a1 b0")
	})
}

func TestRoundsKnowTheirSavesAndIdlenessWaitsForAll(t *testing.T) {
	watching(t, func(b *bench) {
		b.save("/a", "a1")
		b.save("/b", "slow") // during the round
		b.after(10*time.Second, "a1 b0")
		b.save("/template", "new")
		b.after(time.Minute, "a1 -", "a1 slow")
		b.save("/a", "broken")
		b.after(0, "bad build")
		want := []string{
			"round []", "idle",
			"round [/a]", "round [/template]", "idle",
			"round [/b]", "idle",
			"failed [/a]", "idle",
		}
		if !slices.Equal(b.told, want) {
			t.Errorf("got %q, want %q", b.told, want)
		}
	})
}
