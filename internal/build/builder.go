// Package build turns source folders into Lambda artifacts, from their true
// inputs and never twice. It knows nothing of templates or AWS.
//
// Each subpackage that is named for a language or a tool has a [Toolchain]. That
// reads the disk through the [Job]'s trace and returns [Contents]: files that ship
// as they are, and at most one costly [Step], whose [Recipe] lists its inputs and
// gives its key. This package then assembles the zips from whatever the cache,
// or the caller, already has.
package build

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/semaphore"
	"golang.org/x/sync/singleflight"

	"skiff/internal/blob"
	"skiff/internal/build/cache"
	"skiff/internal/build/paths"
	"skiff/internal/cpu"
	"skiff/telemetry"
)

// Options are the settings that all builds of a run share.
type Options struct {
	Toolchains Toolchains

	Dir  string // the project's .skiff folder
	Root string // the root template's folder
	// Own has the absolute paths of files that skiff writes, which never ship.
	Own []string

	NoCache      bool // ignore what earlier runs built, and what is live
	InSource     bool // run tools in the source folder, not in a copy
	UseContainer bool // run tools in a build image
	Debug        bool // compile for a debugger
	ForHost      bool // compile Go for this machine, not for Lambda

	Events *telemetry.Stream
}

// A Builder makes artifacts. It is safe for concurrent use.
type Builder struct {
	options Options
	name    string // tells its resources from those of others on the same cache
	*shared
}

// shared is what the Builders on one cache share.
type shared struct {
	store   *cache.Store
	flights singleflight.Group

	// Separate bounds, so that slow tools do not hold up cheap zips.
	toolSlots  *semaphore.Weighted
	querySlots *semaphore.Weighted
	fileSlots  *semaphore.Weighted

	locks           SourceLocks
	dotenvNotice    sync.Once
	usesEditorFiles atomic.Bool

	mu       sync.Mutex
	latest   map[string][]string // the files last returned for each resource
	warned   map[string][]string // and the warnings last given for it
	lastRuns map[blob.Digest]sourceRun
}

// SourceLocks keep builds that share a source tree from reading it while a tool writes it.
type SourceLocks struct {
	Steps   sync.RWMutex // written by an install or a compile in the source
	Scripts sync.RWMutex // written by a package's own scripts
}

// New returns a Builder. It touches no file.
func New(options Options) *Builder {
	cores := int64(cpu.Cores())
	return &Builder{options: options, shared: &shared{
		store:      cache.Open(options.Dir, options.NoCache),
		toolSlots:  semaphore.NewWeighted(max(cores, 2)),
		querySlots: semaphore.NewWeighted(max(cores, 2)),
		fileSlots:  semaphore.NewWeighted(min(2*cores, 8)),
		latest:     map[string][]string{},
		warned:     map[string][]string{},
		lastRuns:   map[blob.Digest]sourceRun{},
	}}
}

// For returns a Builder for one stack of an app, with b's cache and bounds.
func (b *Builder) For(name string, options Options) *Builder {
	options.Dir = b.options.Dir
	if paths.Within(options.Root, b.options.Root) {
		options.Root = b.options.Root
	}
	return &Builder{options: options, name: name + "/", shared: b.shared}
}

// Build makes the artifact that spec describes, or finds it in the cache.
//
// Before an install or a compile it asks known, if not nil, whether an artifact
// with that key is already live. If so, the blob has that digest and no File.
func (b *Builder) Build(ctx context.Context, spec Spec, known func(key string) (blob.Digest, bool)) (Result, error) {
	j := &Job{Spec: spec, Options: &b.options, Cache: b.store, Locks: &b.locks, builder: b, named: spec.Source}
	if !b.options.NoCache {
		j.known = known
	}
	result, err := j.buildWithRetries(ctx)
	if j.reportEnd != nil {
		j.reportEnd("built", err)
	}
	if err != nil {
		return Result{Inputs: j.inputs()}, err
	}
	result.Inputs = j.inputs()
	files := []string{result.Code.File}
	if result.Dependencies != nil {
		files = append(files, result.Dependencies.File)
	}
	b.mu.Lock()
	b.latest[b.name+spec.Path] = files
	warned := b.warned[b.name+spec.Path]
	b.warned[b.name+spec.Path] = j.warnings
	b.mu.Unlock()
	for _, warning := range j.warnings {
		if !slices.Contains(warned, warning) { // A watch does not repeat it on each save.
			b.options.Events.Warnf("%s: %s", spec.Path, warning)
		}
	}
	return result, nil
}

// SaveCache saves what the next run can use, and trims the cache to its bound.
// The file last returned for each resource stays.
func (b *Builder) SaveCache() error {
	var keep []string
	b.mu.Lock()
	for _, files := range b.latest {
		keep = append(keep, files...)
	}
	b.mu.Unlock()
	if err := b.store.Flush(keep); err != nil {
		return fmt.Errorf("save the build cache in %s: %w", b.options.Dir, err)
	}
	return nil
}
