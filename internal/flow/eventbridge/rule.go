// Package eventbridge has the flow that swaps a rule and its targets.
package eventbridge

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/eventbridge"
	"github.com/aws/aws-sdk-go-v2/service/eventbridge/types"
	"golang.org/x/sync/errgroup"

	"skiff/internal/flow"
	"skiff/template"
)

// ruleSettings has what PutRule sets. Each target is a setting too.
var ruleSettings = []string{"Description", "EventPattern", "RoleArn", "ScheduleExpression", "State"}

type client struct{ api func() *eventbridge.Client }

// Rule is the flow that swaps a rule and its targets.
func Rule(cfg aws.Config) flow.Flow {
	c := client{flow.Lazy(eventbridge.NewFromConfig, cfg)}
	return flow.Swapper{
		Claims:  flow.Claims{Name: "Rule", Type: "AWS::Events::Rule", Hot: append(slices.Clip(ruleSettings), "Targets")},
		Flatten: flatten,
		Read:    c.read,
		Apply:   c.apply,
		IsOwn:   func(_ flow.Target, name string) bool { return slices.Contains(ruleSettings, name) },
		Delay:   "EventBridge may take a moment to follow",
	}.Flow()
}

func flatten(properties *template.Node) flow.Settings {
	all := flow.Pick(properties, ruleSettings...)
	all["EventPattern"] = flow.ParseJSON(properties.Get("EventPattern")) // in which 1 is not "1"
	all["State"] = flow.OrDefault(all["State"], "ENABLED")
	all.AddList("Targets", properties.Get("Targets"), func(target *template.Node) (id, value *template.Node) {
		value = flow.Compact(flow.Text(target))
		// EventBridge spells these in its own way, and fills in defaults.
		if target.Get("EcsParameters") != nil || target.Get("RedshiftDataParameters") != nil {
			value = flow.Unknown(value)
		}
		return target.Get("Id"), value
	})
	return all
}

// A rule is named by its physical id, which starts with its bus unless that is the default.
type rule struct{ bus, name *string }

func parseID(id string) rule {
	if bus, name, found := strings.Cut(id, "|"); found {
		return rule{&bus, &name}
	}
	return rule{name: &id}
}

func (c client) read(ctx context.Context, t flow.Target) (flow.Settings, error) {
	r := parseID(t.PhysicalID)
	var described, targets *template.Node
	var reads errgroup.Group
	reads.Go(func() (err error) {
		described, err = c.describe(ctx, r)
		return err
	})
	reads.Go(func() error { // a rule has five at most, so there is one page
		input := &eventbridge.ListTargetsByRuleInput{EventBusName: r.bus, Rule: r.name}
		reply, err := c.api().ListTargetsByRule(ctx, input)
		targets = flow.Encode(reply).Get("Targets")
		return err
	})
	err := reads.Wait()
	return flatten(described.With(targets, "Targets")), err
}

func (c client) describe(ctx context.Context, r rule) (*template.Node, error) {
	reply, err := c.api().DescribeRule(ctx, &eventbridge.DescribeRuleInput{EventBusName: r.bus, Name: r.name})
	return flow.Encode(reply), err
}

func (c client) apply(ctx context.Context, t flow.Target, _, changes flow.Settings) error {
	r := parseID(t.PhysicalID)
	var removed []string
	var put []types.Target
	targets := changes.Group("Targets")
	for _, id := range targets.Names() {
		if targets[id] == nil {
			removed = append(removed, id)
			continue
		}
		var one struct{ Target types.Target }
		if err := flow.Decode(flow.Settings{"Target": targets[id]}, &one); err != nil {
			return err
		}
		put = append(put, one.Target)
	}
	if err := c.putRule(ctx, r, changes.Only(ruleSettings...)); err != nil {
		return err
	}
	if err := c.removeTargets(ctx, r, removed); err != nil { // first, to make room
		return err
	}
	return c.putTargets(ctx, r, put)
}

// putRule reads the rule again, since the call replaces all of it, and would create one that is gone.
func (c client) putRule(ctx context.Context, r rule, changes flow.Settings) error {
	if len(changes) == 0 {
		return nil
	}
	live, err := c.describe(ctx, r)
	if err != nil {
		return err
	}
	input := &eventbridge.PutRuleInput{EventBusName: r.bus, Name: r.name}
	if err := flow.Decode(flatten(live).With(changes), input); err != nil {
		return err
	}
	_, err = c.api().PutRule(ctx, input)
	return err
}

func (c client) removeTargets(ctx context.Context, r rule, ids []string) error {
	if len(ids) == 0 {
		return nil
	}
	reply, err := c.api().RemoveTargets(ctx, &eventbridge.RemoveTargetsInput{EventBusName: r.bus, Rule: r.name, Ids: ids})
	if err == nil && len(reply.FailedEntries) > 0 {
		return refused(reply.FailedEntries[0].TargetId, reply.FailedEntries[0].ErrorMessage)
	}
	return err
}

func (c client) putTargets(ctx context.Context, r rule, targets []types.Target) error {
	if len(targets) == 0 {
		return nil
	}
	input := &eventbridge.PutTargetsInput{EventBusName: r.bus, Rule: r.name, Targets: targets}
	reply, err := c.api().PutTargets(ctx, input)
	if err == nil && len(reply.FailedEntries) > 0 {
		return refused(reply.FailedEntries[0].TargetId, reply.FailedEntries[0].ErrorMessage)
	}
	return err
}

// refused returns the error for a target that a successful call left as it was.
func refused(id, message *string) error {
	return fmt.Errorf("target %s: %s; sync again", aws.ToString(id), aws.ToString(message))
}
