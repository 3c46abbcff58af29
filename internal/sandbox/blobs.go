package sandbox

import (
	"errors"
	"os"
	"path/filepath"

	"skiff/internal/archive"
)

// blobs holds objects and zips by digest, so that the account stays small
// enough to save after every change.
type blobs struct {
	root   string // the sandbox's folder, or "" for memory
	memory table[[]byte]
}

func (b *blobs) path(name string) string { return filepath.Join(b.root, "blobs", name) }

func (b *blobs) put(data []byte) (archive.Digest, error) {
	digest := archive.Sum(data)
	if b.root == "" {
		b.memory.put(digest.String(), data)
		return digest, nil
	}
	return digest, archive.WriteFile(b.path(digest.String()), data)
}

func (b *blobs) get(digest archive.Digest) ([]byte, error) {
	if b.root == "" {
		return b.memory[digest.String()], nil
	}
	data, err := os.ReadFile(b.path(digest.String()))
	if err == nil && archive.Sum(data) != digest {
		err = errors.New("a stored object has changed")
	}
	if err != nil {
		return nil, damaged(b.root, err)
	}
	return data, nil
}

func (b *blobs) keepOnly(used map[archive.Digest]bool) (err error) {
	files, _ := os.ReadDir(b.path("")) // there may be none yet
	for _, file := range files {
		var digest archive.Digest
		if digest.UnmarshalText([]byte(file.Name())) != nil || !used[digest] {
			err = errors.Join(err, os.Remove(b.path(file.Name())))
		}
	}
	return err
}
