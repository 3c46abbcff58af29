package direct

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"strings"

	"skiff/internal/blob"
	"skiff/internal/flow"
	"skiff/internal/state"
	"skiff/template"
)

// The order of writes keeps every instance findable after a crash: a create is
// on record before it is sent, and an instance stays there until it is gone.

// apply makes a resource as declared, with the values that are known by now.
func (b *block) apply(ctx context.Context, save flow.Save, n *node) (did string, err error) {
	if n.err == nil && n.Partial {
		n.err = b.findInstances(ctx, n, true)
	}
	switch {
	case n.err != nil:
		return "", n.err
	case n.IsDataSource():
		n.pending = false
		return "read", nil
	case n.current == nil || n.replaces():
		return b.create(ctx, save, n)
	case len(n.changed) > 0:
		return b.update(ctx, save, n)
	}
	if err := save(setInstances(n.entries())); err != nil {
		return "", err
	}
	n.pending = false
	return n.current.ID + " is as declared", nil
}

// token returns that of a request: the same for a retry, and another for the same content at a later time.
func token(nonce, content string) string { return blob.Sum([]byte(nonce + content)).String() }

// createToken leaves the content out for a custom type, where only the token can lead back to the instance.
func createToken(t Type, nonce string, properties *template.Node) string {
	if t.Custom {
		return token(nonce, "create")
	}
	return token(nonce, properties.String())
}

func (b *block) update(ctx context.Context, save flow.Save, n *node) (did string, err error) {
	entries := n.entries()
	intent := &entries[len(entries)-1]
	if n.Definition.Custom {
		intent.Nonce = cmp.Or(n.current.Nonce, rand.Text())
	}
	if err := save(setInstances(entries)); err != nil {
		return "", err
	}
	wanted := n.wanted(n.current)
	live, err := b.client(n, n.Type).(Updater).Update(ctx, n.current.live, wanted, token(intent.Nonce, wanted.String()))
	if err != nil {
		return "", err
	}
	b.checkReply(n, live)
	did = "updated " + live.ID
	if live.ID == n.current.ID {
		n.current.live = live
		n.pending = false
	} else {
		did = n.adopt(live)
	}
	return did, save(setInstances(n.entries()))
}

func (b *block) create(ctx context.Context, save flow.Save, n *node) (did string, err error) {
	client := b.client(n, n.Type)
	replaced := n.current
	intent := state.Instance{Type: n.Type, Name: n.name(), Retain: n.Retain, Needs: n.Needs}
	intent.Nonce = cmp.Or(n.nonce, rand.Text())
	entries := n.oldEntries()
	if replaced != nil {
		entries = append(entries, replaced.Instance)
	}
	if err := save(setInstances(append(entries, intent))); err != nil {
		return "", err
	}
	if n.deletesFirst() {
		if err := client.Delete(ctx, replaced.live, ""); err != nil {
			return "", err
		}
	}
	properties := n.Values.Properties
	if n.Definition.NewClient != nil {
		properties = b.owner(n).Tag(properties)
	}
	live, err := client.Create(ctx, properties, createToken(n.Definition, intent.Nonce, properties))
	if live == nil {
		return "", err
	}
	did = n.adopt(live)
	if err := errors.Join(err, save(setInstances(n.entries()))); err != nil {
		return did, err
	}
	if !n.Definition.Custom || n.nonce == "" || live.Properties.Equal(properties) {
		b.checkReply(n, live)
		return did, nil
	}
	// The first try made it, and the properties have been edited since.
	n.nonce = ""
	n.Partial = false
	n.changed = Changes(live.Properties, properties)
	more, err := b.apply(ctx, save, n)
	return did + ", " + more, err
}

// checkReply warns if a provider has made something other than it was sent.
func (b *block) checkReply(n *node, live *Instance) {
	if !n.Definition.Custom {
		return
	}
	if changed := Changes(live.Properties, n.Values.Properties); changed != nil {
		const warning = "%s: its provider gives another %s than it was sent, so every sync will update it again"
		b.Events.Warnf(warning, n.ID, strings.Join(changed, ", "))
	}
}

// adopt makes a new instance the current one, and says so.
func (n *node) adopt(live *Instance) (did string) {
	entry := state.Instance{Type: n.Type, ID: live.ID, Retain: n.Retain, Needs: n.Needs}
	did = "created " + live.ID
	if replaced := n.current; replaced != nil {
		did = "replaced " + replaced.ID + " with " + live.ID
		replaced.Old = true
		n.old = append(n.old, replaced)
	}
	n.old = slices.DeleteFunc(n.old, func(i *owned) bool { return i.Is(entry) })
	n.current = &owned{entry, live}
	n.changed = nil
	n.pending = false
	return did
}

// remove deletes a resource's old instances, but for those that are retained or in use.
func (b *block) remove(ctx context.Context, save flow.Save, n *node) (string, error) {
	var did []string
	for _, i := range n.old {
		if i.Retain || b.inUse(i) {
			did = append(did, "left "+i.ID+" in place")
			continue
		}
		if b.types[i.Type].Custom && i.Nonce == "" {
			i.Nonce = rand.Text()
			if err := save(setInstances(n.entries())); err != nil {
				return "", err
			}
		}
		if err := b.client(n, i.Type).Delete(ctx, i.live, token(i.Nonce, "delete")); err != nil {
			return "", err
		}
		did = append(did, "deleted "+i.ID)
	}
	n.old = slices.DeleteFunc(n.old, func(i *owned) bool { return !i.Retain })
	return cmp.Or(strings.Join(did, ", "), "nothing to delete"), save(setInstances(n.entries()))
}

func setInstances(entries []state.Instance) state.Edit {
	return func(e *state.Entry) { e.Instances = entries }
}
