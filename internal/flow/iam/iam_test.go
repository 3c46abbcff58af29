package iam

import (
	"strings"
	"testing"

	"skiff/internal/flow"
	"skiff/internal/flow/flowtest"
	"skiff/internal/stack"
	"skiff/template"
)

func TestFlattenRole(t *testing.T) {
	flowtest.Flatten(t, flattenRole, []flowtest.Pair{
		{
			Name: "defaults",
			A:    `{MaxSessionDuration: "3600", Description: "", PermissionsBoundary: "", Policies: []}`,
			B:    `{}`,
		},
		{
			Name:   "policies go by name",
			A:      `{Policies: [{PolicyName: a, PolicyDocument: x}, {PolicyName: b, PolicyDocument: x}]}`,
			B:      `{Policies: [{PolicyName: b, PolicyDocument: x}, {PolicyName: a, PolicyDocument: z}]}`,
			Differ: "Policies.a",
		},
		{
			Name:    "a policy template",
			A:       `{Policies: [{PolicyName: a, PolicyDocument: {Fn::SAM: x}}]}`,
			B:       `{}`,
			Differ:  "Policies.a",
			Unknown: "Policies.a",
		},
		{
			Name:    "a managed policy's bare name",
			A:       `{ManagedPolicyArns: [arn, {Fn::SAM: Name}]}`,
			B:       `{ManagedPolicyArns: [arn]}`,
			Differ:  "ManagedPolicyArns",
			Unknown: "ManagedPolicyArns",
		},
		{
			Name:   "trust and tags",
			A:      `{AssumeRolePolicyDocument: x, Tags: [{Key: k, Value: 1}]}`,
			B:      `{}`,
			Differ: "AssumeRolePolicyDocument Tags.k",
		},
	})
}

func TestFlattenPolicy(t *testing.T) {
	flowtest.Flatten(t, flattenPolicy, []flowtest.Pair{
		{
			Name:   "a new name",
			A:      `{PolicyName: p, PolicyDocument: d, Roles: [a]}`,
			B:      `{PolicyName: q, PolicyDocument: d, Roles: [a]}`,
			Differ: "Roles.a/p Roles.a/q",
		},
		{
			Name:   "holders",
			A:      `{PolicyName: p, PolicyDocument: d, Roles: [a, b], Users: [a]}`,
			B:      `{PolicyName: p, PolicyDocument: d, Roles: [b, a], Groups: [a]}`,
			Differ: "Groups.a/p Users.a/p",
		},
		{
			Name:    "an unknown holder hides no edit",
			A:       `{PolicyName: p, PolicyDocument: d, Roles: [{Ref: R}]}`,
			B:       `{PolicyName: p, PolicyDocument: e, Roles: [{Ref: R}]}`,
			Differ:  "Roles",
			Unknown: "Roles",
		},
	})
}

func TestFlattenManaged(t *testing.T) {
	flowtest.Flatten(t, flattenManaged, []flowtest.Pair{
		{
			Name:   "document and holders",
			A:      `{PolicyDocument: d, Roles: [a, b], Users: [c]}`,
			B:      `{PolicyDocument: e, Roles: [b]}`,
			Differ: "PolicyDocument Roles.a Users.c",
		},
		{
			Name:    "unknown holders",
			A:       `{Groups: {Ref: List}}`,
			B:       `{Groups: {Ref: List}}`,
			Unknown: "Groups",
		},
	})
}

func TestMovedDocumentIsPutBeforeItIsOverwritten(t *testing.T) {
	settings := func(documents string) flow.Settings {
		all := flow.Settings{}
		for _, field := range flowtest.Value(t, documents).Entries() {
			all[field.Key] = field.Value
		}
		return all
	}
	for _, c := range []struct{ live, changes, want string }{
		{`{p0: A, p1: B, p2: C}`, `{p1: A, p2: B, p3: C}`, "p3 p2 p1"},
		{`{p1: A, p2: B, p3: C}`, `{p0: A, p1: B, p2: C}`, "p0 p1 p2"},
		{`{p0: A, p1: B}`, `{p0: B, p1: A}`, "p0 p1"},
	} {
		if got := strings.Join(inSafeOrder(settings(c.live), settings(c.changes)), " "); got != c.want {
			t.Errorf("%s over %s goes in the order %s, want %s", c.changes, c.live, got, c.want)
		}
	}
}

func TestOnlyGeneratedNamesAreOwn(t *testing.T) {
	generated := flow.Target{Resource: &stack.Resource{Path: "Child/FnRole"}}
	written := flow.Target{Resource: &stack.Resource{Path: "FnRole", Written: template.Resource{Node: template.NewMap()}}}
	for setting, want := range map[string]bool{
		"Policies.FnRolePolicy12":        true,
		"Policies.DeadLetterQueuePolicy": true,
		"Policies.FnRolePolicy":          false,
		"Policies.OtherRolePolicy0":      false,
		"Tags.FnRolePolicy0":             false,
	} {
		if isGenerated(generated, setting) != want || isGenerated(written, setting) {
			t.Errorf("%s: want %v on SAM's role, and false on a written one", setting, want)
		}
	}
}
