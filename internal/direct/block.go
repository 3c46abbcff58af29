package direct

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"skiff/internal/artifact"
	"skiff/internal/flow"
	"skiff/internal/stack"
	"skiff/internal/state"
	"skiff/nested"
	"skiff/template"
)

// A block is the direct resources that are declared or on record, as one round sees them.
type block struct {
	*Manager
	types Types
	reads *flow.Reads
	tree  *stack.Tree // nil when the stack is being deleted
	stack string      // its name
	nodes []*node     // each after those that it needs

	stateFolder artifact.Folder
	// partial says that nodes has only some folders and what they need, so that nothing may be deleted.
	partial bool
}

func (b *block) owner(n *node) Owner { return Owner{Stack: b.stack, Resource: n.ID, Retain: n.Retain} }

// addRecorded adds a node for each resource that only the record names.
func (b *block) addRecorded(record state.Record) {
	left := maps.Clone(record.Direct)
	var add func(id string)
	add = func(id string) {
		recorded := left[id]
		delete(left, id)
		if len(recorded) == 0 || b.node(id) != nil {
			return
		}
		last := recorded[len(recorded)-1]
		for _, need := range last.Needs {
			add(need)
		}
		resource := Resource{Resource: template.Resource{ID: id, Type: last.Type}, Needs: last.Needs}
		resource.Retain = last.Retain
		b.nodes = append(b.nodes, &node{Resource: resource, recorded: recorded})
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

// observe finds the nodes' instances in order, after reading all recorded ids at once.
func (b *block) observe(ctx context.Context) {
	var reads sync.WaitGroup
	for _, n := range b.nodes {
		for _, entry := range n.recorded {
			if entry.ID != "" && !entry.Kept() && b.usable(entry.Type) == nil {
				reads.Go(func() { _, _ = b.read(ctx, n, entry.Type, entry.ID) }) // findInstances asks again
			}
		}
	}
	reads.Wait()
	for _, n := range b.nodes {
		if n.unbuilt() {
			n.pending = true
			continue
		}
		err := b.findInstances(ctx, n, false)
		n.err = cmp.Or(n.err, err)
		n.pending = n.err != nil || n.current == nil || len(n.changed) > 0
	}
	for _, n := range b.nodes {
		if n.err == nil {
			n.err = b.clash(n)
		}
	}
}

// clash refuses two resources that would be the same one.
func (b *block) clash(n *node) error {
	for _, other := range b.nodes[:slices.Index(b.nodes, n)] {
		sameName := n.name() != "" && n.name() == other.name()
		sameKind := n.managed() && other.managed() && n.Type == other.Type
		// Only a provider knows whether an edit parts two that it has made one. See twinSteps.
		mayPart := n.Definition.Custom && n.isOnRecord() && other.isOnRecord()
		if (sameKind && sameName) || (n.isTwin(other) && !mayPart) {
			what := "Name or Import"
			if n.Definition.Open != nil {
				what = "id"
			}
			return n.explain(fmt.Errorf("it has the same %s as %s; change one", what, other.ID))
		}
	}
	return nil
}

// scope evaluates a node's values. Unless final, those that a deploy or an
// earlier step may yet give are errNotYetKnown, and the node notes what it waits for.
func (b *block) scope(n *node, final bool) template.Scope {
	return b.tree.Root.Scope(func(s *nested.Stack, name, attribute string) (*template.Node, error) {
		if s.Parent == nil && b.tree.Direct.Get(name) != nil {
			return b.attribute(name, attribute)
		}
		value, err := b.tree.Lookup(s, name, attribute)
		parameter, isParameter := s.Template.Parameter(name)
		_, deployed := b.tree.Deployed.At(s.Path).Physical(name)
		comesWithDeploy := !isParameter || parameter.FromSSM()
		if err != nil && !final && !deployed && !parameter.NoEcho && comesWithDeploy {
			n.needsDeploy = true
			return nil, errNotYetKnown
		}
		return value, err
	})
}

func (b *block) attribute(id, attribute string) (*template.Node, error) {
	n := b.node(id)
	switch {
	case n == nil || !n.declared:
		return nil, fmt.Errorf("the Condition of %s is false", id)
	case n.pending:
		return nil, errNotYetKnown
	case attribute == "":
		return template.NewString(n.current.live.ID), nil
	}
	value, offered := n.current.live.Attributes[attribute]
	switch {
	case offered:
		return template.NewString(value), nil
	case n.Definition.Custom:
		return nil, fmt.Errorf("the provider of %s gave no %s in its Data", id, attribute)
	}
	return nil, fmt.Errorf("%s.%s is a secret", id, attribute)
}
