package sync

import (
	"context"
	"errors"
	"maps"
	"strings"
	"sync"

	"skiff/internal/artifact"
	"skiff/internal/plan"
	"skiff/internal/stack"
	"skiff/nested"
)

// errSuperseded ends a round whose project was edited while it waited, and that has changed nothing.
var errSuperseded = errors.New("a later save came first")

// inBackground runs a wait for CloudFormation. Under a watch, other rounds use
// the engine meanwhile, so wait must not. Keys are those of a deploy, or nil.
func (r *round) inBackground(keys map[string]artifact.KeyChoice, wait func()) {
	if r.detach == nil {
		wait()
		return
	}
	r.running = &plan.Running{Findings: r.findings, Keys: keys}
	r.detach(wait)
	r.running = nil
}

// supersede tells a waiting round which resources a later one wanted otherwise.
// It must not put its own version over those. It still looks at the rest, since
// only it can vouch for what its deploy wrote.
func (r *round) supersede(later *round) {
	if r.superseded == nil {
		r.superseded = map[string]bool{}
	}
	if later.findings.Survey == nil { // it failed before it could change anything
		return
	}
	sameContent := func(a, b stack.Artifact) bool { return a.Blob.Digest == b.Blob.Digest }
	for _, mine := range r.running.Tree.Resources {
		theirs := later.findings.Tree.Resource(mine.Path)
		sameProperties := theirs != nil && theirs.Wanted.Equal(mine.Wanted)
		if !sameProperties || !maps.EqualFunc(mine.Artifacts, theirs.Artifacts, sameContent) {
			r.superseded[mine.Path] = true
		}
	}
}

// findBusy returns the running deploy, with those of the resources that it changes which it is updating now.
func (r *round) findBusy(ctx context.Context, running plan.Running) *plan.Running {
	stacks := map[string]bool{}
	for _, resource := range running.Tree.Resources {
		if resource.PhysicalID != "" && running.Writes(resource.Path) {
			stacks[resource.Stack.Path] = true
		}
	}
	running.Busy = map[string]bool{}
	var mu sync.Mutex
	var reads sync.WaitGroup
	for stackPath := range stacks {
		reads.Go(func() {
			// If they cannot be listed, Lambda still refuses a second update.
			resources, _ := r.stacks.Resources(ctx, running.Tree.Deployed.At(stackPath).ID)
			mu.Lock()
			defer mu.Unlock()
			for id, physical := range resources {
				if strings.HasSuffix(physical.Status, "_IN_PROGRESS") {
					running.Busy[nested.Join(stackPath, id)] = true
				}
			}
		})
	}
	reads.Wait()
	return &running
}
