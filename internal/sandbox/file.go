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
	"time"

	"github.com/gofrs/flock"

	"skiff/internal/archive"
	"skiff/internal/sandbox/wire"
)

const (
	// formatVersion 2 only adds to 1: some fields, and the state of resources that had
	// only an id. A skiff that reads only 1 would drop the fields, and the code that they refer to.
	formatVersion = 2
	lockTimeout   = time.Minute
)

// A stateFile is an account's state on disk.
//
// NoEcho values flow into any property, and must come back as they were, so the
// whole state is encrypted. The key lies beside it: that keeps secrets out of
// searches, logs and a copy of this file, but not from who can read the key.
type stateFile struct {
	isOld  bool // what was loaded has an earlier format, and is yet to be migrated
	dir    string
	cipher cipher.AEAD
	loaded []byte // the content that the state in memory stands for
}

// An envelope is the content of state.json.
type envelope struct {
	Version   int    `json:"version"`
	Encrypted []byte `json:"sealed"`
}

func (f *stateFile) path(name string) string { return filepath.Join(f.dir, name) }

func (f *stateFile) lock(ctx context.Context) (*flock.Flock, error) {
	if err := os.MkdirAll(f.dir, 0o755); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, lockTimeout)
	defer cancel()
	lock := flock.New(f.path("lock"))
	_, err := lock.TryLockContext(ctx, time.Millisecond)
	return lock, err
}

// forget makes the next load decode the file, even if it has not changed.
func (f *stateFile) forget() { f.loaded = nil }

// load brings state up to date with the file, which it creates if need be.
func (f *stateFile) load(state *wire.State) error {
	data, err := os.ReadFile(f.path("state.json"))
	switch {
	case errors.Is(err, fs.ErrNotExist):
		*state = wire.State{}
		return f.create()
	case err != nil:
		return err
	case f.loaded != nil && bytes.Equal(data, f.loaded):
		return nil
	}
	f.forget()
	var e envelope
	err = json.Unmarshal(data, &e)
	if e.Version > formatVersion { // whether or not the rest could be read
		const format = "the sandbox in %s has format %d, and this skiff reads up to %d; " +
			"upgrade skiff, or delete that folder to start again"
		return fmt.Errorf(format, f.dir, e.Version, formatVersion)
	}
	if err == nil {
		err = f.decrypt(e.Encrypted, state)
	}
	if err != nil {
		return wire.Damaged(f.dir, err)
	}
	f.loaded = data
	f.isOld = e.Version < formatVersion
	return nil
}

func (f *stateFile) create() error {
	if err := archive.WriteFile(f.path(".gitignore"), []byte("*\n")); err != nil {
		return err
	}
	key := make([]byte, 32)
	rand.Read(key)
	if err := os.WriteFile(f.path("key"), key, 0o600); err != nil {
		return err
	}
	if err := f.readKey(); err != nil {
		return err
	}
	return f.save(wire.State{})
}

func (f *stateFile) readKey() error {
	key, err := os.ReadFile(f.path("key"))
	if err != nil {
		return err
	}
	block, err := aes.NewCipher(key)
	if err != nil {
		return err
	}
	f.cipher, err = cipher.NewGCMWithRandomNonce(block)
	return err
}

func (f *stateFile) decrypt(encrypted []byte, state *wire.State) error {
	if err := f.readKey(); err != nil {
		return err
	}
	plain, err := f.cipher.Open(nil, nil, encrypted, nil)
	if err != nil {
		return err
	}
	return state.UnmarshalJSON(plain)
}

func (f *stateFile) save(state wire.State) error {
	f.forget() // in case this fails
	plain, err := json.Marshal(state)
	if err != nil {
		return err
	}
	data, err := json.Marshal(envelope{Version: formatVersion, Encrypted: f.cipher.Seal(nil, nil, plain, nil)})
	if err != nil {
		return err
	}
	if err := archive.WriteFile(f.path("state.json"), data); err != nil {
		return err
	}
	f.loaded = data
	return nil
}
