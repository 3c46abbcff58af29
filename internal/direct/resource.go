package direct

import (
	"cmp"
	"errors"
	"reflect"
	"slices"

	"skiff/template"
)

// A Resource is one entry of the block.
type Resource struct {
	template.Resource
	Position string
	Retain   bool
	// Needs has the ids of the direct resources that it refers to.
	Needs []string

	replaceOn []string
}

// IsSource reports whether the resource is only read.
func (r Resource) IsSource() bool { return r.Node.Get("Read") != nil }

// Replaces reports whether a change at any of the paths takes a new instance.
func (r Resource) Replaces(changed []string) bool {
	return slices.ContainsFunc(slices.Concat(Types()[r.Type].immutable, r.replaceOn), func(fixed string) bool {
		return slices.ContainsFunc(changed, func(path string) bool { return within(path, fixed) || within(fixed, path) })
	})
}

// Values are what a resource's expressions come to. Each that is not known yet is null.
type Values struct {
	Properties *template.Node // in canonical form
	Given      *template.Node // the id under Import or Read
	Partial    bool           // some are not known yet
}

// Evaluate computes and checks the resource's values.
func (r Resource) Evaluate(scope template.Scope) (v Values, err error) {
	s := &shaper{Type: Types()[r.Type], resource: r.ID, scope: &scope, line: r.Node.Line}
	if r.IsSource() {
		if v.Given = s.shape(r.Node.Get("Read"), reflect.TypeFor[string](), "Read"); v.Given.Scalar() == "" && !v.Given.Is(template.Null) {
			s.complain("Read", "is empty; give the id of what to read")
		}
	} else {
		v.Given = s.shape(r.Node.Get("Import"), reflect.TypeFor[string](), "Import")
		v.Properties = s.shape(cmp.Or(r.Properties, template.NewMap()), s.properties, "")
	}
	v.Partial = s.later
	return v, errors.Join(s.problems...)
}
