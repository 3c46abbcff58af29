package build

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"skiff/internal/archive"
	"skiff/internal/build/cache"
)

// entryOf returns the entry of one file, named for itself.
func entryOf(t *cache.Trace, path string) (archive.Entry, error) {
	stamp, err := cache.Stat(path)
	if err != nil {
		t.Look(cache.Content, path)
		return archive.Entry{}, err
	}
	entries := []archive.Entry{{Name: filepath.Base(path), Path: path, Mode: stamp.Mode, Size: stamp.Size}}
	if !stamp.Mode.IsRegular() {
		return entries[0], fmt.Errorf("%s is not a regular file", path)
	}
	err = t.Hash(entries, []cache.Stamp{stamp})
	return entries[0], err
}

// prefixed returns entries as if they were in the folder prefix, which ends in a slash.
func prefixed(prefix string, entries []archive.Entry) []archive.Entry {
	entries = slices.Clone(entries)
	for i := range entries {
		entries[i].Name = prefix + entries[i].Name
	}
	return entries
}

// anyEndsIn reports whether any of entries has a name with one of suffixes.
func anyEndsIn(entries []archive.Entry, suffixes ...string) bool {
	return slices.ContainsFunc(entries, func(entry archive.Entry) bool { return endsIn(entry.Name, suffixes...) })
}

func endsIn(name string, suffixes ...string) bool {
	return slices.ContainsFunc(suffixes, func(suffix string) bool { return strings.HasSuffix(name, suffix) })
}

func named(name string) func(archive.Entry) bool {
	return func(entry archive.Entry) bool { return entry.Name == name }
}

// fingerprint names hashed entries by all that reaches their zip.
func fingerprint(entries []archive.Entry) string {
	hash := sha256.New()
	var line []byte
	for _, entry := range entries {
		line = append(append(line[:0], entry.Name...), 0, byte(min(entry.Mode&0o111, 1)), byte(min(entry.Mode&fs.ModeSymlink, 1)))
		hash.Write(append(line, entry.Digest[:]...))
	}
	return archive.Digest(hash.Sum(nil)).String()
}
