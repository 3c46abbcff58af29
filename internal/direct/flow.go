package direct

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"

	"skiff/internal/flow"
	"skiff/internal/stack"
	"skiff/internal/state"
	"skiff/internal/workspace"
	"skiff/telemetry"
	"skiff/template"
)

// flowName is that of every step on a direct resource.
const flowName = "Direct"

// A Manager has the life cycle of one stack's direct resources. It lasts from
// round to round, and makes a type's client only when that is needed.
type Manager struct {
	// Types returns those that a root template can use, given its block of providers. Both may be nil.
	Types  func(t *template.Template, providers *template.Node) (Types, error)
	Config aws.Config
	Events *telemetry.Stream

	clients sync.Map
}

// Observe returns an observation of each direct resource that is declared or on
// record, each after those that it needs. They are read together, since what
// one should be depends on what the others are.
func (m *Manager) Observe(ctx context.Context, reads *flow.Reads, survey *flow.Survey) ([]flow.Observation, error) {
	b, err := m.declared(reads, survey.Tree)
	if err != nil {
		return nil, err
	}
	b.addRecorded(survey.Tree.Record)
	return b.observations(ctx, survey), nil
}

// ObserveFolders is Observe for only some of the resources that have a Source, and what they refer to.
func (m *Manager) ObserveFolders(
	ctx context.Context, reads *flow.Reads, survey *flow.Survey, ids []string,
) ([]flow.Observation, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	b, err := m.declared(reads, survey.Tree)
	if err != nil {
		return nil, err
	}
	for _, n := range slices.Backward(b.nodes) {
		if slices.Contains(ids, n.ID) {
			ids = slices.Concat(ids, n.Needs)
		}
	}
	b.nodes = slices.DeleteFunc(b.nodes, func(n *node) bool { return !slices.Contains(ids, n.ID) })
	b.partial = true
	return b.observations(ctx, survey), nil
}

// declared returns the block of the resources whose conditions may hold.
func (m *Manager) declared(reads *flow.Reads, tree *stack.Tree) (*block, error) {
	types, err := m.Types(tree.Root.Template, tree.Providers)
	if err != nil {
		return nil, err
	}
	declared, err := Parse(tree.Root.Template, tree.Direct, types)
	if err != nil {
		return nil, err
	}
	b := &block{Manager: m, types: types, reads: reads, tree: tree, stack: tree.Name, stateFolder: tree.Folder}
	for _, r := range declared {
		n := &node{Resource: r, declared: true, recorded: tree.Record.Direct[r.ID], folder: tree.Folders[r.ID]}
		holds, err := b.scope(n, false).Holds(r.Condition)
		if err != nil && !errors.Is(err, errNotYetKnown) {
			n.err = fmt.Errorf("%s: %s: its Condition cannot be computed: %w", r.Position, r.ID, err)
		}
		if holds || err != nil {
			b.nodes = append(b.nodes, n)
		}
	}
	return b, nil
}

func (b *block) observations(ctx context.Context, survey *flow.Survey) []flow.Observation {
	var observations []flow.Observation
	for _, n := range b.nodes {
		resource := &stack.Resource{Path: n.ID, Type: n.Type, Stack: b.tree.Root, Written: n.Resource.Resource}
		// What refers to a resource must follow it, or it would name one that is gone.
		isSelectedNeed := func(other *node) bool { return other.selected && slices.Contains(n.Needs, other.ID) }
		n.selected = survey.Selects(resource) || slices.ContainsFunc(b.nodes, isSelectedNeed)
		waitsForDeploy := survey.DuringDeploy != nil && n.folder == nil
		n.selected = n.selected && !waitsForDeploy
		observations = append(observations, flow.Observation{
			Target: flow.Target{Resource: resource, Survey: survey, Selected: n.selected},
			Claims: flow.Claims{Name: flowName, Type: n.Type},
			Live:   observed{b, n},
		})
	}
	if slices.ContainsFunc(b.nodes, func(n *node) bool { return n.selected }) {
		b.observe(ctx)
		return observations
	}
	for i, n := range b.nodes {
		observations[i].Live = flow.InSync()
		if n.declared || slices.ContainsFunc(n.recorded, func(i state.Instance) bool { return !i.Kept() }) {
			observations[i].Live = flow.Wait("not selected, so not checked")
		}
	}
	return observations
}

// Removals returns the steps that delete the direct resources in a stack's
// record, dependents first, but for those that are retained. It reads the
// template at path, if there is one, only for the providers that they need.
func (m *Manager) Removals(ctx context.Context, reads *flow.Reads, s stack.Snapshot, path string) ([]flow.Step, error) {
	types, err := m.recordedTypes(s.Record, path)
	if err != nil {
		return nil, err
	}
	b := &block{Manager: m, types: types, reads: reads, stack: s.Name, stateFolder: s.Folder}
	b.addRecorded(s.Record)
	b.observe(ctx)
	var steps []flow.Step
	for _, n := range slices.Backward(b.nodes) {
		if n.err != nil {
			return nil, n.err
		}
		steps = append(steps, b.removeSteps(n)...)
	}
	return steps, nil
}

func (m *Manager) recordedTypes(record state.Record, path string) (Types, error) {
	needsProvider := func(i state.Instance) bool { return !IsReserved(i.Type) && !i.Retain }
	recorded := slices.Concat(slices.Collect(maps.Values(record.Direct))...)
	if !slices.ContainsFunc(recorded, needsProvider) || path == "" {
		return m.Types(nil, nil)
	}
	t, err := template.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("read the providers of the stack's direct resources: %w", err)
	}
	return m.Types(t, t.Root.Get("Metadata", workspace.ProvidersBlock))
}
