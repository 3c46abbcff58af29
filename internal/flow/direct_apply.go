package flow

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"strings"

	"skiff/internal/archive"
	"skiff/internal/direct"
	"skiff/internal/state"
)

// The order of writes keeps every instance findable after a crash: a create is
// on record before it is sent, and an instance stays there until it is gone.

// apply makes a resource as declared, with the values that are known by now.
func (b *block) apply(ctx context.Context, c *Cloud, n *node) (did string, err error) {
	if n.err == nil && n.Partial {
		n.err = b.survey(ctx, c, n, true)
	}
	switch {
	case n.err != nil:
		return "", n.err
	case n.IsSource():
		n.unsettled = false
		return "read", nil
	case n.current == nil || n.replaces():
		return b.create(ctx, c, n)
	}
	if err := c.saveDirect(ctx, n, n.settled()); err != nil {
		return "", err
	}
	if len(n.changed) == 0 {
		n.unsettled = false
		return n.current.ID + " is as declared", nil
	}
	live, err := c.direct(n.Type).(direct.Updater).Update(ctx, n.current.live, n.wanted(n.current))
	if err != nil {
		return "", err
	}
	n.current.live, n.unsettled = live, false
	return "updated " + live.ID, nil
}

func (b *block) create(ctx context.Context, c *Cloud, n *node) (did string, err error) {
	client, replaced := c.direct(n.Type), n.current
	entry := state.Instance{Type: n.Type, Retain: n.Retain, Needs: n.Needs}
	pending := entry
	pending.Name, pending.Nonce = n.name(), cmp.Or(n.nonce, rand.Text())
	entries := n.oldEntries()
	if replaced != nil {
		entries = append(entries, replaced.Instance)
	}
	if err := c.saveDirect(ctx, n, append(entries, pending)); err != nil {
		return "", err
	}
	if n.deletesFirst() {
		if err := client.Delete(ctx, replaced.live); err != nil {
			return "", err
		}
	}
	// A retry sends the same token, and the same content at a later time another.
	properties := b.owner(n).Tag(n.Values.Properties)
	token := archive.Sum([]byte(pending.Nonce + properties.String())).String()
	live, err := client.Create(ctx, properties, token)
	if live == nil {
		return "", err
	}
	entry.ID, did = live.ID, "created "+live.ID
	if replaced != nil {
		did = "replaced " + replaced.ID + " with " + live.ID
		replaced.Old, n.old = true, append(n.old, replaced)
	}
	n.old = slices.DeleteFunc(n.old, func(i *instance) bool { return i.Is(entry) })
	n.current, n.unsettled = &instance{entry, live}, false
	return did, errors.Join(err, c.saveDirect(ctx, n, n.settled()))
}

// remove deletes a resource's old instances, but for those that are retained or in use.
func (b *block) remove(ctx context.Context, c *Cloud, n *node) (string, error) {
	var did []string
	for _, i := range n.old {
		switch {
		case i.Retain || b.inUse(i):
			did = append(did, "left "+i.ID+" in place")
		default:
			if err := c.direct(i.Type).Delete(ctx, i.live); err != nil {
				return "", err
			}
			did = append(did, "deleted "+i.ID)
		}
	}
	n.old = slices.DeleteFunc(n.old, func(i *instance) bool { return !i.Retain })
	return cmp.Or(strings.Join(did, ", "), "nothing to delete"), c.saveDirect(ctx, n, n.settled())
}

func (n *node) oldEntries() (entries []state.Instance) {
	for _, i := range n.old {
		entries = append(entries, i.Instance)
	}
	return entries
}

// settled returns the node's entries in the record, once current is as wanted.
func (n *node) settled() []state.Instance {
	if !n.managed() {
		return n.oldEntries()
	}
	entry := n.current.Instance
	entry.Old, entry.Retain, entry.Needs = false, n.Retain, n.Needs
	return append(n.oldEntries(), entry)
}

func (c *Cloud) saveDirect(ctx context.Context, n *node, entries []state.Instance) error {
	return c.State.Update(ctx, func(r *state.Record) {
		if delete(r.Direct, n.ID); len(entries) > 0 {
			state.Set(&r.Direct, n.ID, entries)
		}
	})
}
