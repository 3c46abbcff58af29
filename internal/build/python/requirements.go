package python

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"skiff/internal/build"
	"skiff/internal/build/paths"
	"skiff/internal/textfile"
)

// maxIncludes stops files that include each other so often that they multiply.
const maxIncludes = 200

// requirements is a requirements file with all that it includes. The local files
// and folders that it names are added to the recipe.
type requirements struct {
	recipe            *build.Recipe
	wanted            []requirement
	constraints       []requirement
	installsSomething bool
	includes          int
	reading           []string // the files being read, to catch a cycle
}

// A requirement is one line. If it names a local path, that goes between before and after.
type requirement struct {
	before, path, after string
	asURL               bool
}

// syntax has the patterns of a requirements file.
type syntax struct{ comment, variable, option, local *regexp.Regexp }

func newSyntax() syntax {
	const (
		name    = `([\w.-]+(?:\[.*?\])?\s*@\s*)?` // as in "name[extra] @ "
		fileURL = `file:[^\s\[;#]+`
		rooted  = `[./\\][^\[;#]*?|[A-Za-z]:[^\[;#]*?`
		bare    = `[\w.-]+(?:[/\\][^\[;#]*?|\.whl|\.tar\.gz|\.zip)`
		rest    = `(\s*(?:[\[;#]| --).*)?` // extras, markers and options
	)
	return syntax{
		comment:  regexp.MustCompile(`(^|\s)#.*`),
		variable: regexp.MustCompile(`\$\{([A-Z0-9_]+)\}`),
		option:   regexp.MustCompile(`^(?:(-[rcef])|(--(?:requirement|constraint|editable|find-links)\b))[\s=]*(.*)$`),
		local:    regexp.MustCompile(`^` + name + `(` + fileURL + `|` + rooted + `|` + bare + `)` + rest + `$`),
	}
}

// splitOption returns the short form of a line's option and its value, if it is one that can name a path.
func (s syntax) splitOption(line string) (flag, value string) {
	match := s.option.FindStringSubmatch(line)
	if match == nil {
		return "", line
	}
	flag = match[1]
	if flag == "" {
		flag = match[2][1:3] // "--editable" is "-e"
	}
	return flag, strings.Trim(match[3], `"'`)
}

// readRequirements reads the file at path, which may be empty.
func readRequirements(ctx context.Context, r *build.Recipe, path string) *requirements {
	needs := &requirements{recipe: r}
	if path != "" {
		needs.include(ctx, path, &needs.wanted)
	}
	return needs
}

func (q *requirements) include(ctx context.Context, path string, list *[]requirement) {
	if q.recipe.Err() != nil {
		return
	}
	data := q.recipe.Read(path)
	q.includes++
	switch {
	case q.includes > maxIncludes:
		q.recipe.Fail(fmt.Errorf("%s is past the limit of %d included files; include each once", path, maxIncludes))
	case data == nil:
		q.recipe.Fail(fmt.Errorf("%s does not exist; create it, or remove the line that names it", path))
	case slices.Contains(q.reading, path):
		q.recipe.Fail(fmt.Errorf("%s includes itself; remove the line that does", path))
	default:
		text := textfile.Decode(data) // PowerShell writes the output of "pip freeze" as UTF-16.
		q.reading = append(q.reading, path)
		q.parse(ctx, filepath.Dir(path), text, list)
		q.reading = q.reading[:len(q.reading)-1]
	}
}

// parse adds the lines of a file in dir to list.
func (q *requirements) parse(ctx context.Context, dir, text string, list *[]requirement) {
	s := newSyntax()
	text = strings.ReplaceAll(textfile.WithLineFeeds(text), "\\\n", "")
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(s.comment.ReplaceAllString(line, ""))
		line = s.variable.ReplaceAllStringFunc(line, q.expand)
		if line != "" {
			q.parseLine(ctx, s, dir, line, list)
		}
	}
}

// expand returns the value of a reference such as ${TOKEN}, or the reference if it has none.
func (q *requirements) expand(reference string) string {
	value := os.Getenv(strings.Trim(reference, "${}"))
	q.recipe.AddSecret(value)
	return cmp.Or(value, reference)
}

func (q *requirements) parseLine(ctx context.Context, s syntax, dir, line string, list *[]requirement) {
	r := q.recipe
	flag, value := s.splitOption(line)
	item := requirement{before: line}
	switch local := s.local.FindStringSubmatch(value); {
	case isRemote(value) && flag == "-e":
		item.before = value
	case isRemote(value):
		if flag == "-r" || flag == "-c" {
			r.Uncacheable = true // What another server lists can change unseen.
		}
	case flag == "-r":
		q.include(ctx, paths.Resolve(dir, value), list)
		return
	case flag == "-c":
		r.AddToKey("constraints")
		q.include(ctx, paths.Resolve(dir, value), &q.constraints)
		r.AddToKey("end")
		return
	case flag == "-f":
		item = requirement{before: "--find-links ", path: locate(r, dir, value), asURL: true}
		addLinks(r, item.path)
	case local != nil:
		// This drops "-e": an editable install would only point back at this machine.
		item = requirement{before: local[1], path: locate(r, dir, local[2]), after: local[3]}
		item.asURL = local[1] != "" || strings.HasPrefix(local[2], "file:")
		addLocalPackage(ctx, r, item.path)
	}
	namesPackages := flag == "-r" || !strings.HasPrefix(item.before, "-")
	if list == &q.wanted && namesPackages {
		q.installsSomething = true
	}
	r.AddToKey(build.WithoutPasswords(item.before), item.after)
	*list = append(*list, item)
}

// isRemote reports whether the installer fetches what value names, as it does a repository on this machine.
func isRemote(value string) bool {
	onServer := strings.Contains(value, "://") && !strings.Contains(value, "file:")
	return onServer || strings.Contains(value, "+file:")
}
