package iam

import (
	"cmp"
	"context"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/iam/types"

	"skiff/internal/flow"
	"skiff/internal/policy"
	"skiff/template"
)

// maxVersions is how many versions of a policy IAM keeps.
const maxVersions = 5

// ManagedPolicy is the flow that swaps a managed policy's document and holders.
func ManagedPolicy(cfg aws.Config) flow.Flow {
	c := newClient(cfg)
	return newFlow(flow.Swapper{
		Claims:   flow.Claims{Name: "ManagedPolicy", Type: managedPolicyType, Hot: append(holderKinds(), "PolicyDocument")},
		Flatten:  flattenManaged,
		Read:     c.readManaged,
		Apply:    c.applyManaged,
		Stage:    flow.PermissionStage,
		IsOthers: isFromRole,
	})
}

func flattenManaged(properties *template.Node) flow.Settings {
	all := flow.Settings{"PolicyDocument": properties.Get("PolicyDocument")}
	for _, kind := range holderKinds() {
		all.AddSet(kind, properties.Get(kind))
	}
	return all
}

func (c client) readManaged(ctx context.Context, t flow.Target) (flow.Settings, error) {
	var r reading
	r.Go(func() error {
		document, err := c.defaultVersion(ctx, t.PhysicalID)
		r.add(flow.Settings{"PolicyDocument": document})
		return err
	})
	r.Go(func() error {
		wanted := flattenManaged(t.Wanted)
		holders, err := c.holders(ctx, t.PhysicalID)
		for _, h := range holders {
			if setting := h.kind + "." + h.name; wanted[setting] != nil || !attachesItself(t, h) {
				r.add(flow.Settings{setting: template.NewString(h.name)})
			}
		}
		return err
	})
	return r.wait()
}

func (c client) defaultVersion(ctx context.Context, arn string) (*template.Node, error) {
	found, err := c.api().GetPolicy(ctx, &iam.GetPolicyInput{PolicyArn: &arn})
	if err != nil || found.Policy == nil {
		return nil, cmp.Or(err, flow.ErrGone)
	}
	input := &iam.GetPolicyVersionInput{PolicyArn: &arn, VersionId: found.Policy.DefaultVersionId}
	reply, err := c.api().GetPolicyVersion(ctx, input)
	if err != nil || reply.PolicyVersion == nil {
		return nil, cmp.Or(err, flow.ErrGone)
	}
	return decode(reply.PolicyVersion.Document)
}

func (c client) holders(ctx context.Context, arn string) ([]holder, error) {
	var all []holder
	input := &iam.ListEntitiesForPolicyInput{PolicyArn: &arn, PolicyUsageFilter: types.PolicyUsageTypePermissionsPolicy}
	for pages := iam.NewListEntitiesForPolicyPaginator(c.api(), input); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		for _, role := range page.PolicyRoles {
			all = append(all, holder{roles, aws.ToString(role.RoleName)})
		}
		for _, user := range page.PolicyUsers {
			all = append(all, holder{users, aws.ToString(user.UserName)})
		}
		for _, group := range page.PolicyGroups {
			all = append(all, holder{groups, aws.ToString(group.GroupName)})
		}
	}
	return all, nil
}

func (c client) applyManaged(ctx context.Context, t flow.Target, _, changes flow.Settings) error {
	if document := changes["PolicyDocument"]; document != nil {
		if err := c.addVersion(ctx, t.PhysicalID, document); err != nil {
			return err
		}
	}
	for _, kind := range holderKinds() {
		for name, value := range changes.Group(kind) {
			if err := c.setAttached(ctx, holder{kind, name}, t.PhysicalID, value != nil); err != nil {
				return err
			}
		}
	}
	return nil
}

// addVersion makes room as CloudFormation does, by deleting the oldest version that is not in force.
func (c client) addVersion(ctx context.Context, arn string, document *template.Node) error {
	listed, err := c.api().ListPolicyVersions(ctx, &iam.ListPolicyVersionsInput{PolicyArn: &arn})
	if err != nil {
		return err
	}
	if len(listed.Versions) >= maxVersions {
		spare := slices.DeleteFunc(listed.Versions, func(v types.PolicyVersion) bool { return v.IsDefaultVersion })
		oldest := slices.MinFunc(spare, func(a, b types.PolicyVersion) int {
			return aws.ToTime(a.CreateDate).Compare(aws.ToTime(b.CreateDate))
		})
		input := &iam.DeletePolicyVersionInput{PolicyArn: &arn, VersionId: oldest.VersionId}
		if _, err := c.api().DeletePolicyVersion(ctx, input); err != nil {
			return err
		}
	}
	input := &iam.CreatePolicyVersionInput{PolicyArn: &arn, PolicyDocument: new(policy.JSON(document)), SetAsDefault: true}
	_, err = c.api().CreatePolicyVersion(ctx, input)
	return err
}
