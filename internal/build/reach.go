package build

import (
	"context"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"skiff/internal/archive"
	"skiff/internal/build/cache"
)

// A layout describes the projects of a tool whose manifests are too rich to evaluate.
type layout struct {
	manifests []string // suffixes of the files that may name other paths
	projects  []string // suffixes of the files that stand for their whole folder
	inherited []string // names of the files that count in any folder above a project
	outputs   []string // names of what the tool writes
}

// reach adds the tree at dir, and every file or tree that its manifests name by
// a relative path that goes up. That may be more than the tool reads.
func (r *recipe) reach(ctx context.Context, l layout, starts ...string) {
	outside := regexp.MustCompile(`(?:\.\.[/\\])+[\w./\\@+-]*`)
	var done []string
	for queue := slices.Clone(starts); len(queue) > 0 && r.err == nil; queue = queue[1:] {
		path := queue[0]
		if endsIn(path, l.projects...) {
			path = filepath.Dir(path)
		}
		if slices.ContainsFunc(done, func(dir string) bool { return within(path, dir) }) || !r.job.near(r.trace, filepath.Dir(path)).Look(cache.Place, path) {
			continue
		}
		done = append(done, path)
		entries := []archive.Entry{{Name: path, Path: path}}
		if isDir(path) {
			entries = r.list(ctx, path, l.outputs...)
			r.add(path, entries)
			if source := r.job.spec.Source; within(source, path) {
				r.note(relative(path, source)) // The projects of one build differ in nothing else.
			}
			queue = append(queue, r.job.above(r.trace, path, l.inherited...)...)
		} else {
			r.file(path)
		}
		for _, entry := range entries {
			if !endsIn(entry.Name, l.manifests...) {
				continue
			}
			for _, name := range outside.FindAll(r.read(entry.Path), -1) {
				// A bare "../.." is more often a prefix than an input.
				if name := strings.ReplaceAll(string(name), `\`, "/"); strings.Trim(name, "./") != "" {
					queue = append(queue, resolve(filepath.Dir(entry.Path), name))
				}
			}
		}
	}
}
