package build

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"skiff/internal/archive"
	"skiff/internal/build/cache"
	"skiff/telemetry"
)

// A job is one call of Build.
type job struct {
	*Builder
	spec  Spec
	known func(key string) (archive.Digest, bool)
	trace *cache.Trace
	end   func(message string, err error) // set once there is real work
}

// retry builds, and starts again if a file changes meanwhile. The longest
// pause outlasts a tick of the coarsest file system's clock.
func (j *job) retry(ctx context.Context) (Result, error) {
	for pause := 5 * time.Millisecond; ; pause *= 4 {
		result, err := j.build(ctx)
		// Work that was shared with a caller who gave up is done again, too.
		if !errors.Is(err, archive.ErrChanged) && !errors.Is(err, context.Canceled) {
			return result, err
		}
		if pause > 2*time.Second {
			return result, fmt.Errorf("%w, time after time; stop what writes to it, or list it in %s", err, ignoreFile)
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return Result{}, ctx.Err()
		}
	}
}

func (j *job) build(ctx context.Context) (Result, error) {
	j.trace = j.store.Trace()
	flow, err := j.workflow()
	if err != nil {
		return Result{}, err
	}
	p, err := flow(ctx, j)
	if err != nil {
		return Result{}, err
	}
	return j.assemble(ctx, p)
}

// worthAsking reports whether a live artifact could spare the work that key names.
// With that work in the cache, what is left to do is cheaper than asking.
func (j *job) worthAsking(key archive.Digest) bool {
	if j.known == nil {
		return false
	}
	_, cached := j.store.Get(key)
	return !cached
}

// live returns the artifact of key, without a file, if the caller knows it to be live.
func (j *job) live(key string) (Artifact, bool) {
	digest, ok := j.known(key)
	return Artifact{Digest: digest, Key: key}, ok
}

// announce reports that this build is not a cache hit.
func (j *job) announce() {
	if j.end == nil {
		j.end = j.options.Events.Start(telemetry.Build, j.spec.Path)
	}
}

// inputs returns the paths that watch must follow for this build.
func (j *job) inputs() []string {
	facts := j.trace.Facts()
	listed := map[string]bool{}
	for _, fact := range facts {
		if fact.Kind == cache.Listing && !fact.Quiet {
			listed[fact.Path] = true
		}
	}
	const installed = string(filepath.Separator) + "node_modules" + string(filepath.Separator)
	var paths []string
	for _, fact := range facts {
		covered := fact.Kind != cache.Listing && listed[filepath.Dir(fact.Path)]
		if !fact.Quiet && !covered && !within(fact.Path, j.options.Dir) &&
			!strings.Contains(strings.TrimPrefix(fact.Path, j.spec.Source), installed) {
			paths = append(paths, fact.Path)
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}
