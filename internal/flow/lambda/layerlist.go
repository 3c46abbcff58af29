package lambda

import (
	"slices"
	"strings"

	"skiff/internal/flow"
	"skiff/internal/stack"
	"skiff/internal/state"
	"skiff/template"
)

// An edited list of layers is swapped like any setting, with one mark in the
// record for each layer on either list. So a layer that someone else attached stays.

const layerMark = "Layers."

// A listSwap has the layers, without their versions, that follow the template's list.
type listSwap []string

func swappedLayers(t flow.Target) listSwap {
	if !t.Selected {
		return nil
	}
	var layers []string
	for _, name := range t.Entry.Swapped {
		if layer, found := strings.CutPrefix(name, layerMark); found {
			layers = append(layers, layer)
		}
	}
	isSwapping := t.Swap && t.Edited("Layers")
	if isSwapping {
		layers = append(layers, listed(t.Wanted)...)
	}
	mayBeSwapped := t.Tree.Record.Incomplete && !t.Opaque && stack.Known(t.Deployed.Get("Layers"))
	if isSwapping || mayBeSwapped {
		layers = append(layers, listed(t.Deployed)...)
	}
	return slices.Compact(slices.Sorted(slices.Values(layers)))
}

// listed returns the layers in some properties, without their versions.
func listed(properties *template.Node) []string {
	var layers []string
	for _, item := range properties.Get("Layers").Elements() {
		layers = append(layers, unversioned(item.Scalar()))
	}
	return layers
}

func (s listSwap) has(arn string) bool { return slices.Contains(s, unversioned(arn)) }

func (s listSwap) marks() []string {
	var names []string
	for _, layer := range s {
		names = append(names, layerMark+layer)
	}
	return names
}

// remember keeps the marks until the deployed template agrees.
func (s listSwap) remember(t flow.Target) state.Edit {
	switch {
	case len(s) == 0 || t.Deployed == nil:
		return nil
	case !t.StackAgrees("Layers"):
		return state.Mark(s.marks(), nil)
	}
	return state.Mark(nil, s.marks())
}

// moves returns what makes the swapped ones among the live layers those in some properties.
// A local layer's entry stands for whichever version holds its content.
func (s listSwap) moves(t flow.Target, live []string, properties *template.Node) []move {
	list := properties.Get("Layers")
	if len(s) == 0 || !stack.Known(list) {
		return nil
	}
	var moves []move
	for _, arn := range live {
		if s.has(arn) && !slices.ContainsFunc(list.Elements(), namesLayer(arn)) {
			moves = append(moves, move{name: arn, arn: arn, detach: true})
		}
	}
	var order []string
	for place, item := range list.Elements() {
		arn := item.Scalar()
		if !s.has(arn) {
			continue
		}
		order = append(order, unversioned(arn))
		isAttached := slices.Contains(live, arn)
		if isLocalLayer(t, arn) {
			isAttached = indexOfLayer(live, arn) >= 0
		}
		if !isAttached {
			moves = append(moves, move{name: arn, arn: arn, place: place})
		}
	}
	after := moved(slices.Clone(live), moves)
	if !slices.Equal(after, inOrder(slices.Clone(after), order)) {
		moves = append(moves, move{name: "order", order: order})
	}
	return moves
}

// inOrder sorts the layers that an order names among the places that they have.
func inOrder(layers, order []string) []string {
	var sorted []string
	for _, layer := range order {
		if at := indexOfLayer(layers, layer+":"); at >= 0 {
			sorted = append(sorted, layers[at])
		}
	}
	for i, arn := range layers {
		if slices.Contains(order, unversioned(arn)) {
			layers[i] = sorted[0]
			sorted = sorted[1:]
		}
	}
	return layers
}

func isLocalLayer(t flow.Target, arn string) bool {
	return slices.ContainsFunc(t.Layers, func(l *stack.Resource) bool { return l.PhysicalID == arn })
}
