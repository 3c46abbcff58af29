package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"skiff/internal/app"
	"skiff/nested"
	"skiff/sync"
	"skiff/telemetry"
)

// showAppPlan plans each stack with the outputs that the plans before it have found.
func (r *run) showAppPlan(ctx context.Context, makePlan planMethod) (telemetry.Result, error) {
	a, err := r.openApp(ctx, r.settings)
	if err != nil {
		return telemetry.Result{}, err
	}
	var outputs board
	errs := a.walk(ctx, &outputs, func(m *member) error {
		began := time.Now()
		err := r.planMember(ctx, a, m, &outputs, makePlan)
		m.end(began, nil, err)
		return err
	})
	var total sync.Plan
	for _, m := range a.selected() {
		if errs[m.Key] == nil || !m.plan.Empty() {
			r.recordPlan(m, m.plan)
		}
		for _, change := range m.plan.Changes {
			change.Resource = nested.Join(m.Key, change.Resource)
			total.Changes = append(total.Changes, change)
		}
		total.Deploy = append(total.Deploy, inStack(m.Key, m.plan.Deploy)...)
		total.Flows = append(total.Flows, inStack(m.Key, m.plan.Flows)...)
		total.Left = append(total.Left, inStack(m.Key, m.plan.Left)...)
		if isFailure(errs[m.Key]) {
			total.Left = append(total.Left, telemetry.Reason{Resource: m.Key, What: "its plan failed"})
		}
	}
	left, failure := a.conclude(ctx, errs)
	total.Left = append(total.Left, left...)
	result, err := r.writePlan(cmp.Or(r.settings.StackName, a.File), total, failure)
	if failure != nil {
		return telemetry.Result{}, failure
	}
	return result, err
}

// planMember plans one stack. Where a deploy that comes first decides a parameter, the plan says so.
func (r *run) planMember(ctx context.Context, a *application, m *member, outputs *board, makePlan planMethod) error {
	known := outputs.read()
	var unknown, mayChange []telemetry.Reason
	for _, use := range m.Uses() {
		switch _, isKnown := known[use.Key][use.Output]; {
		case len(a.members[use.Key].plan.Deploy) == 0:
		case isKnown:
			what := fmt.Sprintf("only if the deploy of %s changes %s, which sets %s", use.Key, use.Output, use.Parameter)
			mayChange = append(mayChange, telemetry.Reason{What: what})
		default:
			what := fmt.Sprintf("%s, which is not known until %s is deployed; nothing more is planned", use, use.Key)
			unknown = append(unknown, telemetry.Reason{What: what})
		}
	}
	executor, err := r.boardExecutor(ctx, m, outputs)
	if len(unknown) > 0 && errors.Is(err, app.ErrNoOutput) {
		m.plan.Deploy = unknown
		return nil
	}
	if err != nil {
		return err
	}
	m.plan, err = makePlan(executor, ctx)
	if err == nil && len(m.plan.Deploy) == 0 {
		m.plan.Deploy = mayChange
	}
	return err
}
