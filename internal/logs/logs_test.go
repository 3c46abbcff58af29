package logs

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs/types"
	"github.com/aws/smithy-go"
	"github.com/google/go-cmp/cmp"
	"golang.org/x/time/rate"

	"skiff/internal/inventory"
	"skiff/telemetry"
)

// A fake is CloudWatch Logs, and the sink of what is read from it.
type fake struct {
	mu       sync.Mutex
	names    map[string]string
	entries  map[string][]types.FilteredLogEvent
	pageSize int
	err      error
	calls    []time.Time
	shown    []string
	active   map[string]time.Time
	sessions [][]string    // the groups of each Live Tail
	tailed   func([]Entry) // of the one that is open
	tailErr  error
	liveTail bool
}

func newFake(names map[string]string) *fake {
	return &fake{names: names, entries: map[string][]types.FilteredLogEvent{}, pageSize: 2, active: map[string]time.Time{}}
}

// FilterLogEvents starts each answer with an empty page, as AWS may.
func (f *fake) FilterLogEvents(
	_ context.Context,
	in *cloudwatchlogs.FilterLogEventsInput,
	_ ...func(*cloudwatchlogs.Options),
) (*cloudwatchlogs.FilterLogEventsOutput, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.calls = append(f.calls, time.Now())
	entries, exists := f.entries[*in.LogGroupName]
	switch {
	case f.err != nil:
		return nil, fmt.Errorf("request %d: %w", len(f.calls), f.err)
	case !exists:
		return nil, &types.ResourceNotFoundException{}
	case in.NextToken == nil:
		return &cloudwatchlogs.FilterLogEventsOutput{NextToken: aws.String("0")}, nil
	}
	tooOld := func(e types.FilteredLogEvent) bool { return *e.Timestamp < *in.StartTime }
	entries = slices.DeleteFunc(slices.Clone(entries), tooOld)
	slices.SortStableFunc(entries, func(a, b types.FilteredLogEvent) int { return int(*a.Timestamp - *b.Timestamp) })
	start, err := strconv.Atoi(*in.NextToken)
	end := min(start+f.pageSize, len(entries))
	out := &cloudwatchlogs.FilterLogEventsOutput{Events: entries[start:end]}
	if end < len(entries) {
		out.NextToken = aws.String(strconv.Itoa(end))
	}
	return out, err
}

func (f *fake) LiveTail(ctx context.Context, groups []string, _ string, receive func([]Entry)) error {
	f.change(func() {
		f.sessions = append(f.sessions, groups)
		f.tailed = receive
	})
	if f.tailErr == nil {
		<-ctx.Done()
	}
	return f.tailErr
}

// log gives an entry no id, as some emulators do.
func (f *fake) log(group, message string, age time.Duration) {
	f.change(func() {
		f.entries[group] = append(f.entries[group], types.FilteredLogEvent{
			Timestamp: aws.Int64(time.Now().Add(-age).UnixMilli()),
			Message:   aws.String(message + "\n"),
		})
	})
}

func (f *fake) change(do func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	do()
}

func (f *fake) stream(ctx context.Context, follow bool) error {
	groups := func() (groups []inventory.LogGroup) {
		f.change(func() {
			for path, name := range f.names {
				groups = append(groups, inventory.LogGroup{Name: name, Path: path, Active: f.active[path]})
			}
		})
		return groups
	}
	events := telemetry.NewStream(func(e telemetry.Event) {
		f.change(func() { f.shown = append(f.shown, string(e.Type)+" "+e.Resource+": "+e.Message) })
	})
	o := Options{
		Client:   func() Client { return f },
		Groups:   groups,
		Since:    time.Now().Add(-time.Hour),
		LiveTail: f.liveTail,
		Events:   events,
	}
	if !follow {
		return Read(ctx, o)
	}
	Follow(ctx, o)
	return nil
}

// follow streams until the test ends.
func (f *fake) follow(t *testing.T) {
	var running sync.WaitGroup
	running.Go(func() { _ = f.stream(t.Context(), true) })
	t.Cleanup(running.Wait)
}

// expect lets some polls pass on the fake clock, and checks what they showed.
func (f *fake) expect(t *testing.T, want ...string) {
	t.Helper()
	f.expectWithin(t, 10*time.Second, want...)
}

func (f *fake) expectWithin(t *testing.T, wait time.Duration, want ...string) {
	t.Helper()
	<-time.After(wait)
	var got []string
	f.change(func() {
		got = f.shown
		f.shown = nil
	})
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("events (-want +got):\n%s", diff)
	}
}

func TestOnceMergesGroupsInTimeOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFake(map[string]string{
			"A": "a",
			"B": "two", "Child/C": "two",
			"Unused": "none",
			"W":      "all", "X": "all", "Y": "all", "Z": "all",
		})
		f.log("a", "too old", 2*time.Hour)
		f.log("a", "1", 50*time.Minute)
		f.log("two", "2", 40*time.Minute)
		f.log("a", "3", 30*time.Minute)
		f.log("all", "4", 20*time.Minute)
		f.log("a", "5", 0)
		if err := f.stream(t.Context(), false); err != nil {
			t.Fatal(err)
		}
		f.expect(t, "Log A: 1", "Log B,Child/C: 2", "Log A: 3", "Log all: 4", "Log A: 5")
	})
}

func TestOnceReturnsErrors(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFake(map[string]string{"A": "a"})
		f.err = errors.New("denied")
		err := f.stream(t.Context(), false)
		if !errors.Is(err, f.err) || !strings.HasPrefix(err.Error(), "A: read log group a: ") {
			t.Errorf("error = %v, want the resource, the group and the cause", err)
		}
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		if err := f.stream(ctx, false); err != nil {
			t.Errorf("cancelled Read returned %v", err)
		}
	})
}

func TestFollowShowsEachEntryOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFake(map[string]string{"A": "a"})
		f.follow(t)
		f.expect(t)
		f.log("a", "first", 0)
		f.expect(t, "Log A: first")
		f.log("a", "late", 40*time.Second)
		f.expect(t, "Log A: late")

		f.log("b", "new function", 0)
		f.change(func() { f.names = map[string]string{"B": "b"} })
		f.expect(t, "Log B: new function")
		f.change(func() { f.names = map[string]string{"A": "a", "B": "b"} })
		f.expect(t)
	})
}

func TestEntriesThatAreAlikeAreAllShown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFake(map[string]string{"A": "a"})
		f.log("a", "same", 0)
		f.log("a", "same", 0)
		f.follow(t)
		f.expect(t, "Log A: same", "Log A: same")
		f.log("a", "same", 10*time.Second)
		f.expect(t, "Log A: same")
	})
}

func withFunctions(n int) *fake {
	f := newFake(map[string]string{})
	for i := range n {
		name := fmt.Sprintf("%02d", i)
		f.names[name] = name
	}
	return f
}

func TestWhatWasJustPushedIsReadFirst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := withFunctions(100)
		f.follow(t)
		f.expect(t)
		f.change(func() { f.active["99"] = time.Now() })
		for range 3 {
			f.log("99", "pushed", 0)
			f.expectWithin(t, 2*time.Second, "Log 99: pushed")
		}
		f.log("98", "not starved", 0)
		f.expectWithin(t, time.Minute, "Log 98: not starved")
	})
}

func TestLiveTailIsQuickerAndRepeatsNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := withFunctions(12)
		f.liveTail = true
		f.active["11"] = time.Now()
		for name := range f.names {
			f.entries[name] = nil
		}
		delete(f.entries, "00")
		f.follow(t)
		const pass = 20 * time.Second // at two calls a group, and every other read out of turn
		f.expectWithin(t, pass)

		f.log("11", "new", 0)
		var receive func([]Entry)
		f.change(func() {
			receive = f.tailed
			wantSessions(t, f, "01 02 03 04 05 06 07 08 09 11")
		})
		receive([]Entry{{Group: "11", Message: "new\n", Millis: time.Now().UnixMilli()}})
		f.expectWithin(t, time.Millisecond, "Log 11: new")
		f.expect(t)

		f.log("00", "first run", 0)
		f.expectWithin(t, pass, "Log 00: first run")
		f.change(func() { wantSessions(t, f, "00 01 02 03 04 05 06 07 08 11") })
	})
}

// wantSessions checks the groups of the one session that began since it last looked.
func wantSessions(t *testing.T, f *fake, groups string) {
	t.Helper()
	if diff := cmp.Diff([][]string{strings.Fields(groups)}, f.sessions); diff != "" {
		t.Errorf("sessions (-want +got):\n%s", diff)
	}
	f.sessions = nil
}

func TestPollingStandsInForLiveTail(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFake(map[string]string{"A": "a"})
		f.liveTail = true
		f.tailErr = errors.New("denied")
		f.log("a", "old", 0)
		f.follow(t)
		f.expectWithin(t, 10*restartDelay, "Log A: old", "Warning : Live Tail: denied; polling until it works")
		f.log("a", "new", 0)
		f.expect(t, "Log A: new")
	})
}

func TestParseTime(t *testing.T) {
	now := time.Date(2026, 3, 10, 12, 0, 0, 0, time.UTC)
	for text, want := range map[string]string{
		"90":                           "03-10 11:58:30",
		"1h30m":                        "03-10 10:30:00",
		"10m ago":                      "03-10 11:50:00",
		"5mins ago":                    "03-10 11:55:00",
		" 2  Hours AGO ":               "03-10 10:00:00",
		"an hour ago":                  "03-10 11:00:00",
		"1 day, 2 hours and 3 min ago": "03-09 09:57:00",
		"2d":                           "03-08 12:00:00",
		"in 1 week":                    "03-17 12:00:00",
		"Yesterday":                    "03-09 12:00:00",
		"2026-01-31":                   "01-31 00:00:00",
		"2026-01-31 10:10:10":          "01-31 10:10:10",
		"2026-01-31T10:10:10.5+02:00":  "01-31 08:10:10",
		"2026-01-31 10:10 utc":         "01-31 10:10:00",
		"":                             "",
		"-5m":                          "",
		"5 6":                          "",
		"5 moons ago":                  "",
		"2026-13-01":                   "",
		"25:10":                        "",
		"-0500":                        "",
		"10:10":                        "03-10 10:10:00",
		"yesterday 9:30pm":             "03-09 21:30:00",
		"2026/01/31 10:10":             "01-31 10:10:00",
		"1/31/2026":                    "01-31 00:00:00",
		"Jan 31, 2026 10:10":           "01-31 10:10:00",
		"31 January 2026":              "01-31 00:00:00",
		"1769854210":                   "01-31 10:10:10",
		"1769854210000":                "01-31 10:10:10",
	} {
		at, err := ParseTime(text, now)
		got := at.UTC().Format("01-02 15:04:05")
		if err != nil {
			got = ""
		}
		if got != want {
			t.Errorf("ParseTime(%q) = %q, %v; want %q", text, got, err, want)
		}
	}
}

func TestFollowWarnsOnceAndCatchesUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFake(map[string]string{"A": "a", "B": "b"})
		f.err = &smithy.GenericAPIError{Code: "ExpiredToken", Message: "log in"}
		f.follow(t)
		f.log("b", "meanwhile", 0)
		<-time.After(10 * overlap)
		f.expect(t, "Warning : A: read log group a: request 1: api error ExpiredToken: log in; still trying")
		f.change(func() { f.err = nil })
		f.expect(t, "Log B: meanwhile")
	})
}

func TestCallsStayUnderTheQuota(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFake(map[string]string{})
		for i := range 30 {
			f.names[strconv.Itoa(i)] = strconv.Itoa(i)
		}
		f.follow(t)
		<-time.After(time.Minute)
		f.change(func() {
			if len(f.calls) < 60 {
				t.Errorf("%d calls, want two polls at least", len(f.calls))
			}
			for i := 5; i < len(f.calls); i++ {
				if f.calls[i].Sub(f.calls[i-5]) <= time.Second {
					t.Errorf("calls %d to %d came within a second", i-5, i)
				}
			}
		})
	})
}

func TestMemoryOfEntriesIsBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFake(nil)
		f.pageSize = maxSeen / 2
		for i := range 3 * maxSeen {
			f.log("a", "busy", time.Duration(i)*time.Millisecond)
		}
		r := newTail(Options{Client: func() Client { return f }}, rate.NewLimiter(rate.Inf, 1))
		g := &group{name: "a", seen: map[entryKey]count{}}
		shown := 0
		for _, limit := range []int{2 * maxSeen, 0} {
			if err := r.read(t.Context(), g, func(telemetry.Event) { shown++ }); err != nil {
				t.Fatal(err)
			}
			if shown != 3*maxSeen || len(g.seen) > limit {
				t.Errorf("showed %d and remembers %d, want %d and at most %d", shown, len(g.seen), 3*maxSeen, limit)
			}
			<-time.After(2 * overlap)
		}
	})
}
