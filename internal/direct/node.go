package direct

import (
	"fmt"
	"slices"

	"skiff/internal/state"
	"skiff/internal/workspace"
	"skiff/template"
)

// A node is one logical id of the block.
type node struct {
	Resource
	declared bool
	recorded []state.Instance
	selected bool
	folder   *workspace.Folder // its Source, if it has one
	err      error

	found
	// pending says that its attributes are not known until its step has run.
	pending bool
}

// found is what a node should be, and the instances that it has.
type found struct {
	Values
	needsDeploy bool // to know all of its values
	unnamed     bool // so its name is generated

	current *owned   // the nearest to what is wanted, if any
	old     []*owned // the rest
	changed []string // paths at which current is not as wanted
	nonce   string   // of a create that may have been cut short
}

// An owned is a record's entry with what is live, which is nil if it is only kept.
type owned struct {
	state.Instance
	live *Instance
}

func (n *node) managed() bool { return n.declared && !n.IsDataSource() }

func (n *node) name() string { return n.nameOf(n.Values.Properties) }

func (n *node) nameOf(properties *template.Node) string {
	switch {
	case n.Definition.Custom:
		return ""
	case n.Definition.Name != nil:
		return n.Definition.Name(properties)
	}
	return properties.Get("Name").Scalar()
}

// unbuilt reports whether it has a Source whose files are not known.
func (n *node) unbuilt() bool { return n.folder != nil && !n.folder.Ready }

func (n *node) explain(err error) error {
	if !n.declared {
		return fmt.Errorf("%s (%s): %w", n.ID, n.Type, err)
	}
	return fmt.Errorf("%s: %s: %w", n.Position, n.ID, err)
}

// wanted returns what an instance should be. One that was imported keeps its name, if it is given none.
func (n *node) wanted(i *owned) *template.Node {
	if n.unnamed && i.Imported {
		return n.Values.Properties.With(i.live.Properties.Get("Name"), "Name")
	}
	return n.Values.Properties
}

func (n *node) renames(i *owned) bool { return n.nameOf(n.wanted(i)) != n.nameOf(i.live.Properties) }

// stays reports whether it has an instance, and is not known to leave that for one of another name.
func (n *node) stays() bool {
	return n.managed() && n.current != nil && (n.name() == "" || !n.renames(n.current))
}

func (n *node) isTwin(other *node) bool {
	return n != other && n.stays() && other.stays() && n.current.Is(other.current.Instance)
}

func (n *node) isOnRecord() bool {
	return n.current != nil && slices.ContainsFunc(n.recorded, n.current.Is)
}

func (n *node) replaces() bool { return n.Replaces(n.changed) }

// deletesFirst reports whether a replacement needs the id of what it replaces.
func (n *node) deletesFirst() bool {
	return n.replaces() && n.Definition.NameIsID && n.name() == n.current.ID
}

func (n *node) oldEntries() (entries []state.Instance) {
	for _, i := range n.old {
		entries = append(entries, i.Instance)
	}
	return entries
}

// entries returns the node's entries in the record, once current is as wanted.
func (n *node) entries() []state.Instance {
	if !n.managed() {
		return n.oldEntries()
	}
	entry := n.current.Instance
	entry.Old = false
	entry.Nonce = ""
	entry.Retain = n.Retain
	entry.Needs = n.Needs
	return append(n.oldEntries(), entry)
}
