package plan

import (
	"slices"

	"skiff/internal/stack"
	"skiff/internal/state"
)

// A remembered is a verdict's edit for the record.
type remembered struct {
	path   string
	edit   state.Edit
	always bool // even if the steps on the path have not succeeded
}

// EditsEntries reports whether Remember touches the entry of any resource.
func (p *Plan) EditsEntries() bool { return len(p.remember)+len(p.tree.Record.Handovers) > 0 }

// Remember puts in the record what the plan found, given the paths whose steps have failed or were not run.
func (p *Plan) Remember(record *state.Record, failed map[string]bool) {
	for _, r := range p.remember {
		if r.always || !failed[r.path] {
			record.Edit(r.path, r.edit)
		}
	}
	if p.whole && len(failed) == 0 {
		record.Incomplete = false
		for path := range p.tree.Record.Handovers { // and none that a later deploy has added
			delete(record.Handovers, path)
		}
	}
	if p.Swapping || p.whole {
		p.markOutputs(record)
	}
	if len(p.Left) == 0 {
		record.Builds = nil
	}
	for _, a := range p.tree.Artifacts {
		if a.Ready && a.Blob.BuildKey != "" {
			state.Set(&record.Builds, a.Blob.BuildKey, a.Blob.Digest)
		}
		if a.Unsigned != nil && a.Unsigned.BuildKey != "" {
			state.Set(&record.Builds, a.Unsigned.BuildKey, a.Unsigned.Digest)
		}
	}
}

// markOutputs notes whether the root's outputs lag, which no resource's marks may show.
func (p *Plan) markOutputs(record *state.Record) {
	const path = ".Outputs" // which is no logical id
	lags := func(o stack.Output) bool { return o.Stack.Parent == nil && !o.Deployed.Equal(o.Wanted) }
	marks := []string{"Value"}
	if p.Swapping && slices.ContainsFunc(p.tree.Outputs, lags) {
		record.Edit(path, state.Mark(marks, nil))
	} else {
		record.Edit(path, state.Mark(nil, marks))
	}
}
