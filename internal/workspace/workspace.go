// Package workspace is the working tree as skiff sees it. It loads a project,
// which is the templates at every depth and the local sources that they name,
// and builds those sources. It makes no AWS call.
package workspace

import (
	"cmp"
	"path/filepath"

	"skiff/internal/build"
	"skiff/telemetry"
)

// Options say where a workspace is, and how it builds.
type Options struct {
	Root     string // the root template's folder
	CacheDir string // .skiff in Root when empty
	Settings
	Events *telemetry.Stream
}

// Settings are sync.BuildOptions, which describes them.
type Settings struct {
	BaseDir         string
	DependencyLayer bool
	NoCache         bool
	InSource        bool
	Debug           bool
	ForHost         bool
	Ignore          []string
	UseContainer    bool
	Images          map[string]string
	ContainerEnv    map[string]map[string]string
}

// A Workspace loads and builds projects, on one cache. It is safe for concurrent use.
type Workspace struct {
	settings Settings
	builder  *build.Builder
}

// New returns a workspace. It touches no file.
func New(o Options) *Workspace {
	return &Workspace{settings: o.Settings, builder: build.New(o.forBuilds())}
}

// For returns the workspace with the settings of one stack of an app. The cache and the bounds on builds stay shared.
func (w *Workspace) For(key string, o Options) *Workspace {
	return &Workspace{settings: o.Settings, builder: w.builder.For(key, o.forBuilds())}
}

func (o Options) forBuilds() build.Options {
	root, _ := filepath.Abs(o.Root) // if this fails, so does reading the template
	cache, _ := filepath.Abs(cmp.Or(o.CacheDir, filepath.Join(root, ".skiff")))
	return build.Options{
		Toolchains:   Toolchains(),
		Dir:          cache,
		Root:         root,
		Own:          Absolute(o.Ignore),
		NoCache:      o.NoCache,
		InSource:     o.InSource,
		UseContainer: o.UseContainer,
		Debug:        o.Debug,
		ForHost:      o.ForHost,
		Events:       o.Events,
	}
}

// SaveCache saves what the next run can use.
func (w *Workspace) SaveCache() error { return w.builder.SaveCache() }

// Ignores reports whether a change to a path can matter to no build.
func (w *Workspace) Ignores(path string) bool { return w.builder.Ignores(path) }

// Absolute returns the absolute form of each path that has one.
func Absolute(paths []string) []string {
	var all []string
	for _, path := range paths {
		if path, err := filepath.Abs(path); err == nil {
			all = append(all, path)
		}
	}
	return all
}
