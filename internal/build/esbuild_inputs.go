package build

import (
	"cmp"
	"context"
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/evanw/esbuild/pkg/api"
	"github.com/tailscale/hujson"

	"skiff/internal/build/cache"
	"skiff/internal/textfile"
)

// An importTracer notes what a bundle depends on: each file that was loaded, and
// each that would change how an import resolves, whether it exists or not. It
// follows along as a plugin, since a failed build has no metafile.
type importTracer struct {
	job     *job
	trace   *cache.Trace
	options api.BuildOptions

	mu      sync.Mutex
	configs map[string]tsconfig // for each folder seen
}

// A tsconfig is the part of one that bears on imports, with absolute paths.
type tsconfig struct {
	baseURL   string
	paths     map[string][]string
	pathsFrom string
}

func (it *importTracer) plugin() api.Plugin {
	it.configs = map[string]tsconfig{}
	// An install that was unpacked from the cache is named by the bundle's key already.
	return api.Plugin{Name: "inputs", Setup: func(build api.PluginBuild) {
		build.OnResolve(api.OnResolveOptions{Filter: `.`}, func(args api.OnResolveArgs) (api.OnResolveResult, error) {
			if !cache.Unpacked(args.ResolveDir) && !external(it.options, args.Path) && !strings.HasPrefix(args.Path, "node:") {
				it.resolve(args.ResolveDir, args.Path)
			}
			return api.OnResolveResult{}, nil
		})
		build.OnLoad(api.OnLoadOptions{Filter: `.`, Namespace: "file"}, func(args api.OnLoadArgs) (api.OnLoadResult, error) {
			if !cache.Unpacked(args.Path) {
				it.trace.Look(cache.Content, args.Path)
				it.config(filepath.Dir(args.Path))
				if it.options.Sourcemap != api.SourceMapNone {
					it.trace.Quiet().Look(cache.Content, args.Path+".map")
				}
			}
			return api.OnLoadResult{}, nil
		})
	}}
}

func (it *importTracer) resolve(dir, specifier string) {
	config := it.config(dir)
	if strings.HasPrefix(specifier, ".") || filepath.IsAbs(specifier) {
		// An installed package changes with its manifest, which config has noted.
		if !strings.Contains(dir, "node_modules") {
			it.candidates(resolve(dir, specifier))
		}
		return
	}
	if alias, ok := it.options.Alias[packageOf(specifier)]; ok && strings.HasPrefix(alias, ".") {
		it.candidates(resolve(it.options.AbsWorkingDir, alias+strings.TrimPrefix(specifier, packageOf(specifier))))
	}
	for pattern, targets := range config.paths {
		before, after, wild := strings.Cut(pattern, "*")
		if rest, ok := strings.CutPrefix(specifier, before); ok && (rest == "" || wild && strings.HasSuffix(rest, after)) {
			for _, target := range targets {
				it.candidates(resolve(cmp.Or(config.baseURL, config.pathsFrom), strings.Replace(target, "*", strings.TrimSuffix(rest, after), 1)))
			}
		}
	}
	if config.baseURL != "" {
		it.candidates(resolve(config.baseURL, specifier))
	}
	for dir := range upward(dir) {
		link := filepath.Join(dir, "node_modules", packageOf(specifier))
		if filepath.Base(dir) == "node_modules" || !it.trace.Look(cache.Place, link) {
			continue
		}
		// A workspace's package is a link to its sources, which may lack the file so far.
		if target, err := filepath.EvalSymlinks(link); err == nil && !strings.Contains(target, "node_modules") {
			it.candidates(filepath.Join(target, strings.TrimPrefix(specifier, packageOf(specifier))))
			if pkg, _ := readPackage(it.trace, filepath.Join(target, packageJSON)); pkg != nil {
				it.candidates(filepath.Join(target, pkg.Main.value.text()))
			}
		}
		it.trace.Look(cache.Content, filepath.Join(link, packageJSON))
		return
	}
}

// candidates notes the files that esbuild tries for a path, up to the first that exists.
func (it *importTracer) candidates(path string) {
	extensions := it.options.ResolveExtensions
	if extensions == nil {
		extensions = []string{".tsx", ".ts", ".jsx", ".js", ".css", ".json"}
	}
	tries := []string{path}
	for _, extension := range extensions {
		tries = append(tries, path+extension)
	}
	if extension := filepath.Ext(path); slices.Contains([]string{".js", ".jsx", ".mjs", ".cjs"}, extension) {
		stem := strings.TrimSuffix(path, extension)
		tries = append(tries, stem+strings.Replace(extension, "js", "ts", 1), stem+".tsx")
	}
	if isDir(path) {
		it.trace.Look(cache.Content, filepath.Join(path, packageJSON))
		for _, extension := range extensions {
			tries = append(tries, filepath.Join(path, "index"+extension))
		}
	}
	for _, try := range tries {
		if it.trace.Look(cache.Content, try) {
			if target, _ := filepath.EvalSymlinks(try); target != try {
				it.trace.Look(cache.Place, try)
			}
			return
		}
	}
}

// config returns the tsconfig that applies in dir, and notes each settings file from there up.
func (it *importTracer) config(dir string) tsconfig {
	it.mu.Lock()
	config, ok := it.configs[dir]
	it.mu.Unlock()
	if ok {
		return config
	}
	if parent := filepath.Dir(dir); parent != dir {
		config = it.config(parent)
	}
	near := it.job.near(it.trace, dir)
	near.Look(cache.Content, filepath.Join(dir, packageJSON))
	switch {
	case strings.Contains(dir, "node_modules"):
		config = tsconfig{}
	case it.options.Tsconfig != "":
		config = it.readConfig(resolve(it.options.AbsWorkingDir, it.options.Tsconfig), tsconfig{}, nil)
	default:
		if path := firstFile(near, dir, "tsconfig.json", "jsconfig.json"); path != "" {
			config = it.readConfig(path, tsconfig{}, nil)
		}
	}
	it.mu.Lock()
	defer it.mu.Unlock()
	it.configs[dir] = config
	return config
}

// readConfig applies a tsconfig and those that it extends. Faults in it are esbuild's to report.
func (it *importTracer) readConfig(path string, config tsconfig, chain []string) tsconfig {
	text, _ := it.trace.Read(path)
	text, err := hujson.Standardize([]byte(textfile.Decode(text) + "\n"))
	var file struct {
		Extends         loose[Value]
		CompilerOptions struct {
			BaseURL loose[string]
			Paths   loose[map[string][]string]
		}
	}
	if err != nil || json.Unmarshal(text, &file) != nil || slices.Contains(chain, path) {
		return config
	}
	dir := filepath.Dir(path)
	for _, base := range file.Extends.value {
		stem := resolve(dir, base)
		if name := packageOf(base); !strings.HasPrefix(base, ".") && !filepath.IsAbs(base) {
			it.trace.Look(cache.Place, filepath.Join(dir, "node_modules", name))
			if module := findModule(dir, name); module != "" {
				it.trace.Look(cache.Content, filepath.Join(module, packageJSON))
				stem = filepath.Join(module, strings.TrimPrefix(base, name))
			}
		}
		for _, try := range []string{stem, stem + ".json", filepath.Join(stem, "tsconfig.json")} {
			if it.trace.Look(cache.Content, try) {
				config = it.readConfig(try, config, append(chain, path))
				break
			}
		}
	}
	if base := file.CompilerOptions.BaseURL.value; base != "" {
		config.baseURL = resolve(dir, base)
	}
	if paths := file.CompilerOptions.Paths.value; paths != nil {
		config.paths, config.pathsFrom = paths, dir
	}
	return config
}

// finish notes the folders behind an import such as `./locale/${name}.js`, which no plugin is asked about.
func (it *importTracer) finish(ctx context.Context, metafile string) error {
	var meta struct {
		Inputs map[string]struct {
			Imports []struct{ Path, Original string }
		}
	}
	if err := json.Unmarshal([]byte(metafile), &meta); err != nil {
		return err
	}
	for name, input := range meta.Inputs {
		importer := resolve(it.options.AbsWorkingDir, name)
		for _, imported := range input.Imports {
			fixed, _, wild := strings.Cut(cmp.Or(imported.Original, imported.Path), "*")
			if !wild || !strings.HasPrefix(fixed, ".") || strings.Contains(importer, "node_modules") {
				continue
			}
			if dir := filepath.Join(importer, "..", filepath.Dir(fixed+"x")); it.trace.Look(cache.Listing, dir) {
				if _, err := it.job.scan(ctx, it.trace, dir, filter{names: []string{"node_modules"}}); err != nil {
					return err
				}
			}
		}
	}
	return nil
}
