package build

import (
	"path/filepath"
	"slices"
	"strings"

	"skiff/internal/build/cache"
	"skiff/internal/build/paths"
)

// inputs returns the paths that watch must follow for this build: all that its trace read.
func (j *Job) inputs() []string {
	facts := j.Trace.Facts()
	listed := map[string]bool{}
	for _, fact := range facts {
		if fact.Kind == cache.Listing && !fact.Unwatched {
			listed[fact.Path] = true
		}
	}
	var inputs []string
	for _, fact := range facts {
		if fact.Unwatched || paths.Within(fact.Path, j.Options.Dir) || j.isModuleLookup(fact) {
			continue
		}
		if cache.IsEditorFile(filepath.Base(fact.Path)) {
			j.builder.usesEditorFiles.Store(true)
		}
		if fact.Kind == cache.Listing || !listed[filepath.Dir(fact.Path)] {
			inputs = append(inputs, fact.Path)
		}
	}
	slices.Sort(inputs)
	return slices.Compact(inputs)
}

// isModuleLookup reports whether a fact is one of the many places where Node.js looks for
// a package in vain. An install that fills one also changes a manifest or a lock file.
func (j *Job) isModuleLookup(fact cache.Fact) bool {
	const modules = string(filepath.Separator) + "node_modules" + string(filepath.Separator)
	return fact.Digest.IsZero() && strings.Contains(strings.TrimPrefix(fact.Path, j.Spec.Source), modules)
}

// Ignores reports whether a change to path can change no artifact, so that a watch may drop it.
// An editor's swap or backup file is such a path, until a build shows that one can ship.
func (b *Builder) Ignores(path string) bool {
	name := filepath.Base(path)
	if name == ".skiff" || name == ".git" || b.isOwn(path) {
		return true
	}
	return cache.IsEditorFile(name) && !b.usesEditorFiles.Load() && !paths.IsDir(path)
}

// isOwn reports whether skiff itself writes path.
func (b *Builder) isOwn(path string) bool {
	return path == b.options.Dir || slices.Contains(b.options.Own, path)
}
