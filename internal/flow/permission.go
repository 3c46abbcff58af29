package flow

import (
	"skiff/internal/policy"
	"skiff/internal/stack"
	"skiff/template"
)

// PermissionStage is the Stage of a policy or an attachment: what may allow
// more goes before the code, and what only allows less goes after it.
func PermissionStage(_ string, from, to *template.Node) Stage {
	isNarrower := to.Is(template.Map) && policy.Narrows(from, to)
	if to == nil || isNarrower {
		return Remove
	}
	return Grant
}

// CanonicalPolicies is the Canonical of settings that may be policy documents.
func CanonicalPolicies(written Settings) Settings {
	all := written.With(nil)
	for name, value := range written {
		if value != nil && stack.Known(value) {
			all[name] = policy.Canonical(value)
		}
	}
	return all
}
