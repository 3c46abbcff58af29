// Package iam is the sandbox's IAM: roles and their policies, which it keeps and does not enforce.
package iam

import (
	"net/url"

	"github.com/aws/aws-sdk-go-v2/service/iam/schemas"

	"skiff/internal/sandbox/wire"
)

// Service returns the service's routes and providers.
func Service() wire.Service {
	return wire.Service{
		Name:     "iam",
		Protocol: wire.Query,
		Router: wire.Operations{
			wire.On(schemas.GetRole, getRole),
			wire.On(schemas.UpdateRole, updateRole),
			wire.On(schemas.UpdateAssumeRolePolicy, updateTrust),
			wire.On(schemas.PutRolePermissionsBoundary, putBoundary),
			wire.On(schemas.DeleteRolePermissionsBoundary, deleteBoundary),
			wire.On(schemas.TagRole, tagRole),
			wire.On(schemas.UntagRole, untagRole),
			wire.On(schemas.DeleteRole, deleteRole),
			wire.On(schemas.ListRolePolicies, listRolePolicies),
			wire.On(schemas.GetRolePolicy, getRolePolicy),
			wire.On(schemas.PutRolePolicy, putRolePolicy),
			wire.On(schemas.DeleteRolePolicy, deleteRolePolicy),
			wire.On(schemas.ListAttachedRolePolicies, listAttached),
			wire.On(schemas.AttachRolePolicy, attach),
			wire.On(schemas.DetachRolePolicy, detach),
			wire.On(schemas.GetPolicy, getPolicy),
			wire.On(schemas.GetPolicyVersion, getVersion),
			wire.On(schemas.ListPolicyVersions, listVersions),
			wire.On(schemas.CreatePolicyVersion, createVersion),
			wire.On(schemas.DeletePolicyVersion, deleteVersion),
			wire.On(schemas.ListEntitiesForPolicy, listEntities),
		},
		Providers: map[string]wire.Provider{
			"AWS::IAM::Role": {
				Apply:     applyRole,
				CanDelete: canDeleteRole,
				Delete:    wire.DeleteFrom(roles),
				Adopts:    true,
			},
			"AWS::IAM::Policy":        {Apply: applyInline, Delete: withdraw, Adopts: true},
			"AWS::IAM::ManagedPolicy": {Apply: applyManaged, Delete: removeManaged, Adopts: true},
		},
	}
}

const arnPrefix = "arn:aws:iam::" + wire.AccountID + ":"

func noSuchEntity(kind, name string) error {
	return wire.NotFound("NoSuchEntity", "The %s with name %s cannot be found.", kind, name)
}

// encode spells a document as IAM's replies do.
func encode(document string) *string { return new(url.PathEscape(document)) }
