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
	"golang.org/x/time/rate"

	"skiff/telemetry"
)

const (
	// overlap is how late an entry may arrive and still be shown.
	overlap = time.Minute
	// maxSeen shortens the overlap for a busy group, to bound memory and calls.
	maxSeen     = 10_000
	callTimeout = 30 * time.Second
)

// A group is a log group, and the place that has been reached in it.
type group struct {
	name    string
	label   string           // the paths of the resources that log to it, or its name if they are many
	from    int64            // where the next read starts, in Unix milliseconds
	seen    map[string]int64 // the times of the entries shown from there on, by id
	failure string           // the cause of the last read's error, if it had one
}

// A reader reads log groups, at one pace for all.
type reader struct {
	client cloudwatchlogs.FilterLogEventsAPIClient
	pace   *rate.Limiter
}

// read emits the entries of g that it has not emitted before.
func (r reader) read(ctx context.Context, g *group, emit func(telemetry.Event)) error {
	started := time.Now()
	pages := cloudwatchlogs.NewFilterLogEventsPaginator(r.client,
		&cloudwatchlogs.FilterLogEventsInput{LogGroupName: &g.name, StartTime: aws.Int64(max(g.from, 0))},
		func(o *cloudwatchlogs.FilterLogEventsPaginatorOptions) { o.StopOnDuplicateToken = true })
	for pages.HasMorePages() {
		page, err := r.next(ctx, pages)
		if _, missing := errors.AsType[*types.ResourceNotFoundException](err); missing {
			return nil // Lambda makes the group when the function first runs
		}
		if err != nil {
			return fmt.Errorf("%s: read log group %s: %w", g.label, g.name, err)
		}
		for _, entry := range page.Events {
			id, millis := aws.ToString(entry.EventId), aws.ToInt64(entry.Timestamp)
			if _, repeated := g.seen[id]; !repeated {
				g.seen[id] = millis
				emit(telemetry.Event{
					Type:     telemetry.Log,
					Time:     time.UnixMilli(millis),
					Resource: g.label,
					Message:  strings.TrimRight(aws.ToString(entry.Message), "\r\n"),
				})
			}
		}
		if len(g.seen) > 2*maxSeen && len(page.Events) > 0 {
			// Never past this page, nor past now: an entry may be dated ahead.
			last := aws.ToInt64(page.Events[len(page.Events)-1].Timestamp)
			times := slices.Sorted(maps.Values(g.seen))
			g.advance(min(times[len(times)-maxSeen], last, started.UnixMilli()))
		}
	}
	g.advance(started.Add(-overlap).UnixMilli())
	return nil
}

func (r reader) next(ctx context.Context, pages *cloudwatchlogs.FilterLogEventsPaginator) (*cloudwatchlogs.FilterLogEventsOutput, error) {
	if err := r.pace.Wait(ctx); err != nil {
		<-ctx.Done() // Wait fails early if the deadline comes before its turn
		return nil, ctx.Err()
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	return pages.NextPage(ctx)
}

// advance moves the start of the next read forward, and forgets what lies before it.
func (g *group) advance(to int64) {
	g.from = max(g.from, to)
	maps.DeleteFunc(g.seen, func(_ string, millis int64) bool { return millis < g.from })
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
