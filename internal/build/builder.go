// Package build turns source folders into Lambda artifacts, from their true
// inputs and never twice. It knows nothing of templates or AWS.
//
// A workflow reads the disk through a trace and returns a plan: files that ship
// as they are, and at most one costly step, named by a key that a recipe draws
// from the step's inputs. The plan is then assembled from whatever the cache,
// or the caller, already has.
package build

import (
	"context"
	"fmt"
	"runtime"
	"sync"

	"golang.org/x/sync/singleflight"

	"skiff/internal/archive"
	"skiff/internal/build/cache"
	"skiff/telemetry"
)

// Options are the settings that all builds of a run share.
type Options struct {
	Dir  string // the project's .skiff folder
	Root string // the root template's folder
	// Own has the absolute paths of files that skiff writes, which never ship.
	Own []string

	NoCache      bool // ignore what earlier runs built, and what is live
	InSource     bool // run tools in the source folder, not in a copy
	UseContainer bool // run tools in a build image
	Debug        bool // compile for a debugger

	Events *telemetry.Stream
}

// A Builder makes artifacts. It is safe for concurrent use.
type Builder struct {
	options Options
	store   *cache.Store
	flights singleflight.Group

	// Separate bounds, so that slow tools do not hold up cheap zips.
	tools, probes, packs limiter

	// Builds that share a source tree must not read it while another writes it.
	installing, preparing sync.RWMutex

	dotenv sync.Once
	mu     sync.Mutex
	latest map[string][]string // the files last returned for each resource
	reruns map[archive.Digest]rerun
}

// New returns a Builder. It touches no file.
func New(options Options) *Builder {
	cores := runtime.GOMAXPROCS(0)
	return &Builder{
		options: options,
		store:   cache.Open(options.Dir, options.NoCache),
		tools:   make(limiter, max(cores, 2)),
		probes:  make(limiter, max(cores, 2)),
		packs:   make(limiter, min(2*cores, 8)),
		latest:  map[string][]string{},
		reruns:  map[archive.Digest]rerun{},
	}
}

// Build makes the artifact that spec describes, or finds it in the cache.
//
// Before an install or a compile it asks known, if not nil, whether an artifact
// with that key is already live. If so, the Artifact has that digest and no File.
func (b *Builder) Build(ctx context.Context, spec Spec, known func(key string) (archive.Digest, bool)) (result Result, err error) {
	j := &job{Builder: b, spec: spec, known: known}
	if b.options.NoCache {
		j.known = nil
	}
	result, err = j.retry(ctx)
	if j.end != nil {
		j.end("built", err)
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
	defer b.mu.Unlock()
	b.latest[spec.Path] = files
	return result, nil
}

// Close saves what the next run can use, and trims the cache to its bound. The
// Builder stays usable, and so does the file last returned for each resource.
func (b *Builder) Close() error {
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

// Junk reports whether a file name is that of an editor's swap or backup file.
func Junk(name string) bool { return cache.Junk(name) }

// A limiter bounds how much of one sort of work runs at once.
type limiter chan struct{}

func (l limiter) acquire(ctx context.Context) error {
	select {
	case l <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (l limiter) release() { <-l }
