package flow

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"skiff/internal/direct"
	"skiff/internal/state"
	"skiff/template"
)

// A survey is what a node should be, and the instances that it has.
type survey struct {
	direct.Values
	needsDeploy bool // to know all of its values
	unnamed     bool // so its name is generated

	current *instance   // the nearest to what is wanted, if any
	old     []*instance // the rest
	changed []string    // paths at which current is not as wanted
	nonce   string      // of a create that may have been cut short
}

// An instance is a record's entry with what is live, which is nil if it is only kept.
type instance struct {
	state.Instance
	live *direct.Instance
}

func (n *node) managed() bool { return n.declared && !n.IsSource() }

func (n *node) name() string { return n.Values.Properties.Get("Name").Scalar() }

func (b *block) owner(n *node) direct.Owner {
	return direct.Owner{Stack: b.stack, Resource: n.ID, Retain: n.Retain}
}

// survey computes a node's values, and finds its instances: by their recorded
// ids, then by name, then under Import. It changes nothing in AWS.
func (b *block) survey(ctx context.Context, c *Cloud, n *node, final bool) (err error) {
	if n.survey = (survey{}); n.declared {
		if n.Values, err = n.Evaluate(b.scope(n, final)); err != nil {
			return err
		}
	}
	if n.unnamed = n.managed() && n.Values.Properties.Get("Name") == nil; n.unnamed {
		n.Values.Properties = n.Values.Properties.With(template.NewString(b.owner(n).Name()), "Name")
	}
	switch err = b.findRecorded(ctx, c, n); {
	case err == nil && n.managed():
		err = b.findCurrent(ctx, c, n)
	case err == nil && n.Given.Scalar() != "":
		err = n.findSource(ctx, c)
	}
	for _, i := range n.old {
		i.Old = true
	}
	if err != nil {
		return n.explain(err)
	}
	return nil
}

func (n *node) explain(err error) error {
	if !n.declared {
		return fmt.Errorf("%s (%s): %w", n.ID, n.Type, err)
	}
	return fmt.Errorf("%s: %s: %w", n.Position, n.ID, err)
}

func (b *block) findRecorded(ctx context.Context, c *Cloud, n *node) error {
	for _, entry := range n.recorded {
		switch {
		case direct.Types()[entry.Type].Client == nil:
			return fmt.Errorf("the record holds an %s, which this skiff does not know; upgrade skiff", entry.Type)
		case entry.Kept():
			n.old = append(n.old, &instance{Instance: entry})
		case entry.ID == "":
			n.nonce = entry.Nonce
			if _, err := b.findNamed(ctx, c, n, entry.Type, entry.Name); err != nil {
				return err
			}
		default:
			live, err := c.readDirect(ctx, entry.Type, entry.ID)
			if err != nil {
				return err
			} else if live != nil {
				b.claim(n, entry.Type, live)
			}
		}
	}
	return nil
}

// findNamed claims the instances of a name, and returns one that is not the node's.
func (b *block) findNamed(ctx context.Context, c *Cloud, n *node, kind, name string) (foreign *direct.Instance, err error) {
	found, err := once(c, "find "+kind+" "+name, func() ([]*direct.Instance, error) { return c.direct(kind).Find(ctx, name) })
	for _, live := range found {
		if !b.claim(n, kind, live) {
			foreign = live
		}
	}
	return foreign, err
}

// claim adds an instance to the node's, if its tags or an import prove that it
// is one. An id alone does not: someone else may have made that name again.
func (b *block) claim(n *node, kind string, live *direct.Instance) bool {
	entry := state.Instance{Type: kind, ID: live.ID, Old: true, Retain: live.Owner.Retain, Needs: n.Needs}
	if i := slices.IndexFunc(n.recorded, entry.Is); i >= 0 {
		entry = n.recorded[i]
	}
	if !entry.Imported && (live.Owner.Stack != b.stack || live.Owner.Resource != n.ID) {
		return false
	}
	if n.managed() && kind == n.Type {
		entry.Retain = n.Retain || entry.Kept()
	}
	if i := slices.IndexFunc(n.old, func(i *instance) bool { return i.Is(entry) }); i >= 0 {
		n.old[i].live = live
	} else {
		n.old = append(n.old, &instance{entry, live})
	}
	return true
}

func (b *block) findCurrent(ctx context.Context, c *Cloud, n *node) (err error) {
	best := n.nearest()
	var foreign *direct.Instance
	if n.name() != "" && (best == nil || n.renames(best)) {
		if foreign, err = b.findNamed(ctx, c, n, n.Type, n.name()); err != nil {
			return err
		}
		best = n.nearest()
	}
	if id := n.Given.Scalar(); best == nil && id != "" {
		live, err := c.readDirect(ctx, n.Type, id)
		if live == nil {
			return cmp.Or(err, fmt.Errorf("there is no %s to import; correct Import, or remove it to have one created", id))
		}
		best = &instance{state.Instance{Type: n.Type, ID: live.ID, Imported: true, Retain: n.Retain}, live}
	}
	if foreign != nil && !n.Given.Is(template.Null) && (best == nil || n.renames(best)) {
		next := fmt.Sprintf(`add "Import: %s" to adopt it`, foreign.ID)
		if best != nil {
			next = fmt.Sprintf(`adopt it under a new logical id with "Import: %s"`, foreign.ID)
		}
		return fmt.Errorf("%s exists, and was not made for this resource; %s, or choose another Name", foreign.Name(), next)
	}
	if best == nil {
		return nil
	}
	n.current, n.changed = best, direct.Changes(best.live.Properties, n.wanted(best))
	n.old = slices.DeleteFunc(n.old, func(i *instance) bool { return i.Is(best.Instance) })
	if n.deletesFirst() && best.Retain && !n.Partial {
		return fmt.Errorf("%s has to be replaced, but is retained, and no two can have its name; change Name too, or drop DeletionPolicy", best.ID)
	}
	return nil
}

// nearest returns the instance that takes the least to be as wanted.
func (n *node) nearest() (best *instance) {
	score := func(i *instance) (points int) { // each merit outweighs all after it
		for _, merit := range []bool{i.live.Properties.Equal(n.wanted(i)), !n.renames(i), !i.Old} {
			if points *= 2; merit {
				points++
			}
		}
		return points
	}
	for _, i := range n.old {
		if i.live != nil && i.Type == n.Type && (best == nil || score(i) > score(best)) {
			best = i
		}
	}
	return best
}

// wanted returns what an instance should be. One that was imported keeps its name, if it is given none.
func (n *node) wanted(i *instance) *template.Node {
	if n.unnamed && i.Imported {
		return n.Values.Properties.With(i.live.Properties.Get("Name"), "Name")
	}
	return n.Values.Properties
}

func (n *node) renames(i *instance) bool { return n.wanted(i).Get("Name").Scalar() != i.live.Name() }

func (n *node) replaces() bool { return n.Replaces(n.changed) }

// deletesFirst reports whether a replacement needs the id of what it replaces.
func (n *node) deletesFirst() bool {
	return n.replaces() && direct.Types()[n.Type].NameIsID && n.name() == n.current.ID
}

func (n *node) findSource(ctx context.Context, c *Cloud) error {
	id := n.Given.Text
	peek := func() (*direct.Instance, error) { return c.direct(n.Type).(direct.Source).Peek(ctx, id) }
	live, err := once(c, "peek "+n.ID+" "+id, peek)
	if live == nil {
		return cmp.Or(err, fmt.Errorf("there is no %s to read; create it, or correct Read", id))
	}
	n.current = &instance{state.Instance{Type: n.Type, ID: live.ID}, live}
	return nil
}

func (c *Cloud) readDirect(ctx context.Context, kind, id string) (*direct.Instance, error) {
	if direct.Types()[kind].Client == nil {
		return nil, nil // the survey says so
	}
	return once(c, "read "+kind+" "+id, func() (*direct.Instance, error) { return c.direct(kind).Read(ctx, id) })
}

// direct returns a type's client, which is made only if it is needed.
func (c *Clients) direct(kind string) direct.Client {
	client, made := c.directClients.Load(kind)
	if !made {
		client, _ = c.directClients.LoadOrStore(kind, direct.Types()[kind].Client(c.cfg))
	}
	return client.(direct.Client)
}
