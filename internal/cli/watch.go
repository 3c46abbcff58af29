package cli

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"skiff/sync"
	"skiff/telemetry"
)

const pollInterval = 500 * time.Millisecond

func (s *settings) watchOptions() group {
	return group{"Watch", []option{
		{name: "watch", value: onOff(&s.watching), usage: "sync again at every save"},
		{name: "logs", value: onOff(&s.logs), usage: "stream the functions' logs too"},
		{name: "watch-exclude", value: store(&s.watch.Exclude, repeated, "ID=REGEXP", excludePatterns), usage: "ignore saves to matching paths; the id * stands for all"},
		{name: "watch-path", value: texts(&s.watch.Paths, "PATH"), usage: "also watch an input that no build reports"},
		{name: "poll", value: onOff(&s.poll), usage: "scan twice a second, for file systems that send no events"},
	}}
}

// watch syncs at every save, until ctx is cancelled or a question is declined.
func (r *run) watch(ctx context.Context) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	r.onDecline = func() { stop(errDeclined) }

	var current atomic.Pointer[settings]
	current.Store(r.settings)
	follower := &logFollower{events: r.events}
	r.onRound = func(e telemetry.Event) {
		if e.Result == nil || e.Error != "" || errors.Is(context.Cause(ctx), errDeclined) {
			return
		}
		if e.Result.Deployed {
			follower.stale.Store(true)
		}
		if err := current.Load().writeOutputs(e.Result.Outputs); err != nil {
			r.alert(telemetry.Event{Type: telemetry.Warning, Message: err.Error()})
		}
	}

	var background errgroup.Group
	if r.settings.logs {
		background.Go(func() error { return follower.stream(ctx) })
	}
	err := sync.Watch(ctx, r.events, func(context.Context) (*sync.Executor, sync.WatchOptions, error) {
		s, err := r.line.load()
		if err != nil {
			return nil, s.watch, err
		}
		executor, err := r.syncer(ctx, s)
		if err != nil {
			return nil, s.watch, err
		}
		if s.poll {
			s.watch.Poll = pollInterval
		}
		current.Store(s)
		follower.use(executor, r.cloud.config)
		return executor, s.watch, nil
	})
	if cause := context.Cause(ctx); errors.Is(cause, errDeclined) {
		err = cause
	} else if cause != nil {
		err = nil // Ctrl-C, perhaps at the first question
	}
	stop(nil)
	return errors.Join(err, background.Wait())
}
