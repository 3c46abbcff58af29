package plan

import (
	"cmp"
	"slices"
	"strings"

	"skiff/internal/diff"
	"skiff/internal/flow"
	"skiff/internal/sam"
	"skiff/internal/stack"
)

// An obstacle is a change that keeps edits from being swapped.
type obstacle struct {
	reason
	// needsSAM says that it may be none, once the transform has shown what it means.
	needsSAM bool
}

// obstacles goes by what the resources resolve to, not by the templates' text.
// Those that an expansion cannot lift come first.
func obstacles(in Input, templates comparison, swapped verdicts) []obstacle {
	t := in.Tree
	var all []obstacle
	if len(templates.opaque) > 0 {
		all = append(all, obstacle{reason: templates.opaque[0]})
	}
	if t.Opaque {
		all = append(all, cannotSwap("", "what a macro, an include or a loop makes"))
	}
	hot := map[string][]string{}
	for _, o := range in.Observations {
		if _, unread := o.Live.(flow.Verdict); !unread {
			hot[o.Target.Path] = append(hot[o.Target.Path], o.Claims.Hot...)
		}
	}
	for _, why := range swapped.deploy {
		all = append(all, obstacle{why, slices.Contains(swapped.needSAM, why)})
	}
	if !in.CanExpand && !t.Expanded { // what a deploy leaves can be expanded with no change set
		for _, swap := range unchecked(t, swapped) {
			all = append(all, obstacle{reason: swap})
		}
	}
	for _, resource := range t.Resources {
		all = append(all, unclaimed(t, resource, hot[resource.Path])...)
		if resource.Type == "AWS::SSM::Parameter" && resource.Edited("Value") && t.ReadsParameter(resource.PhysicalID) {
			all = append(all, cannotSwap(resource.Path, "a Value that the stack itself reads"))
		}
	}
	for _, output := range t.Outputs {
		exported := output.Deployed.Get("Export") != nil || output.Wanted.Get("Export") != nil
		// A change set expands a nested stack without the new outputs of the others.
		mayBeMissed := t.Expanded && output.Stack.Parent != nil
		needsStack := exported || mayBeMissed || !stack.Known(output.Wanted)
		if needsStack && !output.Deployed.Equal(output.Wanted) {
			all = append(all, cannotSwap(output.Stack.Path, "output "+output.Key))
		}
	}
	hard := slices.DeleteFunc(slices.Clone(all), func(o obstacle) bool { return o.needsSAM })
	if len(hard) > 0 {
		return hard
	}
	return all
}

// unclaimed returns the changes to a resource that none of the hot properties covers.
func unclaimed(t *stack.Tree, r *stack.Resource, hot []string) []obstacle {
	switch {
	case !r.Edited():
		return nil
	case r.Deployed == nil:
		return []obstacle{cannotSwap(r.Path, "a new resource")}
	case r.Wanted == nil:
		return []obstacle{cannotSwap(r.Path, "its removal")}
	case r.Opaque:
		return []obstacle{cannotSwap(r.Path, "what an include shapes")}
	}
	var all []obstacle
	for _, change := range diff.Nodes(r.Deployed, r.Wanted) {
		dotted := strings.Join(change.Path, ".")
		covers := func(property string) bool { return strings.HasPrefix(dotted+".", property+".") }
		shownElsewhere := t.Expanded && strings.HasPrefix(dotted, "SAM.")
		if slices.ContainsFunc(hot, covers) || shownElsewhere || isRequoted(change) {
			continue
		}
		if dotted == stack.Attributes { // the first that it has, or had
			dotted = cmp.Or(change.New, change.Old).Fields[0].Key
		}
		found := cannotSwap(r.Path, strings.TrimPrefix(strings.TrimPrefix(dotted, stack.Attributes+"."), "SAM."))
		found.needsSAM = mayBeInPlace(r, change)
		all = append(all, found)
	}
	return all
}

// isRequoted reports whether a property only goes from 5 to "5", or back, which CloudFormation reads alike.
// Deeper down it may be in a document, where the two differ.
func isRequoted(change diff.Change) bool {
	return len(change.Path) <= 2 && change.Old.Scalar() != "" && change.Old.Scalar() == change.New.Scalar()
}

// mayBeInPlace reports whether a change is to shorthand of SAM's that often
// changes only what flows serve. Any other is not worth a change set.
func mayBeInPlace(r *stack.Resource, change diff.Change) bool {
	if stack.NeedsSAM(change.Old) || stack.NeedsSAM(change.New) {
		return true
	}
	if len(change.Path) == 0 || !sam.IsType(r.Written.Type) {
		return false
	}
	switch property := change.Path[0]; property {
	case "Events": // each has a resource of its own
		return len(change.Path) > 2
	case stack.Attributes: // as has each connector
		return len(change.Path) > 3 && change.Path[1] == "Connectors"
	case "Auth", "Body", "Cors", "GatewayResponses", "Models", "Permissions", "Policies":
		return true
	default:
		return strings.HasPrefix(property, "SAM.")
	}
}

func cannotSwap(path, what string) obstacle {
	return obstacle{reason: reason{Resource: path, What: what + " cannot be swapped"}}
}
