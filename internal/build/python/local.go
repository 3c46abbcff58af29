package python

import (
	"context"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"skiff/internal/build"
	"skiff/internal/build/cache"
	"skiff/internal/build/paths"
)

// locate finds a path beside the file that names it, or else where SAM would run pip.
func locate(r *build.Recipe, dir, name string) string {
	if address, err := url.Parse(name); err == nil && address.Scheme == "file" {
		name = address.Opaque + address.Path
		if trimmed := strings.TrimPrefix(name, "/"); filepath.VolumeName(trimmed) != "" {
			name = trimmed
		}
	}
	j := r.Job
	for _, dir := range []string{dir, j.Spec.Source, j.Spec.BaseDir, j.Options.Root} {
		if path := paths.Resolve(dir, name); dir != "" && r.Trace.Exists(path) {
			return path
		}
	}
	return paths.Resolve(dir, name)
}

// addLinks adds the packages at a --find-links path.
func addLinks(r *build.Recipe, path string) {
	addContent(r, path)
	listing, _ := r.Trace.List(path) // It may be a page, or absent, which pip only warns of.
	for _, item := range listing {
		if paths.HasSuffix(item.Name(), ".whl", ".tar.gz", ".tgz", ".tar.bz2", ".zip") {
			addContent(r, filepath.Join(path, item.Name()))
		}
	}
}

// addContent adds path, if it is a file that could ship. The key has its name and content, and not its place.
func addContent(r *build.Recipe, path string) {
	if entry, err := r.Trace.Entry(path, cache.MaxCodeSize); err == nil {
		r.AddToKey(r.Provide(filepath.Dir(path), entry))
	}
}

// addLocalPackage adds a folder, a wheel or a source archive.
func addLocalPackage(ctx context.Context, r *build.Recipe, path string) {
	if !r.Trace.Exists(path) {
		r.Fail(fmt.Errorf("the local package %s does not exist; correct the requirement that names it", path))
		return
	}
	if !paths.IsDir(path) {
		r.Trace.Track(cache.Content, path) // This refuses one that addContent would pass over.
		addContent(r, path)
		return
	}
	files := r.List(ctx, path, packageOutputs()...)
	r.AddToKey(r.Provide(path, files...))
	// A package's metadata names these, so its build needs them even where they are ignored.
	for _, pattern := range []string{"README*", "LICEN[CS]E*"} {
		for _, file := range r.Trace.Glob(path, pattern) {
			addContent(r, file)
		}
	}
	addNeighbours(ctx, r, path)
}

func packageOutputs() []string { return append(excluded(), "ENV", "/build", "/dist") }

// addNeighbours adds what a package's manifests name outside it, such as a version file or another local package.
func addNeighbours(ctx context.Context, r *build.Recipe, dir string) {
	manifests := []string{"pyproject.toml", "setup.cfg", "setup.py"}
	var named []string
	for _, name := range manifests {
		named = append(named, r.NamedPaths(filepath.Join(dir, name))...)
	}
	named = slices.DeleteFunc(named, func(path string) bool { return slices.Contains(excluded(), filepath.Base(path)) })
	r.AddProjects(ctx, build.ProjectLayout{Manifests: manifests, Outputs: packageOutputs()}, named...)
}
