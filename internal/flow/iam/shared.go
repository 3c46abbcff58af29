package iam

import (
	"slices"

	"skiff/internal/flow"
	"skiff/internal/stack"
	"skiff/nested"
	"skiff/template"
)

// A policy can be tied to a role from either end. What the other end asks for
// is no drift, and must not be removed, so each flow leaves it out of what it reads.

// showsOnRole returns the test of whether a live policy is the role's own business.
func showsOnRole(t flow.Target) func(setting string) bool {
	others := map[string]bool{}
	for _, r := range t.Tree.Resources {
		switch {
		case r.Type == policyType && mayList(r.Wanted.Get(roles), t.PhysicalID):
			others[inline+"."+r.Wanted.Get("PolicyName").Scalar()] = true
		case r.Type == "AWS::IAM::RolePolicy" && r.Wanted.Get("RoleName").Scalar() == t.PhysicalID:
			others[inline+"."+r.Wanted.Get("PolicyName").Scalar()] = true
		case r.Type == managedPolicyType && mayList(r.Wanted.Get(roles), t.PhysicalID):
			others[managed+"."+r.PhysicalID] = true
		}
	}
	for in := range t.Tree.Root.All() {
		deployed := t.Tree.Deployed.At(in.Path)
		if deployed == nil {
			continue
		}
		for id, physical := range deployed.Resources { // such as a connector's, which only SAM knows
			if physical.Type == managedPolicyType && t.Tree.Resource(nested.Join(in.Path, id)) == nil {
				others[managed+"."+physical.ID] = true
			}
		}
	}
	wanted := flattenRole(t.Wanted)
	return func(setting string) bool { return wanted[setting] != nil || !others[setting] }
}

// attachesItself reports whether a holder is in the stack, and asks for the target among its own policies.
func attachesItself(t flow.Target, h holder) bool {
	return slices.ContainsFunc(t.Tree.Resources, func(r *stack.Resource) bool {
		return r.Type == h.resourceType() && r.PhysicalID == h.name && lists(r.Wanted.Get(managed), t.PhysicalID)
	})
}

// An end may also have let go of a tie that is still live, until its own step or a deploy removes that.

// isFromPolicy reports whether a policy on a role is one that a policy's resource has deployed or swapped there.
func isFromPolicy(t flow.Target, setting string) bool {
	group, name := split(setting)
	onRole := roles + "." + t.PhysicalID
	return slices.ContainsFunc(t.Tree.Resources, func(r *stack.Resource) bool {
		switch {
		case r.Type == policyType && group == inline:
			return slices.Contains(t.Target(r).Named(flattenPolicy), onRole+"/"+name)
		case r.Type == managedPolicyType && group == managed && r.PhysicalID == name:
			return slices.Contains(t.Target(r).Named(flattenManaged), onRole)
		}
		return false
	})
}

// isFromRole reports whether the holder of a managed policy is a role that has deployed or swapped it for itself.
func isFromRole(t flow.Target, setting string) bool {
	return slices.ContainsFunc(t.Tree.Resources, func(r *stack.Resource) bool {
		isHolder := r.Type == roleType && setting == roles+"."+r.PhysicalID
		return isHolder && slices.Contains(t.Target(r).Named(flattenRole), managed+"."+t.PhysicalID)
	})
}

// sharesInline is the Shares of a role.
func sharesInline(t flow.Target, setting string, other *stack.Resource, properties *template.Node) bool {
	group, name := split(setting)
	return group == inline && t.PhysicalID != "" && putsInline(other, properties, holder{roles, t.PhysicalID}, name)
}

// sharesCopy is the Shares of an inline policy.
func sharesCopy(_ flow.Target, setting string, other *stack.Resource, properties *template.Node) bool {
	h, name := copyAt(setting)
	return putsInline(other, properties, h, name)
}

// putsInline reports whether a resource with some properties gives a holder an inline policy of a name.
func putsInline(r *stack.Resource, properties *template.Node, h holder, name string) bool {
	isNamed := func(policy *template.Node) bool { return template.NewString(name).Equal(policy.Get("PolicyName")) }
	switch r.Type {
	case policyType:
		return isNamed(properties) && lists(properties.Get(h.kind), h.name)
	case h.resourceType():
		return r.PhysicalID == h.name && slices.ContainsFunc(properties.Get(inline).Elements(), isNamed)
	case h.resourceType() + "Policy":
		return isNamed(properties) && properties.Get(h.noun()+"Name").Scalar() == h.name
	}
	return false
}

func lists(list *template.Node, name string) bool {
	return slices.ContainsFunc(list.Elements(), template.NewString(name).Equal)
}

func mayList(list *template.Node, name string) bool { return lists(list, name) || !stack.Known(list) }
