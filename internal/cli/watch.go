package cli

import (
	"context"
	"errors"
	stdsync "sync"
	"time"

	"skiff/internal/invoke"
	"skiff/sync"
	"skiff/telemetry"
)

const pollInterval = 500 * time.Millisecond

func (s *settings) watchOptions() group {
	return group{"Watch", []option{
		{name: "watch", value: onOff(&s.watching), usage: "sync again at every save"},
		{name: "logs", value: onOff(&s.withLogs), usage: "stream the stack's logs too"},
		s.liveTailOption(),
		{
			name:  "watch-exclude",
			value: store(&s.watch.Exclude, repeated, "ID=REGEXP", excludePatterns),
			usage: "ignore saves to matching paths; the id * stands for all",
		},
		{name: "watch-path", value: texts(&s.watch.Paths, "PATH"), usage: "also watch an input that no build reports"},
		{name: "poll", value: onOff(&s.poll), usage: "scan twice a second, for file systems that send no events"},
	}}
}

// watchSettings returns the settings as a watch takes them.
func (s *settings) watchSettings() sync.WatchOptions {
	options := s.watch
	options.Swap = !s.hotswapGiven
	if s.poll {
		options.Poll = pollInterval
	}
	if file := s.invoke.watchedFile(); file != "" {
		options.Triggers = []string{file}
	}
	return options
}

// watch syncs at every save, until ctx is cancelled or a question is declined.
func (r *run) watch(ctx context.Context, request invoke.Request) (telemetry.Result, error) {
	watchAll := r.watchStack
	if r.settings.app != "" {
		watchAll = r.watchApp
	}
	err := watchAll(ctx, request)
	switch cause := context.Cause(ctx); {
	case errors.Is(cause, errDeclined):
		return r.showResult(telemetry.Result{}, cause)
	case cause != nil: // Ctrl-C, perhaps at the first question
		err = errStopped
	}
	return telemetry.Result{}, err
}

// watchStack is watchApp for a stack that is in no app.
func (r *run) watchStack(ctx context.Context, request invoke.Request) error {
	var running stdsync.WaitGroup
	defer running.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	f := newFollower("", r.events)
	if path := r.settings.invoke.path; path != "" {
		f.invoker = newInvoker(ctx, r, path, request)
		running.Go(func() { f.invoker.serve(f) })
	}
	if r.settings.withLogs {
		running.Go(func() { r.followLogs(ctx, r.events, func() []*follower { return []*follower{f} }) })
	}
	r.observe(f.see)
	r.terminal.Watch(r.settings.withLogs)

	// The outputs are written before a round is told to have ended, for whoever waits for that.
	rounds := telemetry.NewStream(func(e telemetry.Event) {
		if e.Result != nil && !errors.Is(context.Cause(ctx), errDeclined) {
			if err := f.stack.Load().settings.writeOutputs(e.Result.Outputs); err != nil {
				r.events.Warnf("%v", err)
			}
		}
		r.events.Emit(e)
	})
	return sync.Watch(ctx, rounds, func(context.Context) (*sync.Executor, sync.WatchOptions, error) {
		s, err := r.line.load()
		if err != nil {
			return nil, s.watch, err
		}
		m, err := r.openStackToSync(ctx, s)
		if err != nil {
			return nil, s.watch, err
		}
		f.stack.Store(&watchedStack{member: m})
		return r.executor(ctx, m), s.watchSettings(), nil
	})
}
