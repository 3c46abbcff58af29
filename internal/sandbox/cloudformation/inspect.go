package cloudformation

import (
	"fmt"
	"strings"
	"time"

	"skiff/internal/sandbox/wire"
	"skiff/template"
)

// search finds a stack in any region, or returns nil.
func search(a *wire.Account, name string) (*wire.Region, *stack) {
	for _, r := range a.Regions() {
		if s, err := findStack(r, &name); err == nil {
			return r, s
		}
	}
	return nil, nil
}

// searchResource finds a resource by a path such as Child/Fn, or returns nil.
func searchResource(a *wire.Account, stackName, path string) (res *resource) {
	r, s := search(a, stackName)
	for id := range strings.SplitSeq(path, "/") {
		if s == nil {
			return nil
		}
		res = s.resourceNamed(id)
		s = stacks(r)[wire.Value(res).PhysicalID]
	}
	return res
}

// resourceNamed also finds a SAM layer by its id without the hash.
func (s *stack) resourceNamed(id string) *resource {
	if res := s.Resources[id]; res != nil {
		return res
	}
	const hashLength = 10
	for hashed, res := range s.Resources {
		if res.Type == layerType && len(hashed) == len(id)+hashLength && strings.HasPrefix(hashed, id) {
			return res
		}
	}
	return nil
}

// PhysicalID returns the physical id of the resource at a path, or "".
func PhysicalID(a *wire.Account, stackName, path string) string {
	return wire.Value(searchResource(a, stackName, path)).PhysicalID
}

// Properties returns the resolved properties of the resource at a path, or nil.
func Properties(a *wire.Account, stackName, path string) (*template.Node, error) {
	return wire.Value(searchResource(a, stackName, path)).properties()
}

func holding(a *wire.Account) *bool { return wire.Global[bool](a, "HoldStacks") }

// Hold makes each later operation stop once it has begun.
func Hold(a *wire.Account) { *holding(a) = true }

// Release undoes Hold, and finishes the operations that were held.
func Release(a *wire.Account) {
	*holding(a) = false
	for _, r := range a.Regions() {
		for _, id := range stacks(r).Keys() {
			if s := stacks(r)[id]; s.Held != "" {
				finishOperation(r, s, s.Held)
			}
		}
	}
}

func describeLag(a *wire.Account) *int { return wire.Global[int](a, "DescribeLag") }

// SetDescribeLag sets how many descriptions of a stack miss each later update.
func SetDescribeLag(a *wire.Account, reads int) { *describeLag(a) = reads }

func listedTypes(a *wire.Account) wire.Table[string] {
	return wire.GlobalTable[string](a, "ListedTypes")
}

// ListTypeAs makes stacks list the resources of one type under another.
func ListTypeAs(a *wire.Account, actual, listed string) { listedTypes(a)[actual] = listed }

// FailNextUpdate makes a stack's next update fail after its last resource.
func FailNextUpdate(a *wire.Account, stackName string) error {
	_, s := search(a, stackName)
	if s == nil {
		return fmt.Errorf("FailNextStackUpdate: there is no stack %s", stackName)
	}
	s.FailNext = true
	a.Changed = true
	return nil
}

// SetStatus puts a stack in any status. One that does not exist is made, empty.
func SetStatus(a *wire.Account, stackName, status string) {
	_, s := search(a, stackName)
	if s == nil {
		r := a.Region(wire.DefaultRegion)
		s = newStack(r, stackName)
		stacks(r)[s.ID] = s
	}
	s.setStatus(status, "")
}

// Age moves the times of every stack into the past.
func Age(a *wire.Account, d time.Duration) {
	for _, r := range a.Regions() {
		for _, s := range stacks(r) {
			s.Created = s.Created.Add(-d)
			if !s.Updated.IsZero() {
				s.Updated = s.Updated.Add(-d)
			}
			for _, e := range s.Events {
				*e.Timestamp = e.Timestamp.Add(-d)
			}
		}
	}
}
