package build

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"skiff/internal/build/cache"
	"skiff/internal/build/paths"
)

// A Filter decides which files of a folder count. The zero Filter takes all but editors' files.
type Filter struct {
	// Exclude has names to leave out at any depth. "*.x" is a suffix, and "/x" is at the top only.
	Exclude     []string
	UserRules   *IgnoreRules                        // .skiffignore, which overrides the rest
	PackerRules *IgnoreRules                        // a package manager's own ignore files
	Skip        func(name string, folder bool) bool // any other rule
	KeepLinks   bool                                // links are not followed

	only      string   // a folder: its names count, and no others
	maxSize   int64    // of all files together, if they ship
	forTool   bool     // the files do not ship, so a link that leads nowhere is the tool's concern
	manifests []string // suffixes of the files that a tool will parse
}

func (f Filter) enter(t *cache.Trace, dir, name string, listing []fs.DirEntry) error {
	if err := f.UserRules.enter(t, dir, name, listing); err != nil {
		return err
	}
	return f.PackerRules.enter(t, dir, name, listing)
}

// Skips reports whether the filter leaves out a file or folder.
func (f Filter) Skips(name string, folder bool) bool {
	if f.only != "" {
		_, err := os.Lstat(filepath.Join(f.only, name))
		return err != nil
	}
	user := f.UserRules.match(name, folder)
	switch {
	case user.Ignored:
		return true
	case user.Negate && strings.Trim(path.Base(user.Pattern), "!*") != "":
		return false // "!.env" brings a file back, but "!*/" and "!lib/**" do not name one.
	case !folder && cache.IsEditorFile(path.Base(name)):
		return true
	case f.excludes(name), f.PackerRules.match(name, folder).Ignored:
		return true
	}
	return f.Skip != nil && f.Skip(name, folder)
}

func (f Filter) excludes(name string) bool {
	base := path.Base(name)
	for _, pattern := range f.Exclude {
		bySuffix := pattern[0] == '*' && strings.HasSuffix(base, pattern[1:])
		atTop := pattern[0] == '/' && pattern[1:] == name
		if pattern == base || bySuffix || atTop {
			return true
		}
	}
	return false
}

// ShipFilter returns the filter for the files of dir that go into an artifact:
// all but exclude and what the ignore files from the project's root down list.
func (j *Job) ShipFilter(t *cache.Trace, dir string, exclude ...string) (Filter, error) {
	rules := &IgnoreRules{Files: []string{IgnoreFile}}
	filter := Filter{
		Exclude:   append(slices.Clip(exclude), "__pycache__", ".env", ".npmrc", IgnoreFile),
		UserRules: rules,
		maxSize:   j.maxSize(),
	}
	root := j.Options.Root
	if dir == j.Spec.Source {
		dir = j.named // The rules above it know it by that name.
	}
	if dir == root {
		return filter, nil
	}
	if !paths.Within(dir, root) {
		return filter, rules.Read(t, filepath.Join(root, IgnoreFile))
	}
	var exceptions []byte
	for part := range strings.SplitSeq(paths.Relative(root, dir), "/") {
		if err := rules.Read(t, filepath.Join(root, rules.prefix, IgnoreFile)); err != nil {
			return filter, err
		}
		rules.prefix += part + "/"
		exceptions = append(exceptions, "!/"+QuotePattern(rules.prefix)+"\n"...)
	}
	// A folder that the template names counts even where another function ignores it.
	if rules.matcher != nil {
		rules.addFor("", exceptions)
	}
	return filter, nil
}
