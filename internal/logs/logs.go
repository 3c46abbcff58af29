// Package logs turns CloudWatch logs into telemetry events.
package logs

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"golang.org/x/time/rate"

	"skiff/internal/async"
	"skiff/internal/inventory"
	"skiff/telemetry"
)

const (
	// callInterval stays under the lowest quota of any region, 5 calls a second.
	callInterval = 250 * time.Millisecond
	// onceRate is the quota of most regions. One pass may use all of it, and is retried where that is lower.
	onceRate = 10
	// pollInterval is the least time between two reads of a group.
	pollInterval = time.Second
	// activeFor is how long a group is read out of turn, after a sign of life.
	activeFor = 2 * time.Minute
	// maxSharers is how many resources a label lists. An entry of a shared
	// group does not say which of them wrote it.
	maxSharers = 3
)

// Options say what to read.
type Options struct {
	// Client and Groups are called for each read, since a watch changes both.
	Client func() Client
	Groups func() []inventory.LogGroup

	Since, Until time.Time // Until is for Read, and may be zero
	Filter       string    // a CloudWatch Logs filter pattern
	LiveTail     bool      // is for Follow
	Events       *telemetry.Stream
}

// Read emits a Log event for each entry, in time order, and returns the errors
// of the groups that it could not read. Cancelling is not an error.
func Read(ctx context.Context, o Options) error {
	t := newTail(o, rate.NewLimiter(onceRate, onceRate))
	all, err := async.Gather(t.resolve(), 4, func(g *group) ([]telemetry.Event, error) {
		var found []telemetry.Event
		err := t.read(ctx, g, func(e telemetry.Event) { found = append(found, e) })
		return found, err
	})
	if ctx.Err() != nil {
		return nil
	}
	slices.SortStableFunc(all, func(a, b telemetry.Event) int { return a.Time.Compare(b.Time) })
	for _, e := range all {
		o.Events.Emit(e)
	}
	return err
}

// Follow emits a Log event for each entry, until ctx is cancelled. Errors are warnings.
func Follow(ctx context.Context, o Options) {
	t := newTail(o, rate.NewLimiter(rate.Every(callInterval), 1))
	live := newLiveTail(o)
	defer live.stop()
	ticks := time.NewTicker(callInterval)
	defer ticks.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticks.C:
			groups := t.resolve()
			t.poll(ctx, groups)
			if o.LiveTail {
				live.cover(ctx, groups)
			}
		case entries := <-live.entries:
			for _, e := range entries {
				if g := t.groups[e.Group]; g != nil {
					g.showTailed(e, o.Events.Emit)
				}
			}
		}
	}
}

// A tail remembers how far each log group has been read.
type tail struct {
	Options
	pace      *rate.Limiter
	groups    map[string]*group // by name
	outOfTurn bool              // the last read was
}

func newTail(o Options, pace *rate.Limiter) *tail {
	return &tail{Options: o, pace: pace, groups: map[string]*group{}}
}

// poll reads the group whose turn it is.
func (t *tail) poll(ctx context.Context, groups []*group) {
	g := t.next(groups)
	if g == nil {
		return
	}
	err := t.read(ctx, g, t.Events.Emit)
	if ctx.Err() != nil {
		return
	}
	// A lost network or a missing permission fails every group, at every poll.
	failure := cause(err)
	if failure != "" && !t.failing(failure) {
		t.Events.Warnf("%v; still trying", err)
	}
	g.failure = failure
}

// next returns the group that has waited longest, or nil if none is due. But
// every other read goes to the one that was active last, where the user is looking.
func (t *tail) next(groups []*group) *group {
	due := slices.DeleteFunc(slices.Clone(groups), func(g *group) bool { return time.Since(g.read) < pollInterval })
	if len(due) == 0 {
		return nil
	}
	liveliest := slices.MaxFunc(due, func(a, b *group) int { return a.lastSign().Compare(b.lastSign()) })
	t.outOfTurn = !t.outOfTurn && time.Since(liveliest.lastSign()) < activeFor
	if t.outOfTurn {
		return liveliest
	}
	return slices.MinFunc(due, func(a, b *group) int { return a.read.Compare(b.read) })
}

func (t *tail) failing(cause string) bool {
	for _, g := range t.groups {
		if g.failure == cause {
			return true
		}
	}
	return false
}

// resolve returns each named group once, the last active first. It keeps its
// place in a group that is no longer named, which would else be shown again if it returns.
func (t *tail) resolve() []*group {
	paths := map[*group][]string{}
	for _, named := range t.Groups() {
		g := t.groups[named.Name]
		if g == nil {
			g = &group{name: named.Name, from: t.Since.UnixMilli(), seen: map[entryKey]count{}}
			t.groups[named.Name] = g
		}
		if named.Active.After(g.active) {
			g.active = named.Active
		}
		paths[g] = append(paths[g], named.Path)
	}
	for g, sharers := range paths {
		slices.Sort(sharers)
		sharers = slices.Compact(sharers)
		g.label = g.name
		if len(sharers) <= maxSharers {
			g.label = strings.Join(sharers, ",")
		}
	}
	return slices.SortedFunc(maps.Keys(paths), func(a, b *group) int {
		return cmp.Or(b.active.Compare(a.active), cmp.Compare(a.name, b.name))
	})
}
