package sqs

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"

	"skiff/internal/flow"
	"skiff/internal/policy"
	"skiff/internal/stack"
	"skiff/template"
)

const policyType = "AWS::SQS::QueuePolicy"

// QueuePolicy is the flow that swaps a queue policy. Each queue has a copy, which is a setting named by its URL.
func QueuePolicy(cfg aws.Config) flow.Flow {
	c := newClient(cfg)
	return flow.Swapper{
		Claims:      flow.Claims{Name: "QueuePolicy", Type: policyType, Hot: []string{"Queues", "PolicyDocument"}},
		Flatten:     flattenPolicy,
		Canonical:   flow.CanonicalPolicies,
		Read:        c.readPolicy,
		Apply:       c.applyPolicy,
		ReadsRecord: true,
		Stage:       flow.PermissionStage,
		Shares:      sharesQueue,
		Delay:       delay,
	}.Flow()
}

func flattenPolicy(properties *template.Node) flow.Settings {
	queues := properties.Get("Queues")
	document := properties.Get("PolicyDocument")
	if !stack.Known(queues) {
		return flow.Settings{"Queues": template.NewList(queues, document)}
	}
	all := flow.Settings{}
	all.AddList("Queues", queues, func(url *template.Node) (name, value *template.Node) { return url, document })
	return all
}

// readPolicy reads each copy that a template or the record knows of.
func (c client) readPolicy(ctx context.Context, t flow.Target) (flow.Settings, error) {
	live := flow.Settings{}
	for _, setting := range t.Named(flattenPolicy) {
		url, isCopy := strings.CutPrefix(setting, "Queues.")
		if !isCopy {
			continue
		}
		if other := rival(t, setting); other != "" && !t.Marked(setting) {
			return nil, fmt.Errorf("%s is for the same queue, which holds only one policy", other)
		}
		attributes, err := c.attributes(ctx, url)
		if err != nil && !flow.IsGone(err) {
			return nil, err
		}
		if document := attributes["Policy"]; document != "" {
			live[setting] = template.NewString(document)
		}
	}
	return live, nil
}

// rival returns the path of another policy that the templates put on a queue, or "".
func rival(t flow.Target, setting string) string {
	for _, r := range t.Tree.Resources {
		if r.Path != t.Path && sharesQueue(t, setting, r, r.Wanted) {
			return r.Path
		}
	}
	return ""
}

// mayHaveLostPolicy reports whether a record that is gone may have had a policy as swapped
// onto a queue to which no template gives one.
func mayHaveLostPolicy(t flow.Target) bool {
	mayBeForQueue := func(r *stack.Resource) bool {
		if r.Type != policyType {
			return r.Type == "AWS::SQS::QueueInlinePolicy"
		}
		named := t.Target(r).Named(flattenPolicy)
		return slices.Contains(named, "Queues") || slices.Contains(named, "Queues."+t.PhysicalID)
	}
	return t.Tree.Record.Incomplete && t.Tree.Has(policyType) && !slices.ContainsFunc(t.Tree.Resources, mayBeForQueue)
}

func sharesQueue(_ flow.Target, setting string, other *stack.Resource, properties *template.Node) bool {
	return other.Type == policyType && setting != "Queues" && flattenPolicy(properties)[setting] != nil
}

func (c client) applyPolicy(ctx context.Context, _ flow.Target, _, changes flow.Settings) error {
	for url, document := range changes.Group("Queues") {
		if err := c.setAttributes(ctx, url, map[string]string{"Policy": policy.JSON(document)}); err != nil {
			return err
		}
	}
	return nil
}
