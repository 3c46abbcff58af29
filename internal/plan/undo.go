package plan

import (
	"maps"
	"path"
	"slices"
	"strings"

	"skiff/internal/stack"
	"skiff/nested"
)

// hiddenSwaps returns the paths of the resources that only an
// expansion shows, and on which the record has swaps or handovers.
func hiddenSwaps(t *stack.Tree) []string {
	paths := slices.AppendSeq(slices.Sorted(maps.Keys(t.Record.Swapped)), maps.Keys(t.Record.Handovers))
	return slices.DeleteFunc(paths, func(swapped string) bool {
		_, exists := t.Physical(swapped)
		return !exists || t.Resource(swapped) != nil
	})
}

// hidesSwaps reports whether the record has such swaps, or may have lost some.
func hidesSwaps(t *stack.Tree) bool {
	return len(hiddenSwaps(t)) > 0 || t.Record.Incomplete && t.Stack.Created() && t.HasImplicitResources()
}

// unchecked returns the swaps on record that cannot be compared with the templates without an expansion.
func unchecked(t *stack.Tree, flows verdicts) []reason {
	var all []reason
	for _, swapped := range slices.Concat(hiddenSwaps(t), flows.unexpanded) {
		if len(t.Record.Swapped[swapped]) > 0 {
			const why = "a swap may still be live, since SAM's expansion could not be had"
			all = appendOnce(all, reason{Resource: swapped, What: why})
		}
	}
	return all
}

// holdsPermissions reports whether a swap on a type can outlive the resource, or block another's deletion.
func holdsPermissions(resourceType string) bool {
	return strings.HasPrefix(resourceType, "AWS::IAM::") || resourceType == "AWS::SQS::QueuePolicy"
}

// BlockingSwaps returns the paths of the resources whose swaps can block a deletion, or
// outlive it: roles, policies, and rules with a swapped target.
func BlockingSwaps(s stack.Snapshot) []string {
	isTarget := func(mark string) bool { return strings.HasPrefix(mark, "Targets.") }
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s.Record.Swapped)), func(swapped string) bool {
		physical, _ := s.Physical(swapped)
		return !holdsPermissions(physical.Type) && !slices.ContainsFunc(s.Record.Swapped[swapped], isTarget)
	})
}

// doomed returns those of them that a deploy deletes or replaces, or that a swap
// has tied to such a one. With the record lost, any that goes may have swaps.
func doomed(t *stack.Tree) []string {
	if len(t.Record.Swapped) == 0 && !t.Record.Incomplete {
		return nil
	}
	going := map[string]string{} // physical ids, by path
	addGoing(going, t, t.Deployed, "")
	namesOne := func(mark string) bool { // as in ManagedPolicyArns.arn, Roles.name or Roles.name/policy
		_, member, _ := strings.Cut(mark, ".")
		isNamed := func(id string) bool { return strings.HasPrefix(member+"/", id+"/") }
		return slices.ContainsFunc(slices.Collect(maps.Values(going)), isNamed)
	}
	all := slices.DeleteFunc(BlockingSwaps(t.Snapshot), func(swapped string) bool {
		return !mayGo(t, swapped) && !slices.ContainsFunc(t.Record.Swapped[swapped], namesOne)
	})
	if t.Record.Incomplete {
		all = slices.AppendSeq(all, maps.Keys(going))
	}
	return all
}

// addGoing adds the roles and policies in and below a deployed stack that a deploy may delete or replace.
func addGoing(going map[string]string, t *stack.Tree, deployed *nested.Deployed, at string) {
	if deployed == nil {
		return
	}
	for id, physical := range deployed.Resources {
		resourcePath := nested.Join(at, id)
		if holdsPermissions(physical.Type) && mayGo(t, resourcePath) {
			going[resourcePath] = physical.ID
		}
		addGoing(going, t, deployed.Children[id], resourcePath)
	}
}

func mayGo(t *stack.Tree, resourcePath string) bool {
	r := t.Resource(resourcePath)
	for r == nil && strings.Contains(resourcePath, "/") { // it goes with its stack
		resourcePath = path.Dir(resourcePath)
		r = t.Resource(resourcePath)
	}
	if r == nil || r.Wanted == nil {
		return true
	}
	replacing := []string{"RoleName", "UserName", "GroupName", "ManagedPolicyName", "Path", "Name", "EventBusName"}
	if r.Type == "AWS::IAM::ManagedPolicy" {
		replacing = append(replacing, "Description")
	}
	return slices.ContainsFunc(replacing, func(property string) bool { return r.Edited(property) })
}
