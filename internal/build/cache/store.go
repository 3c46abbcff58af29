// Package cache remembers the results of builds, and what they were made from.
//
// Nothing in it is taken on trust. A record carries a checksum, a blob is named
// for its digest and checked on each use, and a file's digest is reused only
// while its stamp is the same. Whatever fails a check is a miss.
package cache

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"skiff/internal/archive"
	"skiff/internal/blob"
	"skiff/internal/filestat"
	"skiff/internal/textfile"
)

const (
	recordSuffix = ".record"
	folderSuffix = ".unpacked"
	tempPattern  = "*.tmp"

	maxRecordSize = 256 << 20 // the index's too; a larger one is damaged
)

// A Store is a folder of records and blobs. It is safe for concurrent use, and
// several processes may share the folder.
type Store struct {
	dir           string
	ignoreEarlier bool // what earlier runs left
	limit         int64
	now           func() time.Time

	load  sync.Once
	mu    sync.Mutex
	index index
	dirty bool
	added int64                // bytes since the last Flush
	own   map[blob.Digest]bool // the keys that this Store has put
}

// Open returns the store under a project's state folder, without touching it.
func Open(state string, ignoreEarlier bool) *Store {
	return &Store{
		dir:           filepath.Join(state, "cache"),
		ignoreEarlier: ignoreEarlier,
		limit:         2 << 30,
		now:           time.Now,
		own:           map[blob.Digest]bool{},
	}
}

// A Blob is a file in the store.
type Blob struct {
	Digest blob.Digest `json:",omitzero"`
	Size   int64       `json:",omitzero"`
}

// A Record is the result of some work. It holds while its blob is whole and
// its facts are true.
type Record struct {
	Blob     Blob     `json:",omitzero"`
	Unpacked int64    `json:",omitzero"` // the size of the blob's content
	Text     []string `json:",omitzero"`
	Facts    []Fact   `json:",omitzero"`
}

// Dir returns the store's folder.
func (s *Store) Dir() string { return s.dir }

// Path returns where a blob is.
func (s *Store) Path(stored Blob) string { return filepath.Join(s.dir, stored.Digest.String()) }

func (s *Store) recordPath(key blob.Digest) string {
	return filepath.Join(s.dir, key.String()+recordSuffix)
}

// Get returns the record of key, if it still holds.
func (s *Store) Get(key blob.Digest) (Record, bool) {
	s.mu.Lock()
	usable := !s.ignoreEarlier || s.own[key]
	s.mu.Unlock()
	if !usable {
		return Record{}, false
	}
	path := s.recordPath(key)
	record, ok := readRecord(path)
	if !ok || len(s.Stale(record.Facts)) > 0 || !s.Has(record.Blob) {
		return Record{}, false
	}
	// A record's date is its last use, which is what trimming goes by.
	if stamp, err := filestat.Stat(path); err == nil && s.now().Sub(time.Unix(0, stamp.Modified)) > grace/2 {
		_ = os.Chtimes(path, s.now(), s.now())
	}
	return record, true
}

// Has reports whether a blob is there and whole. The zero Blob always is.
func (s *Store) Has(stored Blob) bool {
	if stored.Digest.IsZero() {
		return true
	}
	path := s.Path(stored)
	stamp, err := filestat.Stat(path)
	if err != nil || !stamp.Mode.IsRegular() || stamp.Size != stored.Size {
		return false
	}
	digest, err := s.hash(path, stamp)
	return err == nil && digest == stored.Digest
}

// Put saves a record under key.
func (s *Store) Put(key blob.Digest, record Record) error {
	data, err := json.Marshal(record)
	if err != nil {
		return err
	}
	if err := s.prepare(); err != nil {
		return err
	}
	if err := writeWithChecksum(s.recordPath(key), data); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.own[key] = true
	s.added += int64(len(data))
	return nil
}

// Add stores what write writes.
func (s *Store) Add(write func(io.Writer) error) (Blob, error) {
	if err := s.prepare(); err != nil {
		return Blob{}, err
	}
	temp, err := os.CreateTemp(s.dir, tempPattern)
	if err != nil {
		return Blob{}, err
	}
	hash := sha256.New()
	buffered := bufio.NewWriterSize(io.MultiWriter(temp, hash), 64<<10)
	err = errors.Join(write(buffered), buffered.Flush())
	size, seekErr := temp.Seek(0, io.SeekCurrent)
	stored := Blob{Digest: blob.Digest(hash.Sum(nil)), Size: size}
	err = errors.Join(err, seekErr, temp.Close())
	if err != nil || s.Has(stored) {
		_ = os.Remove(temp.Name())
		return stored, err
	}
	removeUnlessFile(s.Path(stored))
	if err := os.Rename(temp.Name(), s.Path(stored)); err != nil {
		_ = os.Remove(temp.Name())
		return stored, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.added += size
	return stored, nil
}

// Now returns the time by the file system's clock, to compare with a Stamp's.
func (s *Store) Now() (int64, error) {
	if err := s.prepare(); err != nil {
		return 0, err
	}
	temp, err := os.CreateTemp(s.dir, tempPattern)
	if err != nil {
		return 0, err
	}
	stamp, err := filestat.Stat(temp.Name())
	return stamp.Changed, errors.Join(err, temp.Close(), os.Remove(temp.Name()))
}

// prepare makes the folder, and keeps it out of git. It may be deleted or damaged at any time, even under a watch.
func (s *Store) prepare() error {
	state := filepath.Dir(s.dir)
	ignore := filepath.Join(state, ".gitignore")
	if _, err := filestat.Stat(ignore); err != nil {
		if err := archive.WriteFile(ignore, []byte("*\n")); err != nil {
			return fmt.Errorf("%w; make %s a folder that you can write to, or remove it", err, state)
		}
	}
	if stamp, err := filestat.Stat(s.dir); err == nil && stamp.Mode.IsDir() {
		return nil
	}
	_ = syscall.Unlink(s.dir) // Unlike os.Remove, it spares a folder that another build has just made.
	return os.MkdirAll(s.dir, 0o755)
}

// removeUnlessFile clears the way for one of the store's files, where a folder or a pipe has its name.
func removeUnlessFile(path string) {
	if stamp, err := filestat.Stat(path); err == nil && !stamp.Mode.IsRegular() {
		_ = os.RemoveAll(path) // If it stays, the write that follows says so.
	}
}

func readRecord(path string) (Record, bool) {
	var record Record
	data, ok := readWithChecksum(path)
	if !ok {
		return record, false
	}
	err := json.Unmarshal(data, &record)
	return record, err == nil
}

// writeWithChecksum writes data followed by its digest.
func writeWithChecksum(path string, data []byte) error {
	checksum := blob.Sum(data)
	removeUnlessFile(path)
	return archive.WriteFile(path, append(data, checksum[:]...))
}

func readWithChecksum(path string) ([]byte, bool) {
	data, err := textfile.Read(path, maxRecordSize)
	end := len(data) - sha256.Size
	if err != nil || end < 0 {
		return nil, false
	}
	checksum := blob.Sum(data[:end])
	return data[:end], bytes.Equal(checksum[:], data[end:])
}
