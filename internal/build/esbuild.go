package build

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
	"skiff/internal/build/cache"
)

// buildBundle bundles a function with esbuild, in this process.
func buildBundle(ctx context.Context, j *job) (plan, error) {
	flags := j.esbuildFlags()
	options, err := cli.ParseBuildOptions(flags)
	if err != nil {
		return plan{}, fmt.Errorf("BuildProperties: %w", err)
	}
	if options.EntryPoints, err = j.entryPoints(); err != nil {
		return plan{}, err
	}
	modules, err := j.bundleModules(ctx, options)
	if err != nil {
		return plan{}, err
	}
	b := bundle{job: j, options: options, modules: modules}
	b.settings = keyOf(slices.Concat([]string{"esbuild", esbuildVersion(), modules.key()}, flags, options.EntryPoints)...).String()
	code, names, ok := b.live(ctx)
	if !ok {
		if code, names, err = b.make(ctx); err != nil {
			return plan{}, err
		}
	}
	sourceMaps := options.Sourcemap != api.SourceMapNone && options.Sourcemap != api.SourceMapExternal
	return plan{done: &Result{Code: code, Handler: movedHandler(j.spec.Handler, names), SourceMaps: sourceMaps}}, nil
}

// A bundle is what a job asks of esbuild.
type bundle struct {
	*job
	options  api.BuildOptions
	modules  bundleModules
	settings string // names both, in any checkout
}

// make returns the bundle's zip, and the names in it.
func (b bundle) make(ctx context.Context) (Artifact, []string, error) {
	record, err := b.memo(b.trace, keyOf(b.settings, b.spec.Source), func(t *cache.Trace) (cache.Record, error) {
		plugins, err := b.modules.plugins(ctx, b.job, b.options)
		if err != nil {
			return cache.Record{}, err
		}
		return b.esbuild(ctx, t, plugins...)
	})
	code := b.artifact(record)
	if b.modules.step != nil {
		code.Key = b.key(record.Facts)
	}
	return code, record.Text, err
}

// live is make for a bundle that is live already, where making it would take an
// install. A draft without the installed packages reads the same files of the
// project, and so has the same key.
func (b bundle) live(ctx context.Context) (code Artifact, names []string, ok bool) {
	if b.modules.step == nil || !b.worthAsking(b.modules.step.key) {
		return code, nil, false
	}
	draft, err := b.memo(b.trace, keyOf("draft", b.settings, b.spec.Source), func(t *cache.Trace) (cache.Record, error) {
		return b.esbuild(ctx, t, b.modules.absent())
	})
	if err == nil { // Otherwise the real bundle has the last word.
		code, ok = b.job.live(b.key(draft.Facts))
	}
	return code, draft.Text, ok
}

// key names the bundle in any checkout, given what esbuild found on disk.
func (b bundle) key(facts []cache.Fact) string {
	source, _ := filepath.EvalSymlinks(b.spec.Source)
	var found []string
	for _, fact := range facts {
		switch {
		case fact.Digest.IsZero():
		case fact.Kind == cache.Content:
			found = append(found, relative(source, fact.Path)+" "+fact.Digest.String())
		case fact.Kind == cache.Place:
			target, _ := filepath.EvalSymlinks(fact.Path)
			found = append(found, relative(source, fact.Path)+" "+relative(source, target))
		}
	}
	slices.Sort(found)
	return keyOf(append(found, b.settings)...).String()
}

// esbuild runs esbuild. The record's Text is the names in the zip.
func (b bundle) esbuild(ctx context.Context, t *cache.Trace, plugins ...api.Plugin) (cache.Record, error) {
	j, options := b.job, b.options
	if err := j.tools.acquire(ctx); err != nil {
		return cache.Record{}, err
	}
	defer j.tools.release()
	j.announce()
	began, err := j.store.Now()
	if err != nil {
		return cache.Record{}, err
	}
	t.Look(cache.Place, j.spec.Source)
	source, err := filepath.EvalSymlinks(j.spec.Source)
	if err != nil {
		return cache.Record{}, err
	}
	// Nothing is written. Paths in the output are relative to these, and so are the same in any checkout.
	options.AbsWorkingDir, options.Outdir = source, filepath.Join(source, ".skiff")
	options.Write, options.Metafile, options.LogLevel = false, true, api.LogLevelSilent
	imports := &importTracer{job: j, trace: t, options: options}
	options.Plugins = append([]api.Plugin{imports.plugin()}, plugins...)

	session, failure := api.Context(options)
	if failure != nil {
		return cache.Record{}, esbuildError(failure.Errors)
	}
	defer session.Dispose()
	defer context.AfterFunc(ctx, session.Cancel)()
	output := session.Rebuild()
	if len(output.Errors) > 0 {
		return cache.Record{}, cmp.Or(ctx.Err(), esbuildError(output.Errors))
	}
	if err := cmp.Or(imports.finish(ctx, output.Metafile), steadySince(t, began)); err != nil {
		return cache.Record{}, err
	}
	var entries []archive.Entry
	var names []string
	for _, file := range output.OutputFiles {
		name := relative(options.Outdir, file.Path)
		entries, names = append(entries, archive.Literal(name, file.Contents)), append(names, name)
	}
	// Without this, Node would take the bundle for CommonJS.
	if options.Format == api.FormatESModule && anyEndsIn(entries, ".js") {
		entries = append(entries, archive.Literal(packageJSON, []byte(`{"type":"module"}`+"\n")))
	}
	if err := fits(entries, j.spec.Source); err != nil {
		return cache.Record{}, err
	}
	record, err := j.zip(ctx, entries)
	record.Text = names
	return record, err
}

func esbuildError(messages []api.Message) error {
	lines := api.FormatMessages(messages[:min(len(messages), 10)], api.FormatMessagesOptions{Kind: api.ErrorMessage})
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
