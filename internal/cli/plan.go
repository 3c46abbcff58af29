package cli

import (
	"context"
	"slices"

	"skiff/internal/config"
	"skiff/internal/ui"
	"skiff/sync"
	"skiff/telemetry"
)

func planCommand() command {
	return command{
		name:    "plan",
		summary: "Show what a sync would deploy or push, and why",
		examples: []string{
			"skiff plan --stack-name dev",
			"skiff plan --stack-name dev --detailed-exitcode --format markdown > comment.md",
		},
		tables:   []string{"plan", "sync", config.Deploy},
		options:  (*settings).planGroups,
		document: isMarkdown,
		run:      runPlan,
	}
}

func refreshCommand() command {
	return command{
		name:     "refresh",
		summary:  "Read what is live, mend the record, and report drift",
		examples: []string{"skiff refresh --stack-name dev"},
		tables:   []string{"refresh", "sync", config.Deploy},
		options:  (*settings).planGroups,
		document: isMarkdown,
		run: func(ctx context.Context, r *run) (telemetry.Result, error) {
			return r.showPlan(ctx, (*sync.Executor).Refresh)
		},
	}
}

func (s *settings) planOptions() group {
	return group{"Plans", []option{
		{name: "detailed-exitcode", once: true, value: on(&s.detailedExitCode), usage: "exit 3 if a plan has work"},
		{name: "format", once: true, initial: "text", value: choice(&s.format, "text", "markdown"), usage: "markdown suits a pull request comment"},
	}}
}

func (s *settings) planGroups() []group {
	return s.stackGroups(s.planOptions(), group{"From sync", []option{
		s.yesOption(),
		{name: "watch", value: ignored(toggle), usage: "accepted; only a sync watches"},
	}})
}

func isMarkdown(s *settings) bool { return s.format == "markdown" }

func runPlan(ctx context.Context, r *run) (telemetry.Result, error) {
	return r.showPlan(ctx, (*sync.Executor).Plan)
}

func (r *run) showPlan(ctx context.Context, makePlan func(*sync.Executor, context.Context) (sync.Plan, error)) (result telemetry.Result, err error) {
	s := r.settings
	if err := s.findTemplate(); err != nil {
		return result, err
	}
	executor, err := r.executor(ctx, s)
	if err != nil {
		return result, err
	}
	plan, err := makePlan(executor, ctx)
	if err != nil {
		return result, err
	}
	for _, reason := range plan.Deploy {
		r.events.Emit(telemetry.Event{Type: telemetry.DeployReason, Reason: &reason})
	}
	result.Left = slices.Concat(plan.Deploy, plan.Flows, plan.Left)

	r.terminal.Close()
	w := r.stdout
	if s.output == "json" {
		w = r.stderr
	}
	if isMarkdown(s) {
		err = ui.WritePlanMarkdown(w, s.StackName, plan.Deploy, plan.Flows, plan.Left)
	} else {
		err = ui.WritePlan(w, plan.Deploy, plan.Flows, plan.Left)
	}
	if err == nil && s.detailedExitCode && !plan.Empty() {
		err = errPending
	}
	return result, err
}
