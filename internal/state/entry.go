package state

import (
	"slices"

	"skiff/internal/blob"
)

// An Entry is one resource's share of the record: what skiff did to it outside CloudFormation.
type Entry struct {
	Receipt Receipt
	// Swapped names the settings that were set directly, never their values. A
	// name stays until the deployed template agrees with what is live.
	Swapped []string
	// Handovers names the settings that a deploy passed to or from another
	// resource. They stay until a sync has seen that they outlived it.
	Handovers []string
	// Settled is a revision of a function whose update was seen to have succeeded.
	Settled string
	// Instances are those of a direct resource. They outlive the stack.
	Instances []Instance
}

// An Edit changes an entry. It may be made more than once, if another writer comes between.
type Edit func(*Entry)

// Entry returns the entry of a resource path.
func (r *Record) Entry(path string) Entry {
	return Entry{
		Receipt:   r.Receipts[path],
		Swapped:   r.Swapped[path],
		Handovers: r.Handovers[path],
		Settled:   r.Settled[path],
		Instances: r.Direct[path],
	}
}

// Edit changes the entry of a resource path.
func (r *Record) Edit(path string, edit Edit) {
	entry := r.Entry(path)
	edit(&entry)
	delete(r.Receipts, path)
	delete(r.Swapped, path)
	delete(r.Handovers, path)
	delete(r.Settled, path)
	delete(r.Direct, path)
	if entry.Receipt != (Receipt{}) {
		Set(&r.Receipts, path, entry.Receipt)
	}
	if len(entry.Swapped) > 0 {
		Set(&r.Swapped, path, entry.Swapped)
	}
	if len(entry.Handovers) > 0 {
		Set(&r.Handovers, path, entry.Handovers)
	}
	if entry.Settled != "" {
		Set(&r.Settled, path, entry.Settled)
	}
	if len(entry.Instances) > 0 {
		Set(&r.Direct, path, entry.Instances)
	}
}

// A Receipt says which source a live revision came from. It says nothing once
// another revision is live, so it outlasts any deploy.
type Receipt struct {
	Source   blob.Digest `json:"source"`
	Revision string      `json:"revision"`
}

// Save is the edit that puts the receipt in an entry. The zero receipt removes one.
func (r Receipt) Save(e *Entry) { e.Receipt = r }

// Mark returns the edit that notes some settings as swapped, and others as not.
func Mark(swapped, settled []string) Edit {
	return func(e *Entry) {
		kept := slices.DeleteFunc(slices.Clone(e.Swapped), func(name string) bool {
			return slices.Contains(settled, name)
		})
		e.Swapped = slices.Compact(slices.Sorted(slices.Values(append(kept, swapped...))))
	}
}

// HandOver returns the edit that adds settings to the handovers.
func HandOver(names []string) Edit {
	return func(e *Entry) {
		e.Handovers = slices.Compact(slices.Sorted(slices.Values(slices.Concat(e.Handovers, names))))
	}
}

// An Instance is one resource that skiff manages outside the stack.
type Instance struct {
	Type string `json:"type"`
	// ID is "" while it is being created. Name and Nonce then let a retry find
	// it, or send the same client token. Beside an ID, Nonce is that of a
	// provider's Update or Delete that may have been cut short.
	ID    string `json:"id,omitempty"`
	Name  string `json:"name,omitempty"`
	Nonce string `json:"nonce,omitempty"`
	// Imported proves that it is owned, in place of tags.
	Imported bool `json:"imported,omitempty"`
	Retain   bool `json:"retain,omitempty"`
	// Old says that it was replaced, or is no longer declared.
	Old bool `json:"old,omitempty"`
	// Needs has the logical ids that it refers to, to order deletions.
	Needs []string `json:"needs,omitempty"`
}

// Is reports whether two entries are about the same instance.
func (i Instance) Is(other Instance) bool { return i.Type == other.Type && i.ID == other.ID }

// Kept reports whether the instance is on record only so that it is never deleted.
func (i Instance) Kept() bool { return i.Old && i.Retain }
