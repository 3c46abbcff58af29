package node

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"skiff/internal/build"
	"skiff/internal/build/cache"
	"skiff/internal/build/paths"
	"skiff/internal/textfile"
)

// maxExtends stops files that extend each other so often that they multiply.
const maxExtends = 200

// A tsconfig is the part of one that bears on imports, with absolute paths.
type tsconfig struct {
	baseURL  string
	paths    map[string][]string
	pathsDir string // of the file that set paths
	applied  int    // files so far
}

// readTsconfig reads a tsconfig and those that it extends. Faults in it are esbuild's to report.
func readTsconfig(t *cache.Trace, path string) tsconfig {
	var config tsconfig
	config.apply(t, path, nil)
	return config
}

// apply lays the file at path over c. The chain has the files that extend it.
func (c *tsconfig) apply(t *cache.Trace, path string, chain []string) {
	c.applied++
	if c.applied > maxExtends {
		t.Refuse(fmt.Errorf("%s is past the limit of %d extended files; extend each once", path, maxExtends))
		return
	}
	text, _ := t.Read(path)
	text, err := hujson.Standardize([]byte(textfile.Decode(text) + "\n"))
	if err != nil || slices.Contains(chain, path) {
		return
	}
	var file struct {
		Extends         lenient[build.Value]
		CompilerOptions struct {
			BaseURL lenient[string]
			Paths   lenient[map[string][]string]
		}
	}
	if err := json.Unmarshal(text, &file); err != nil {
		return
	}
	dir := filepath.Dir(path)
	for _, name := range file.Extends.value {
		if base := findBaseConfig(t, dir, name); base != "" {
			c.apply(t, base, append(chain, path))
		}
	}
	if baseURL := file.CompilerOptions.BaseURL.value; baseURL != "" {
		c.baseURL = paths.Resolve(dir, baseURL)
	}
	if aliases := file.CompilerOptions.Paths.value; aliases != nil {
		c.paths = aliases
		c.pathsDir = dir
	}
}

// findBaseConfig returns the file that "extends" names in a tsconfig in dir, or else "".
func findBaseConfig(t *cache.Trace, dir, extends string) string {
	stem := paths.Resolve(dir, extends)
	if !strings.HasPrefix(extends, ".") && !filepath.IsAbs(extends) {
		name := packageOf(extends)
		t.Track(cache.Place, filepath.Join(dir, "node_modules", name))
		if module := findModule(dir, name); module != "" {
			t.Track(cache.Content, filepath.Join(module, packageJSON))
			stem = filepath.Join(module, strings.TrimPrefix(extends, name))
		}
	}
	for _, path := range []string{stem, stem + ".json", filepath.Join(stem, "tsconfig.json")} {
		if t.HasManifest(path) {
			return path
		}
	}
	return ""
}

// targets returns the paths that paths and baseUrl map an import to.
func (c *tsconfig) targets(specifier string) []string {
	var found []string
	for pattern, targets := range c.paths {
		star, ok := paths.MatchStar(pattern, specifier)
		if !ok {
			continue
		}
		for _, target := range targets {
			target = strings.Replace(target, "*", star, 1)
			found = append(found, paths.Resolve(cmp.Or(c.baseURL, c.pathsDir), target))
		}
	}
	if c.baseURL != "" {
		found = append(found, paths.Resolve(c.baseURL, specifier))
	}
	return found
}
