package build

import (
	"io/fs"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/git-pkgs/gitignore"

	"skiff/internal/build/cache"
	"skiff/internal/textfile"
)

// IgnoreFile is the name of skiff's own ignore files.
const IgnoreFile = ".skiffignore"

// maxIgnoreFileSize is lower than a manifest's, since each pattern is tried on each file.
const maxIgnoreFileSize = 1 << 20

// ReadIgnoreFile returns a file of patterns, or nil if there is none.
func ReadIgnoreFile(t *cache.Trace, path string) ([]byte, error) {
	return t.ReadAtMost(path, maxIgnoreFileSize)
}

// IgnoreRules are patterns in gitignore syntax, gathered as a walk goes down.
type IgnoreRules struct {
	Files   []string // in each folder, the first of these counts
	SkipTop bool     // the rules of the folder where the walk starts are in already

	prefix          string // where the walk starts, seen from the matcher's root
	matcher         *gitignore.Matcher
	namesEditorFile bool // a rule such as "!*.swp" brings one back
}

// Add adds patterns for the folder where the walk starts.
func (r *IgnoreRules) Add(patterns []byte) { r.addFor(r.prefix, patterns) }

func (r *IgnoreRules) addFor(dir string, patterns []byte) {
	if len(patterns) == 0 {
		return
	}
	if r.matcher == nil {
		r.matcher = gitignore.New("")
	}
	text := textfile.WithLineFeeds(textfile.Decode(patterns))
	for line := range strings.Lines(text) {
		pattern, negated := strings.CutPrefix(strings.TrimSpace(line), "!")
		if negated && cache.IsEditorFile(path.Base(pattern)) {
			r.namesEditorFile = true
		}
	}
	r.matcher.AddPatterns([]byte(text), strings.TrimPrefix(path.Clean("/"+dir), "/"))
}

// Read adds the patterns in a file, for the folder where the walk starts.
func (r *IgnoreRules) Read(t *cache.Trace, file string) error {
	patterns, err := ReadIgnoreFile(t, file)
	r.Add(patterns)
	return err
}

// enter adds the rules of the folder dir, which the walk calls name.
func (r *IgnoreRules) enter(t *cache.Trace, dir, name string, listing []fs.DirEntry) error {
	if r == nil {
		return nil
	}
	if name == "" && r.SkipTop {
		return nil
	}
	for _, file := range r.Files {
		if slices.ContainsFunc(listing, func(item fs.DirEntry) bool { return item.Name() == file }) {
			patterns, err := ReadIgnoreFile(t, filepath.Join(dir, file))
			r.addFor(r.prefix+name, patterns)
			return err
		}
	}
	return nil
}

func (r *IgnoreRules) match(name string, folder bool) gitignore.MatchResult {
	if r == nil || r.matcher == nil {
		return gitignore.MatchResult{}
	}
	if folder {
		name += "/"
	}
	return r.matcher.MatchDetail(r.prefix + name)
}

// QuotePattern returns the pattern that matches name alone.
func QuotePattern(name string) string { return patternCharacter.ReplaceAllString(name, `\$0`) }

var patternCharacter = regexp.MustCompile(`[\\*?[]`)
