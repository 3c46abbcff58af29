package sync

import (
	"skiff/internal/app"
	"skiff/internal/stack"
	"skiff/internal/state"
)

// outputs returns the stack's outputs, but masks those made from a secret. Where
// the stack lags, they are what it will have once it has caught up.
func outputs(tree *stack.Tree, lagging bool) map[string]string {
	all := unmaskedOutputs(tree, lagging)
	for key := range all {
		if app.IsSecretOutput(tree.Root, tree.Lookup, key) {
			all[key] = stack.Mask
		}
	}
	return all
}

func unmaskedOutputs(tree *stack.Tree, lagging bool) map[string]string {
	if tree.Stack == nil {
		return nil
	}
	var all map[string]string
	for _, output := range tree.Stack.Outputs {
		state.Set(&all, output.Key, output.Value)
	}
	for _, output := range tree.Outputs {
		switch {
		case !lagging || output.Stack.Parent != nil || output.Deployed.Equal(output.Wanted):
		case output.Wanted == nil:
			delete(all, output.Key)
		default:
			state.Set(&all, output.Key, output.Wanted.Get("Value").Scalar())
		}
	}
	return all
}
