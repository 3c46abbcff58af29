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
	"skiff/internal/async"
	"skiff/internal/awsclient"
)

// A Store is one stack's record in S3. It is safe for concurrent use.
type Store struct {
	// ByDeploy goes into each record that is written. Set it before any is.
	ByDeploy bool

	object object

	mu      sync.Mutex
	last    snapshot
	readErr error
	to      Binding
}

// A Binding says which stack a record is about, as last changed when.
type Binding struct {
	StackID string
	Changed time.Time
}

// Open starts to read the record in a stack's folder. The store's methods wait
// for that read. A folder with no bucket has no record.
func Open(ctx context.Context, store *artifact.Store, folder artifact.Folder, to Binding) *Store {
	s := &Store{object: object{store, folder.Bucket, folder.Key("record.json"), recordVersion}, to: to}
	if folder.Bucket != "" {
		s.mu.Lock()
		async.Go(ctx, func() {
			defer s.mu.Unlock()
			s.last, s.readErr = s.object.read(ctx)
		})
	}
	return s
}

// Reload starts to read what others have written since. If that fails, the record stays as it was read.
func (s *Store) Reload(ctx context.Context) {
	s.mu.Lock()
	async.Go(ctx, func() {
		defer s.mu.Unlock()
		if found, err := s.object.read(ctx); err == nil && found.etag != "" {
			s.last = found
			s.readErr = nil
		}
	})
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

// Bind says what the record is now about.
func (s *Store) Bind(to Binding) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.to = to
}

// Synced reports whether the stored record is about the bound stack.
func (s *Store) Synced() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.to.StackID != "" && s.stored().StackID == s.to.StackID
}

// MeantForSync reports whether a sync, and not just a deploy, was the last to write about the bound stack.
func (s *Store) MeantForSync() bool { return s.Synced() && !s.Record().ByDeploy }

// Record returns a copy of the record, with only what holds for the bound stack.
func (s *Store) Record() Record {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.decode()
}

func (s *Store) decode() Record {
	record := s.stored()
	record.bind(s.to.StackID, s.to.Changed)
	record.Version = record.oldestVersion()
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
		record.ByDeploy = s.ByDeploy
		record.Version = record.oldestVersion()
		data, err := json.Marshal(record)
		if err != nil || bytes.Equal(data, s.last.data) {
			return err
		}
		etag, err := s.object.write(ctx, data, s.last.etag)
		if err == nil {
			s.last = snapshot{data: data, etag: etag}
			s.readErr = nil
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

// Stored returns what the record in S3 is about, whatever the store is bound to.
func (s *Store) Stored() Binding {
	s.mu.Lock()
	defer s.mu.Unlock()
	record := s.stored()
	return Binding{StackID: record.StackID, Changed: record.Deploy.Changed}
}
