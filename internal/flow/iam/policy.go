package iam

import (
	"context"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"

	"skiff/internal/flow"
	"skiff/internal/stack"
	"skiff/template"
)

// Policy is the flow that swaps an inline policy. That has no life of its own:
// each holder has a copy, which is a setting named as in Roles.holder/name.
func Policy(cfg aws.Config) flow.Flow {
	c := newClient(cfg)
	hot := append(holderKinds(), "PolicyName", "PolicyDocument")
	return newFlow(flow.Swapper{
		Claims:      flow.Claims{Name: "Policy", Type: policyType, Hot: hot},
		Flatten:     flattenPolicy,
		Read:        c.readPolicy,
		Apply:       c.applyPolicy,
		ReadsRecord: true,
		Stage:       flow.PermissionStage,
		Shares:      sharesCopy,
	})
}

func flattenPolicy(properties *template.Node) flow.Settings {
	name := properties.Get("PolicyName")
	document := properties.Get("PolicyDocument")
	all := flow.Settings{}
	for _, kind := range holderKinds() {
		holders := properties.Get(kind)
		if holders != nil && !stack.Known(template.NewList(holders, name)) {
			all[kind] = template.NewList(holders, name, document)
			continue
		}
		all.AddList(kind, holders, func(holder *template.Node) (_, value *template.Node) {
			return template.NewString(holder.Scalar() + "/" + name.Scalar()), document
		})
	}
	return all
}

// copyAt returns the holder and the policy's name in a setting's name.
func copyAt(setting string) (h holder, name string) {
	kind, rest := split(setting)
	holderName, name, _ := strings.Cut(rest, "/")
	return holder{kind, holderName}, name
}

// readPolicy reads each copy that a template or the record knows of.
func (c client) readPolicy(ctx context.Context, t flow.Target) (flow.Settings, error) {
	var r reading
	r.SetLimit(10)
	for _, setting := range t.Named(flattenPolicy) {
		if h, name := copyAt(setting); name != "" {
			r.addInline(ctx, c, setting, h, name)
		}
	}
	return r.wait()
}

func (c client) applyPolicy(ctx context.Context, _ flow.Target, _, changes flow.Settings) error {
	for _, setting := range changes.Names() {
		h, name := copyAt(setting)
		if err := c.setInline(ctx, h, name, changes[setting]); err != nil {
			return err
		}
	}
	return nil
}
