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
}

func newFake(names map[string]string) *fake {
	return &fake{names: names, entries: map[string][]types.FilteredLogEvent{}, pageSize: 2}
}

// FilterLogEvents starts each answer with an empty page, as AWS may.
func (f *fake) FilterLogEvents(_ context.Context, in *cloudwatchlogs.FilterLogEventsInput, _ ...func(*cloudwatchlogs.Options)) (*cloudwatchlogs.FilterLogEventsOutput, error) {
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
	entries = slices.DeleteFunc(slices.Clone(entries), func(e types.FilteredLogEvent) bool { return *e.Timestamp < *in.StartTime })
	slices.SortStableFunc(entries, func(a, b types.FilteredLogEvent) int { return int(*a.Timestamp - *b.Timestamp) })
	start, err := strconv.Atoi(*in.NextToken)
	end := min(start+f.pageSize, len(entries))
	out := &cloudwatchlogs.FilterLogEventsOutput{Events: entries[start:end]}
	if end < len(entries) {
		out.NextToken = aws.String(strconv.Itoa(end))
	}
	return out, err
}

func (f *fake) log(group, message string, age time.Duration) {
	f.change(func() {
		f.entries[group] = append(f.entries[group], types.FilteredLogEvent{
			EventId:   aws.String(strconv.Itoa(len(f.entries[group]))),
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
	groups := func() (names map[string]string) {
		f.change(func() { names = f.names })
		return names
	}
	return Stream(ctx, f, groups, time.Now().Add(-time.Hour), follow, telemetry.NewStream(func(e telemetry.Event) {
		f.change(func() { f.shown = append(f.shown, string(e.Type)+" "+e.Resource+": "+e.Message) })
	}))
}

// follow streams until the test ends.
func (f *fake) follow(t *testing.T) {
	result := make(chan error)
	go func() { result <- f.stream(t.Context(), true) }()
	t.Cleanup(func() {
		if err := <-result; err != nil {
			t.Errorf("cancelled Stream returned %v", err)
		}
	})
}

// expect lets some polls pass on the fake clock, and checks what they showed.
func (f *fake) expect(t *testing.T, want ...string) {
	t.Helper()
	<-time.After(10 * time.Second)
	var got []string
	f.change(func() { got, f.shown = f.shown, nil })
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("events (-want +got):\n%s", diff)
	}
}

func TestOnceMergesGroupsInTimeOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFake(map[string]string{"A": "a", "B": "two", "Child/C": "two", "Unused": "none", "W": "all", "X": "all", "Y": "all", "Z": "all"})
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
		if err := f.stream(t.Context(), false); !errors.Is(err, f.err) || !strings.HasPrefix(err.Error(), "A: read log group a: ") {
			t.Errorf("error = %v, want the resource, the group and the cause", err)
		}
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		if err := f.stream(ctx, false); err != nil {
			t.Errorf("cancelled Stream returned %v", err)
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
		r, g := reader{f, rate.NewLimiter(rate.Inf, 1)}, &group{name: "a", seen: map[string]int64{}}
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
