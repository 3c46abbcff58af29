package lambda

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/lambda"

	"skiff/internal/flow"
	"skiff/internal/stack"
	"skiff/internal/state"
	"skiff/template"
)

// Attach is the flow that gives a function the right version of each of its layers.
func (c *Client) Attach() flow.Flow {
	claims := flow.Claims{Name: layerFlow, Type: functionType, Hot: []string{"Layers"}, FollowsLayers: true}
	return flow.Flow{Claims: claims, Observe: c.observeAttached}
}

// attached is in sync when the function has, for each local layer, a version
// with its content, and for each other one the version that the template names.
type attached struct {
	function
	version
	local map[*stack.Resource]layer // those that are selected and built
}

func (c *Client) observeAttached(ctx context.Context, reads *flow.Reads, t flow.Target) (flow.Live, error) {
	a := attached{function: c.function(reads, t), local: map[*stack.Resource]layer{}}
	var err error
	a.version, err = a.latest(ctx)
	if err != nil {
		return nil, err
	}
	for _, resource := range t.Layers {
		target := t.Target(resource)
		if !target.Selected || !resource.Built() || resource.PhysicalID == "" {
			continue
		}
		// If it cannot be read, its own verdict holds this function back.
		if found, err := c.observeLayer(ctx, reads, target); err == nil {
			a.local[resource] = found
		}
	}
	return a, nil
}

// Revision implements flow.Live.
func (a attached) Revision() string { return strings.Join(a.layers(), " ") }

// A move is one change to a function's list of layers.
type move struct {
	name   string // for the user
	arn    string // of the version to attach, or of any version if it is yet to be published or is to go
	from   string // the path of the layer whose step publishes it, if one does
	place  int    // in the list, if the function has no version of it
	detach bool
	order  []string // of layers, if that is all that changes
}

// Diff implements flow.Live.
func (a attached) Diff(t flow.Target) flow.Verdict {
	isKnown := stack.Known(t.Wanted.Get("Layers"))
	wasKnown := stack.Known(t.Deployed.Get("Layers"))
	canSwap := t.Selected && isKnown && wasKnown
	if t.Swap && t.Edited("Layers") && !canSwap {
		return flow.Deploy("Layers cannot be computed")
	}
	swap := swappedLayers(t)
	pinned, drift := a.pinnedMoves(t, swap)
	moves := slices.Concat(a.localMoves(t), pinned, a.strayMoves(t))
	swaps := swap.moves(t, moved(a.layers(), moves), t.Wanted)
	moves = append(moves, swaps...)
	v := flow.InSync()
	if len(moves) > 0 {
		step := a.step(t, moves)
		if len(swap) > 0 {
			step.Intent = state.Mark(swap.marks(), nil)
			step.Swaps = len(swaps) > 0
		}
		if step.Swaps && !t.Edited("Layers") {
			undo := flow.Undo{Setting: "Layers", Live: textList(a.layers()), Wanted: textList(moved(a.layers(), moves))}
			step.Undoes = []flow.Undo{undo}
		}
		v = flow.Push(step)
	}
	// CloudFormation may find a list that skiff cannot compute unchanged, and leave a swap in place.
	if undo := swap.moves(t, a.layers(), t.Deployed); !isKnown && t.Deployed != nil && len(undo) > 0 {
		v.Prepare = []flow.Step{a.step(t, undo)}
	}
	if t.Tree.Record.Incomplete && a.hasExtra(t, moves) {
		drift = []string{layersDrifted}
	}
	v.Drift = drift
	return v.Remembering(swap.remember(t))
}

const layersDrifted = "Layers changed outside the template, and was left as it is"

// hasExtra reports whether the moves leave the function a layer that the template does not give it.
func (a attached) hasExtra(t flow.Target, moves []move) bool {
	wanted := t.Wanted.Get("Layers")
	if !t.Selected || t.Opaque || t.Edited("Layers") || !stack.Known(wanted) {
		return false
	}
	isExtra := func(arn string) bool { return !slices.ContainsFunc(wanted.Elements(), namesLayer(arn)) }
	return slices.ContainsFunc(moved(a.layers(), moves), isExtra)
}

func (a attached) localMoves(t flow.Target) []move {
	var moves []move
	wanted := t.Wanted.Get("Layers")
	for _, resource := range t.Layers {
		l, observed := a.local[resource]
		if !observed {
			continue
		}
		hash := resource.Artifacts["Content"].Blob.Digest.Base64()
		at := indexOfLayer(a.layers(), resource.PhysicalID)
		holds := at >= 0 && slices.Contains(l.versions, layerVersion{a.layers()[at], hash})
		place := slices.IndexFunc(wanted.Elements(), isText(resource.PhysicalID))
		mayBeListed := at >= 0 && !stack.Known(wanted)
		isWanted := place >= 0 || mayBeListed
		isLive := holds && a.settled()
		if isLive || !isWanted {
			continue
		}
		m := move{name: resource.Path, arn: l.holding(hash), place: max(place, 0)}
		if m.arn == "" {
			m.arn = resource.PhysicalID
			m.from = resource.Path
		}
		moves = append(moves, m)
	}
	return moves
}

// pinnedMoves puts back each version that the template names by its ARN. Skiff
// publishes only in the stack's account, so another's layer was changed by hand.
func (a attached) pinnedMoves(t flow.Target, swap listSwap) (moves []move, drift []string) {
	if !t.Selected || t.Edited("Layers") {
		return nil, nil
	}
	for _, item := range t.Wanted.Get("Layers").Elements() {
		arn := item.Scalar()
		at := indexOfLayer(a.layers(), arn)
		switch {
		case isLocalLayer(t, arn) || swap.has(arn) || !stack.Known(item) || slices.Contains(a.layers(), arn):
		case at >= 0 && strings.Contains(arn, ":"+t.Tree.Account.ID+":"):
			moves = append(moves, move{name: arn, arn: arn})
		default:
			drift = []string{layersDrifted}
		}
	}
	return moves, drift
}

// strayMoves detaches each of the stack's own layers that the template does not give the function.
func (a attached) strayMoves(t flow.Target) []move {
	wanted := t.Wanted.Get("Layers")
	if !t.Selected || t.Edited("Layers") || t.Opaque || !stack.Known(wanted) {
		return nil
	}
	var moves []move
	for _, arn := range a.layers() {
		isListed := slices.ContainsFunc(wanted.Elements(), namesLayer(arn))
		isOwn := func(r *stack.Resource) bool { return r.Type == layerType && sameLayer(r.PhysicalID, arn) }
		if !isListed && slices.ContainsFunc(t.Tree.Resources, isOwn) {
			moves = append(moves, move{name: arn, arn: arn, detach: true})
		}
	}
	return moves
}

func (a attached) step(t flow.Target, moves []move) flow.Step {
	var names, did []string
	for _, m := range moves {
		names = append(names, m.name)
		short := m.name[strings.LastIndex(m.name, "/")+1:]
		switch {
		case m.order != nil:
			did = append(did, "layers put in order")
		case m.detach:
			did = append(did, "layer "+short+" detached")
		default:
			did = append(did, "layer "+short+" attached")
		}
	}
	what := "layer " + strings.Join(names, ", ")
	step := t.Step(what+" changed", "attach "+what, func(ctx context.Context, _ flow.Save) (string, error) {
		err := a.apply(ctx, moves)
		if code, isLocal := t.Artifacts["Code"]; tooLarge(err) && isLocal && t.Selected {
			// The old code may hold what has moved to a layer.
			err = a.push(ctx, t, holding(code.Blob), a.sending(t, code.Blob))
			if err == nil {
				err = a.apply(ctx, moves)
			}
		}
		return strings.Join(did, ", "), err
	})
	for _, layer := range t.Layers {
		step.After = append(step.After, layer.Path)
	}
	return step
}

func (a attached) apply(ctx context.Context, moves []move) error {
	moves = slices.Clone(moves)
	for i, m := range moves {
		if m.from == "" {
			continue
		}
		var err error
		moves[i].arn, err = flow.Once(a.reads, publishedKey(m.from), func() (string, error) {
			return "", errors.New("layer " + m.from + " was not published; sync again")
		})
		if err != nil {
			return err
		}
	}
	done := func(v version) bool { return slices.Equal(v.layers(), moved(v.layers(), moves)) }
	return a.update(ctx, done, func(v version) error {
		_, err := a.api.UpdateFunctionConfiguration(ctx, &lambda.UpdateFunctionConfigurationInput{
			FunctionName: &a.name,
			RevisionId:   v.RevisionId,
			Layers:       moved(v.layers(), moves),
		})
		return err
	})
}

// moved returns a list of layers after the moves. A new version takes the place of the old.
func moved(layers []string, moves []move) []string {
	for _, m := range moves {
		switch at := indexOfLayer(layers, m.arn); {
		case m.order != nil:
			layers = inOrder(layers, m.order)
		case m.detach && at >= 0:
			layers = slices.Delete(layers, at, at+1)
		case m.detach:
		case at >= 0:
			layers[at] = m.arn
		default:
			layers = slices.Insert(layers, min(m.place, len(layers)), m.arn)
		}
	}
	return layers
}

func textList(texts []string) *template.Node {
	list := template.NewList()
	for _, text := range texts {
		list.Items = append(list.Items, template.NewString(text))
	}
	return list
}

func isText(text string) func(*template.Node) bool {
	return func(n *template.Node) bool { return n.Scalar() == text }
}

func namesLayer(anyVersion string) func(*template.Node) bool {
	return func(n *template.Node) bool { return sameLayer(n.Scalar(), anyVersion) }
}
