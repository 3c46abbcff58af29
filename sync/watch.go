package sync

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"sync"
	"time"

	"skiff/internal/archive"
	"skiff/internal/build"
	"skiff/internal/deploy"
	"skiff/internal/project"
	"skiff/internal/watch"
	"skiff/telemetry"
)

// Watch syncs, and again whenever an input changes, until ctx ends; a round in
// flight then finishes. Each round ends with a RoundEnd event, and no error
// but one at the very start ends the watch.
//
// It calls open at the start, when a settings file changes, and before it
// tries a failed round again, so that new credentials are read.
func Watch(ctx context.Context, events *telemetry.Stream, open func(context.Context) (*Executor, WatchOptions, error)) error {
	w := &watcher{open: open, events: events, first: true}
	if err := w.reopen(ctx); err != nil {
		return err
	}
	own := absolute(w.executor.options.Build.Ignore)
	files, err := watch.NewFiles(w.options.Poll, func(path string) bool {
		name := filepath.Base(path)
		return build.Junk(name) || name == ".skiff" || name == ".git" || slices.Contains(own, path)
	})
	if err != nil {
		return err
	}
	defer files.Close()
	watch.Run(ctx, files, w.load, func(err error) {
		events.Emit(telemetry.Event{Type: telemetry.RoundEnd, Error: err.Error()})
	})
	return nil
}

// A watcher is what stays warm between rounds.
type watcher struct {
	open   func(context.Context) (*Executor, WatchOptions, error)
	events *telemetry.Stream

	// Of loads, which run beside rounds:
	executor *Executor
	options  WatchOptions
	settings archive.Digest

	// Of rounds:
	first  bool
	last   *round
	tried  *project.Assembly // by the last round
	clean  bool              // which left nothing
	failed error             // or failed so
}

func (w *watcher) reopen(ctx context.Context) error {
	before := w.readSettings() // so that an edit made while open reads them is seen
	executor, options, err := w.open(ctx)
	if err != nil {
		w.options.Settings = append(options.Settings, w.options.Settings...)
		slices.Sort(w.options.Settings)
		w.options.Settings = slices.Compact(w.options.Settings)
		return err
	}
	sameFiles := slices.Equal(options.Settings, w.options.Settings)
	if w.executor, w.options, w.settings = executor, options, before; !sameFiles {
		w.settings = w.readSettings()
	}
	return nil
}

func (w *watcher) readSettings() archive.Digest {
	var all []byte
	for _, path := range w.options.Settings {
		content, _ := os.ReadFile(path) // a missing file is a state like any other
		all = fmt.Appendf(all, "%q", content)
	}
	return archive.Sum(all)
}

func (w *watcher) load(ctx context.Context, retry bool) (watch.Work, error) {
	if retry || w.settings != w.readSettings() {
		if err := w.reopen(ctx); err != nil {
			return watch.Work{Inputs: absolute(w.options.Settings)}, err
		}
	}
	e := w.executor
	p, err := e.load(ctx, sync.OnceValues(func() (*remote, error) { return e.observe(ctx, takeAsItIs) }))
	work := watch.Work{Inputs: slices.Concat(p.Inputs, absolute(w.options.Settings)), Shared: folders(absolute(w.options.Paths))}
	if err != nil {
		return work, err
	}
	for _, source := range e.options.Filter.sources(p) {
		job := watch.Job{Key: source.Key, Setup: w.settings.String(), Build: func(ctx context.Context) project.Output { return source.Build(ctx, e.builder, nil) }}
		for _, pattern := range slices.Concat(w.options.Exclude[source.Spec.Path], w.options.Exclude["*"]) {
			exclude, err := regexp.Compile(pattern)
			if err != nil {
				return work, fmt.Errorf("--watch-exclude for %s: %w; give a regular expression", source.Spec.Path, err)
			}
			job.Exclude = append(job.Exclude, exclude)
		}
		work.Jobs = append(work.Jobs, job)
	}
	work.Round = func(ctx context.Context, outputs project.Outputs, again bool) error {
		return w.round(ctx, &round{Executor: e, project: p, outputs: outputs, wait: waitForStack}, again)
	}
	return work, nil
}

// round runs the one planner, on only what changed if the last round left nothing.
func (w *watcher) round(ctx context.Context, r *round, again bool) error {
	began, assembly := time.Now(), r.project.Assemble(r.outputs)
	changed, sameTemplates := assembly.Changes(w.tried)
	sameTemplates = sameTemplates && r.Executor == w.last.Executor
	if sameTemplates && len(changed) == 0 && !again {
		return w.failed
	}
	if r.first = w.first; sameTemplates && w.clean && !again {
		r.only, r.remote = changed, w.last.remote
	}
	result, err := r.sync(ctx)
	event := telemetry.Event{Type: telemetry.RoundEnd, Duration: time.Since(began), Result: &result}
	if err != nil {
		event.Result, event.Error = nil, err.Error()
	}
	w.events.Emit(event)
	r.closeBuilder()
	w.last, w.tried, w.clean = r, assembly, err == nil && len(result.Left) == 0
	w.first = w.first && !w.clean && !result.Deployed
	if errors.Is(err, errNotLive) || errors.As(err, new(*deploy.Failure)) {
		err = watch.Lasting{Err: err}
	}
	w.failed = err
	return err
}

func absolute(paths []string) (all []string) {
	for _, path := range paths {
		if path, err := filepath.Abs(path); err == nil {
			all = append(all, path)
		}
	}
	return all
}

// folders returns the paths and every folder below them.
func folders(paths []string) []string {
	for _, root := range paths {
		_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			if err != nil || !entry.IsDir() || path == root {
				return nil // a path that is missing is watched for
			}
			if slices.Contains([]string{".git", ".skiff", "node_modules"}, entry.Name()) {
				return fs.SkipDir
			}
			paths = append(paths, path)
			return nil
		})
	}
	return paths
}
