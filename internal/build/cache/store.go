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
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"skiff/internal/archive"
)

const (
	recordSuffix = ".record"
	folderSuffix = ".unpacked"
	tempPattern  = "*.tmp"
)

// A Store is a folder of records and blobs. It is safe for concurrent use, and
// several processes may share the folder.
type Store struct {
	dir   string
	cold  bool
	limit int64
	now   func() time.Time

	load, create sync.Once
	mu           sync.Mutex
	index        index
	dirty        bool
	added        int64                   // bytes since the last Flush
	own          map[archive.Digest]bool // the keys that this Store has put
}

// Open returns the store under a project's state folder, without touching it.
// A cold store ignores what earlier runs left.
func Open(state string, cold bool) *Store {
	return &Store{dir: filepath.Join(state, "cache"), cold: cold, limit: 2 << 30, now: time.Now, own: map[archive.Digest]bool{}}
}

// A Blob is a file in the store.
type Blob struct {
	Digest archive.Digest `json:",omitzero"`
	Size   int64          `json:",omitzero"`
}

// A Record is the result of some work. It holds while its blob is whole and
// its facts are true.
type Record struct {
	Blob     Blob     `json:",omitzero"`
	Unpacked int64    `json:",omitzero"` // the size of the blob's content
	Text     []string `json:",omitzero"`
	Facts    []Fact   `json:",omitzero"`
}

// Path returns where a blob is.
func (s *Store) Path(blob Blob) string { return filepath.Join(s.dir, blob.Digest.String()) }

func (s *Store) recordPath(key archive.Digest) string {
	return filepath.Join(s.dir, key.String()+recordSuffix)
}

// Get returns the record of key, if it still holds.
func (s *Store) Get(key archive.Digest) (Record, bool) {
	s.mu.Lock()
	usable := !s.cold || s.own[key]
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
	if stamp, err := Stat(path); err == nil && s.now().Sub(time.Unix(0, stamp.Modified)) > grace/2 {
		_ = os.Chtimes(path, s.now(), s.now())
	}
	return record, true
}

// Has reports whether a blob is there and whole. The zero Blob always is.
func (s *Store) Has(blob Blob) bool {
	return blob.Digest.IsZero() || s.look(Content, s.Path(blob)).Digest == blob.Digest
}

// Put saves a record under key.
func (s *Store) Put(key archive.Digest, record Record) error {
	data, err := json.Marshal(record)
	if err != nil {
		return err
	}
	if err := s.prepare(); err != nil {
		return err
	}
	if err := writeSealed(s.recordPath(key), data); err != nil {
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
	blob := Blob{archive.Digest(hash.Sum(nil)), size}
	if err = errors.Join(err, seekErr, temp.Close()); err == nil && !s.Has(blob) {
		if err = os.Rename(temp.Name(), s.Path(blob)); err == nil {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.added += size
			return blob, nil
		}
	}
	_ = os.Remove(temp.Name())
	return blob, err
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
	stamp, err := Stat(temp.Name())
	return stamp.Changed, errors.Join(err, temp.Close(), os.Remove(temp.Name()))
}

// prepare makes the folder. It may be deleted at any time, even under a watch.
func (s *Store) prepare() (err error) {
	create := func() {
		ignore := filepath.Join(filepath.Dir(s.dir), ".gitignore")
		if _, err = os.Stat(ignore); err != nil {
			err = archive.WriteFile(ignore, []byte("*\n"))
		}
		err = errors.Join(err, os.MkdirAll(s.dir, 0o755))
	}
	s.create.Do(create)
	if _, missing := Stat(s.dir); errors.Is(missing, fs.ErrNotExist) {
		create()
	}
	return err
}

func readRecord(path string) (record Record, ok bool) {
	data, ok := readSealed(path)
	return record, ok && json.Unmarshal(data, &record) == nil
}

// writeSealed writes data followed by its digest.
func writeSealed(path string, data []byte) error {
	seal := archive.Sum(data)
	return archive.WriteFile(path, append(data, seal[:]...))
}

func readSealed(path string) ([]byte, bool) {
	data, err := os.ReadFile(path)
	end := len(data) - sha256.Size
	if err != nil || end < 0 {
		return nil, false
	}
	seal := archive.Sum(data[:end])
	return data[:end], bytes.Equal(seal[:], data[end:])
}
