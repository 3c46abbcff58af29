package cdk

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/moby/patternmatcher"

	"skiff/internal/blob"
	"skiff/internal/build/cache"
	"skiff/internal/build/paths"
)

// inputs are what an app may read, as they were at one moment.
type inputs struct {
	folders []string
	files   map[string]blob.Digest
	times   map[string]time.Time // when each file was last written
	watched []string
}

// scan looks at the app's folder, but for what cdk.json's watch.exclude lists, and what tools fill.
// It follows links, as the CDK does to an asset's folder.
func (l *Loader) scan(c *config) inputs {
	found := inputs{files: map[string]blob.Digest{}, times: map[string]time.Time{}}
	excludes := c.excludes()
	seen := map[string]bool{}
	var visit func(path string)
	visit = func(path string) {
		if !paths.IsDir(path) {
			found.times[path] = modified(path)
			found.files[path] = fingerprint(path)
			return
		}
		target, _ := filepath.EvalSymlinks(path) // the app says so, if it needs what cannot be read
		if seen[target] {
			return
		}
		seen[target] = true
		found.folders = append(found.folders, path)
		entries, _ := os.ReadDir(path)
		for _, entry := range entries {
			child := filepath.Join(path, entry.Name())
			isOutput := child == c.Output || slices.Contains(l.Own, child)
			leadsUp := entry.Type() == fs.ModeSymlink && holdsFolder(child, target)
			if !isOutput && !leadsUp && !excludes(child) && !isFilledByTool(child) {
				visit(child)
			}
		}
	}
	for _, root := range slices.Concat([]string{c.dir}, l.Paths, c.files) {
		visit(root)
	}
	found.watched = slices.Concat(found.folders, l.Paths)
	return found
}

// excludes returns the test for watch.exclude. Of the patterns that "cdk init"
// writes there, two would hide the code of functions too.
func (c *config) excludes() func(path string) bool {
	hidesCode := func(pattern string) bool { return pattern == "**/*.js" || pattern == "**/__init__.py" }
	patterns := slices.DeleteFunc(slices.Clone(c.Watch.Exclude), hidesCode)
	hidesJS := slices.Contains(c.Watch.Exclude, "**/*.js")
	return func(path string) bool {
		stem, isJS := strings.CutSuffix(path, ".js")
		isCompiled := hidesJS && isJS && paths.IsFile(stem+".ts")
		matches, _ := patternmatcher.MatchesOrParentMatches(paths.Relative(c.dir, path), patterns)
		return matches || isCompiled
	}
}

// holdsFolder reports whether a link leads to dir, or to a folder above it.
func holdsFolder(link, dir string) bool {
	target, err := filepath.EvalSymlinks(link)
	return err == nil && paths.Within(dir, target)
}

func isFilledByTool(path string) bool {
	name := filepath.Base(path)
	if !paths.IsDir(path) {
		return cache.IsEditorFile(name)
	}
	isVirtualEnvironment := paths.IsFile(filepath.Join(path, "pyvenv.cfg"))
	return strings.HasPrefix(name, ".") || name == "node_modules" || name == "__pycache__" || isVirtualEnvironment
}

// fingerprint goes by content where that is cheap, since an app may write its files anew at each run.
func fingerprint(path string) blob.Digest {
	const maxRead = 1 << 20
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return blob.Digest{}
	}
	if info.Size() > maxRead {
		return blob.Sum(fmt.Append(nil, info.Size(), info.ModTime()))
	}
	data, _ := os.ReadFile(path) // an unreadable file is a state like any other
	return blob.Sum(data)
}

// same reports whether nothing differs but the content of some files.
func (in inputs) same(now inputs, but map[string]bool) bool {
	expected := maps.Clone(in.files)
	for path := range but {
		if digest, exists := now.files[path]; exists {
			expected[path] = digest
		}
	}
	return maps.Equal(expected, now.files)
}

// rewritten returns the files that have been written since the scan, and yet hold what they did.
func (in inputs) rewritten() map[string]bool {
	found := map[string]bool{}
	for path, scanned := range in.times {
		if !modified(path).Equal(scanned) && fingerprint(path) == in.files[path] {
			found[path] = true
		}
	}
	return found
}

func modified(path string) time.Time {
	info, err := os.Stat(path)
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}
