package cache

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"skiff/internal/filestat"
)

// A Trace reads the disk for a build, and notes each answer as a fact, so that
// the cache knows what the result depends on and watch knows what to watch.
// It is safe for concurrent use.
type Trace struct {
	store     *Store
	parent    *Trace
	unwatched bool
	refusal   *atomic.Pointer[error] // shared with related traces

	mu    sync.Mutex
	facts map[subject]Fact
}

type subject struct {
	kind Kind
	path string
}

// Trace returns an empty trace.
func (s *Store) Trace() *Trace {
	return &Trace{store: s, refusal: new(atomic.Pointer[error]), facts: map[subject]Fact{}}
}

// Sibling returns an empty trace that shares only its Err with t.
func (t *Trace) Sibling() *Trace {
	return &Trace{store: t.store, refusal: t.refusal, facts: map[subject]Fact{}}
}

// Child returns an empty trace whose facts are also t's.
func (t *Trace) Child() *Trace {
	child := t.Sibling()
	child.parent = t
	return child
}

// Unwatched returns a child of t whose facts are not worth watching.
func (t *Trace) Unwatched() *Trace {
	child := t.Child()
	child.unwatched = true
	return child
}

// Add adds facts. The first answer about a path stands, so that a change in
// the middle of a build shows.
func (t *Trace) Add(facts ...Fact) {
	for unwatched := false; t != nil; t = t.parent {
		unwatched = unwatched || t.unwatched
		t.mu.Lock()
		for _, fact := range facts {
			fact.Unwatched = fact.Unwatched || unwatched
			about := subject{fact.Kind, fact.Path}
			if first, ok := t.facts[about]; ok {
				first.Unwatched = first.Unwatched && fact.Unwatched
				fact = first
			}
			t.facts[about] = fact
		}
		t.mu.Unlock()
	}
}

// Facts returns what was noted, in no order.
func (t *Trace) Facts() []Fact {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Collect(maps.Values(t.facts))
}

// Track notes a fact about path, and reports whether the path is there.
func (t *Trace) Track(kind Kind, path string) bool {
	if kind == Content {
		return t.trackFile(path, MaxCodeSize)
	}
	fact := t.store.observe(kind, path)
	t.Add(fact)
	return !fact.Digest.IsZero()
}

func (t *Trace) trackFile(path string, limit int64) bool {
	stamp, err := filestat.Stat(path)
	if err != nil {
		t.Add(Fact{Kind: Content, Path: path})
		return false
	}
	if t.refuses(path, stamp, limit) {
		return false
	}
	fact := t.store.observeFile(path, stamp)
	t.Add(fact)
	return !fact.Digest.IsZero()
}

// Changed returns the paths whose facts are no longer true. A file that was
// written counts even if its content is back, since a tool may have read it between.
func (t *Trace) Changed() (paths []string) {
	for _, fact := range t.Facts() {
		now := t.store.observe(fact.Kind, fact.Path)
		written := fact.stamp != (filestat.Stamp{}) && now.stamp != fact.stamp
		if written || now.Digest != fact.Digest {
			paths = append(paths, fact.Path)
		}
	}
	slices.Sort(paths)
	return paths
}
