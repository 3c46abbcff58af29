package node

import (
	"cmp"
	"context"
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/evanw/esbuild/pkg/api"

	"skiff/internal/build"
	"skiff/internal/build/cache"
	"skiff/internal/build/paths"
)

// An importTracer tracks what a bundle depends on: each file that was loaded, and
// each that would change how an import resolves, whether it exists or not. It
// follows along as a plugin, since a failed build has no metafile.
//
// It passes over an install that was unpacked from the cache, which is in the bundle's key already.
type importTracer struct {
	job     *build.Job
	trace   *cache.Trace
	options api.BuildOptions

	mu      sync.Mutex
	configs map[string]tsconfig // for each folder seen
}

// plugin stops the build once ctx ends, or at a refused file such as a pipe, on which esbuild would hang.
func (it *importTracer) plugin(ctx context.Context) api.Plugin {
	return api.Plugin{Name: "inputs", Setup: func(hooks api.PluginBuild) {
		hooks.OnResolve(api.OnResolveOptions{Filter: `.`}, func(args api.OnResolveArgs) (api.OnResolveResult, error) {
			it.trackImport(args.ResolveDir, args.Path)
			return api.OnResolveResult{}, cmp.Or(ctx.Err(), it.trace.Err())
		})
		files := api.OnLoadOptions{Filter: `.`, Namespace: "file"}
		hooks.OnLoad(files, func(args api.OnLoadArgs) (api.OnLoadResult, error) {
			it.trackLoaded(args.Path)
			return api.OnLoadResult{}, cmp.Or(ctx.Err(), it.trace.Err())
		})
	}}
}

func (it *importTracer) trackLoaded(path string) {
	if cache.Unpacked(path) {
		return
	}
	it.trace.Track(cache.Content, path)
	it.configFor(filepath.Dir(path))
	if it.options.Sourcemap != api.SourceMapNone {
		it.trace.Unwatched().Track(cache.Content, path+".map")
	}
}

// trackImport tracks every place that an import in dir could resolve to.
func (it *importTracer) trackImport(dir, specifier string) {
	if isExternal(it.options, specifier) || strings.HasPrefix(specifier, "node:") || cache.Unpacked(dir) {
		return
	}
	config := it.configFor(dir)
	if strings.HasPrefix(specifier, ".") || filepath.IsAbs(specifier) {
		// An installed package changes with its manifest, which configFor has tracked.
		if !strings.Contains(dir, "node_modules") {
			it.trackCandidates(paths.Resolve(dir, specifier))
		}
		return
	}
	name := packageOf(specifier)
	subpath := strings.TrimPrefix(specifier, name)
	if alias := it.options.Alias[name]; strings.HasPrefix(alias, ".") {
		it.trackCandidates(paths.Resolve(it.options.AbsWorkingDir, alias+subpath))
	}
	for _, target := range config.targets(specifier) {
		it.trackCandidates(target)
	}
	it.trackPackage(dir, name, subpath)
}

// trackPackage tracks each node_modules from dir up to the one that has the package.
func (it *importTracer) trackPackage(dir, name, subpath string) {
	for dir := range paths.Upward(dir) {
		link := filepath.Join(dir, "node_modules", name)
		if filepath.Base(dir) == "node_modules" || !it.trace.Exists(link) {
			continue
		}
		// A workspace's package is a link to its sources, which may lack the file so far.
		target, err := filepath.EvalSymlinks(link)
		if err == nil && !strings.Contains(target, "node_modules") {
			it.trackCandidates(filepath.Join(target, subpath))
			if p, _ := readPackage(it.trace, filepath.Join(target, packageJSON)); p != nil {
				it.trackCandidates(filepath.Join(target, p.Main.value.String()))
			}
		}
		it.trace.Track(cache.Content, filepath.Join(link, packageJSON))
		return
	}
}

// isMapped reports whether the tsconfig of dir leads an import to one of the project's own files.
func (it *importTracer) isMapped(dir, specifier string) bool {
	if cache.Unpacked(dir) {
		return false
	}
	config := it.configFor(dir)
	return slices.ContainsFunc(config.targets(specifier), func(target string) bool {
		return !strings.Contains(target, "node_modules") && it.trackCandidates(target)
	})
}

// trackCandidates tracks the files that esbuild tries for a path, up to the first that exists.
func (it *importTracer) trackCandidates(path string) (found bool) {
	extensions := it.options.ResolveExtensions
	if extensions == nil {
		extensions = []string{".tsx", ".ts", ".jsx", ".js", ".css", ".json"}
	}
	candidates := []string{path}
	for _, extension := range extensions {
		candidates = append(candidates, path+extension)
	}
	if extension := filepath.Ext(path); slices.Contains([]string{".js", ".jsx", ".mjs", ".cjs"}, extension) {
		stem := strings.TrimSuffix(path, extension)
		candidates = append(candidates, stem+strings.Replace(extension, "js", "ts", 1), stem+".tsx")
	}
	if paths.IsDir(path) {
		it.trace.Track(cache.Content, filepath.Join(path, packageJSON))
		for _, extension := range extensions {
			candidates = append(candidates, filepath.Join(path, "index"+extension))
		}
	}
	for _, candidate := range candidates {
		if !it.trace.HasFile(candidate) {
			continue
		}
		if target, _ := filepath.EvalSymlinks(candidate); target != candidate {
			it.trace.Track(cache.Place, candidate)
		} else {
			it.configFor(filepath.Dir(candidate)) // before esbuild reads the settings there
		}
		return true
	}
	return false
}

// configFor returns the tsconfig that applies in dir, and tracks each settings file from there up.
func (it *importTracer) configFor(dir string) tsconfig {
	it.mu.Lock()
	config, ok := it.configs[dir]
	it.mu.Unlock()
	if ok {
		return config
	}
	if parent := filepath.Dir(dir); parent != dir {
		config = it.configFor(parent)
	}
	search := it.job.TraceFor(it.trace, dir)
	search.HasManifest(filepath.Join(dir, packageJSON))
	switch {
	case strings.Contains(dir, "node_modules"):
		config = tsconfig{}
	case it.options.Tsconfig != "":
		config = readTsconfig(it.trace, paths.Resolve(it.options.AbsWorkingDir, it.options.Tsconfig))
	default:
		if path := search.FirstManifest(dir, "tsconfig.json", "jsconfig.json"); path != "" {
			config = readTsconfig(it.trace, path)
		}
	}
	it.mu.Lock()
	defer it.mu.Unlock()
	it.configs[dir] = config
	return config
}

// trackGlobImports tracks the folders behind an import such as `./locale/${name}.js`, which no plugin is asked about.
func (it *importTracer) trackGlobImports(ctx context.Context, metafile string) error {
	var meta struct {
		Inputs map[string]struct {
			Imports []struct{ Path, Original string }
		}
	}
	if err := json.Unmarshal([]byte(metafile), &meta); err != nil {
		return err
	}
	filter := build.Filter{Exclude: []string{"node_modules"}}
	for name, input := range meta.Inputs {
		importer := paths.Resolve(it.options.AbsWorkingDir, name)
		for _, imported := range input.Imports {
			prefix, _, isGlob := strings.Cut(cmp.Or(imported.Original, imported.Path), "*")
			if !isGlob || !strings.HasPrefix(prefix, ".") || strings.Contains(importer, "node_modules") {
				continue
			}
			folder, _ := filepath.Split(prefix)
			dir := filepath.Join(filepath.Dir(importer), folder)
			exists := it.trace.Track(cache.Listing, dir)
			if !exists {
				continue
			}
			if err := it.job.TrackFolders(ctx, it.trace, dir, filter); err != nil {
				return err
			}
		}
	}
	return nil
}
