package invoke

import (
	"fmt"
	"slices"
	"strings"

	"skiff/internal/inventory"
	"skiff/telemetry"
)

// ChooseLive is Choose after a sync. It refuses a target that may still run
// old code, by the work that the sync left.
func ChooseLive(resources []inventory.Resource, name string, left []telemetry.Reason) (inventory.Resource, error) {
	target, err := Choose(resources, name)
	if err != nil { // it may be what a deploy has yet to make
		target.Path = name
	}
	// Which layers a function has is not known here, nor what a state machine calls.
	var parts []inventory.Resource
	switch target.Type {
	case inventory.Function:
		parts = inventory.OfType(resources, inventory.Layer)
	case inventory.StateMachine:
		parts = inventory.OfType(resources, inventory.Layer, inventory.Function, inventory.StateMachine)
	}
	parts = append(parts, target)
	for _, work := range left {
		if slices.ContainsFunc(parts, func(part inventory.Resource) bool { return concerns(work, part) }) {
			return target, fmt.Errorf("%s is not invoked, since work was left out: %s", target.Path, work)
		}
	}
	return target, err
}

// concerns reports whether work names a resource, or a stack that it is in.
func concerns(work telemetry.Reason, r inventory.Resource) bool {
	names := []string{work.Resource}
	if work.Resource == "" { // what a filter left is one list
		names = strings.FieldsFunc(work.What, func(letter rune) bool { return letter == ' ' || letter == ',' })
	}
	const hashLength = 10 // that SAM adds to a layer's id
	return slices.ContainsFunc(names, func(name string) bool {
		rest, starts := strings.CutPrefix(r.Path, name)
		hashed := r.Type == inventory.Layer && len(rest) == hashLength
		named := rest == "" || rest[0] == '/' || hashed
		return starts && named
	})
}
