package cache

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"skiff/internal/archive"
	"skiff/internal/blob"
	"skiff/internal/build/paths"
	"skiff/internal/cpu"
	"skiff/internal/filestat"
	"skiff/internal/textfile"
)

// HasFile reports whether path is a file. Its content becomes an input.
func (t *Trace) HasFile(path string) bool { return t.Track(Content, path) }

// HasManifest is HasFile for a file that skiff or a tool parses, which has a lower limit.
func (t *Trace) HasManifest(path string) bool { return t.trackFile(path, MaxManifestSize) }

// Exists reports whether path leads anywhere.
func (t *Trace) Exists(path string) bool { return t.Track(Place, path) }

// FirstManifest returns the path of the first of names that is a file in dir, or else "".
func (t *Trace) FirstManifest(dir string, names ...string) string {
	for _, name := range names {
		if path := filepath.Join(dir, name); t.HasManifest(path) {
			return path
		}
	}
	return ""
}

// Read returns a manifest's content, or nil and no error if there is no such file.
func (t *Trace) Read(path string) ([]byte, error) { return t.ReadAtMost(path, MaxManifestSize) }

// ReadAtMost is Read with another limit.
func (t *Trace) ReadAtMost(path string, limit int64) ([]byte, error) {
	fact := Fact{Kind: Content, Path: path}
	defer func() { t.Add(fact) }()
	stamp, err := filestat.Stat(path)
	if errors.Is(err, fs.ErrPermission) {
		return nil, err
	}
	if err != nil || stamp.Mode.IsDir() {
		return nil, nil
	}
	if t.refuses(path, stamp, limit) {
		return nil, t.Err()
	}
	data, err := textfile.Read(path, limit)
	if err == nil {
		fact.Digest = blob.Sum(data)
		fact.stamp = stamp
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
	t.Add(fact)
	return listing, err
}

// Glob returns the paths under dir that match a pattern, where ** stands for any
// number of folders. A pattern's plain parts are not checked to exist.
func (t *Trace) Glob(dir, pattern string) []string {
	const wildcards = "*?["
	if !strings.ContainsAny(pattern, wildcards) {
		return []string{paths.Resolve(dir, pattern)}
	}
	head, rest, _ := strings.Cut(pattern, "/")
	if !strings.ContainsAny(head, wildcards) {
		return t.Glob(filepath.Join(dir, head), rest)
	}
	var found []string
	if head == "**" {
		found = t.Glob(dir, rest)
		rest = pattern
	}
	listing, _ := t.List(dir) // What is not a folder has no matches.
	for _, entry := range listing {
		name := entry.Name()
		matches, _ := path.Match(head, name)
		if head == "**" {
			matches = entry.IsDir()
		}
		if matches && name != "node_modules" && !IsToolState(name) {
			found = append(found, t.Glob(filepath.Join(dir, name), rest)...)
		}
	}
	return found
}

// Entry returns one file as a zip's entry, with its base name and its digest. It refuses one past limit.
func (t *Trace) Entry(path string, limit int64) (archive.Entry, error) {
	stamp, err := filestat.Stat(path)
	if err != nil {
		t.Track(Content, path)
		return archive.Entry{}, err
	}
	if err := CheckFile(path, stamp, limit); err != nil {
		t.Track(Place, path)
		return archive.Entry{}, err
	}
	entries := []archive.Entry{{Name: filepath.Base(path), Path: path, Mode: stamp.Mode, Size: stamp.Size}}
	err = t.Hash(entries, []filestat.Stamp{stamp})
	return entries[0], err
}

// Hash sets the Digest of each entry that has a Path, given their stamps.
func (t *Trace) Hash(entries []archive.Entry, stamps []filestat.Stamp) error {
	var unknown []int
	for i, entry := range entries {
		if entry.Path == "" {
			continue
		}
		digest, ok := t.store.knownDigest(entry.Path, stamps[i])
		entries[i].Digest = digest
		if !ok {
			unknown = append(unknown, i)
		}
	}
	var group errgroup.Group
	group.SetLimit(cpu.Cores())
	for some := range slices.Chunk(unknown, 32) {
		group.Go(func() error {
			for _, i := range some {
				digest, err := t.store.hash(entries[i].Path, stamps[i])
				if err != nil {
					return err
				}
				entries[i].Digest = digest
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
	t.Add(facts...)
	return err
}
