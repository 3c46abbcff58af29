// Package eventbridge is the sandbox's EventBridge. It keeps rules and their targets, and delivers nothing.
package eventbridge

import (
	"cmp"
	"path"
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/service/eventbridge"
	"github.com/aws/aws-sdk-go-v2/service/eventbridge/schemas"
	"github.com/aws/aws-sdk-go-v2/service/eventbridge/types"

	"skiff/internal/sandbox/wire"
	"skiff/template"
)

// Service returns the service's routes and providers.
func Service() wire.Service {
	return wire.Service{
		Name:     "events",
		Protocol: wire.RPCJSON,
		Router: wire.Operations{
			wire.On(schemas.DescribeRule, describeRule),
			wire.On(schemas.PutRule, putRule),
			wire.On(schemas.DeleteRule, deleteRule),
			wire.On(schemas.ListTargetsByRule, listTargets),
			wire.On(schemas.PutTargets, putTargets),
			wire.On(schemas.RemoveTargets, removeTargets),
		},
		Providers: map[string]wire.Provider{"AWS::Events::Rule": {Apply: applyRule, Delete: wire.DeleteFrom(rules)}},
	}
}

type rule struct {
	Settings     types.Rule
	Targets      wire.Table[types.Target]
	StackTargets []string // the ids that the template gave
}

// rules has them by physical id.
func rules(r *wire.Region) wire.Table[*rule] { return wire.RegionalTable[*rule](r, "Rules") }

// physicalID takes a bus's name or ARN.
func physicalID(bus, name *string) string {
	if short := path.Base(cmp.Or(wire.Value(bus), "default")); short != "default" {
		return short + "|" + *name
	}
	return *name
}

func find(r *wire.Region, bus, name *string) (*rule, error) {
	if found := rules(r)[physicalID(bus, name)]; found != nil {
		return found, nil
	}
	return nil, wire.BadRequest("ResourceNotFoundException", "Rule %s does not exist.", *name)
}

func describeRule(r *wire.Region, in *sdk.DescribeRuleInput) (*types.Rule, error) {
	found, err := find(r, in.EventBusName, in.Name)
	if err != nil {
		return nil, err
	}
	return &found.Settings, nil
}

// putRule replaces all but the targets, or creates the rule. It takes the call's input as a rule, which has its fields.
func putRule(r *wire.Region, in *types.Rule) (*wire.Empty, error) {
	id := physicalID(in.EventBusName, in.Name)
	in.Arn = new(r.ARN("events", "rule/"+strings.Replace(id, "|", "/", 1)))
	in.State = cmp.Or(in.State, types.RuleStateEnabled)
	stored := cmp.Or(rules(r)[id], &rule{})
	stored.Settings = *in
	rules(r)[id] = stored
	return nil, nil
}

func deleteRule(r *wire.Region, in *sdk.DeleteRuleInput) (*wire.Empty, error) {
	delete(rules(r), physicalID(in.EventBusName, in.Name))
	return nil, nil
}

func listTargets(r *wire.Region, in *sdk.ListTargetsByRuleInput) (*sdk.ListTargetsByRuleOutput, error) {
	found, err := find(r, in.EventBusName, in.Rule)
	if err != nil {
		return nil, err
	}
	out := &sdk.ListTargetsByRuleOutput{}
	for _, id := range found.Targets.Keys() {
		out.Targets = append(out.Targets, found.Targets[id])
	}
	return out, nil
}

func putTargets(r *wire.Region, in *sdk.PutTargetsInput) (*wire.Empty, error) {
	found, err := find(r, in.EventBusName, in.Rule)
	if err != nil {
		return nil, err
	}
	for _, target := range in.Targets {
		found.Targets.Put(*target.Id, target)
	}
	return nil, nil
}

func removeTargets(r *wire.Region, in *sdk.RemoveTargetsInput) (*wire.Empty, error) {
	found, err := find(r, in.EventBusName, in.Rule)
	if err != nil {
		return nil, err
	}
	found.Targets.Delete(in.Ids...)
	return nil, nil
}

// applyRule sends everything again, but removes only the targets that the old template had.
func applyRule(c wire.Change) (wire.Resource, error) {
	settings := wire.Decode[types.Rule](c.Properties)
	settings.Name = new(c.Name("Name"))
	if pattern := c.Properties.Get("EventPattern"); pattern.Is(template.Map) {
		settings.EventPattern = new(pattern.String())
	}
	if _, err := putRule(c.Region, &settings); err != nil {
		return wire.Resource{}, err
	}
	id := physicalID(settings.EventBusName, settings.Name)
	stored := rules(c.Region)[id]
	stored.Targets.Delete(stored.StackTargets...)
	stored.StackTargets = nil
	for _, target := range wire.Decode[[]types.Target](c.Properties.Get("Targets")) {
		stored.Targets.Put(wire.Value(target.Id), target)
		stored.StackTargets = append(stored.StackTargets, wire.Value(target.Id))
	}
	return wire.Resource{PhysicalID: id, Attributes: wire.Table[string]{"Arn": *settings.Arn}}, nil
}
