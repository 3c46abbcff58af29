package direct

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"skiff/internal/flow"
	"skiff/internal/state"
	"skiff/template"
)

// findInstances computes a node's values, and finds its instances: by their
// recorded ids, then by name, then under Import. It changes nothing in AWS.
func (b *block) findInstances(ctx context.Context, n *node, final bool) error {
	n.found = found{}
	if n.declared {
		var err error
		n.Values, err = n.Evaluate(b.scope(n, final))
		if err != nil {
			return err
		}
	}
	if n.Definition.Refusal != nil {
		return n.explain(n.Definition.Refusal)
	}
	n.unnamed = n.managed() && n.Definition.NewClient != nil && n.Values.Properties.Get("Name") == nil
	if n.unnamed {
		n.Values.Properties = n.Values.Properties.With(template.NewString(b.owner(n).Name()), "Name")
	}
	err := b.findRecorded(ctx, n)
	switch {
	case err == nil && n.managed():
		err = b.findCurrent(ctx, n)
	case err == nil && n.GivenID.Scalar() != "":
		err = b.findDataSource(ctx, n)
	}
	if err == nil {
		err = b.findAbandoned(ctx, n)
	}
	for _, i := range n.old {
		i.Old = true
	}
	if err != nil {
		return n.explain(err)
	}
	return nil
}

func (b *block) findRecorded(ctx context.Context, n *node) error {
	for _, entry := range n.recorded {
		unusable := b.usable(entry.Type)
		needsNoProvider := unusable != nil && entry.Retain && !IsReserved(entry.Type)
		switch {
		case needsNoProvider && entry.ID == "":
		case entry.Kept() || needsNoProvider:
			n.old = append(n.old, &owned{Instance: entry})
		case unusable != nil:
			return unusable
		case entry.ID == "" && b.types[entry.Type].Custom:
			n.nonce = entry.Nonce
		case entry.ID == "":
			n.nonce = entry.Nonce
			if _, err := b.findNamed(ctx, n, entry.Type, entry.Name); err != nil {
				return err
			}
		default:
			live, err := b.read(ctx, n, entry.Type, entry.ID)
			if err != nil {
				return err
			}
			if live != nil {
				b.claim(n, entry.Type, live)
			}
		}
	}
	return nil
}

// findAbandoned looks for what a custom type's create made, if that was cut short and will not be repeated.
func (b *block) findAbandoned(ctx context.Context, n *node) error {
	for _, entry := range n.recorded {
		t := b.types[entry.Type]
		creates := n.current == nil || n.replaces()
		isRepeated := creates && n.managed() && n.Type == entry.Type
		if entry.ID != "" || !t.Custom || t.Refusal != nil || isRepeated {
			continue
		}
		n.nonce = ""
		if _, err := b.findNamed(ctx, n, entry.Type, createToken(t, entry.Nonce, nil)); err != nil {
			return err
		}
		n.old = slices.DeleteFunc(n.old, func(i *owned) bool { return n.current != nil && i.Is(n.current.Instance) })
	}
	return nil
}

// findNamed claims the instances of a name, and returns one that is not the node's.
func (b *block) findNamed(ctx context.Context, n *node, typeName, name string) (foreign *Instance, err error) {
	named, err := flow.Once(b.reads, b.key("Find", n, typeName, name), func() ([]*Instance, error) {
		return b.client(n, typeName).Find(ctx, name)
	})
	for _, live := range named {
		if !b.claim(n, typeName, live) {
			foreign = live
		}
	}
	return foreign, err
}

// claim adds an instance to the node's, if its tags or an import prove that it
// is one. An id alone does not: someone else may have made that name again.
func (b *block) claim(n *node, typeName string, live *Instance) bool {
	entry := state.Instance{Type: typeName, ID: live.ID, Old: true, Retain: live.Owner.Retain, Needs: n.Needs}
	if i := slices.IndexFunc(n.recorded, entry.Is); i >= 0 {
		entry = n.recorded[i]
	}
	tagged := live.Owner.Stack == b.stack && live.Owner.Resource == n.ID
	if !entry.Imported && !tagged {
		return false
	}
	if n.managed() && typeName == n.Type {
		entry.Retain = n.Retain || entry.Kept()
	}
	if i := slices.IndexFunc(n.old, func(i *owned) bool { return i.Is(entry) }); i >= 0 {
		n.old[i].live = live
	} else {
		n.old = append(n.old, &owned{entry, live})
	}
	return true
}

func (b *block) findCurrent(ctx context.Context, n *node) error {
	best := n.nearest()
	needsName := func() bool { return best == nil || n.renames(best) }
	var foreign *Instance
	if n.name() != "" && needsName() {
		var err error
		foreign, err = b.findNamed(ctx, n, n.Type, n.name())
		if err != nil {
			return err
		}
		best = n.nearest()
	}
	if id := n.GivenID.Scalar(); best == nil && id != "" {
		live, err := b.read(ctx, n, n.Type, id)
		if live == nil {
			return cmp.Or(err, fmt.Errorf("there is no %s to import; correct Import, or remove it to have one created", id))
		}
		best = &owned{state.Instance{Type: n.Type, ID: live.ID, Imported: true, Retain: n.Retain}, live}
	}
	if foreign != nil && !n.GivenID.Is(template.Null) && needsName() {
		next := fmt.Sprintf(`add "Import: %s" to adopt it`, foreign.ID)
		if best != nil {
			next = fmt.Sprintf(`adopt it under a new logical id with "Import: %s"`, foreign.ID)
		}
		return fmt.Errorf("%s exists, and was not made for this resource; %s, or choose another Name", foreign.Name(), next)
	}
	if best == nil {
		return nil
	}
	n.current = best
	var err error
	n.changed, err = b.changes(ctx, n, best)
	if err != nil {
		return err
	}
	n.old = slices.DeleteFunc(n.old, func(i *owned) bool { return i.Is(best.Instance) })
	if n.deletesFirst() && best.Retain && !n.Partial {
		const next = "change Name too, or drop DeletionPolicy"
		return fmt.Errorf("%s has to be replaced, but is retained, and no two can have its name; %s", best.ID, next)
	}
	return nil
}

// nearest returns the instance that takes the least to be as wanted.
func (n *node) nearest() (best *owned) {
	score := func(i *owned) (points int) { // each merit outweighs all after it
		for _, merit := range []bool{i.live.Properties.Equal(n.wanted(i)), !n.renames(i), !i.Old} {
			points *= 2
			if merit {
				points++
			}
		}
		return points
	}
	for _, i := range n.old {
		if i.live == nil || i.Type != n.Type {
			continue
		}
		if best == nil || score(i) > score(best) {
			best = i
		}
	}
	return best
}

func (b *block) findDataSource(ctx context.Context, n *node) error {
	id := n.GivenID.Text
	live, err := flow.Once(b.reads, readKey{"Peek", n.ID, n.Type, id}, func() (*Instance, error) {
		return b.client(n, n.Type).(Peeker).Peek(ctx, id)
	})
	if live == nil {
		return cmp.Or(err, fmt.Errorf("there is no %s to read; create it, or correct Read", id))
	}
	n.current = &owned{state.Instance{Type: n.Type, ID: live.ID}, live}
	return nil
}
