package build

import (
	"context"
	"path"
	"strings"

	"skiff/internal/archive"
	"skiff/internal/build/cache"
)

// packlist returns the files that "npm pack" would take from a package, and those
// that it exports. Asking npm would take longer than all the rest of a sync.
func (j *job) packlist(ctx context.Context, t *cache.Trace, p *nodePackage) ([]archive.Entry, error) {
	if len(p.scripts(packHooks()...)) > 0 {
		j.preparing.RLock()
		defer j.preparing.RUnlock()
	}
	f, err := j.shipping(t, p.dir, "/node_modules", "/package-lock.json", "/yarn.lock", "/pnpm-lock.yaml", "/.yarnrc", "/.yarnrc.yml",
		".npmignore", ".gitignore", ".svn", ".hg", "CVS", "npm-debug.log", "*.orig")
	if err != nil {
		return nil, err
	}
	f.pack = &rules{files: []string{".npmignore", ".gitignore"}, started: true}
	if p.Files.value != nil {
		f.pack.add(allowOnly(p.Files.value), "")
	} else if ignore := firstFile(t, p.dir, f.pack.files...); ignore != "" {
		if err := f.pack.read(t, ignore, ""); err != nil {
			return nil, err
		}
	}
	always := []string{"!/" + packageJSON, "!/[Rr][Ee][Aa][Dd][Mm][Ee]*", "!/[Ll][Ii][Cc][Ee][Nn][CcSs][Ee]*"}
	for _, file := range p.entryFiles() {
		// The folders on the way count again too, so an ignored dist ships if main is in it.
		for name := path.Clean("/" + file); name != "/"; name = path.Dir(name) {
			always = append(always, "!"+literal(name))
		}
	}
	f.pack.add([]byte(strings.Join(always, "\n")), "")
	return j.walk(ctx, t, p.dir, f)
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
			switch pattern = strings.TrimPrefix(path.Clean(pattern), "/"); {
			case unwanted:
				rules = append(rules, pattern, "**/"+pattern+"/**")
			case pattern == "." || pattern == "":
				rules = append(rules, "!*")
			default:
				rules = append(rules, "!/"+pattern, "!/"+pattern+"/**")
				for _, folder := range folders {
					if strings.Contains(pattern, "*") && !strings.Contains(pattern, "/") {
						rules = append(rules, "!/"+folder+"/**/"+pattern)
					}
				}
			}
		}
	}
	return []byte(strings.Join(rules, "\n"))
}

// expandBraces returns the patterns that one such as "*.{js,json}" stands for.
func expandBraces(pattern string) (patterns []string) {
	before, rest, _ := strings.Cut(pattern, "{")
	choices, after, ok := strings.Cut(rest, "}")
	if !ok {
		return []string{pattern}
	}
	for choice := range strings.SplitSeq(choices, ",") {
		patterns = append(patterns, expandBraces(before+choice+after)...)
	}
	return patterns
}
