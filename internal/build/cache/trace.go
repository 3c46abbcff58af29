package cache

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"skiff/internal/archive"
)

// A Kind says what a Fact is about.
type Kind int

// The kinds of fact.
const (
	Content  Kind = iota // a file's bytes
	Listing              // a folder's names
	Place                // where a path leads, through links
	Identity             // a file's stamp, for a program too large to hash
)

// A Fact is one thing that a build saw on disk. Digest is zero for an absent path.
type Fact struct {
	Kind   Kind `json:",omitzero"`
	Path   string
	Digest archive.Digest `json:",omitzero"`
	Quiet  bool           `json:",omitzero"` // not worth watching

	stamp Stamp
}

// look returns what is true now.
func (s *Store) look(kind Kind, path string) Fact {
	fact := Fact{Kind: kind, Path: path}
	switch kind {
	case Content:
		if stamp, err := Stat(path); err == nil && stamp.Mode.IsRegular() {
			fact.stamp = stamp
			fact.Digest, _ = s.hash(path, stamp) // What cannot be read counts as absent.
		}
	case Listing:
		if listing, err := os.ReadDir(path); err == nil {
			fact.Digest = sumListing(path, listing)
		}
	case Place:
		if target, err := filepath.EvalSymlinks(path); err == nil {
			fact.Digest = archive.Sum([]byte(target))
		}
	case Identity:
		if stamp, err := Stat(path); err == nil {
			fact.Digest = archive.Sum(fmt.Append(nil, stamp))
		}
	}
	return fact
}

func sumListing(dir string, listing []fs.DirEntry) archive.Digest {
	var names []byte
	for _, entry := range listing {
		if Junk(entry.Name()) || State(entry.Name()) {
			continue
		}
		names = append(append(names, entry.Name()...), 0)
		if entry.IsDir() {
			names = append(names, '/')
		} else if entry.Type()&fs.ModeSymlink != 0 {
			target, _ := os.Readlink(filepath.Join(dir, entry.Name()))
			names = append(append(names, target...), 0)
		}
	}
	return archive.Sum(names)
}

// Stale returns the paths of the facts that are no longer true.
func (s *Store) Stale(facts []Fact) (paths []string) {
	for _, fact := range facts {
		if s.look(fact.Kind, fact.Path).Digest != fact.Digest {
			paths = append(paths, fact.Path)
		}
	}
	return paths
}

// A Trace reads the disk for a build, and notes each answer as a fact, so that
// the cache knows what the result depends on and watch knows what to watch.
// It is safe for concurrent use.
type Trace struct {
	store  *Store
	parent *Trace
	quiet  bool

	mu    sync.Mutex
	facts map[subject]Fact
}

type subject struct {
	kind Kind
	path string
}

// Trace returns an empty trace.
func (s *Store) Trace() *Trace { return &Trace{store: s, facts: map[subject]Fact{}} }

// Part returns an empty trace whose facts are also t's.
func (t *Trace) Part() *Trace { return &Trace{store: t.store, parent: t, facts: map[subject]Fact{}} }

// Quiet returns a view of t that notes facts as not worth watching.
func (t *Trace) Quiet() *Trace {
	part := t.Part()
	part.quiet = true
	return part
}

// Note adds facts. The first answer about a path stands, so that a change in
// the middle of a build shows.
func (t *Trace) Note(facts ...Fact) {
	for quiet := false; t != nil; t = t.parent {
		quiet = quiet || t.quiet
		t.mu.Lock()
		for _, fact := range facts {
			fact.Quiet = fact.Quiet || quiet
			about := subject{fact.Kind, fact.Path}
			if first, ok := t.facts[about]; ok {
				first.Quiet = first.Quiet && fact.Quiet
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

// Look notes a fact about path, and reports whether the path is there.
func (t *Trace) Look(kind Kind, path string) bool {
	fact := t.store.look(kind, path)
	t.Note(fact)
	return !fact.Digest.IsZero()
}

// Read returns a file's content, or nil and no error if there is no such file.
func (t *Trace) Read(path string) ([]byte, error) {
	fact := Fact{Kind: Content, Path: path}
	defer func() { t.Note(fact) }()
	stamp, err := Stat(path)
	if errors.Is(err, fs.ErrPermission) {
		return nil, err
	} else if err != nil || !stamp.Mode.IsRegular() {
		return nil, nil
	}
	data, err := os.ReadFile(path)
	if err == nil {
		fact.Digest, fact.stamp = archive.Sum(data), stamp
	}
	return data, err
}

// List returns a folder's entries, sorted by name.
func (t *Trace) List(dir string) ([]fs.DirEntry, error) {
	fact := Fact{Kind: Listing, Path: dir}
	listing, err := os.ReadDir(dir)
	if err == nil {
		fact.Digest = sumListing(dir, listing)
	}
	t.Note(fact)
	return listing, err
}

// Hash sets the Digest of each entry that has a Path, given their stamps.
func (t *Trace) Hash(entries []archive.Entry, stamps []Stamp) error {
	var unknown []int
	for i := range entries {
		if entry, ok := &entries[i], false; entry.Path != "" {
			if entry.Digest, ok = t.store.recall(entry.Path, stamps[i]); !ok {
				unknown = append(unknown, i)
			}
		}
	}
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for some := range slices.Chunk(unknown, 32) {
		group.Go(func() (err error) {
			for _, i := range some {
				if entries[i].Digest, err = t.store.hash(entries[i].Path, stamps[i]); err != nil {
					return err
				}
			}
			return nil
		})
	}
	err := group.Wait()
	facts := make([]Fact, 0, len(entries))
	for i, entry := range entries {
		if entry.Path != "" {
			facts = append(facts, Fact{Kind: Content, Path: entry.Path, Digest: entry.Digest, stamp: stamps[i]})
		}
	}
	t.Note(facts...)
	return err
}

// Changed returns the paths whose facts are no longer true. A file that was
// written counts even if its content is back, since a tool may have read it between.
func (t *Trace) Changed() (paths []string) {
	for _, fact := range t.Facts() {
		now := t.store.look(fact.Kind, fact.Path)
		if now.Digest != fact.Digest || fact.stamp != (Stamp{}) && now.stamp != fact.stamp {
			paths = append(paths, fact.Path)
		}
	}
	slices.Sort(paths)
	return paths
}
