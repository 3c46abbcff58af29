package build

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"regexp"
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
	key := keyOf(slices.Concat([]string{"esbuild", esbuildVersion(), j.spec.Source, modules.key()}, flags, options.EntryPoints)...)
	record, err := j.memo(j.trace, key, func(t *cache.Trace) (cache.Record, error) {
		plugins, err := modules.plugins(ctx, j, options)
		if err != nil {
			return cache.Record{}, err
		}
		options.Plugins = plugins
		return j.bundle(ctx, t, options)
	})
	if err != nil {
		return plan{}, err
	}
	result := &Result{Code: j.artifact(record)}
	result.SourceMaps = options.Sourcemap != api.SourceMapNone && options.Sourcemap != api.SourceMapExternal

	// A lone entry point lands at the top of the zip, whatever folder it was in.
	has := func(handler string) bool {
		return slices.ContainsFunc(record.Text, func(name string) bool {
			return slices.Contains([]string{".js", ".mjs", ".cjs"}, strings.TrimPrefix(name, handlerModule(handler)))
		})
	}
	if short := path.Base(j.spec.Handler); strings.Contains(j.spec.Handler, "/") && !has(j.spec.Handler) {
		result.Handler = short
		for rest := j.spec.Handler; rest != "" && !has(short); {
			if _, rest, _ = strings.Cut(rest, "/"); has(rest) {
				result.Handler = rest
				break
			}
		}
	}
	return plan{done: result}, nil
}

// handlerModule returns the file that a handler is in, without its extension.
func handlerModule(handler string) string {
	dir, name := path.Split(path.Clean(handler))
	name, _, _ = strings.Cut(name, ".")
	return dir + name
}

func (j *job) entryPoints() ([]string, error) {
	patterns := j.property("EntryPoints")
	if patterns == nil {
		patterns = Value{handlerModule(j.spec.Handler)}
	}
	var found []string
	for _, pattern := range patterns {
		before := len(found)
		for _, stem := range glob(j.trace, j.spec.Source, pattern) {
			for _, extension := range []string{"", ".ts", ".js", ".mts", ".mjs", ".cts", ".cjs", ".tsx", ".jsx"} {
				if j.trace.Look(cache.Content, stem+extension) {
					found = append(found, "./"+relative(j.spec.Source, stem+extension))
					break
				}
			}
		}
		if len(found) == before {
			return nil, fmt.Errorf("the entry point %q is not in %s; correct Handler, or EntryPoints in BuildProperties", pattern, j.spec.Source)
		}
	}
	return found, nil
}

// esbuildFlags returns BuildProperties as esbuild's command line, with SAM's defaults.
func (j *job) esbuildFlags() []string {
	properties := map[string]Value{"Target": {"es2020"}, "Format": {"cjs"}, "Minify": {"true"}, "Platform": {"node"}, "Bundle": {"true"}}
	if slices.Contains(strings.Fields(j.spec.NodeOptions), "--enable-source-maps") {
		properties["Sourcemap"] = Value{"true"}
	}
	for name, value := range j.spec.Metadata.BuildProperties {
		properties[strings.Replace(name, "SourceMap", "Sourcemap", 1)] = value
	}
	flags := []string{"--outdir=."} // Without one, source maps would be inline.
	capital := regexp.MustCompile(`([a-z0-9])([A-Z])`)
	for _, name := range sortedKeys(properties) {
		value, flag := properties[name], "--"+strings.ToLower(capital.ReplaceAllString(name, "$1-$2"))
		switch name {
		case "EntryPoints", "UseNpmCi":
		case "External", "Loader", "Define", "Alias", "Banner", "Footer", "Inject", "OutExtension", "Drop", "Pure", "Supported", "LogOverride":
			for _, item := range value {
				switch {
				case name == "External" && item == "./node_modules/*":
					flags = append(flags, "--packages=external")
				case name == "Loader" && !strings.Contains(item, "="):
					flags = append(flags, flag+"="+item)
				default:
					flags = append(flags, flag+":"+item)
				}
			}
		default:
			if text := strings.ToLower(value.text()); text == "true" && name != "TreeShaking" && name != "SourcesContent" {
				flags = append(flags, flag)
			} else if text != "" && (text != "false" || name == "TreeShaking" || name == "SourcesContent") {
				flags = append(flags, flag+"="+value.text())
			}
		}
	}
	return flags
}

// bundle runs esbuild. The record's Text is the names in the zip.
func (j *job) bundle(ctx context.Context, t *cache.Trace, options api.BuildOptions) (cache.Record, error) {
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
	options.Plugins = append([]api.Plugin{imports.plugin()}, options.Plugins...)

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
	if err := cmp.Or(imports.finish(ctx, output.Metafile), untouched(t, began)); err != nil {
		return cache.Record{}, err
	}
	var entries []archive.Entry
	var names []string
	for _, file := range output.OutputFiles {
		name := relative(options.Outdir, file.Path)
		entries, names = append(entries, archive.Literal(name, file.Contents)), append(names, name)
	}
	// Without this, Node would take the bundle for CommonJS.
	if options.Format == api.FormatESModule && hasSuffix(entries, ".js") {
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
