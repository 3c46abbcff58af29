package cache

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

const (
	indexName = "index"
	lockName  = "lock"

	// What was used this recently is never trimmed: a run may be uploading it.
	grace    = 20 * time.Minute
	keepDays = 30
)

// An index is the part of a store that is kept in memory.
type index struct {
	Files   map[string]hashed
	Trimmed int64 // the day of the last trim
	Added   int64 // bytes since then
}

func (s *Store) readIndex() index {
	empty := index{Files: map[string]hashed{}}
	data, ok := readWithChecksum(filepath.Join(s.dir, indexName))
	if !ok {
		return empty
	}
	var saved index
	err := gob.NewDecoder(bytes.NewReader(data)).Decode(&saved)
	if err != nil || saved.Files == nil {
		return empty
	}
	return saved
}

func (s *Store) loadIndex() {
	if s.ignoreEarlier {
		s.index.Files = map[string]hashed{}
		return
	}
	s.index = s.readIndex()
}

// Flush saves the index, and trims the store to its bound but for the blobs at
// the paths in keep. The store stays usable.
func (s *Store) Flush(keep []string) error {
	s.load.Do(s.loadIndex)
	s.mu.Lock()
	if !s.dirty && s.added == 0 {
		s.mu.Unlock()
		return nil
	}
	files := maps.Clone(s.index.Files)
	added := s.added
	s.dirty = false
	s.added = 0
	s.mu.Unlock()

	if err := s.prepare(); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	lockPath := filepath.Join(s.dir, lockName)
	removeUnlessFile(lockPath)
	lock := flock.New(lockPath)
	_, err := lock.TryLockContext(ctx, 5*time.Millisecond)
	if errors.Is(err, context.DeadlineExceeded) {
		return nil // An index that is not saved costs only some hashing.
	}
	if err != nil {
		return err
	}
	defer func() { _ = lock.Unlock() }()

	merged := s.readIndex()
	today := day(s.now())
	maps.Copy(merged.Files, files)
	maps.DeleteFunc(merged.Files, func(_ string, file hashed) bool { return file.Used < today-keepDays })
	merged.Added += added
	if merged.Trimmed != today || merged.Added > s.limit/16 {
		if err := s.trim(keep); err != nil {
			return err
		}
		merged.Trimmed = today
		merged.Added = 0
	}
	var data bytes.Buffer
	if err := gob.NewEncoder(&data).Encode(merged); err != nil {
		return err
	}
	return writeWithChecksum(filepath.Join(s.dir, indexName), data.Bytes())
}

// trim keeps the most recently used records, with their blobs, up to the limit.
func (s *Store) trim(keep []string) error {
	listing, err := os.ReadDir(s.dir)
	if err != nil {
		return err
	}
	var files []fs.FileInfo
	for _, entry := range listing {
		if info, err := entry.Info(); err == nil {
			files = append(files, info)
		}
	}
	slices.SortFunc(files, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })

	kept := map[string]bool{indexName: true, lockName: true}
	for _, path := range keep {
		kept[filepath.Base(path)] = true
	}
	var total int64
	for _, file := range files {
		age := s.now().Sub(file.ModTime())
		if !strings.HasSuffix(file.Name(), recordSuffix) || age > keepDays*24*time.Hour {
			continue
		}
		if total > s.limit && age > grace {
			break
		}
		record, _ := readRecord(filepath.Join(s.dir, file.Name()))
		stored := record.Blob.Digest.String()
		total += file.Size()
		if !kept[stored] {
			total += record.Blob.Size
		}
		if total <= s.limit || age <= grace {
			kept[file.Name()] = true
			kept[stored] = true
		}
	}
	for _, file := range files {
		if !kept[strings.TrimSuffix(file.Name(), folderSuffix)] && s.now().Sub(file.ModTime()) > grace {
			_ = os.RemoveAll(filepath.Join(s.dir, file.Name())) // The next trim tries again.
		}
	}
	return nil
}
