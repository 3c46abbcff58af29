package wire

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"

	"skiff/internal/archive"
	"skiff/internal/blob"
)

// Blobs holds objects and zips by digest, so that the state stays small enough
// to save after every change.
type Blobs struct {
	dir    string // the sandbox's folder, or "" for memory
	memory map[blob.Digest][]byte
}

// NewBlobs returns the blobs of the sandbox in dir, or in memory if dir is empty.
func NewBlobs(dir string) *Blobs { return &Blobs{dir: dir, memory: map[blob.Digest][]byte{}} }

// Clone returns a copy of blobs that are in memory.
func (b *Blobs) Clone() *Blobs { return &Blobs{memory: maps.Clone(b.memory)} }

func (b *Blobs) path(name string) string { return filepath.Join(b.dir, "blobs", name) }

// Put stores data.
func (b *Blobs) Put(data []byte) (blob.Digest, error) {
	digest := blob.Sum(data)
	if b.dir == "" {
		b.memory[digest] = data
		return digest, nil
	}
	return digest, archive.WriteFile(b.path(digest.String()), data)
}

// Get returns what Put stored.
func (b *Blobs) Get(digest blob.Digest) ([]byte, error) {
	if b.dir == "" {
		return b.memory[digest], nil
	}
	data, err := os.ReadFile(b.path(digest.String()))
	if err != nil {
		return nil, Damaged(b.dir, err)
	}
	if blob.Sum(data) != digest {
		return nil, Damaged(b.dir, errors.New("a stored object has changed"))
	}
	return data, nil
}

// Blob returns what Put stored, in a form that may be read without the account.
func (b *Blobs) Blob(digest blob.Digest) blob.Blob {
	if b.dir == "" {
		return blob.Blob{Digest: digest, Data: b.memory[digest]}
	}
	return blob.Blob{Digest: digest, File: b.path(digest.String())}
}

// KeepOnly removes every other blob.
func (b *Blobs) KeepOnly(used map[blob.Digest]bool) error {
	if b.dir == "" {
		maps.DeleteFunc(b.memory, func(digest blob.Digest, _ []byte) bool { return !used[digest] })
		return nil
	}
	var failures error
	files, _ := os.ReadDir(b.path("")) // there may be none yet
	for _, file := range files {
		var digest blob.Digest
		err := digest.UnmarshalText([]byte(file.Name()))
		if err != nil || !used[digest] {
			failures = errors.Join(failures, os.Remove(b.path(file.Name())))
		}
	}
	return failures
}

// Damaged returns the error for a sandbox whose files cannot be trusted.
func Damaged(dir string, cause error) error {
	return fmt.Errorf("the sandbox in %s is damaged: %w; delete that folder to start again", dir, cause)
}
