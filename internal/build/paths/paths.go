// Package paths answers the questions about file paths that path/filepath leaves out.
package paths

import (
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Within reports whether a clean path is dir or is under it.
func Within(path, dir string) bool {
	rest, ok := strings.CutPrefix(path, dir)
	if !ok || dir == "" {
		return false
	}
	return rest == "" || os.IsPathSeparator(rest[0]) || os.IsPathSeparator(dir[len(dir)-1])
}

// WithinAny reports whether a clean path is within one of dirs.
func WithinAny(path string, dirs []string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return Within(path, dir) })
}

// Upward yields dir and each folder above it.
func Upward(dir string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for yield(dir) && filepath.Dir(dir) != dir {
			dir = filepath.Dir(dir)
		}
	}
}

// Resolve returns the path that name means in dir.
func Resolve(dir, name string) string {
	if filepath.IsAbs(name) {
		return filepath.Clean(name)
	}
	return filepath.Join(dir, name)
}

// Relative returns how dir would name path, with forward slashes.
func Relative(dir, path string) string {
	if name, err := filepath.Rel(dir, path); err == nil {
		path = name
	}
	return filepath.ToSlash(path)
}

// IsDir reports whether path leads to a folder.
func IsDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// IsFile reports whether a path leads to a regular file.
func IsFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

// HasSuffix reports whether name ends in one of suffixes.
func HasSuffix(name string, suffixes ...string) bool {
	return slices.ContainsFunc(suffixes, func(suffix string) bool { return strings.HasSuffix(name, suffix) })
}

// MatchStar matches name with a pattern that may have one "*", and returns what that
// stands for. Unlike in path.Match, it stands for slashes too, and nothing else is special.
func MatchStar(pattern, name string) (star string, ok bool) {
	before, after, hasStar := strings.Cut(pattern, "*")
	if !hasStar {
		return "", pattern == name
	}
	rest, starts := strings.CutPrefix(name, before)
	star, ends := strings.CutSuffix(rest, after)
	if !starts || !ends {
		return "", false
	}
	return star, true
}
