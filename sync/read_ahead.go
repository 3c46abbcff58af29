package sync

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"skiff/internal/async"
	"skiff/internal/flow"
	"skiff/internal/flow/lambda"
	"skiff/internal/sam"
	"skiff/internal/stack"
	"skiff/internal/state"
	"skiff/internal/workspace"
)

const functionType = "AWS::Lambda::Function"

// shelfLife is how long the reads that ran beside the builds may lie before they are made again.
const shelfLife = 500 * time.Millisecond

// A readAhead makes the reads of a round's first plan, while the builds run and the record is on its way.
type readAhead struct {
	lists bool                              // the account's functions, and reads none singly
	built atomic.Pointer[workspace.Outputs] // empty until the builds have ended
	ended atomic.Pointer[time.Time]
}

func (r *round) readAhead(ctx context.Context, read func() (*view, error), sources []*workspace.Source) *readAhead {
	paths := functionPaths(sources)
	a := &readAhead{lists: lambda.Many(len(paths))}
	a.built.Store(&workspace.Outputs{})
	reads := r.reads
	async.Go(ctx, func() {
		defer func() { a.ended.Store(new(time.Now())) }()
		if a.lists { // which needs no names
			r.functions.ListAhead(ctx, reads, len(paths))
			return
		}
		v, err := read()
		if err != nil {
			return
		}
		var reading sync.WaitGroup
		reading.Go(func() { r.functions.ReadAhead(ctx, reads, functionNames(v, paths)) })
		if len(v.Nested) == 0 { // else the record is there, and the plan itself starts once the builds end
			r.observeAhead(ctx, v, reads, r.project.Assemble(*a.built.Load()))
		}
		reading.Wait()
	})
	return a
}

// listAhead returns a function that starts the listing if a record shows a large stack. That is known
// sooner than a project of such a size is loaded.
func (e *engine) listAhead(ctx context.Context, reads *flow.Reads) func(*state.Store) {
	return func(record *state.Store) {
		async.Go(ctx, func() {
			if functions := len(record.Record().Settled); lambda.Many(functions) && !e.filter.Narrows() {
				e.functions.ListAhead(ctx, reads, functions)
			}
		})
	}
}

func (e *engine) observeAhead(ctx context.Context, v *view, reads *flow.Reads, assembly *workspace.Assembly) {
	tree, err := stack.Resolve(v.Snapshot, assembly, stack.Options{Overrides: e.options.Parameters})
	if err == nil { // else the plan says why
		survey := &flow.Survey{Tree: tree, Selects: e.selects, Hotswap: e.options.Policy.Hotswap}
		survey.Observe(ctx, reads, e.flows)
	}
}

func (a *readAhead) isStale() bool {
	ended := a.ended.Load()
	return ended != nil && time.Since(*ended) > shelfLife
}

func functionPaths(sources []*workspace.Source) (paths []string) {
	for _, s := range sources {
		if sam.Type(s.Resource.Type) == functionType {
			paths = append(paths, s.Spec.Path)
		}
	}
	return paths
}

// functionNames returns the names of the functions that a stack has at some paths.
func functionNames(v *view, paths []string) (names []string) {
	for _, path := range paths {
		if physical, _ := v.Physical(path); physical.Type == functionType {
			names = append(names, physical.ID)
		}
	}
	return names
}
