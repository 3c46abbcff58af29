package flow

import (
	"context"
	"slices"

	"skiff/internal/state"
)

// A swap tracks the properties of one resource that are set past CloudFormation.
// They are marked in the record before they change, and stay marked until the
// deployed template agrees: so undoing an edit undoes the swap too.
type swap struct {
	path    string
	edited  []string // not as in the deployed template
	managed []string // to be made as in the local one
}

func (p *Plan) swap(t *Target, edited []string) swap {
	s := swap{t.path, edited, p.Record.Hotswapped[t.path]}
	if p.swapping {
		s.managed = sortedSet(slices.Concat(s.managed, edited))
	}
	return s
}

// marking returns run, preceded by the write of the marks.
func (s swap) marking(run runner) runner {
	return func(ctx context.Context, c *Cloud) (string, error) {
		if err := c.State.Update(ctx, func(r *state.Record) { state.Set(&r.Hotswapped, s.path, s.managed) }); err != nil {
			return "", err
		}
		return run(ctx, c)
	}
}

func (s swap) remember(r *state.Record) {
	if len(s.managed) == 0 {
		return
	}
	delete(r.Hotswapped, s.path)
	if marks := slices.DeleteFunc(slices.Clone(s.managed), func(name string) bool { return !slices.Contains(s.edited, name) }); len(marks) > 0 {
		state.Set(&r.Hotswapped, s.path, marks)
	}
}

func sortedSet(names []string) []string {
	slices.Sort(names)
	return slices.Compact(names)
}
