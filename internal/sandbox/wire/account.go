package wire

import (
	"encoding/json"
	"errors"
)

// The account and its one user.
const (
	AccountID     = "123456789012"
	CallerARN     = "arn:aws:iam::" + AccountID + ":user/sandbox"
	DefaultRegion = "us-east-1"
)

// Placeholder stands for any value that only a real account could give.
const Placeholder = "sandbox-placeholder"

// An Account is all the state there is, lent to one call at a time.
type Account struct {
	State     State
	Blobs     *Blobs
	Providers map[string]Provider // of every service, by resource type
	Changed   bool                // whether to save State; a read that changes something must set it
	Err       error               // why a part of State could not be decoded
}

// A Region holds the resources that are not global.
type Region struct {
	Name    string
	Account *Account
	state   State
}

// State is the saved format, in parts that the services name and reach through
// Global and Regional. A part stays JSON until it is first used, so a call
// decodes only what it needs.
//
// To change what a part's name or exported fields mean, raise the format's version.
type State map[string]any

// UnmarshalJSON splits the state into its parts.
func (s *State) UnmarshalJSON(data []byte) error {
	var parts map[string]json.RawMessage
	err := json.Unmarshal(data, &parts)
	*s = State{}
	for name, part := range parts {
		(*s)[name] = part
	}
	return err
}

// Clone returns a copy that shares nothing which can change.
func (s State) Clone() (State, error) {
	clone := State{}
	for name, part := range s {
		var err error
		switch part := part.(type) {
		case json.RawMessage:
			clone[name] = part
		case *Table[State]: // through JSON, each level would be scanned again
			clone[name], err = cloneRegions(*part)
		default:
			var data json.RawMessage
			data, err = json.Marshal(part)
			clone[name] = data
		}
		if err != nil {
			return nil, err
		}
	}
	return clone, nil
}

func cloneRegions(regions Table[State]) (*Table[State], error) {
	clones := Table[State]{}
	for name, state := range regions {
		clone, err := state.Clone()
		if err != nil {
			return nil, err
		}
		clones[name] = clone
	}
	return &clones, nil
}

func part[T any](a *Account, s State, name string) *T {
	if decoded, ok := s[name].(*T); ok {
		return decoded
	}
	decoded := new(T)
	if saved, ok := s[name].(json.RawMessage); ok {
		a.Err = errors.Join(a.Err, json.Unmarshal(saved, decoded))
	}
	s[name] = decoded
	return decoded
}

// Global returns a part of the state that all regions share.
func Global[T any](a *Account, name string) *T { return part[T](a, a.State, name) }

// Regional returns a part of one region's state.
func Regional[T any](r *Region, name string) *T { return part[T](r.Account, r.state, name) }

// GlobalTable is Global for a table, which is never nil.
func GlobalTable[T any](a *Account, name string) Table[T] { return Global[Table[T]](a, name).made() }

// RegionalTable is Regional for a table, which is never nil.
func RegionalTable[T any](r *Region, name string) Table[T] { return Regional[Table[T]](r, name).made() }

func (a *Account) regions() Table[State] { return GlobalTable[State](a, "Regions") }

// Region returns a region, which is empty until it is first used.
func (a *Account) Region(name string) *Region {
	regions := a.regions()
	if regions[name] == nil {
		regions[name] = State{}
	}
	return &Region{Name: name, Account: a, state: regions[name]}
}

// Regions returns the regions that have been used, by name.
func (a *Account) Regions() []*Region {
	var all []*Region
	for _, name := range a.regions().Keys() {
		all = append(all, a.Region(name))
	}
	return all
}

// ARN returns the ARN of one of the region's resources.
func (r *Region) ARN(service, resource string) string {
	return "arn:aws:" + service + ":" + r.Name + ":" + AccountID + ":" + resource
}
