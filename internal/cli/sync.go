package cli

import (
	"context"
	"errors"
	"maps"
	"os"

	"skiff/internal/config"
	"skiff/internal/inventory"
	"skiff/internal/invoke"
	"skiff/telemetry"
)

func syncCommand() command {
	return command{
		name:    "sync",
		summary: "Make the stack run what is in the working tree",
		examples: []string{
			"skiff sync --stack-name dev",
			"skiff sync --stack-name dev --watch --logs",
			"skiff sync --stack-name dev --watch --invoke Orders/Api --event-file order.json",
			"skiff sync --stack-name dev --no-watch --parameter-overrides Stage=dev Size=2",
			"skiff sync --stack-name dev --code --resource-id Orders/Api",
			"skiff sync --stack-name dev --app skiff.yaml --only api",
			"skiff sync --stack-name demo --sandbox",
		},
		tables: []string{"sync", config.Deploy},
		options: func(s *settings) []group {
			return s.stackGroups(s.syncOptions(), s.watchOptions(), s.eventOptions(), s.planOptions(), s.borrowedOptions())
		},
		document: func(s *settings) bool { return isMarkdown(s) || s.invoke.path != "" },
		run:      runSync,
	}
}

func (s *settings) syncOptions() group {
	return group{"Sync", []option{
		s.yesOption(),
		{name: "dry-run", once: true, value: on(&s.dryRun), usage: "show the plan and change nothing, as skiff plan does"},
		{
			name:  "outputs-file",
			value: text(&s.outputsFile, "FILE"),
			usage: "write the stack's outputs as JSON, after each sync",
		},
		{
			name:  "invoke",
			once:  true,
			value: text(&s.invoke.path, "PATH"),
			usage: "run this function or state machine once the change is live",
		},
	}}
}

func runSync(ctx context.Context, r *run) (result telemetry.Result, err error) {
	s := r.settings
	hasEvent := r.line.has("event") || r.line.has("event_file") || r.line.has("parameter")
	dryRun := s.dryRun || s.deploy.noExecute
	switch {
	case s.invoke.path == "" && hasEvent:
		return result, usagef("--event, --event-file and --parameter are for an invocation; add --invoke PATH")
	case s.invoke.path != "" && dryRun:
		return result, usagef("--invoke and --dry-run exclude each other; drop one")
	case dryRun:
		s.watching = false
		return runPlan(ctx, r)
	}
	if err := r.settleSyncFlags(); err != nil {
		return result, err
	}
	request, err := r.request(ctx) // before a bad event has cost a deploy
	if err != nil {
		return result, err
	}
	if s.watching {
		return r.watch(ctx, request)
	}
	syncAll := r.syncStack
	if s.app != "" {
		syncAll = r.syncApp
	}
	a, result, err := syncAll(ctx)
	if err == nil {
		err = s.writeOutputs(result.Outputs)
	}
	if err != nil || s.invoke.path == "" {
		return r.showResult(result, err)
	}
	r.terminal.Show(roundEnd(r.began, result)) // people want it before the reply
	return result, r.invokeLive(ctx, a, request)
}

// settleSyncFlags decides whether a sync watches, and refuses the flags that it would ignore.
func (r *run) settleSyncFlags() error {
	s := r.settings
	forOneSync := s.deploy.forOneSync()
	switch {
	case forOneSync && s.app != "":
		return usagef("%s are for one stack; drop them, or --app", oneSyncFlags)
	case forOneSync && s.watching && r.line.has("watch"):
		return usagef("%s exclude --watch; drop them, or that", oneSyncFlags)
	case forOneSync:
		s.watching = false
	case s.watching && !r.line.has("watch") && os.Getenv(ciVariable) != "":
		// "sam init" writes watch = true, which would hang a pipeline.
		r.events.Noticef("Syncing once: where %s is set, only --watch starts a watch", ciVariable)
		s.watching = false
	}
	switch {
	case r.line.has("detailed_exitcode") || r.line.has("format"):
		return usagef("--detailed-exitcode and --format are for a plan; add --dry-run")
	case s.changeSet:
		return usagef("--change-set is for a plan; add --dry-run")
	case r.line.has("live_tail") && s.logs.liveTail && !s.withLogs:
		return usagef("--live-tail speeds up --logs; add that")
	case !s.watching && s.withLogs && r.line.has("logs"):
		return usagef(`--logs streams into a watch; add --watch, or run "skiff logs"`)
	}
	return nil
}

// syncStack is syncApp for a stack that is in no app.
func (r *run) syncStack(ctx context.Context) (*application, telemetry.Result, error) {
	m, err := r.openStackToSync(ctx, r.settings)
	if err != nil {
		return nil, telemetry.Result{}, err
	}
	m.result, err = r.syncOnce(ctx, m)
	return m.alone(), m.result, err
}

// openStackToSync returns a stack that may be changed.
func (r *run) openStackToSync(ctx context.Context, s *settings) (*member, error) {
	if err := s.findTemplate(); err != nil {
		return nil, err
	}
	m, err := r.connectStack(ctx, s)
	if err != nil {
		return nil, err
	}
	return m, r.confirmDevelopment(ctx, s)
}

// showResult tells people how a sync has ended, but for its error. A declined one succeeds, with all its work left.
func (r *run) showResult(result telemetry.Result, err error) (telemetry.Result, error) {
	if failed(err) {
		r.terminal.ShowLeft(result)
		return result, err
	}
	if errors.Is(err, errDeclined) && len(result.Left) == 0 {
		result.Left = []telemetry.Reason{{What: "everything, since the question was declined"}}
	}
	r.terminal.Show(roundEnd(r.began, result))
	return result, nil
}

// invokeLive runs the target of --invoke, unless work on it was left.
func (r *run) invokeLive(ctx context.Context, a *application, request invoke.Request) error {
	m, path, err := a.invoked()
	if err != nil {
		return err
	}
	resources, err := inventory.Read(ctx, m.cfg, m.Name)
	if err != nil {
		return err
	}
	target, err := invoke.ChooseLive(resources, path, m.result.Left)
	if err != nil {
		return about("--invoke", err)
	}
	return r.invoke(ctx, m, target, request)
}

func (s *settings) writeOutputs(outputs map[string]string) error {
	if s.outputsFile == "" {
		return nil
	}
	object := map[string]string{} // not null, for a stack that has none
	maps.Copy(object, outputs)
	return about("--outputs-file", writeJSON(s.outputsFile, object))
}
