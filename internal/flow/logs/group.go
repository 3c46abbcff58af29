// Package logs has the flow that swaps a log group's retention.
package logs

import (
	"context"
	"strconv"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs"

	"skiff/internal/flow"
	"skiff/template"
)

const retention = "RetentionInDays"

type client struct{ api func() *cloudwatchlogs.Client }

// Group is the flow that swaps a log group's retention.
func Group(cfg aws.Config) flow.Flow {
	c := client{flow.Lazy(cloudwatchlogs.NewFromConfig, cfg)}
	return flow.Swapper{
		Claims:   flow.Claims{Name: "LogGroup", Type: "AWS::Logs::LogGroup", Hot: []string{retention}},
		Flatten:  flatten,
		Read:     c.read,
		Apply:    c.apply,
		Obstacle: losesEvents,
	}.Flow()
}

// flatten has no retention for a group that keeps its events for ever.
func flatten(properties *template.Node) flow.Settings {
	return flow.Settings{retention: flow.Text(properties.Get(retention))}
}

func losesEvents(_ string, from, to *template.Node) string {
	before, _ := strconv.Atoi(from.Scalar())
	after, _ := strconv.Atoi(to.Scalar())
	isShorter := from == nil || after < before
	if to != nil && isShorter {
		return "a shorter " + retention + " deletes log events"
	}
	return ""
}

func (c client) read(ctx context.Context, t flow.Target) (flow.Settings, error) {
	input := &cloudwatchlogs.DescribeLogGroupsInput{LogGroupNamePrefix: &t.PhysicalID}
	for pages := cloudwatchlogs.NewDescribeLogGroupsPaginator(c.api(), input); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		for _, group := range page.LogGroups {
			if aws.ToString(group.LogGroupName) == t.PhysicalID {
				return flatten(flow.Encode(group)), nil
			}
		}
	}
	return nil, flow.ErrGone
}

func (c client) apply(ctx context.Context, t flow.Target, _, changes flow.Settings) error {
	if changes[retention] == nil {
		_, err := c.api().DeleteRetentionPolicy(ctx, &cloudwatchlogs.DeleteRetentionPolicyInput{LogGroupName: &t.PhysicalID})
		return err
	}
	input := &cloudwatchlogs.PutRetentionPolicyInput{LogGroupName: &t.PhysicalID}
	if err := flow.Decode(changes, input); err != nil {
		return err
	}
	_, err := c.api().PutRetentionPolicy(ctx, input)
	return err
}
