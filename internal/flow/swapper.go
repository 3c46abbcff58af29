package flow

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"skiff/internal/stack"
	"skiff/template"
)

// A Swapper is what is particular to a type whose settings skiff can set past CloudFormation.
type Swapper struct {
	Claims
	// Flatten returns the settings in resolved properties, which may be nil. Unless
	// Canonical does, it fills in each default, and spells each value as Read does.
	Flatten func(properties *template.Node) Settings
	// Read returns the live settings. It fails with ErrGone if there is no such resource.
	Read func(context.Context, Target) (Settings, error)
	// Apply makes changes to what Read returned, and awaits them where AWS can
	// say. A nil value removes a setting. It must not create the resource.
	Apply func(ctx context.Context, t Target, live, changes Settings) error

	// The rest is optional.

	// Canonical gives settings one spelling, where AWS does not read them back as they were
	// sent. They are compared in that form, and Apply still gets the changes as Flatten has them.
	Canonical func(Settings) Settings
	// Obstacle says how it deletes data if a setting goes from one value to
	// another, or returns "". Only an undo does that by a direct call.
	Obstacle func(name string, from, to *template.Node) string
	// Stage returns the stage of a change, if it is not the usual.
	Stage func(name string, from, to *template.Node) Stage
	// IsOwn reports whether a live setting that the template lacks is surely
	// one that skiff set. With the record lost, only those are removed.
	IsOwn func(t Target, name string) bool
	// IsOthers reports whether a live setting is one that another resource has set, and so no drift.
	IsOthers func(t Target, name string) bool
	// Shares reports whether another resource, given its properties, sets the same thing as a setting does.
	Shares func(t Target, name string, other *stack.Resource, properties *template.Node) bool
	// ReadsRecord says that what Read returns depends on the record.
	ReadsRecord bool
	// Delay tells the user how long a change may take to count, where AWS cannot say when it does.
	Delay string
}

var (
	// ErrGone says that a resource does not exist.
	ErrGone = errors.New("it does not exist")
	// ErrUnswappable says that a step cannot make its change after all, though a deploy can.
	ErrUnswappable = errors.New("it cannot be swapped")
)

// Always is the IsOwn of a type whose settings are all the template's to give.
func Always(Target, string) bool { return true }

// Flow returns the swapper's flow. That reads a resource only if a swap is, or may be, in play.
func (s Swapper) Flow() Flow {
	f := Flow{Claims: s.Claims, Observe: s.observe}
	if s.Shares != nil {
		f.handovers = s.handovers
	}
	return f
}

// canonical returns settings in the form in which they are compared.
func (s Swapper) canonical(settings Settings) Settings {
	if s.Canonical == nil {
		return settings
	}
	return s.Canonical(settings)
}

func (s Swapper) settings(properties *template.Node) Settings {
	return s.canonical(s.Flatten(properties))
}

// A swapKey has all that a Read may rest on. The first reads of a round start
// before the record is at hand, and before SAM's transform has run.
type swapKey struct{ flow, path, wanted, record string }

func (s Swapper) key(t Target) swapKey {
	key := swapKey{flow: s.Name, path: t.Path, wanted: t.Wanted.String()}
	if s.ReadsRecord {
		key.record = fmt.Sprint(s.marks(t), t.Entry.Receipt, t.Tree.Record.Incomplete)
	}
	return key
}

func (s Swapper) observe(ctx context.Context, reads *Reads, t Target) (Live, error) {
	needed := s.MaySwap(t)
	if !needed && !t.Tree.Record.Incomplete && len(s.inherited(t)) == 0 {
		return nil, nil
	}
	live, err := Once(reads, s.key(t), func() (Settings, error) { return s.Read(ctx, t) })
	if !needed {
		err = Optional(err)
	}
	return Swap{Swapper: s, Live: live}, err
}

// MaySwap reports whether a hot property has an edit that may be swapped, or a swap on record.
func (c Claims) MaySwap(t Target) bool {
	isEdited := func(property string) bool { return t.Edited(strings.Split(property, ".")...) }
	hasEdit := t.Hotswap && slices.ContainsFunc(c.Hot, isEdited)
	return hasEdit || len(c.marks(t)) > 0
}

// marks returns the names of the hot settings that the record has as swapped.
func (c Claims) marks(t Target) []string {
	return filter(t.Entry.Swapped, func(name string) bool {
		property, _, _ := strings.Cut(name, ".")
		return slices.Contains(c.Hot, property)
	})
}

// Marked reports whether the record has a setting as swapped.
func (t Target) Marked(name string) bool { return slices.Contains(t.Entry.Swapped, name) }

// Named returns the names of the settings that either template or the record has, sorted.
func (t Target) Named(flatten func(*template.Node) Settings) []string {
	return union(flatten(t.Deployed).Names(), flatten(t.Wanted).Names(), t.Entry.Swapped)
}
