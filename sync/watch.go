package sync

import (
	"context"
	"fmt"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"sync"
	"sync/atomic"

	"skiff/internal/async"
	"skiff/internal/blob"
	"skiff/internal/build"
	"skiff/internal/textfile"
	"skiff/internal/watch"
	"skiff/internal/workspace"
	"skiff/telemetry"
)

// Watch syncs, and again whenever an input changes, until ctx ends; a round in
// flight then finishes. Each round ends with a RoundEnd event, and no error
// but one at the very start ends the watch. A Watching event follows once no
// save is waiting. While one round waits for CloudFormation, later ones push
// what they can.
//
// It calls open at the start, when a settings file changes, and before it
// tries a failed round again, so that new credentials are read.
func Watch(
	ctx context.Context, events *telemetry.Stream, open func(context.Context) (*Executor, WatchOptions, error),
) error {
	return watchBy(ctx, systemClock{}, events, open)
}

func watchBy(
	ctx context.Context, c clock, events *telemetry.Stream, open func(context.Context) (*Executor, WatchOptions, error),
) error {
	ctx, end := async.Scope(ctx)
	defer end()
	w := &watcher{open: open, reporter: &reporter{events: events}}
	w.rounds = newRounds(w.reporter, c)
	if err := w.reopen(ctx); err != nil {
		return err
	}
	files, err := watch.NewFiles(w.options.Poll, func(path string) bool { return w.workspace.Load().Ignores(path) })
	if err != nil {
		return err
	}
	defer files.Close()
	watch.Run(ctx, files, w.load, w.reporter)
	w.rounds.finish(context.WithoutCancel(ctx))
	return nil
}

// A watcher is what stays warm between rounds.
type watcher struct {
	open     func(context.Context) (*Executor, WatchOptions, error)
	reporter *reporter

	// Of loads, which run beside rounds:
	engine   *engine
	options  WatchOptions
	settings blob.Digest

	workspace atomic.Pointer[workspace.Workspace] // the engine's, for the goroutine that reads file events
	rounds    *rounds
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
	w.engine = executor.engine
	w.workspace.Store(w.engine.workspace)
	w.options = options
	w.settings = before
	if !sameFiles {
		w.settings = w.readSettings()
	}
	return nil
}

func (w *watcher) readSettings() blob.Digest {
	const maxSettings = 16 << 20
	all := []byte(w.engine.appWatch().Version())
	for _, path := range w.options.Settings {
		content, _ := textfile.Read(path, maxSettings) // a missing file is a state like any other
		all = fmt.Appendf(all, "%q", content)
	}
	return blob.Sum(all)
}

type (
	work   = watch.Work[build.Result]
	output = watch.Output[build.Result]
)

func (w *watcher) load(ctx context.Context, retry bool) (work, error) {
	if retry || w.settings != w.readSettings() {
		if err := w.reopen(ctx); err != nil {
			return work{Inputs: workspace.Absolute(w.options.Settings), Reload: w.engine.appWatch().Reload}, err
		}
	}
	e := w.engine
	project, err := e.load(ctx, sync.OnceValues(func() (*view, error) { return e.read(ctx, false) }))
	triggers := workspace.Absolute(w.options.Triggers)
	loaded := work{
		Reload: e.appWatch().Reload,
		Inputs: slices.Concat(project.Inputs, workspace.Absolute(w.options.Settings), triggers),
		Shared: folders(workspace.Absolute(w.options.Paths)),
	}
	if err != nil {
		return loaded, err
	}
	for _, source := range e.filter.Sources(project) {
		job, err := w.job(source)
		if err != nil {
			return loaded, err
		}
		loaded.Jobs = append(loaded.Jobs, job)
	}
	swap := w.options.Swap && !e.options.Policy.Hotswap && !e.filter.Narrows()
	settings := w.settings
	loaded.Wake = w.rounds.wake
	loaded.Round = func(ctx context.Context, built map[string]output, again bool, saved []string) error {
		outputs := workspace.Outputs{}
		for key, out := range built {
			outputs[key] = workspace.Output{Result: out.Value, Err: out.Err}
		}
		triggered := watch.Change{Paths: saved}.Touches(triggers)
		return w.rounds.run(ctx, save{e, settings, project, outputs, swap, saved, triggered}, again)
	}
	return loaded, nil
}

func (w *watcher) job(source *workspace.Source) (watch.Job[build.Result], error) {
	e := w.engine
	job := watch.Job[build.Result]{Key: source.Key, Setup: w.settings.String()}
	job.Build = func(ctx context.Context) output {
		out := e.workspace.Build(ctx, source, nil)
		return output{Value: out.Result, Inputs: out.Inputs, Err: out.Err}
	}
	for _, pattern := range slices.Concat(w.options.Exclude[source.Spec.Path], w.options.Exclude["*"]) {
		exclude, err := regexp.Compile(pattern)
		if err != nil {
			return job, fmt.Errorf("--watch-exclude for %s: %w; give a regular expression", source.Spec.Path, err)
		}
		job.Exclude = append(job.Exclude, exclude)
	}
	return job, nil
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
