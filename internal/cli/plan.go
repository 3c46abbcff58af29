package cli

import (
	"context"
	"errors"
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
			"skiff plan --stack-name dev --change-set --protect-data",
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
			if r.settings.changeSet {
				return telemetry.Result{}, usagef(`--change-set is for a plan; run "skiff plan"`)
			}
			return r.showPlan(ctx, (*sync.Executor).Refresh)
		},
	}
}

func (s *settings) planOptions() group {
	return group{"Plans", []option{
		{name: "detailed-exitcode", once: true, value: on(&s.detailedExitCode), usage: "exit 3 if a plan has work"},
		{name: "change-set", once: true, value: on(&s.changeSet), usage: "ask CloudFormation too, by a change set"},
		{
			name:    "format",
			once:    true,
			initial: "text",
			value:   choice(&s.format, "text", "markdown"),
			usage:   "markdown suits a pull request comment",
		},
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
	if r.settings.changeSet {
		return r.showPlan(ctx, (*sync.Executor).PlanByChangeSet)
	}
	return r.showPlan(ctx, (*sync.Executor).Plan)
}

func planToShow(stack string, p sync.Plan) ui.Plan {
	return ui.Plan{Stack: stack, Deploy: p.Deploy, Flows: p.Flows, Left: p.Left, Changes: p.Changes}
}

// A planMethod is Executor.Plan, or one like it.
type planMethod func(*sync.Executor, context.Context) (sync.Plan, error)

func (r *run) showPlan(ctx context.Context, makePlan planMethod) (result telemetry.Result, err error) {
	s := r.settings
	if s.app != "" {
		return r.showAppPlan(ctx, makePlan)
	}
	if err := s.findTemplate(); err != nil {
		return result, err
	}
	m, err := r.connectStack(ctx, s)
	if err != nil {
		return result, err
	}
	plan, planErr := makePlan(r.executor(ctx, m), ctx)
	if planErr != nil && plan.Empty() { // else it is a plan that is bound to fail
		return result, planErr
	}
	r.recordPlan(m, plan)
	return r.writePlan(s.StackName, plan, planErr)
}

// recordPlan tells programs a stack's plan. People get it from writePlan.
func (r *run) recordPlan(m *member, plan sync.Plan) {
	events := telemetry.NewStream(r.record).For(m.Key)
	events.Emit(telemetry.Event{Type: telemetry.Planned, Plan: &telemetry.Plan{Changes: plan.Changes}})
	for _, reason := range plan.Deploy {
		events.Emit(telemetry.Event{Type: telemetry.DeployReason, Reason: &reason})
	}
}

func (r *run) writePlan(title string, plan sync.Plan, planErr error) (result telemetry.Result, err error) {
	s := r.settings
	result.Left = slices.Concat(plan.Deploy, plan.Flows, plan.Left)

	w := r.stdout
	if s.output == "json" {
		w = r.stderr
	}
	write := ui.WritePlan
	if isMarkdown(s) {
		write = ui.WritePlanMarkdown
	}
	writeErr := r.terminal.Apart(func() error { return write(w, planToShow(title, plan)) })
	err = errors.Join(planErr, writeErr)
	if err == nil && s.detailedExitCode && !plan.Empty() {
		err = errPending
	}
	return result, err
}
