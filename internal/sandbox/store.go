package sandbox

import (
	"bytes"
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"skiff/internal/archive"
)

const (
	formatVersion = 1
	lockTimeout   = time.Minute
)

// A stateFile is an account on disk.
//
// NoEcho values flow into any property, and must come back as they were, so the
// whole account is encrypted. The key lies beside it: that keeps secrets out of
// searches, logs and a copy of this file, but not from who can read the key.
type stateFile struct {
	Version int    `json:"version"`
	Sealed  []byte `json:"sealed"`
}

// A store keeps an account, in a folder or only in memory.
type store struct {
	dir string

	mu      sync.Mutex
	blobs   blobs
	account *account
	saved   []byte // the file that account stands for
	sealer  cipher.AEAD
}

func openStore(dir string) (*store, error) {
	s := &store{account: &account{}}
	if dir != "" {
		var err error
		if s.dir, err = filepath.Abs(dir); err != nil {
			return nil, err
		}
	}
	s.blobs.root = s.dir
	return s, s.use(context.Background(), func(*account) error { return nil })
}

// use gives f the account to itself, across processes, and saves what f changed
// even if it failed.
func (s *store) use(ctx context.Context, f func(*account) error) (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.dir != "" {
		lock, err := s.lock(ctx)
		if err != nil {
			return fmt.Errorf("lock the sandbox in %s: %w", s.dir, err)
		}
		defer func() { _ = lock.Close() }()
		if err := s.load(); err != nil {
			return err
		}
	}
	s.account.blobs, s.account.changed = &s.blobs, false
	if err = f(s.account); s.dir != "" && s.account.changed {
		if err := s.save(); err != nil {
			return fmt.Errorf("save the sandbox: %w", err)
		}
	}
	return err
}

func (s *store) path(name string) string { return filepath.Join(s.dir, name) }

func (s *store) lock(ctx context.Context) (*flock.Flock, error) {
	if err := os.MkdirAll(s.dir, 0o755); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, lockTimeout)
	defer cancel()
	lock := flock.New(s.path("lock"))
	_, err := lock.TryLockContext(ctx, time.Millisecond)
	return lock, err
}

func (s *store) load() error {
	data, err := os.ReadFile(s.path("state.json"))
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return s.create()
	case err != nil || s.saved != nil && bytes.Equal(data, s.saved):
		return err
	}
	var file stateFile
	if err = json.Unmarshal(data, &file); file.Version > formatVersion {
		return fmt.Errorf("the sandbox in %s has format %d, and this skiff reads up to %d; upgrade skiff, or delete that folder to start again",
			s.dir, file.Version, formatVersion)
	}
	if err == nil {
		err = s.unseal(file.Sealed)
	}
	if err != nil {
		return damaged(s.dir, err)
	}
	s.saved = data
	return nil
}

func damaged(dir string, cause error) error {
	return fmt.Errorf("the sandbox in %s is damaged: %w; delete that folder to start again", dir, cause)
}

func (s *store) create() error {
	key := make([]byte, 32)
	rand.Read(key)
	s.account = &account{}
	err := errors.Join(archive.WriteFile(s.path(".gitignore"), []byte("*\n")), os.WriteFile(s.path("key"), key, 0o600), s.readKey())
	if err != nil {
		return err
	}
	return s.save()
}

func (s *store) readKey() error {
	key, err := os.ReadFile(s.path("key"))
	if err != nil {
		return err
	}
	block, err := aes.NewCipher(key)
	if err == nil {
		s.sealer, err = cipher.NewGCMWithRandomNonce(block)
	}
	return err
}

func (s *store) unseal(sealed []byte) error {
	s.account, s.saved = &account{}, nil
	if err := s.readKey(); err != nil {
		return err
	}
	plain, err := s.sealer.Open(nil, nil, sealed, nil)
	if err != nil {
		return err
	}
	return json.Unmarshal(plain, s.account)
}

func (s *store) save() error {
	s.saved = nil // so that after a failure the account is read again
	plain, err := json.Marshal(s.account)
	if err != nil {
		return err
	}
	data, err := json.Marshal(stateFile{formatVersion, s.sealer.Seal(nil, nil, plain, nil)})
	if err == nil {
		err = archive.WriteFile(s.path("state.json"), data)
	}
	if err == nil {
		s.saved = data
	}
	return err
}

// close frees the disk of the content that was overwritten or deleted.
func (s *store) close(ctx context.Context) error {
	if _, err := os.Stat(s.dir); err != nil {
		return nil // in memory, or deleted and not to be made again
	}
	return s.use(ctx, func(a *account) error { return s.blobs.keepOnly(a.blobsInUse()) })
}
