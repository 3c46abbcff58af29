package sandbox

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"sync"

	"skiff/internal/blob"
	"skiff/internal/sandbox/cloudformation"
	"skiff/internal/sandbox/wire"
)

// A store keeps an account, in a folder or only in memory.
type store struct {
	services  []wire.Service
	providers map[string]wire.Provider

	mu    sync.Mutex
	file  *stateFile // nil in memory
	state wire.State
	blobs *wire.Blobs
}

func openStore(dir string, services []wire.Service) (*store, error) {
	s := &store{services: services, providers: map[string]wire.Provider{}}
	for _, service := range services {
		maps.Copy(s.providers, service.Providers)
	}
	if dir == "" {
		s.state = wire.State{}
		s.blobs = wire.NewBlobs("")
		return s, nil
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	s.file = &stateFile{dir: dir}
	s.blobs = wire.NewBlobs(dir)
	return s, s.use(context.Background(), func(*wire.Account) error { return nil })
}

// use gives f the account to itself, across processes, and saves what f changed
// even if it failed.
func (s *store) use(ctx context.Context, f func(*wire.Account) error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.file == nil {
		return f(s.account())
	}
	lock, err := s.file.lock(ctx)
	if err != nil {
		return fmt.Errorf("lock the sandbox in %s: %w", s.file.dir, err)
	}
	defer func() { _ = lock.Close() }()
	if err := s.file.load(&s.state); err != nil {
		return err
	}
	account := s.account()
	if s.file.isOld {
		cloudformation.Adopt(account)
		s.file.isOld = false
	}
	err = f(account)
	if account.Err != nil {
		s.file.forget()
		return wire.Damaged(s.file.dir, account.Err)
	}
	if account.Changed {
		if err := s.file.save(s.state); err != nil {
			return fmt.Errorf("save the sandbox: %w", err)
		}
	}
	return err
}

func (s *store) account() *wire.Account {
	return &wire.Account{State: s.state, Blobs: s.blobs, Providers: s.providers}
}

// copyTo fills a store that is not in use yet. Both are in memory.
func (s *store) copyTo(ctx context.Context, other *store) error {
	return s.use(ctx, func(a *wire.Account) (err error) {
		other.blobs = a.Blobs.Clone()
		other.state, err = a.State.Clone()
		return err
	})
}

// removeUnusedBlobs frees the content that was overwritten or deleted.
func (s *store) removeUnusedBlobs(ctx context.Context) error {
	return s.use(ctx, func(a *wire.Account) error {
		used := map[blob.Digest]bool{}
		for _, service := range s.services {
			if service.BlobsInUse == nil {
				continue
			}
			for _, digest := range service.BlobsInUse(a) {
				used[digest] = true
			}
		}
		if a.Err != nil {
			return a.Err // what could not be read may refer to any of them
		}
		return a.Blobs.KeepOnly(used)
	})
}

func (s *store) close(ctx context.Context) error {
	if s.file == nil {
		return nil
	}
	if _, err := os.Stat(s.file.dir); err != nil {
		return nil // deleted, and not to be made again
	}
	return s.removeUnusedBlobs(ctx)
}
