package wire

import (
	"cmp"
	"slices"

	"skiff/template"
)

// A Provider creates, updates and deletes one resource type for CloudFormation.
type Provider struct {
	// Apply creates or updates. A new physical id replaces the resource.
	Apply func(Change) (Resource, error)
	// Delete may be nil, if nothing can be seen of the resource afterwards.
	Delete func(*Region, Resource)
	// CanDelete, if set, says why a resource cannot be deleted as it is now.
	CanDelete func(*Region, Resource) error
	// Adopts says that format 1 gave the type an id and no state. Apply then gets
	// a change that is an adoption, and must keep that id.
	Adopts bool
}

// DeleteFrom returns the Delete of a type that is only an entry in a table, under its physical id.
func DeleteFrom[T any](table func(*Region) Table[T]) func(*Region, Resource) {
	return func(r *Region, res Resource) { delete(table(r), res.PhysicalID) }
}

// A Resource is what a provider made.
type Resource struct {
	PhysicalID string `json:"Physical"`
	Attributes Table[string]
}

// A Change asks for one resource to be created or updated.
type Change struct {
	Region        *Region
	LogicalID     string
	Type          string
	PhysicalID    string         // empty for a creation
	GeneratedName string         // for when the template gives none
	Properties    *template.Node // evaluated
	Previous      *template.Node // the properties that it last got, if they are known
	Changed       []string       // the properties that were added, edited or removed
}

// Text returns a scalar property, or "".
func (c Change) Text(property string) string { return c.Properties.Get(property).Scalar() }

// Name returns the name that a property gives, or else the generated one.
func (c Change) Name(property string) string { return cmp.Or(c.Text(property), c.GeneratedName) }

// IsNew reports whether the change is a creation or an adoption, so that the service has no state for it yet.
func (c Change) IsNew() bool { return c.Previous == nil }

// Update brings a live table from the previous properties to the new, which
// entries turns into tables. As on AWS, an entry that is the same in both is left as it is.
func (c Change) Update(live *Table[string], entries func(properties *template.Node) Table[string]) {
	before := entries(c.Previous)
	after := entries(c.Properties)
	for key := range before {
		if _, kept := after[key]; !kept {
			delete(*live, key)
		}
	}
	for key, value := range after {
		if old, had := before[key]; !had || old != value {
			live.Put(key, value)
		}
	}
}

// Changes reports whether any of the properties changed.
func (c Change) Changes(properties ...string) bool {
	return slices.ContainsFunc(c.Changed, func(name string) bool { return slices.Contains(properties, name) })
}

// ChangesOtherThan reports whether any other property changed.
func (c Change) ChangesOtherThan(properties ...string) bool {
	return slices.ContainsFunc(c.Changed, func(name string) bool { return !slices.Contains(properties, name) })
}

// Tags returns the list of tags among some properties.
func Tags(properties *template.Node) Table[string] {
	tags := Table[string]{}
	for _, tag := range properties.Get("Tags").Elements() {
		tags[tag.Get("Key").Scalar()] = tag.Get("Value").Scalar()
	}
	return tags
}

// Document returns a property as an API takes it: a map as JSON, and a scalar as text.
func Document(n *template.Node) string {
	if n.Is(template.Map) {
		return n.String()
	}
	return n.Scalar()
}
