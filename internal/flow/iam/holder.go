package iam

import (
	"context"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/iam"

	"skiff/internal/flow"
	"skiff/internal/policy"
	"skiff/template"
)

// The properties that list a policy's holders.
const (
	roles  = "Roles"
	users  = "Users"
	groups = "Groups"
)

func holderKinds() []string { return []string{roles, users, groups} }

// A holder is a role, a user or a group. IAM has each call once for each kind.
type holder struct{ kind, name string }

func (h holder) noun() string { return strings.TrimSuffix(h.kind, "s") }

func (h holder) resourceType() string { return "AWS::IAM::" + h.noun() }

// getInline returns nil if the holder has no such policy.
func (c client) getInline(ctx context.Context, h holder, name string) (*template.Node, error) {
	var document *string
	switch h.kind {
	case roles:
		reply, err := c.api().GetRolePolicy(ctx, &iam.GetRolePolicyInput{RoleName: &h.name, PolicyName: &name})
		if err != nil {
			return nil, unlessGone(err)
		}
		document = reply.PolicyDocument
	case users:
		reply, err := c.api().GetUserPolicy(ctx, &iam.GetUserPolicyInput{UserName: &h.name, PolicyName: &name})
		if err != nil {
			return nil, unlessGone(err)
		}
		document = reply.PolicyDocument
	case groups:
		reply, err := c.api().GetGroupPolicy(ctx, &iam.GetGroupPolicyInput{GroupName: &h.name, PolicyName: &name})
		if err != nil {
			return nil, unlessGone(err)
		}
		document = reply.PolicyDocument
	}
	return decode(document)
}

// setInline puts an inline policy or, given no document, deletes it.
func (c client) setInline(ctx context.Context, h holder, name string, document *template.Node) (err error) {
	if document == nil {
		return unlessGone(c.deleteInline(ctx, h, name))
	}
	text := new(policy.JSON(document))
	switch h.kind {
	case roles:
		input := &iam.PutRolePolicyInput{RoleName: &h.name, PolicyName: &name, PolicyDocument: text}
		_, err = c.api().PutRolePolicy(ctx, input)
	case users:
		input := &iam.PutUserPolicyInput{UserName: &h.name, PolicyName: &name, PolicyDocument: text}
		_, err = c.api().PutUserPolicy(ctx, input)
	case groups:
		input := &iam.PutGroupPolicyInput{GroupName: &h.name, PolicyName: &name, PolicyDocument: text}
		_, err = c.api().PutGroupPolicy(ctx, input)
	}
	return err
}

func (c client) deleteInline(ctx context.Context, h holder, name string) (err error) {
	switch h.kind {
	case roles:
		_, err = c.api().DeleteRolePolicy(ctx, &iam.DeleteRolePolicyInput{RoleName: &h.name, PolicyName: &name})
	case users:
		_, err = c.api().DeleteUserPolicy(ctx, &iam.DeleteUserPolicyInput{UserName: &h.name, PolicyName: &name})
	case groups:
		_, err = c.api().DeleteGroupPolicy(ctx, &iam.DeleteGroupPolicyInput{GroupName: &h.name, PolicyName: &name})
	}
	return err
}

// setAttached attaches a managed policy, or detaches it.
func (c client) setAttached(ctx context.Context, h holder, arn string, attached bool) (err error) {
	if !attached {
		return unlessGone(c.detach(ctx, h, arn))
	}
	switch h.kind {
	case roles:
		_, err = c.api().AttachRolePolicy(ctx, &iam.AttachRolePolicyInput{RoleName: &h.name, PolicyArn: &arn})
	case users:
		_, err = c.api().AttachUserPolicy(ctx, &iam.AttachUserPolicyInput{UserName: &h.name, PolicyArn: &arn})
	case groups:
		_, err = c.api().AttachGroupPolicy(ctx, &iam.AttachGroupPolicyInput{GroupName: &h.name, PolicyArn: &arn})
	}
	return err
}

func (c client) detach(ctx context.Context, h holder, arn string) (err error) {
	switch h.kind {
	case roles:
		_, err = c.api().DetachRolePolicy(ctx, &iam.DetachRolePolicyInput{RoleName: &h.name, PolicyArn: &arn})
	case users:
		_, err = c.api().DetachUserPolicy(ctx, &iam.DetachUserPolicyInput{UserName: &h.name, PolicyArn: &arn})
	case groups:
		_, err = c.api().DetachGroupPolicy(ctx, &iam.DetachGroupPolicyInput{GroupName: &h.name, PolicyArn: &arn})
	}
	return err
}

func unlessGone(err error) error {
	if flow.IsGone(err) {
		return nil
	}
	return err
}
