package logs

import (
	"context"
	"slices"
	"sync"
	"time"
)

const (
	maxTailed = 10 // groups in one session, by AWS's limit
	// restartDelay follows the end of a session, which lasts 3 hours at most.
	restartDelay = 30 * time.Second
)

// A liveTail brings entries sooner than polling. That goes on beside it, since
// a session has no history, samples a busy group, and cannot wait for a group to be made.
type liveTail struct {
	Options
	entries chan []Entry
	names   []string // the groups of the session
	cancel  context.CancelFunc
	running sync.WaitGroup
	warned  sync.Once
}

func newLiveTail(o Options) *liveTail {
	return &liveTail{Options: o, entries: make(chan []Entry), cancel: func() {}}
}

// cover keeps a session open on the first groups that exist.
func (l *liveTail) cover(ctx context.Context, groups []*group) {
	var names []string
	for _, g := range groups {
		switch {
		case g.missing || len(names) == maxTailed:
		case g.read.IsZero():
			return // its history comes first, and shows whether it exists
		default:
			names = append(names, g.name)
		}
	}
	slices.Sort(names)
	if slices.Equal(names, l.names) {
		return
	}
	l.stop()
	l.names = names
	if len(names) > 0 {
		ctx, l.cancel = context.WithCancel(ctx)
		l.running.Go(func() { l.run(ctx, names) })
	}
}

func (l *liveTail) run(ctx context.Context, names []string) {
	for {
		err := l.Client().LiveTail(ctx, names, l.Filter, func(entries []Entry) {
			select {
			case l.entries <- entries:
			case <-ctx.Done():
			}
		})
		if err != nil && ctx.Err() == nil {
			l.warned.Do(func() { l.Events.Warnf("Live Tail: %v; polling until it works", err) })
		}
		select {
		case <-time.After(restartDelay):
		case <-ctx.Done():
			return
		}
	}
}

func (l *liveTail) stop() {
	l.cancel()
	l.running.Wait()
}
