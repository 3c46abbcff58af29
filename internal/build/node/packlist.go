package node

import (
	"context"
	"fmt"
	"path"
	"path/filepath"
	"strings"

	"skiff/internal/archive"
	"skiff/internal/build"
	"skiff/internal/build/cache"
)

// managerFiles returns the lock files and settings of package managers, which never ship.
func managerFiles() []string {
	return []string{"/package-lock.json", "/yarn.lock", "/pnpm-lock.yaml", "/.yarnrc", "/.yarnrc.yml"}
}

// packlist returns the files that "npm pack" would take from a package, and those
// that it exports. Asking npm would take longer than all the rest of a sync.
func packlist(ctx context.Context, j *build.Job, t *cache.Trace, p *pkg) ([]archive.Entry, error) {
	if len(p.scripts(packHooks()...)) > 0 {
		j.Locks.Scripts.RLock()
		defer j.Locks.Scripts.RUnlock()
	}
	exclude := []string{"/node_modules", ".npmignore", ".gitignore", ".svn", ".hg", "CVS", "npm-debug.log", "*.orig"}
	filter, err := j.ShipFilter(t, p.dir, append(exclude, managerFiles()...)...)
	if err != nil {
		return nil, err
	}
	filter.PackerRules, err = packRules(t, p)
	if err != nil {
		return nil, err
	}
	return j.Walk(ctx, t, p.dir, filter)
}

// packRules returns npm's ignore rules for a package.
func packRules(t *cache.Trace, p *pkg) (*build.IgnoreRules, error) {
	rules := &build.IgnoreRules{Files: []string{".npmignore", ".gitignore"}, SkipTop: true}
	if p.Files.value != nil {
		for _, pattern := range p.Files.value {
			if len(expandBraces(pattern)) > maxBraceExpansions {
				const problem = "%s: a pattern in files is past the limit of %d expansions; write it with fewer braces"
				return nil, fmt.Errorf(problem, filepath.Join(p.dir, packageJSON), maxBraceExpansions)
			}
		}
		rules.Add(allowOnly(p.Files.value))
	} else if ignoreFile := t.FirstManifest(p.dir, rules.Files...); ignoreFile != "" {
		if err := rules.Read(t, ignoreFile); err != nil {
			return nil, err
		}
	}
	always := []string{"!/" + packageJSON, "!/[Rr][Ee][Aa][Dd][Mm][Ee]*", "!/[Ll][Ii][Cc][Ee][Nn][CcSs][Ee]*"}
	for _, file := range p.entryFiles() {
		// The folders on the way count again too, so an ignored dist ships if main is in it.
		for name := path.Clean("/" + file); name != "/"; name = path.Dir(name) {
			always = append(always, "!"+build.QuotePattern(name))
		}
	}
	// So does the folder of a handler that a compiler wrote. Its one file would not do, since that needs the rest.
	for dir := path.Dir(path.Clean("/" + p.handler)); dir != "/"; dir = path.Dir(dir) {
		always = append(always, "!"+build.QuotePattern(dir)+"/")
	}
	rules.Add([]byte(strings.Join(always, "\n")))
	return rules, nil
}

// allowOnly returns the ignore rules that the "files" of a package.json amount to.
func allowOnly(files []string) []byte {
	var folders []string // that some pattern leads into
	for _, pattern := range files {
		if folder, _, ok := strings.Cut(path.Clean(pattern), "/"); ok && !strings.HasPrefix(folder, "!") {
			folders = append(folders, folder)
		}
	}
	rules := []string{"*", "!*/"}
	for _, pattern := range files {
		pattern, unwanted := strings.CutPrefix(pattern, "!")
		for _, pattern := range expandBraces(pattern) {
			pattern = strings.TrimPrefix(path.Clean(pattern), "/")
			if unwanted {
				rules = append(rules, pattern, "**/"+pattern+"/**")
			} else {
				rules = append(rules, allow(pattern, folders)...)
			}
		}
	}
	return []byte(strings.Join(rules, "\n"))
}

// allow returns the rules that let one pattern through. One such as "*.js" counts inside folders too.
func allow(pattern string, folders []string) []string {
	if pattern == "." || pattern == "" {
		return []string{"!*"}
	}
	rules := []string{"!/" + pattern, "!/" + pattern + "/**"}
	if strings.Contains(pattern, "*") && !strings.Contains(pattern, "/") {
		for _, folder := range folders {
			rules = append(rules, "!/"+folder+"/**/"+pattern)
		}
	}
	return rules
}

// maxBraceExpansions stops a pattern whose braces multiply.
const maxBraceExpansions = 1000

// expandBraces returns the patterns that one such as "*.{js,json}" stands for.
func expandBraces(pattern string) []string {
	before, rest, _ := strings.Cut(pattern, "{")
	choices, after, ok := strings.Cut(rest, "}")
	if !ok {
		return []string{pattern}
	}
	var patterns []string
	for choice := range strings.SplitSeq(choices, ",") {
		patterns = append(patterns, expandBraces(before+choice+after)...)
		if len(patterns) > maxBraceExpansions {
			break
		}
	}
	return patterns
}
