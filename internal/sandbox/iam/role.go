package iam

import (
	"cmp"
	"net/http"
	"strconv"

	sdk "github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/iam/types"

	"skiff/internal/sandbox/wire"
)

// The keys of a role's settings, which are its properties' names.
const (
	trust       = "AssumeRolePolicyDocument"
	boundary    = "PermissionsBoundary"
	description = "Description"
	session     = "MaxSessionDuration"
)

type role struct {
	Settings wire.Table[string]
	Tags     wire.Table[string]
	Inline   wire.Table[string] // documents, by name
	Attached wire.Table[string] // the keys are ARNs
	// Owners has, by name or ARN, the physical id of the resource that gave it each policy.
	Owners wire.Table[string]
}

func roles(r *wire.Region) wire.Table[*role] { return wire.GlobalTable[*role](r.Account, "Roles") }

func findRole(r *wire.Region, name *string) (*role, error) {
	if found := roles(r)[wire.Value(name)]; found != nil {
		return found, nil
	}
	return nil, noSuchEntity("role", wire.Value(name))
}

// edit changes a role, if it exists.
func edit(r *wire.Region, name *string, change func(*role)) (*wire.Empty, error) {
	found, err := findRole(r, name)
	if err == nil {
		change(found)
	}
	return nil, err
}

func getRole(r *wire.Region, in *sdk.GetRoleInput) (*sdk.GetRoleOutput, error) {
	found, err := findRole(r, in.RoleName)
	if err != nil {
		return nil, err
	}
	seconds, _ := strconv.Atoi(found.Settings[session])
	shown := &types.Role{
		RoleName:                 in.RoleName,
		AssumeRolePolicyDocument: encode(found.Settings[trust]),
		Description:              wire.Optional(found.Settings[description]),
		MaxSessionDuration:       new(int32(cmp.Or(seconds, 3600))),
	}
	if arn := found.Settings[boundary]; arn != "" {
		shown.PermissionsBoundary = &types.AttachedPermissionsBoundary{PermissionsBoundaryArn: &arn}
	}
	for _, key := range found.Tags.Keys() {
		shown.Tags = append(shown.Tags, types.Tag{Key: &key, Value: new(found.Tags[key])})
	}
	return &sdk.GetRoleOutput{Role: shown}, nil
}

func updateRole(r *wire.Region, in *sdk.UpdateRoleInput) (*sdk.UpdateRoleOutput, error) {
	_, err := edit(r, in.RoleName, func(found *role) {
		found.Settings.Put(description, wire.Value(in.Description))
		found.Settings.Put(session, strconv.Itoa(int(wire.Value(in.MaxSessionDuration))))
	})
	return &sdk.UpdateRoleOutput{}, err
}

func updateTrust(r *wire.Region, in *sdk.UpdateAssumeRolePolicyInput) (*wire.Empty, error) {
	return edit(r, in.RoleName, func(found *role) { found.Settings.Put(trust, wire.Value(in.PolicyDocument)) })
}

func putBoundary(r *wire.Region, in *sdk.PutRolePermissionsBoundaryInput) (*wire.Empty, error) {
	return edit(r, in.RoleName, func(found *role) { found.Settings.Put(boundary, wire.Value(in.PermissionsBoundary)) })
}

func deleteBoundary(r *wire.Region, in *sdk.DeleteRolePermissionsBoundaryInput) (*wire.Empty, error) {
	return edit(r, in.RoleName, func(found *role) { delete(found.Settings, boundary) })
}

func tagRole(r *wire.Region, in *sdk.TagRoleInput) (*wire.Empty, error) {
	return edit(r, in.RoleName, func(found *role) {
		for _, tag := range in.Tags {
			found.Tags.Put(wire.Value(tag.Key), wire.Value(tag.Value))
		}
	})
}

func untagRole(r *wire.Region, in *sdk.UntagRoleInput) (*wire.Empty, error) {
	return edit(r, in.RoleName, func(found *role) { found.Tags.Delete(in.TagKeys...) })
}

func deleteRole(r *wire.Region, in *sdk.DeleteRoleInput) (*wire.Empty, error) {
	if found := wire.Value(roles(r)[wire.Value(in.RoleName)]); len(found.Inline)+len(found.Attached) > 0 {
		return nil, deleteConflict()
	}
	return edit(r, in.RoleName, func(*role) { delete(roles(r), *in.RoleName) })
}

func deleteConflict() error {
	return wire.Errorf(http.StatusConflict, "DeleteConflict", "Cannot delete entity, must delete policies first.")
}

func listRolePolicies(r *wire.Region, in *sdk.ListRolePoliciesInput) (*sdk.ListRolePoliciesOutput, error) {
	found, err := findRole(r, in.RoleName)
	return &sdk.ListRolePoliciesOutput{PolicyNames: wire.Value(found).Inline.Keys()}, err
}

func getRolePolicy(r *wire.Region, in *sdk.GetRolePolicyInput) (*sdk.GetRolePolicyOutput, error) {
	document, exists := wire.Value(roles(r)[wire.Value(in.RoleName)]).Inline[wire.Value(in.PolicyName)]
	if !exists {
		return nil, noSuchEntity("role policy", wire.Value(in.PolicyName))
	}
	return &sdk.GetRolePolicyOutput{PolicyName: in.PolicyName, PolicyDocument: encode(document)}, nil
}

func putRolePolicy(r *wire.Region, in *sdk.PutRolePolicyInput) (*wire.Empty, error) {
	name := wire.Value(in.PolicyName)
	return edit(r, in.RoleName, func(found *role) { found.Inline.Put(name, wire.Value(in.PolicyDocument)) })
}

func deleteRolePolicy(r *wire.Region, in *sdk.DeleteRolePolicyInput) (*wire.Empty, error) {
	if _, err := getRolePolicy(r, &sdk.GetRolePolicyInput{RoleName: in.RoleName, PolicyName: in.PolicyName}); err != nil {
		return nil, err
	}
	return edit(r, in.RoleName, func(found *role) { delete(found.Inline, *in.PolicyName) })
}

func listAttached(r *wire.Region, in *sdk.ListAttachedRolePoliciesInput) (*sdk.ListAttachedRolePoliciesOutput, error) {
	found, err := findRole(r, in.RoleName)
	out := &sdk.ListAttachedRolePoliciesOutput{}
	for _, arn := range wire.Value(found).Attached.Keys() {
		out.AttachedPolicies = append(out.AttachedPolicies, types.AttachedPolicy{PolicyArn: &arn})
	}
	return out, err
}

// attach takes any policy for one that exists, as the sandbox has none of AWS's own.
func attach(r *wire.Region, in *sdk.AttachRolePolicyInput) (*wire.Empty, error) {
	return edit(r, in.RoleName, func(found *role) { found.Attached.Put(wire.Value(in.PolicyArn), "") })
}

func detach(r *wire.Region, in *sdk.DetachRolePolicyInput) (*wire.Empty, error) {
	return edit(r, in.RoleName, func(found *role) { delete(found.Attached, wire.Value(in.PolicyArn)) })
}
