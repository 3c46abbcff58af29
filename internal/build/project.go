package build

import (
	"context"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"skiff/internal/archive"
	"skiff/internal/build/paths"
)

// A ProjectLayout describes the projects of a tool whose manifests are too rich to evaluate.
type ProjectLayout struct {
	Manifests []string // suffixes of the files that may name other paths
	Projects  []string // suffixes of the files that stand for their whole folder
	Inherited []string // names of the files that count in any folder above a project
	Outputs   []string // what the tool writes, as List takes it
}

// AddProjects adds the files and trees at starts, and all that their manifests
// name by a relative path that goes up. That may be more than the tool reads.
func (r *Recipe) AddProjects(ctx context.Context, layout ProjectLayout, starts ...string) {
	var done []string
	for queue := slices.Clone(starts); len(queue) > 0 && r.err == nil; queue = queue[1:] {
		path := queue[0]
		if paths.HasSuffix(path, layout.Projects...) {
			path = filepath.Dir(path)
		}
		if paths.WithinAny(path, done) || !r.Job.TraceFor(r.Trace, filepath.Dir(path)).Exists(path) {
			continue
		}
		done = append(done, path)
		entries := []archive.Entry{{Name: path, Path: path}}
		if paths.IsDir(path) {
			entries = r.addProjectDir(ctx, path, layout)
			queue = append(queue, r.Job.FindUpward(r.Trace, path, layout.Inherited...)...)
		} else {
			r.AddFiles(path)
		}
		for _, entry := range entries {
			if paths.HasSuffix(entry.Name, layout.Manifests...) {
				queue = append(queue, r.NamedPaths(entry.Path)...)
			}
		}
	}
}

func (r *Recipe) addProjectDir(ctx context.Context, dir string, layout ProjectLayout) []archive.Entry {
	entries := r.list(ctx, dir, layout)
	r.AddEntries(dir, entries...)
	if source := r.Job.Spec.Source; paths.Within(source, dir) {
		r.AddToKey(paths.Relative(dir, source)) // The projects of one build differ in nothing else.
	}
	return entries
}

const upward = `(?:\.\.[/\\])+`

var (
	plainPath      = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(upward + `[\w./\\@+-]*`) })
	pathWithSpaces = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(upward + `[\pL\pN_./\\@+ -]*`) })
)

// NamedPaths returns what may be the paths in a manifest that go up. They need not exist.
func (r *Recipe) NamedPaths(manifest string) []string {
	text := r.Read(manifest)
	plain := plainPath().FindAll(text, -1)
	withSpaces := pathWithSpaces().FindAll(text, -1)
	var found []string
	for _, match := range append(plain, withSpaces...) {
		name := strings.ReplaceAll(string(match), `\`, "/")
		if strings.Trim(name, "./ ") != "" { // A bare "../.." is more often a prefix than an input.
			found = append(found, paths.Resolve(filepath.Dir(manifest), name))
		}
	}
	return found
}
