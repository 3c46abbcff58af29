package cache

import (
	"os"
	"path/filepath"
	"strings"

	"skiff/internal/archive"
	"skiff/internal/blob"
)

// Unpacked reports whether a path is in a folder that Unpack returned.
func Unpacked(path string) bool {
	before, _, ok := strings.Cut(filepath.ToSlash(path)+"/", folderSuffix+"/")
	return ok && new(blob.Digest).UnmarshalText([]byte(filepath.Base(before))) == nil
}

// Unpack returns a folder that holds the content of a zip blob. Its path
// depends on that content alone.
func (s *Store) Unpack(stored Blob) (string, error) {
	dir := s.Path(stored) + folderSuffix
	key := blob.Sum([]byte(dir))
	if _, ok := s.Get(key); ok {
		return dir, nil
	}
	reader, err := archive.Open(s.Path(stored))
	if err != nil {
		return "", err
	}
	defer reader.Close()

	// Files are repaired one by one, since another process may be reading the rest.
	record := Record{Blob: stored}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", err
	}
	for _, entry := range reader.Entries {
		data, err := entry.Bytes()
		if err != nil {
			return "", err
		}
		if !filepath.IsLocal(entry.Name) {
			return "", &os.PathError{Op: "unpack", Path: entry.Name, Err: os.ErrInvalid}
		}
		fact := Fact{Kind: Content, Path: filepath.Join(dir, entry.Name), Digest: blob.Sum(data)}
		if s.observe(Content, fact.Path).Digest != fact.Digest {
			removeUnlessFile(fact.Path)
			if err := archive.WriteFile(fact.Path, data); err != nil {
				return "", err
			}
		}
		record.Facts = append(record.Facts, fact)
	}
	return dir, s.Put(key, record)
}
