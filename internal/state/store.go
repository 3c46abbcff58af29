package state

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"skiff/internal/artifact"
	"skiff/internal/awsclient"
)

// A Store is one stack's record in S3. It is safe for concurrent use.
type Store struct {
	object object

	mu      sync.Mutex
	last    snapshot
	readErr error
	stackID string
	changed time.Time
}

// Open starts to read the record in a stack's folder, and binds it. The store's
// methods wait for that read. A folder with no bucket has no record.
func Open(ctx context.Context, store *artifact.Store, folder artifact.Folder, stackID string, changed time.Time) *Store {
	s := &Store{object: object{store, folder.Bucket, folder.Key("record.json")}, stackID: stackID, changed: changed}
	if folder.Bucket != "" {
		s.mu.Lock()
		go func() {
			defer s.mu.Unlock()
			s.last, s.readErr = s.object.read(ctx)
		}()
	}
	return s
}

// Err returns why the record could not be read.
func (s *Store) Err() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.readErr
}

// Outdated reports whether someone else may have written the record since it was read.
func (s *Store) Outdated(ctx context.Context) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	found, err := s.object.read(ctx)
	return found.etag != s.last.etag || (err == nil) != (s.readErr == nil)
}

// Bind says which stack, as last changed when, the record is now about.
func (s *Store) Bind(stackID string, changed time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stackID, s.changed = stackID, changed
}

// Synced reports whether the stored record is about the bound stack.
func (s *Store) Synced() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.stackID != "" && s.stored().StackID == s.stackID
}

// Record returns a copy of the record, with only what holds for the bound stack.
func (s *Store) Record() Record {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.decode()
}

func (s *Store) decode() Record {
	record := s.stored()
	record.Version = formatVersion
	record.bind(s.stackID, s.changed)
	return record
}

// stored returns the record as it is in S3. A missing or damaged one is empty.
func (s *Store) stored() (record Record) {
	if json.Unmarshal(s.last.data, &record) != nil {
		return Record{}
	}
	return record
}

// Exists reports whether a record is stored, about whichever stack.
func (s *Store) Exists() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.last.etag != ""
}

// Update edits the record and writes it, unless the edit changes nothing. If
// another writer came between, the edit is made again on what they wrote.
func (s *Store) Update(ctx context.Context, edit func(*Record)) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for range 5 {
		record := s.decode()
		edit(&record)
		data, err := json.Marshal(record)
		if err != nil || bytes.Equal(data, s.last.data) {
			return err
		}
		etag, err := s.object.write(ctx, data, s.last.etag)
		if err == nil {
			s.last, s.readErr = snapshot{data: data, etag: etag}, nil
		}
		if !errors.Is(err, errRaced) {
			return err
		}
		found, err := s.object.read(ctx)
		if err != nil {
			return err
		}
		s.last = found
	}
	return fmt.Errorf("write %s: %w", s.object, awsclient.ErrChanged)
}

// Remove deletes the record.
func (s *Store) Remove(ctx context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.last.etag == "" {
		return nil
	}
	return s.object.remove(ctx, s.last.etag)
}
