package build

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"skiff/internal/archive"
	"skiff/internal/blob"
	"skiff/internal/build/cache"
	"skiff/internal/build/paths"
	"skiff/telemetry"
)

// A Job is one call of Build, as a toolchain sees it.
type Job struct {
	Spec    Spec
	Options *Options
	Trace   *cache.Trace // reads the disk, and notes each input
	Cache   *cache.Store
	Locks   *SourceLocks

	builder   *Builder
	named     string // the source as the template names it; Spec has where that leads
	known     func(key string) (blob.Digest, bool)
	warnings  []string
	reportEnd func(message string, err error) // set once there is real work
}

// buildWithRetries starts again if a file changes meanwhile. The longest
// pause outlasts a tick of the coarsest file system's clock.
func (j *Job) buildWithRetries(ctx context.Context) (Result, error) {
	for pause := 5 * time.Millisecond; ; pause *= 4 {
		result, err := j.build(ctx)
		if !j.isTransient(err) {
			return result, err
		}
		if pause > 2*time.Second {
			return result, fmt.Errorf("%w, time after time; stop what writes to it, or list it in %s", err, IgnoreFile)
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return Result{}, ctx.Err()
		}
	}
}

// isTransient reports whether another try may succeed: an input changed, the cache
// lost a file, or the work was shared with a caller who gave up.
func (j *Job) isTransient(err error) bool {
	lostFromCache := errors.Is(err, fs.ErrNotExist) && strings.Contains(err.Error(), j.Cache.Dir())
	return lostFromCache || errors.Is(err, archive.ErrChanged) || errors.Is(err, context.Canceled)
}

func (j *Job) build(ctx context.Context) (Result, error) {
	j.Trace = j.Cache.Trace()
	j.warnings = nil
	result, err := j.buildAndCheck(ctx)
	return result, cmp.Or(j.Trace.Err(), err) // A refused file is the cause of whatever followed.
}

func (j *Job) buildAndCheck(ctx context.Context) (Result, error) {
	if j.Spec.Kind == Folder {
		return j.buildFolder(ctx)
	}
	j.followSource()
	toolchain, err := j.toolchain()
	if err != nil {
		return Result{}, err
	}
	contents, err := toolchain(ctx, j)
	if err != nil {
		return Result{}, err
	}
	j.markPrograms(contents.Files)
	if err := j.checkSourceBinaries(contents.Files); err != nil {
		return Result{}, err
	}
	result, err := j.assemble(ctx, contents)
	if err != nil {
		return Result{}, err
	}
	return result, j.checkHandler(contents.Files, result)
}

// followSource moves to the folder that a link leads to, since a manifest's relative paths start there.
// Links above the project do not count.
func (j *Job) followSource() {
	j.Spec.Source = j.named
	target, err := filepath.EvalSymlinks(j.named)
	if err != nil || target == j.named || j.named == "" || !paths.IsDir(target) {
		return
	}
	if root, err := filepath.EvalSymlinks(j.Options.Root); err == nil {
		// Unless the root is itself a link, this holds for a folder beside it too.
		inProject := filepath.Join(j.Options.Root, paths.Relative(root, target))
		if same, _ := filepath.EvalSymlinks(inProject); same == target {
			target = inProject
		}
	}
	j.Trace.Track(cache.Place, j.named)
	j.Spec.Source = target
}

// ShouldAskLive reports whether a live artifact could spare the work that key names.
// With that work in the cache, what is left to do is cheaper than asking.
func (j *Job) ShouldAskLive(key blob.Digest) bool {
	if j.known == nil {
		return false
	}
	_, cached := j.Cache.Get(key)
	return !cached
}

// Live returns the artifact of key, without a file, if the caller knows it to be
// live. Call it only if ShouldAskLive says so.
func (j *Job) Live(key string) (blob.Blob, bool) {
	digest, ok := j.known(key)
	return blob.Blob{Digest: digest, BuildKey: key}, ok
}

// ReportStart reports that this build is not a cache hit.
func (j *Job) ReportStart() {
	if j.reportEnd == nil {
		j.reportEnd = j.Options.Events.Start(telemetry.Build, j.Spec.Path)
	}
}

// Warnf adds a warning about the artifact, which is shown if the build succeeds.
func (j *Job) Warnf(format string, args ...any) {
	if warning := fmt.Sprintf(format, args...); !slices.Contains(j.warnings, warning) {
		j.warnings = append(j.warnings, warning)
	}
}
