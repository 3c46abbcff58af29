package build

import (
	"path/filepath"

	"skiff/internal/build/cache"
	"skiff/internal/build/paths"
)

// Manifest returns the manifest that the user named, or the first of names that
// is in the source folder, or else "".
func (j *Job) Manifest(names ...string) string {
	if j.Spec.Manifest != "" {
		return j.Spec.Manifest
	}
	return j.Trace.FirstManifest(j.Spec.Source, names...)
}

// LayerManifest is Manifest, but also looks in the LaidOutDir.
func (j *Job) LayerManifest(names ...string) string {
	manifest := j.Manifest(names...)
	if dir := j.LaidOutDir(); manifest == "" && dir != "" {
		return j.Trace.FirstManifest(dir, names...)
	}
	return manifest
}

// TraceFor returns the trace for looking around in dir. Files that merely might
// appear above the project, as in a home folder, are checked but not watched.
func (j *Job) TraceFor(t *cache.Trace, dir string) *cache.Trace {
	if dir != j.Options.Root && paths.Within(j.Options.Root, dir) {
		return t.Unwatched()
	}
	return t
}

// FindUpward returns the files with one of names in dir or a folder above, nearest first.
func (j *Job) FindUpward(t *cache.Trace, dir string, names ...string) []string {
	var found []string
	for dir := range paths.Upward(dir) {
		search := j.TraceFor(t, dir)
		for _, name := range names {
			path := filepath.Join(dir, name)
			if search.HasManifest(path) {
				t.Track(cache.Content, path) // One that exists is watched wherever it is.
				found = append(found, path)
			}
		}
	}
	return found
}
