package direct

import (
	"cmp"
	"errors"

	"skiff/template"
)

// A Resource is one entry of the block.
type Resource struct {
	template.Resource
	Definition Type // what its Type names
	Position   string
	Retain     bool
	// Needs has the ids of the direct resources that it refers to.
	Needs []string

	schema           schema
	replaceOnChanges []string
}

// IsDataSource reports whether the resource is only read.
func (r Resource) IsDataSource() bool { return r.Node.Get("Read") != nil }

// Values are what a resource's expressions come to. Each that is not known yet is null.
type Values struct {
	Properties *template.Node // normalized
	GivenID    *template.Node // the id under Import or Read
	Partial    bool           // some are not known yet
}

// Evaluate computes and checks the resource's values.
func (r Resource) Evaluate(scope template.Scope) (Values, error) {
	var v Values
	z := &normalizer{resource: r.ID, scope: &scope}
	entry := location{line: r.Node.Line}
	if r.IsDataSource() {
		id := r.Node.Get("Read")
		v.GivenID = z.normalize(id, schema{}, entry.child("Read", id))
		if isEmpty(v.GivenID) && !v.GivenID.Is(template.Null) {
			z.errorf(entry.child("Read", nil), "is empty; give the id of what to read")
		}
	} else {
		id := r.Node.Get("Import")
		v.GivenID = z.normalize(id, schema{}, entry.child("Import", id))
		properties := cmp.Or(r.Properties, template.NewMap())
		v.Properties = z.normalize(properties, r.schema, entry.child("", properties))
	}
	v.Partial = z.partial
	return v, errors.Join(z.problems...)
}
