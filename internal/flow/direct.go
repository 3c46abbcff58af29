package flow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"skiff/internal/direct"
	"skiff/internal/project"
	"skiff/internal/state"
	"skiff/nested"
	"skiff/template"
)

const directKind = "Direct"

// A block is the direct resources that are declared or on record. It is one
// target, since what one resource should be depends on what the others are.
type block struct {
	world *World // nil when the stack is being deleted
	stack string
	nodes []*node // each after those that it needs
	read  bool    // false if a filter selects none of them
}

// A node is one logical id of the block.
type node struct {
	direct.Resource
	declared bool
	recorded []state.Instance
	selected bool
	err      error

	survey
	// unsettled says that its attributes are not known until its step has run.
	unsettled bool
}

// directTarget returns the block as a target, or nil if there is nothing to it.
func (w *World) directTarget() *Target {
	if w.SkipDirect || w.Direct == nil && len(w.Record.Direct) == 0 {
		return nil
	}
	name, _ := w.Lookup(w.Root, "AWS::StackName", "") // the root's is always known
	return &Target{Resource: template.Resource{Type: project.DirectBlock}, path: project.DirectBlock, stack: w.Root, physical: name.Scalar(), selected: true}
}

func observeDirect(ctx context.Context, c *Cloud, w *World, t *Target) (live, error) {
	b := &block{world: w, stack: t.physical}
	resources, err := direct.Parse(w.Root.Template, w.Direct)
	if err != nil {
		return nil, err
	}
	for _, r := range resources {
		n := &node{Resource: r, declared: true, recorded: w.Record.Direct[r.ID]}
		holds, err := b.scope(n, false).Holds(r.Condition)
		if err != nil && !errors.Is(err, direct.ErrLater) {
			n.err = fmt.Errorf("%s: %s: its Condition cannot be computed: %w", r.Position, r.ID, err)
		}
		if holds || err != nil {
			b.nodes = append(b.nodes, n)
		}
	}
	b.addRecorded(w.Record)
	for _, n := range b.nodes {
		// What refers to a resource must follow it, or it would name one that is gone.
		n.selected = w.Select(w.Root, n.Resource.Resource) || b.anyNeeded(n, func(need *node) bool { return need.selected })
		b.read = b.read || n.selected
	}
	if b.read {
		b.observe(ctx, c)
	}
	return b, nil
}

// DeleteDirect deletes the direct resources in a stack's record, dependents
// first, but for those that are retained.
func (c *Cloud) DeleteDirect(ctx context.Context, stack string, limit int) error {
	b := &block{stack: stack}
	b.addRecorded(c.State.Record())
	b.observe(ctx, c)
	for _, n := range b.nodes {
		if n.err != nil {
			return n.err
		}
	}
	_, err := c.Run(ctx, b.removals(nil), limit)
	return err
}

// addRecorded adds a node for each resource that only the record names.
func (b *block) addRecorded(record state.Record) {
	left := maps.Clone(record.Direct)
	var add func(id string)
	add = func(id string) {
		recorded := left[id]
		if delete(left, id); len(recorded) == 0 || b.node(id) != nil {
			return
		}
		last := recorded[len(recorded)-1]
		for _, need := range last.Needs {
			add(need)
		}
		b.nodes = append(b.nodes, &node{Resource: direct.Resource{Resource: template.Resource{ID: id, Type: last.Type}, Needs: last.Needs}, recorded: recorded})
	}
	for _, id := range slices.Sorted(maps.Keys(record.Direct)) {
		add(id)
	}
}

func (b *block) node(id string) *node {
	if i := slices.IndexFunc(b.nodes, func(n *node) bool { return n.ID == id }); i >= 0 {
		return b.nodes[i]
	}
	return nil
}

func (b *block) anyNeeded(n *node, is func(*node) bool) bool {
	return slices.ContainsFunc(b.nodes, func(need *node) bool { return slices.Contains(n.Needs, need.ID) && is(need) })
}

// observe surveys the nodes in order, after reading all recorded ids at once.
func (b *block) observe(ctx context.Context, c *Cloud) {
	var reads sync.WaitGroup
	for _, n := range b.nodes {
		for _, entry := range n.recorded {
			if entry.ID != "" && !entry.Kept() {
				reads.Go(func() { _, _ = c.readDirect(ctx, entry.Type, entry.ID) }) // the survey asks again
			}
		}
	}
	reads.Wait()
	for _, n := range b.nodes {
		n.err = cmp.Or(n.err, b.survey(ctx, c, n, false))
		n.unsettled = n.err != nil || n.current == nil || len(n.changed) > 0
	}
}

// scope evaluates a node's values. Unless final, those that a deploy or an
// earlier step may yet give are ErrLater, and the node notes what it waits for.
func (b *block) scope(n *node, final bool) template.Scope {
	w := b.world
	return w.Root.Scope(func(s *nested.Stack, name, attribute string) (*template.Node, error) {
		if s.Parent == nil && w.Direct.Get(name) != nil {
			return b.attribute(name, attribute)
		}
		value, err := w.Lookup(s, name, attribute)
		parameter, isParameter := s.Template.Parameter(name)
		_, deployed := w.Deployed.At(s.Path).Physical(name)
		if err != nil && !final && !deployed && !parameter.NoEcho && (!isParameter || parameter.FromSSM()) {
			n.needsDeploy = true
			return nil, direct.ErrLater
		}
		return value, err
	})
}

func (b *block) attribute(id, attribute string) (*template.Node, error) {
	n := b.node(id)
	switch {
	case n == nil || !n.declared:
		return nil, fmt.Errorf("the Condition of %s is false", id)
	case n.unsettled:
		return nil, direct.ErrLater
	case attribute == "":
		return template.NewString(n.current.live.ID), nil
	}
	value, offered := n.current.live.Attributes[attribute]
	if !offered {
		return nil, fmt.Errorf("%s.%s is a secret", id, attribute)
	}
	return template.NewString(value), nil
}
