package iam

import (
	"cmp"
	"maps"
	"slices"

	"skiff/internal/sandbox/wire"
	"skiff/template"
)

func applyRole(c wire.Change) (wire.Resource, error) {
	name := c.Name("RoleName")
	if c.IsNew() || name != c.PhysicalID {
		c.Previous = nil
		roles(c.Region)[name] = &role{}
	}
	_, err := edit(c.Region, &name, func(found *role) {
		c.Update(&found.Settings, settings)
		c.Update(&found.Tags, wire.Tags)
		c.Update(&found.Inline, inlinePolicies)
		c.Update(&found.Attached, managedPolicies)
		maps.DeleteFunc(found.Owners, func(_, owner string) bool { return owner == name })
		for _, policy := range slices.Concat(inlinePolicies(c.Properties).Keys(), managedPolicies(c.Properties).Keys()) {
			found.Owners.Put(policy, name)
		}
	})
	arn := arnPrefix + "role" + cmp.Or(c.Text("Path"), "/") + name
	return wire.Resource{PhysicalID: name, Attributes: wire.Table[string]{"Arn": arn}}, err
}

func settings(properties *template.Node) wire.Table[string] {
	all := wire.Table[string]{}
	for _, name := range []string{trust, boundary, description, session} {
		all[name] = wire.Document(properties.Get(name))
	}
	return all
}

func inlinePolicies(properties *template.Node) wire.Table[string] {
	all := wire.Table[string]{}
	for _, policy := range properties.Get("Policies").Elements() {
		all[policy.Get("PolicyName").Scalar()] = wire.Document(policy.Get("PolicyDocument"))
	}
	return all
}

func managedPolicies(properties *template.Node) wire.Table[string] {
	all := wire.Table[string]{}
	for _, arn := range properties.Get("ManagedPolicyArns").Elements() {
		all[arn.Text] = ""
	}
	return all
}

// canDeleteRole refuses a role that has a policy which no stack gave it.
func canDeleteRole(r *wire.Region, res wire.Resource) error {
	found := wire.Value(roles(r)[res.PhysicalID])
	isForeign := func(policy string) bool { return found.Owners[policy] == "" }
	if slices.ContainsFunc(append(found.Inline.Keys(), found.Attached.Keys()...), isForeign) {
		return deleteConflict()
	}
	return nil
}

// holders returns the roles that a policy is for. One that the sandbox lacks may be from a real account.
func holders(c wire.Change) []*role {
	var all []*role
	for _, name := range c.Properties.Get("Roles").Elements() {
		if found := roles(c.Region)[name.Text]; found != nil {
			all = append(all, found)
		}
	}
	return all
}

// withdraw takes from every role what a resource gave it.
func withdraw(r *wire.Region, res wire.Resource) {
	for _, found := range roles(r) {
		for policy, owner := range found.Owners {
			if owner == res.PhysicalID {
				delete(found.Inline, policy)
				delete(found.Attached, policy)
				delete(found.Owners, policy)
			}
		}
	}
}

func applyInline(c wire.Change) (wire.Resource, error) {
	made := wire.Resource{PhysicalID: cmp.Or(c.PhysicalID, c.GeneratedName)}
	withdraw(c.Region, made)
	for _, found := range holders(c) {
		found.Inline.Put(c.Text("PolicyName"), wire.Document(c.Properties.Get("PolicyDocument")))
		found.Owners.Put(c.Text("PolicyName"), made.PhysicalID)
	}
	return made, nil
}

func applyManaged(c wire.Change) (wire.Resource, error) {
	arn := c.PhysicalID
	replaced := !c.IsNew() && c.Changes("ManagedPolicyName", "Path", description)
	if arn == "" || replaced {
		name := cmp.Or(c.Text("ManagedPolicyName"), c.GeneratedName+wire.RandomID(4))
		arn = arnPrefix + "policy" + cmp.Or(c.Text("Path"), "/") + name
	}
	made := wire.Resource{PhysicalID: arn, Attributes: wire.Table[string]{"PolicyArn": arn}}
	isNew := c.IsNew() || replaced
	if isNew {
		policies(c.Region)[arn] = &managedPolicy{}
	}
	p, err := findPolicy(c.Region, &arn)
	if err != nil {
		return made, err
	}
	if isNew || c.Changes("PolicyDocument") {
		p.add(wire.Document(c.Properties.Get("PolicyDocument")))
		p.Versions = p.Versions[max(len(p.Versions)-maxVersions, 0):]
	}
	if isNew || c.Changes("Roles") {
		withdraw(c.Region, made)
		for _, found := range holders(c) {
			found.Attached.Put(arn, "")
			found.Owners.Put(arn, arn)
		}
	}
	return made, nil
}

func removeManaged(r *wire.Region, res wire.Resource) {
	withdraw(r, res)
	delete(policies(r), res.PhysicalID)
}
