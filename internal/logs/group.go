package logs

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs/types"
	"github.com/aws/smithy-go"

	"skiff/internal/blob"
	"skiff/telemetry"
)

const (
	// overlap is how late an entry may arrive and still be shown.
	overlap = time.Minute
	// maxSeen shortens the overlap for a busy group, to bound memory and calls.
	maxSeen     = 10_000
	callTimeout = 30 * time.Second
)

// An Entry is one thing that was logged.
type Entry struct {
	Group, Stream, Message string
	Millis                 int64 // Unix time
}

// An entryKey tells entries apart by content, since Live Tail and some
// emulators give them no id. Those that are alike are counted.
type entryKey struct {
	millis  int64
	content blob.Digest
}

func (e Entry) key() entryKey {
	return entryKey{e.Millis, blob.Sum([]byte(e.Stream + ":" + e.Message))}
}

// A count says how many entries of a key were shown, and how many came in the current read and by Live Tail.
type count struct{ shown, polled, tailed int }

// A group is a log group, and the place that has been reached in it.
type group struct {
	name    string
	label   string             // the paths of the resources that log to it, or its name if they are many
	from    int64              // where the next read starts, in Unix milliseconds
	seen    map[entryKey]count // from there on
	missing bool               // the last read found no such group
	failure string             // the cause of the last read's error, if it had one

	read   time.Time // when the last read began
	active time.Time // when one of its resources was last changed or run
	newest time.Time // the time of its newest entry
}

// lastSign returns when the group last showed, or was given, a reason to be read.
func (g *group) lastSign() time.Time {
	if g.newest.After(g.active) {
		return g.newest
	}
	return g.active
}

// read emits the entries of g that have not been emitted before.
func (t *tail) read(ctx context.Context, g *group, emit func(telemetry.Event)) error {
	g.read = time.Now()
	for key, n := range g.seen {
		n.polled = 0
		g.seen[key] = n
	}
	input := &cloudwatchlogs.FilterLogEventsInput{LogGroupName: &g.name, StartTime: aws.Int64(max(g.from, 0))}
	if !t.Until.IsZero() {
		input.EndTime = aws.Int64(max(t.Until.UnixMilli(), 0))
	}
	if t.Filter != "" {
		input.FilterPattern = &t.Filter
	}
	pages := cloudwatchlogs.NewFilterLogEventsPaginator(t.Client(), input,
		func(o *cloudwatchlogs.FilterLogEventsPaginatorOptions) { o.StopOnDuplicateToken = true })
	for pages.HasMorePages() {
		page, err := t.nextPage(ctx, pages)
		_, g.missing = errors.AsType[*types.ResourceNotFoundException](err)
		if g.missing {
			return nil // Lambda makes the group when the function first runs
		}
		if err != nil {
			return fmt.Errorf("%s: read log group %s: %w", g.label, g.name, err)
		}
		var last Entry
		for _, e := range page.Events {
			last = Entry{g.name, aws.ToString(e.LogStreamName), aws.ToString(e.Message), aws.ToInt64(e.Timestamp)}
			g.showPolled(last, emit)
		}
		if len(g.seen) > 2*maxSeen {
			// Never past this page, nor past now: an entry may be dated ahead.
			g.advance(min(g.startOfNewest(maxSeen), last.Millis, g.read.UnixMilli()))
		}
	}
	g.advance(g.read.Add(-overlap).UnixMilli())
	return nil
}

func (t *tail) nextPage(
	ctx context.Context,
	pages *cloudwatchlogs.FilterLogEventsPaginator,
) (*cloudwatchlogs.FilterLogEventsOutput, error) {
	if err := t.pace.Wait(ctx); err != nil {
		<-ctx.Done() // Wait fails early if the deadline comes before its turn
		return nil, ctx.Err()
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	return pages.NextPage(ctx)
}

func (g *group) showPolled(e Entry, emit func(telemetry.Event)) {
	n := g.seen[e.key()]
	n.polled++
	g.show(e, n, emit)
}

func (g *group) showTailed(e Entry, emit func(telemetry.Event)) {
	n := g.seen[e.key()]
	n.tailed++
	g.show(e, n, emit)
}

// show emits an entry if more of its kind have come than were shown.
func (g *group) show(e Entry, n count, emit func(telemetry.Event)) {
	if max(n.polled, n.tailed) > n.shown {
		n.shown++
		g.newest = time.UnixMilli(e.Millis)
		message := strings.TrimRight(e.Message, "\r\n")
		emit(telemetry.Event{Type: telemetry.Log, Time: g.newest, Resource: g.label, Message: message})
	}
	g.seen[e.key()] = n
}

// startOfNewest returns the time of the nth newest entry that was seen.
func (g *group) startOfNewest(n int) int64 {
	var times []int64
	for key := range g.seen {
		times = append(times, key.millis)
	}
	slices.Sort(times)
	return times[len(times)-n]
}

// advance moves the start of the next read forward, and forgets what lies before it.
func (g *group) advance(to int64) {
	g.from = max(g.from, to)
	maps.DeleteFunc(g.seen, func(key entryKey, _ count) bool { return key.millis < g.from })
}

// cause tells errors apart, leaving out what differs from call to call.
func cause(err error) string {
	if api, ok := errors.AsType[smithy.APIError](err); ok {
		return api.ErrorCode()
	}
	if err != nil {
		return "no reply"
	}
	return ""
}
