package build

import (
	"context"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/git-pkgs/gitignore"

	"skiff/internal/archive"
	"skiff/internal/build/cache"
	"skiff/internal/textfile"
)

const ignoreFile = ".skiffignore"

// A filter decides which files of a folder count. The zero filter takes all.
type filter struct {
	// names are left out at any depth. "*.x" is a suffix, and "/x" is at the top only.
	names   []string
	user    *rules                              // .skiffignore, which overrides the rest
	pack    *rules                              // a package manager's own ignore files
	drop    func(name string, folder bool) bool // any other rule
	links   bool                                // links are kept, not followed
	bounded bool                                // the files ship to Lambda, so their size is limited
}

// rules are patterns in gitignore syntax, gathered as a walk goes down.
type rules struct {
	files   []string // in each folder, the first of these counts
	prefix  string   // where the walk starts, seen from the matcher's root
	started bool     // the starting folder's rules are in already
	matcher *gitignore.Matcher
}

func (r *rules) add(patterns []byte, dir string) {
	if r.matcher == nil {
		r.matcher = gitignore.New("")
	}
	patterns = []byte(textfile.WithLineFeeds(textfile.Decode(patterns)))
	r.matcher.AddPatterns(patterns, strings.TrimPrefix(path.Clean("/"+dir), "/"))
}

func (r *rules) read(t *cache.Trace, file, dir string) error {
	patterns, err := t.Read(file)
	if len(patterns) > 0 {
		r.add(patterns, dir)
	}
	return err
}

func (r *rules) enter(t *cache.Trace, dir, name string, listing []fs.DirEntry) error {
	if r == nil || name == "" && r.started {
		return nil
	}
	for _, file := range r.files {
		if slices.ContainsFunc(listing, func(item fs.DirEntry) bool { return item.Name() == file }) {
			return r.read(t, filepath.Join(dir, file), r.prefix+name)
		}
	}
	return nil
}

func (r *rules) match(name string, folder bool) gitignore.MatchResult {
	if r == nil || r.matcher == nil {
		return gitignore.MatchResult{}
	}
	if folder {
		name += "/"
	}
	return r.matcher.MatchDetail(r.prefix + name)
}

func (f filter) enter(t *cache.Trace, dir, name string, listing []fs.DirEntry) error {
	if err := f.user.enter(t, dir, name, listing); err != nil {
		return err
	}
	return f.pack.enter(t, dir, name, listing)
}

func (f filter) skips(name string, folder bool) bool {
	base := path.Base(name)
	if verdict := f.user.match(name, folder); verdict.Ignored {
		return true
	} else if verdict.Negate && strings.Trim(path.Base(verdict.Pattern), "!*") != "" {
		return false // "!.env" brings a file back, but "!*/" and "!lib/**" do not name one.
	}
	if !folder && cache.Junk(base) {
		return true
	}
	for _, pattern := range f.names {
		if pattern == base || pattern[0] == '*' && strings.HasSuffix(base, pattern[1:]) || pattern[0] == '/' && pattern[1:] == name {
			return true
		}
	}
	return f.pack.match(name, folder).Ignored || f.drop != nil && f.drop(name, folder)
}

// shipping returns the filter for the files of dir that go into an artifact:
// all but names and what the ignore files from the project's root down list.
func (j *job) shipping(t *cache.Trace, dir string, names ...string) (filter, error) {
	user := &rules{files: []string{ignoreFile}}
	f := filter{names: append(slices.Clip(names), "__pycache__", ".env", ".npmrc", ignoreFile), user: user, bounded: j.spec.Kind != Plain}
	root := j.options.Root
	if dir == root {
		return f, nil
	}
	if !within(dir, root) {
		return f, user.read(t, filepath.Join(root, ignoreFile), "")
	}
	var reach []byte
	for part := range strings.SplitSeq(relative(root, dir), "/") {
		if err := user.read(t, filepath.Join(root, user.prefix, ignoreFile), user.prefix); err != nil {
			return f, err
		}
		user.prefix += part + "/"
		reach = append(reach, "!/"+literal(user.prefix)+"\n"...)
	}
	// A folder that the template names counts even where another function ignores it.
	if user.matcher != nil {
		user.add(reach, "")
	}
	return f, nil
}

// literal returns the pattern that matches name alone.
func literal(name string) string {
	return strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`).Replace(name)
}

// source returns the files of the source folder that ship, without names.
func (j *job) source(ctx context.Context, names ...string) ([]archive.Entry, error) {
	f, err := j.shipping(j.trace, j.spec.Source, names...)
	if err != nil {
		return nil, err
	}
	return j.walk(ctx, j.trace, j.spec.Source, f)
}

func (j *job) noteDotenv(path string) {
	j.dotenv.Do(func() {
		j.options.Events.Noticef("%s is left out of the code, as every .env file is; to ship it, add the line !.env to %s",
			relative(j.options.Root, path), ignoreFile)
	})
}
