// Package logs turns the CloudWatch logs of functions into telemetry events.
package logs

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs"
	"golang.org/x/time/rate"

	"skiff/telemetry"
)

const (
	// callInterval stays under the lowest quota of any region, 5 calls a second.
	callInterval = 250 * time.Millisecond
	pollInterval = time.Second
	// maxSharers is how many resources a label lists. An entry of a shared
	// group does not say which of them wrote it.
	maxSharers = 3
)

// Stream emits a Log event for each entry from since on. Before each poll it
// calls groups for the name of each resource's log group, by resource path.
//
// Without follow it emits what there is, in time order, and returns the errors
// of the groups that it could not read. With follow those are warnings, and it
// polls until ctx is cancelled. Cancelling is not an error.
func Stream(ctx context.Context, client cloudwatchlogs.FilterLogEventsAPIClient, groups func() map[string]string, since time.Time, follow bool, events *telemetry.Stream) error {
	t := &tail{
		reader: reader{client, rate.NewLimiter(rate.Every(callInterval), 1)},
		since:  since,
		groups: map[string]*group{},
		events: events,
	}
	if !follow {
		return t.once(ctx, groups())
	}
	for {
		next := time.After(pollInterval)
		t.poll(ctx, groups())
		select {
		case <-next:
		case <-ctx.Done():
			return nil
		}
	}
}

// A tail remembers how far each log group has been read.
type tail struct {
	reader
	since  time.Time
	groups map[string]*group // by name
	events *telemetry.Stream
}

func (t *tail) once(ctx context.Context, names map[string]string) error {
	var all []telemetry.Event
	var errs []error
	for _, g := range t.resolve(names) {
		errs = append(errs, t.read(ctx, g, func(e telemetry.Event) { all = append(all, e) }))
		if ctx.Err() != nil {
			return nil
		}
	}
	slices.SortStableFunc(all, func(a, b telemetry.Event) int { return a.Time.Compare(b.Time) })
	for _, e := range all {
		t.events.Emit(e)
	}
	return errors.Join(errs...)
}

func (t *tail) poll(ctx context.Context, names map[string]string) {
	for _, g := range t.resolve(names) {
		err := t.read(ctx, g, t.events.Emit)
		if ctx.Err() != nil {
			return
		}
		// A lost network or a missing permission fails every group, at every poll.
		failure := cause(err)
		if failure != "" && !t.failing(failure) {
			t.events.Warnf("%v; still trying", err)
		}
		g.failure = failure
	}
}

func (t *tail) failing(cause string) bool {
	for _, g := range t.groups {
		if g.failure == cause {
			return true
		}
	}
	return false
}

// resolve returns each named group once, in order. It keeps its place in a
// group that is no longer named, which would else be shown again if it returns.
func (t *tail) resolve(names map[string]string) []*group {
	paths := map[string][]string{}
	for _, path := range slices.Sorted(maps.Keys(names)) {
		paths[names[path]] = append(paths[names[path]], path)
	}
	var groups []*group
	for _, name := range slices.Sorted(maps.Keys(paths)) {
		g := cmp.Or(t.groups[name], &group{name: name, from: t.since.UnixMilli(), seen: map[string]int64{}})
		if g.label = name; len(paths[name]) <= maxSharers {
			g.label = strings.Join(paths[name], ",")
		}
		t.groups[name] = g
		groups = append(groups, g)
	}
	return groups
}
