package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/evanw/esbuild/pkg/api"
	"github.com/evanw/esbuild/pkg/cli"

	"skiff/internal/archive"
	"skiff/internal/blob"
	"skiff/internal/build"
	"skiff/internal/build/cache"
	"skiff/internal/build/paths"
)

// Bundle bundles a function with esbuild, in this process.
func Bundle(ctx context.Context, j *build.Job) (build.Contents, error) {
	b, err := newBundle(ctx, j)
	if err != nil {
		return build.Contents{}, err
	}
	code, names, ok := b.findLive(ctx)
	if !ok {
		code, names, err = b.build(ctx)
		if err != nil {
			return build.Contents{}, err
		}
	}
	sourceMap := b.options.Sourcemap
	return build.Contents{Finished: &build.Result{
		Code:       code,
		Handler:    movedHandler(j.Spec.Handler, names),
		SourceMaps: sourceMap != api.SourceMapNone && sourceMap != api.SourceMapExternal,
	}}, nil
}

// A bundle is what a job asks of esbuild.
type bundle struct {
	job      *build.Job
	options  api.BuildOptions
	install  bundleInstall
	settings string // identifies the options and the install, in any checkout
}

func newBundle(ctx context.Context, j *build.Job) (*bundle, error) {
	flags := esbuildFlags(j.Spec)
	options, err := cli.ParseBuildOptions(flags)
	if err != nil {
		return nil, fmt.Errorf("BuildProperties: %w", err)
	}
	if lacksRequire(options) {
		options.Banner["js"] += requireBanner
		flags = append(flags, requireBanner)
	}
	options.EntryPoints, err = entryPoints(j)
	if err != nil {
		return nil, err
	}
	install, err := chooseInstall(ctx, j, options)
	if err != nil {
		return nil, err
	}
	settings := slices.Concat([]string{"esbuild", esbuildVersion(), install.key()}, flags, options.EntryPoints)
	return &bundle{job: j, options: options, install: install, settings: build.Key(settings...).String()}, nil
}

// requireBanner lets the CommonJS packages in an ES module load Node's own modules.
const requireBanner = `
import { createRequire as __createRequire } from "module"; const require = __createRequire(import.meta.url);`

func lacksRequire(options api.BuildOptions) bool {
	isModule := options.Bundle && options.Format == api.FormatESModule
	return isModule && !strings.Contains(options.Banner["js"], "require")
}

// build returns the bundle's zip, and the names in it.
func (b *bundle) build(ctx context.Context) (blob.Blob, []string, error) {
	j := b.job
	record, err := j.Cached(j.Trace, build.Key(b.settings, j.Spec.Source), func(t *cache.Trace) (cache.Record, error) {
		if b.install.step == nil {
			return b.runEsbuild(ctx, t, nil)
		}
		dir, err := b.install.step.OutputDir(ctx)
		if err != nil {
			return cache.Record{}, err
		}
		return b.runEsbuild(ctx, t, b.install.resolveIn(dir, b.options))
	})
	code := j.Blob(record)
	if b.install.step != nil {
		code.BuildKey = b.buildKey(record.Facts)
	}
	return code, record.Text, err
}

// findLive is build for a bundle that is live already, where making it would take an
// install. A draft without the installed packages reads the same files of the
// project, and so has the same key.
func (b *bundle) findLive(ctx context.Context) (code blob.Blob, names []string, ok bool) {
	j := b.job
	if b.install.step == nil || !j.ShouldAskLive(b.install.step.Key) {
		return blob.Blob{}, nil, false
	}
	key := build.Key("draft", b.settings, j.Spec.Source)
	draft, err := j.Cached(j.Trace, key, func(t *cache.Trace) (cache.Record, error) {
		return b.runEsbuild(ctx, t, b.install.omit)
	})
	if err != nil {
		return blob.Blob{}, nil, false // The real bundle has the last word.
	}
	code, ok = j.Live(b.buildKey(draft.Facts))
	return code, draft.Text, ok
}

// buildKey names the bundle in any checkout, given what esbuild found on disk.
func (b *bundle) buildKey(facts []cache.Fact) string {
	source, _ := filepath.EvalSymlinks(b.job.Spec.Source)
	var found []string
	for _, fact := range facts {
		switch {
		case fact.Digest.IsZero():
		case fact.Kind == cache.Content:
			found = append(found, paths.Relative(source, fact.Path)+" "+fact.Digest.String())
		case fact.Kind == cache.Place:
			target, _ := filepath.EvalSymlinks(fact.Path)
			found = append(found, paths.Relative(source, fact.Path)+" "+paths.Relative(source, target))
		}
	}
	slices.Sort(found)
	return build.Key(append(found, b.settings)...).String()
}

// runEsbuild bundles and zips. The record's Text is the names that esbuild gave its files.
func (b *bundle) runEsbuild(ctx context.Context, t *cache.Trace, resolve packageResolver) (cache.Record, error) {
	j := b.job
	done, err := j.StartTool(ctx)
	if err != nil {
		return cache.Record{}, err
	}
	defer done()
	began, err := j.Cache.Now()
	if err != nil {
		return cache.Record{}, err
	}
	t.Track(cache.Place, j.Spec.Source)
	source, err := filepath.EvalSymlinks(j.Spec.Source)
	if err != nil {
		return cache.Record{}, err
	}
	// Nothing is written. Paths in the output are relative to these, and so are the same in any checkout.
	options := b.options
	options.AbsWorkingDir = source
	options.Outdir = filepath.Join(source, ".skiff")
	options.Write = false
	options.Metafile = true
	options.LogLevel = api.LogLevelSilent
	imports := &importTracer{job: j, trace: t, options: options, configs: map[string]tsconfig{}}
	imports.configFor(source) // before esbuild reads the settings there
	if err := t.Err(); err != nil {
		return cache.Record{}, err
	}
	options.Plugins = []api.Plugin{imports.plugin(ctx)}
	if resolve != nil {
		options.Plugins = append(options.Plugins, resolve.plugin(imports))
	}

	output := api.Build(options)
	if len(output.Errors) > 0 {
		return cache.Record{}, cmp.Or(ctx.Err(), esbuildError(output.Errors))
	}
	for _, warning := range output.Warnings {
		failsWhenRun := warning.ID == "empty-import-meta" || warning.ID == "commonjs-variable-in-esm"
		if at := warning.Location; at != nil && failsWhenRun {
			j.Warnf("%s:%d: %s", at.File, at.Line, warning.Text)
		}
	}
	if err := imports.trackGlobImports(ctx, output.Metafile); err != nil {
		return cache.Record{}, err
	}
	if err := build.CheckUnchangedSince(t, began); err != nil {
		return cache.Record{}, err
	}
	return b.zip(ctx, options.Outdir, output.OutputFiles)
}

func (b *bundle) zip(ctx context.Context, outdir string, files []api.OutputFile) (cache.Record, error) {
	var entries []archive.Entry
	var names []string
	for _, file := range files {
		name := paths.Relative(outdir, file.Path)
		entries = append(entries, archive.Literal(name, file.Contents))
		names = append(names, name)
	}
	// Without this, Node would take the bundle for CommonJS.
	hasPlainJS := slices.ContainsFunc(names, func(name string) bool { return strings.HasSuffix(name, ".js") })
	if b.options.Format == api.FormatESModule && hasPlainJS {
		entries = append(entries, archive.Literal(packageJSON, []byte(`{"type":"module"}`+"\n")))
	}
	if err := build.CheckSize(entries, b.job.Spec.Source); err != nil {
		return cache.Record{}, err
	}
	record, err := b.job.Zip(ctx, entries)
	record.Text = names
	return record, err
}

func esbuildError(messages []api.Message) error {
	messages = messages[:min(len(messages), 10)]
	lines := api.FormatMessages(messages, api.FormatMessagesOptions{Kind: api.ErrorMessage})
	return errors.New("esbuild failed:\n" + strings.TrimSpace(strings.Join(lines, "")))
}

func esbuildVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, module := range info.Deps {
			if module.Path == "github.com/evanw/esbuild" {
				return module.Version
			}
		}
	}
	return ""
}
