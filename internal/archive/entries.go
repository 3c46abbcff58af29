package archive

import (
	"crypto/sha256"
	"io/fs"
	"slices"

	"skiff/internal/blob"
)

// TotalSize returns the size of entries when unpacked.
func TotalSize(entries []Entry) int64 {
	var size int64
	for _, entry := range entries {
		size += entry.Size
	}
	return size
}

// WithPrefix returns entries as if they were in the folder prefix, which ends in a slash.
func WithPrefix(prefix string, entries []Entry) []Entry {
	entries = slices.Clone(entries)
	for i := range entries {
		entries[i].Name = prefix + entries[i].Name
	}
	return entries
}

// Named returns a test for the entry of that name.
func Named(name string) func(Entry) bool {
	return func(entry Entry) bool { return entry.Name == name }
}

// Fingerprint identifies entries that have a Digest by all that reaches their zip.
func Fingerprint(entries []Entry) string {
	hash := sha256.New()
	var line []byte
	for _, entry := range entries {
		executable := byte(min(entry.Mode&0o111, 1))
		link := byte(min(entry.Mode&fs.ModeSymlink, 1))
		line = append(line[:0], entry.Name...)
		line = append(line, 0, executable, link)
		line = append(line, entry.Digest[:]...)
		hash.Write(line)
	}
	return blob.Digest(hash.Sum(nil)).String()
}
