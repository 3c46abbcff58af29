package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"skiff/internal/config"
	"skiff/internal/inventory"
	"skiff/internal/logs"
	"skiff/telemetry"
)

type logSettings struct {
	names, groups  []string
	filter         string
	start, end     time.Time
	tail, liveTail bool
}

func logsCommand() command {
	return command{
		name:    "logs",
		summary: "Show the CloudWatch logs of functions, state machines and APIs",
		examples: []string{
			"skiff logs --stack-name dev --tail",
			"skiff logs --stack-name dev --name Orders/Api --start-time 2h --end-time 1h --filter ERROR",
		},
		stackOptional: true,
		tables:        []string{"logs", "sync", config.Deploy},
		options: func(s *settings) []group {
			return []group{s.stackOptions(), s.appOptions(), s.logOptions(), s.streamOptions(), s.projectOptions()}
		},
		run: runLogs,
	}
}

func (s *settings) logOptions() group {
	l := &s.logs
	return group{"Logs", []option{
		{
			name:    "name",
			aliases: []string{"n"},
			value:   texts(&l.names, "PATH"),
			usage:   "only this resource, as Id or Child/Id",
		},
		{name: "cw-log-group", value: texts(&l.groups, "NAME"), usage: "also this log group"},
		{name: "filter", value: text(&l.filter, "PATTERN"), usage: "only entries that match a CloudWatch filter pattern"},
		{
			name:    "start-time",
			aliases: []string{"s"},
			initial: "10m",
			value:   moment(&l.start),
			usage:   `when to start: 2h, "5mins ago", yesterday, or a date and time in UTC`,
		},
		{name: "end-time", aliases: []string{"e"}, value: moment(&l.end), usage: "when to end"},
		{name: "tail", aliases: []string{"t"}, value: onOff(&l.tail), usage: "keep showing new lines, until Ctrl-C"},
		s.liveTailOption(),
	}}
}

func (s *settings) liveTailOption() option {
	return option{
		name:  "live-tail",
		value: onOff(&s.logs.liveTail),
		usage: "follow up to 10 log groups with Live Tail, which AWS bills by the minute",
	}
}

func moment(field *time.Time) value {
	return store(field, single, "TIME", func(v config.Value) (time.Time, error) {
		text, _ := v.Text()
		at, err := logs.ParseTime(text, time.Now())
		if err != nil {
			return at, v.Errorf("%v", err)
		}
		return at, nil
	})
}

func runLogs(ctx context.Context, r *run) (result telemetry.Result, err error) {
	s := r.settings
	l := s.logs
	askedLive := l.liveTail && r.line.has("live_tail")
	follow := l.tail || askedLive
	switch {
	case l.end.IsZero():
	case follow:
		r.events.Warnf("--end-time is ignored, since a tail has no end")
	case l.end.Before(l.start):
		return result, usagef("--end-time is before --start-time, which is %s; move one", l.start.Format(time.RFC3339))
	}
	if s.StackName == "" && s.app == "" && len(l.names)+len(l.groups) == 0 {
		return result, s.errNoStackName()
	}
	a, err := r.connectStacks(ctx)
	if err != nil {
		return result, err
	}
	r.tellLeft(a.leftOut())
	groups, err := a.logGroups(ctx)
	switch {
	case len(groups) > 0 && err != nil:
		r.events.Warnf("some logs cannot be found: %v", err)
	case err != nil:
		return result, err
	case len(groups) == 0 && len(l.names) > 0:
		return result, fmt.Errorf("%s sends no logs to CloudWatch; turn its logging on in the template", l.names[0])
	case len(groups) == 0:
		return result, fmt.Errorf("%s has no functions, and nothing else that logs", s.subject())
	}
	return result, r.showLogs(ctx, a, groups, follow)
}

// A place is an account and a region. Its logs are read together, since they share one quota.
type place struct{ profile, region string }

func (m *member) place() place { return place{m.settings.profile, m.cfg.Region} }

// byStack returns a stream for events about key/Path, which passes them on as those of that stack.
func (r *run) byStack(split func(string) (key, path string)) *telemetry.Stream {
	return telemetry.NewStream(func(e telemetry.Event) {
		e.Stack, e.Resource = split(e.Resource)
		r.events.Emit(e)
	})
}

// showLogs reads or follows groups, in every place at once.
func (r *run) showLogs(ctx context.Context, a *application, groups []inventory.LogGroup, follow bool) error {
	l := r.settings.logs
	byPlace := map[place][]inventory.LogGroup{}
	for _, group := range groups {
		p := a.owner(group.Path).place()
		byPlace[p] = append(byPlace[p], group)
	}
	places := slices.Collect(maps.Values(byPlace))
	errs := make([]error, len(places))
	var reads sync.WaitGroup
	for i, groups := range places {
		client := logs.NewClient(a.owner(groups[0].Path).cfg)
		options := logs.Options{
			Client:   func() logs.Client { return client },
			Groups:   func() []inventory.LogGroup { return groups },
			Since:    l.start,
			Filter:   l.filter,
			LiveTail: l.liveTail,
			Events:   r.byStack(a.Split),
		}
		if follow {
			reads.Go(func() { logs.Follow(ctx, options) })
			continue
		}
		options.Until = l.end
		reads.Go(func() { errs[i] = logs.Read(ctx, options) })
	}
	reads.Wait()
	return errors.Join(errs...)
}

// logGroups returns the groups that the flags ask for. With an error it may still have found some.
func (a *application) logGroups(ctx context.Context) ([]inventory.LogGroup, error) {
	loggers, listErr := a.loggers(ctx)
	if listErr != nil && len(loggers) == 0 {
		return nil, listErr
	}
	byOwner := map[*member][]inventory.Resource{}
	for _, logger := range loggers {
		m := a.owner(logger.Path)
		byOwner[m] = append(byOwner[m], logger)
	}
	groups, err := gather(a.all(), func(m *member) ([]inventory.LogGroup, error) {
		return inventory.LogGroups(ctx, m.cfg, byOwner[m])
	})
	for _, name := range a.settings.logs.groups {
		groups = append(groups, inventory.LogGroup{Name: name, Path: name})
	}
	return groups, errors.Join(listErr, err)
}

// loggers returns the resources whose logs are wanted. With no stack, a name is a function's.
func (a *application) loggers(ctx context.Context) (named []inventory.Resource, err error) {
	s := a.settings
	if s.StackName == "" && s.app == "" {
		for _, name := range s.logs.names {
			named = append(named, inventory.Outside(inventory.Function, name))
		}
		return named, nil
	}
	read := func(m *member) ([]inventory.Resource, error) { return m.resources(ctx) }
	if len(s.logs.names) == 0 {
		return gather(a.selected(), read)
	}
	var owners []*member
	for _, name := range s.logs.names {
		m, _, err := a.resolve(name)
		if err != nil {
			return nil, about("--name", err)
		}
		if !slices.Contains(owners, m) {
			owners = append(owners, m)
		}
	}
	all, err := gather(owners, read)
	if err != nil {
		return nil, err
	}
	for _, name := range s.logs.names {
		resource, err := inventory.Find(inventory.Loggers(all), a.Logical(name), "function, state machine or API")
		if err != nil {
			return nil, about("--name", err)
		}
		named = append(named, resource)
	}
	return named, nil
}
