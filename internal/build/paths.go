package build

import (
	"iter"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"skiff/internal/build/cache"
)

// within reports whether a clean path is dir or is under it.
func within(path, dir string) bool {
	rest, ok := strings.CutPrefix(path, dir)
	return ok && dir != "" && (rest == "" || os.IsPathSeparator(rest[0]) || os.IsPathSeparator(dir[len(dir)-1]))
}

// upward yields dir and each folder above it.
func upward(dir string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for yield(dir) && filepath.Dir(dir) != dir {
			dir = filepath.Dir(dir)
		}
	}
}

// resolve returns the path that name means in dir.
func resolve(dir, name string) string {
	if filepath.IsAbs(name) {
		return filepath.Clean(name)
	}
	return filepath.Join(dir, name)
}

// relative returns how dir would name path, with forward slashes.
func relative(dir, path string) string {
	if name, err := filepath.Rel(dir, path); err == nil {
		path = name
	}
	return filepath.ToSlash(path)
}

func isDir(path string) bool {
	stamp, err := cache.Stat(path)
	return err == nil && stamp.Mode.IsDir()
}

// glob returns the paths under dir that match a pattern, where ** stands for any
// number of folders. A pattern's plain parts are not checked to exist.
func glob(t *cache.Trace, dir, pattern string) (found []string) {
	if !strings.ContainsAny(pattern, "*?[") {
		return []string{resolve(dir, pattern)}
	}
	head, rest, _ := strings.Cut(pattern, "/")
	if !strings.ContainsAny(head, "*?[") {
		return glob(t, filepath.Join(dir, head), rest)
	}
	if head == "**" {
		found = glob(t, dir, rest)
		rest = pattern
	}
	listing, _ := t.List(dir) // What is not a folder has no matches.
	for _, entry := range listing {
		name := entry.Name()
		if ok, _ := path.Match(head, name); ok && name != "node_modules" && !cache.State(name) && (head != "**" || entry.IsDir()) {
			found = append(found, glob(t, filepath.Join(dir, name), rest)...)
		}
	}
	return found
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }

// near returns the trace for looking around in dir. Files that merely might
// appear above the project, as in a home folder, are checked but not watched.
func (j *job) near(t *cache.Trace, dir string) *cache.Trace {
	if dir != j.options.Root && within(j.options.Root, dir) {
		return t.Quiet()
	}
	return t
}

// above returns the files with one of names in dir or a folder above, nearest first.
func (j *job) above(t *cache.Trace, dir string, names ...string) (found []string) {
	for dir := range upward(dir) {
		near := j.near(t, dir)
		for _, name := range names {
			if path := filepath.Join(dir, name); near.Look(cache.Content, path) && t.Look(cache.Content, path) {
				found = append(found, path)
			}
		}
	}
	return found
}

// manifest returns the first of names that is in the source folder, or else "".
func (j *job) manifest(names ...string) string {
	if j.spec.Manifest != "" {
		return j.spec.Manifest
	}
	return firstFile(j.trace, j.spec.Source, names...)
}

// firstFile returns the path of the first of names that is a file in dir, or else "".
func firstFile(t *cache.Trace, dir string, names ...string) string {
	for _, name := range names {
		if path := filepath.Join(dir, name); t.Look(cache.Content, path) {
			return path
		}
	}
	return ""
}
