package cli

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs"

	"skiff/internal/config"
	"skiff/internal/logs"
	"skiff/sync"
	"skiff/telemetry"
)

func logsCommand() command {
	return command{
		name:    "logs",
		summary: "Show the functions' CloudWatch logs",
		examples: []string{
			"skiff logs --stack-name dev --tail",
			"skiff logs --stack-name dev --name Orders/Api --start-time 2h",
		},
		tables: []string{"logs", "sync", config.Deploy},
		options: func(s *settings) []group {
			return []group{s.stackOptions(), {"Logs", []option{
				{name: "name", aliases: []string{"n"}, value: texts(&s.logNames, "PATH"), usage: "only this function, as Id or Child/Id"},
				{name: "tail", aliases: []string{"t"}, value: onOff(&s.tail), usage: "keep showing new lines, until Ctrl-C"},
				{name: "start-time", aliases: []string{"s"}, initial: "10m", value: duration(&s.logAge), usage: "how long ago to start"},
			}}, s.streamOptions(), s.projectOptions()}
		},
		run: runLogs,
	}
}

func runLogs(ctx context.Context, r *run) (result telemetry.Result, err error) {
	s := r.settings
	executor, err := r.executor(ctx, s)
	if err != nil {
		return result, err
	}
	groups, err := executor.LogGroups(ctx)
	if err != nil {
		return result, err
	}
	if len(groups) == 0 {
		return result, fmt.Errorf("stack %s has no functions, and so no logs", s.StackName)
	}
	paths := slices.Sorted(maps.Keys(groups))
	for _, name := range s.logNames {
		if !slices.Contains(paths, name) {
			return result, fmt.Errorf("--name: stack %s has no function %s%s; it has %s", s.StackName, name, suggest(name, paths), strings.Join(paths, ", "))
		}
	}
	maps.DeleteFunc(groups, func(path, _ string) bool { return len(s.logNames) > 0 && !slices.Contains(s.logNames, path) })
	client := cloudwatchlogs.NewFromConfig(r.cloud.config)
	return result, logs.Stream(ctx, client, func() map[string]string { return groups }, time.Now().Add(-s.logAge), s.tail, r.events)
}

// A logFollower streams logs beside a watch, whose functions and credentials change.
type logFollower struct {
	events *telemetry.Stream
	source atomic.Pointer[logSource]
	stale  atomic.Bool // the functions may have changed
}

type logSource struct {
	executor *sync.Executor
	client   *cloudwatchlogs.Client
}

func (f *logFollower) use(executor *sync.Executor, cfg aws.Config) {
	f.source.Store(&logSource{executor, cloudwatchlogs.NewFromConfig(cfg)})
	f.stale.Store(true)
}

// FilterLogEvents calls the newest client.
func (f *logFollower) FilterLogEvents(ctx context.Context, in *cloudwatchlogs.FilterLogEventsInput, opts ...func(*cloudwatchlogs.Options)) (*cloudwatchlogs.FilterLogEventsOutput, error) {
	return f.source.Load().client.FilterLogEvents(ctx, in, opts...)
}

func (f *logFollower) stream(ctx context.Context) error {
	var groups map[string]string
	return logs.Stream(ctx, f, func() map[string]string {
		if !f.stale.Swap(false) {
			return groups
		}
		if found, err := f.source.Load().executor.LogGroups(ctx); err == nil {
			groups = found
		} else if ctx.Err() == nil {
			f.events.Noticef("Logs will follow the next deploy: %v", err)
		}
		return groups
	}, time.Now(), true, f.events)
}
