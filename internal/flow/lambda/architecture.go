package lambda

import (
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/lambda/types"

	"skiff/internal/flow"
	"skiff/internal/stack"
	"skiff/internal/state"
	"skiff/template"
)

// A function's architecture is set only together with its code. So any push can
// change it, even with swaps off, and it is marked in the record like a swap.

const architectures = "Architectures"

// architecture returns the one in some properties, or "" if it cannot be computed.
func architecture(properties *template.Node) types.Architecture {
	given := properties.Get(architectures)
	switch {
	case given == nil:
		return types.ArchitectureX8664
	case len(given.Elements()) != 1 || !stack.Known(given):
		return ""
	}
	return types.Architecture(given.Items[0].Text)
}

// followsArchitecture reports whether the template's architecture is edited, or a push may have left another.
func followsArchitecture(t flow.Target) bool {
	mayDiffer := t.Edited(architectures) || t.Marked(architectures) || t.Tree.Record.Incomplete
	return mayDiffer && !t.Opaque
}

// lacksArchitecture reports whether a version needs a push for the sake of its architecture.
func lacksArchitecture(t flow.Target, v version) bool {
	return followsArchitecture(t) && !t.AwaitsDeploy(architectures) && v.runsOnOther(t.Wanted)
}

// runsOnOther reports whether the version is known not to have the architecture in some properties.
func (v version) runsOnOther(properties *template.Node) bool {
	wanted := architecture(properties)
	return wanted != "" && len(v.Architectures) > 0 && !slices.Contains(v.Architectures, wanted)
}

// settleArchitecture returns the edit that ends the mark, if the stack agrees.
func settleArchitecture(t flow.Target) state.Edit {
	if !t.Marked(architectures) || !t.StackAgrees(architectures) {
		return nil
	}
	return state.Mark(nil, []string{architectures})
}
