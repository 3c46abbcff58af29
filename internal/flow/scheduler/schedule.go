// Package scheduler has the flow that swaps a schedule.
package scheduler

import (
	"context"
	"errors"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/scheduler"

	"skiff/internal/flow"
	"skiff/internal/stack"
	"skiff/template"
)

var settings = []string{
	"Description", "EndDate", "FlexibleTimeWindow", "KmsKeyArn", "ScheduleExpression", "ScheduleExpressionTimezone",
	"StartDate", "State", "Target",
}

type client struct{ api func() *scheduler.Client }

// Schedule is the flow that swaps a schedule.
func Schedule(cfg aws.Config) flow.Flow {
	c := client{flow.Lazy(scheduler.NewFromConfig, cfg)}
	return flow.Swapper{
		Claims:    flow.Claims{Name: "Schedule", Type: "AWS::Scheduler::Schedule", Hot: settings},
		Flatten:   flatten,
		Canonical: canonical,
		Read:      c.read,
		Apply:     c.apply,
		IsOwn:     flow.Always,
	}.Flow()
}

func flatten(properties *template.Node) flow.Settings {
	all := flow.Pick(properties, settings...)
	all["State"] = flow.OrDefault(all["State"], "ENABLED")
	return all
}

func canonical(written flow.Settings) flow.Settings {
	all := written.With(nil)
	all["ScheduleExpressionTimezone"] = flow.OrDefault(all["ScheduleExpressionTimezone"], "UTC")
	for _, name := range []string{"StartDate", "EndDate"} {
		if date, err := time.Parse(time.RFC3339, all[name].Scalar()); err == nil {
			all[name] = template.NewString(date.UTC().Format(time.RFC3339))
		}
	}
	target := flow.OrDefault(all["Target"], "86400", "RetryPolicy", "MaximumEventAgeInSeconds")
	target = flow.OrDefault(target, "185", "RetryPolicy", "MaximumRetryAttempts")
	if target.Get("EcsParameters") != nil { // for which Scheduler fills in more defaults
		target = flow.Unknown(target)
	}
	all["Target"] = target
	return all
}

func (c client) get(ctx context.Context, t flow.Target) (*scheduler.GetScheduleOutput, error) {
	input := &scheduler.GetScheduleInput{Name: &t.PhysicalID}
	group := t.Wanted.Get("GroupName")
	if t.Deployed != nil {
		group = t.Deployed.Get("GroupName")
	}
	if !stack.Known(group) {
		return nil, errors.New("its GroupName cannot be computed")
	}
	if group != nil {
		input.GroupName = &group.Text
	}
	return c.api().GetSchedule(ctx, input)
}

func (c client) read(ctx context.Context, t flow.Target) (flow.Settings, error) {
	reply, err := c.get(ctx, t)
	return flatten(flow.Encode(reply)), err
}

// apply reads the schedule again, since the call replaces all of it.
func (c client) apply(ctx context.Context, t flow.Target, _, changes flow.Settings) error {
	live, err := c.get(ctx, t)
	if err != nil {
		return err
	}
	input := &scheduler.UpdateScheduleInput{
		Name:                  live.Name,
		GroupName:             live.GroupName,
		ActionAfterCompletion: live.ActionAfterCompletion,
		Target:                live.Target,
	}
	kept := flatten(flow.Encode(live).With(nil, "Target")) // the input has that as it came
	if err := flow.Decode(kept.With(changes), input); err != nil {
		return err
	}
	_, err = c.api().UpdateSchedule(ctx, input)
	return err
}
