package cache

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"skiff/internal/blob"
	"skiff/internal/filestat"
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
	Kind      Kind `json:",omitzero"`
	Path      string
	Digest    blob.Digest `json:",omitzero"`
	Unwatched bool        `json:"Quiet,omitzero"` // checked on each build, but not worth watching

	stamp filestat.Stamp
}

// observe returns what is true now.
func (s *Store) observe(kind Kind, path string) Fact {
	fact := Fact{Kind: kind, Path: path}
	switch kind {
	case Content:
		if stamp, err := filestat.Stat(path); err == nil {
			return s.observeFile(path, stamp)
		}
	case Listing:
		if listing, err := os.ReadDir(path); err == nil {
			fact.Digest = sumListing(path, listing)
		}
	case Place:
		if target, err := filepath.EvalSymlinks(path); err == nil {
			fact.Digest = blob.Sum([]byte(target))
		}
	case Identity:
		if stamp, err := filestat.Stat(path); err == nil {
			fact.Digest = sumStamp(stamp)
		}
	}
	return fact
}

// observeFile returns the Content fact of a path that has stamp. It reads no pipe, and no huge file.
func (s *Store) observeFile(path string, stamp filestat.Stamp) Fact {
	fact := Fact{Kind: Content, Path: path}
	if stamp.Mode.IsDir() {
		return fact
	}
	fact.stamp = stamp
	if stamp.Mode.IsRegular() && stamp.Size <= MaxCodeSize {
		fact.Digest, _ = s.hash(path, stamp) // What cannot be read counts as absent.
		return fact
	}
	digest, ok := s.knownDigest(path, stamp)
	if !ok {
		digest = sumStamp(stamp)
	}
	fact.Digest = digest
	return fact
}

// sumStamp stands for the digest of a file that is not to be read.
func sumStamp(stamp filestat.Stamp) blob.Digest { return blob.Sum(fmt.Append(nil, stamp)) }

func sumListing(dir string, listing []fs.DirEntry) blob.Digest {
	var names []byte
	for _, entry := range listing {
		if IsEditorFile(entry.Name()) || IsToolState(entry.Name()) {
			continue
		}
		names = append(names, entry.Name()...)
		names = append(names, 0)
		if entry.IsDir() {
			names = append(names, '/')
		} else if entry.Type()&fs.ModeSymlink != 0 {
			target, _ := os.Readlink(filepath.Join(dir, entry.Name()))
			names = append(names, target...)
			names = append(names, 0)
		}
	}
	return blob.Sum(names)
}

// Stale returns the paths of the facts that are no longer true.
func (s *Store) Stale(facts []Fact) (paths []string) {
	for _, fact := range facts {
		if s.observe(fact.Kind, fact.Path).Digest != fact.Digest {
			paths = append(paths, fact.Path)
		}
	}
	return paths
}
