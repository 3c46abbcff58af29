package cli

import (
	"context"
	"maps"
	"os"

	"skiff/internal/config"
	"skiff/sync"
	"skiff/telemetry"
)

func syncCommand() command {
	return command{
		name:    "sync",
		summary: "Make the stack run what is in the working tree",
		examples: []string{
			"skiff sync --stack-name dev",
			"skiff sync --stack-name dev --watch --logs",
			"skiff sync --stack-name dev --no-watch --parameter-overrides Stage=dev Size=2",
			"skiff sync --stack-name dev --code --resource-id Orders/Api",
			"skiff sync --stack-name demo --sandbox",
		},
		tables: []string{"sync", config.Deploy},
		options: func(s *settings) []group {
			return s.stackGroups(group{"Sync", []option{
				s.yesOption(),
				{name: "dry-run", once: true, value: on(&s.dryRun), usage: "show the plan and change nothing, as skiff plan does"},
				{name: "outputs-file", value: text(&s.outputsFile, "FILE"), usage: "write the stack's outputs as JSON, after each sync"},
			}}, s.watchOptions(), s.planOptions())
		},
		document: isMarkdown,
		run:      runSync,
	}
}

func runSync(ctx context.Context, r *run) (result telemetry.Result, err error) {
	s := r.settings
	if s.dryRun {
		return runPlan(ctx, r)
	}
	if s.watching && !r.line.has("watch") && os.Getenv(ciVariable) != "" {
		// "sam init" writes watch = true, which would hang a pipeline.
		r.events.Noticef("Syncing once: where %s is set, only --watch starts a watch", ciVariable)
		s.watching = false
	}
	r.syncing = true
	switch {
	case r.line.has("detailed_exitcode") || r.line.has("format"):
		return result, usagef("--detailed-exitcode and --format are for a plan; add --dry-run")
	case s.watching:
		return result, r.watch(ctx)
	case s.logs && r.line.has("logs"):
		return result, usagef(`--logs streams into a watch; add --watch, or run "skiff logs"`)
	}
	executor, err := r.syncer(ctx, s)
	if err != nil {
		return result, err
	}
	if result, err = executor.Sync(ctx); err != nil {
		return result, err
	}
	return result, s.writeOutputs(result.Outputs)
}

// syncer returns an executor that may change the stack.
func (r *run) syncer(ctx context.Context, s *settings) (*sync.Executor, error) {
	if err := s.findTemplate(); err != nil {
		return nil, err
	}
	executor, err := r.executor(ctx, s)
	if err != nil {
		return nil, err
	}
	return executor, r.confirmDevelopment(ctx, s)
}

func (s *settings) writeOutputs(outputs map[string]string) error {
	if s.outputsFile == "" {
		return nil
	}
	object := map[string]string{} // not null, for a stack that has none
	maps.Copy(object, outputs)
	return about("--outputs-file", writeJSON(s.outputsFile, object))
}
