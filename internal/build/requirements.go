package build

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"skiff/internal/archive"
	"skiff/internal/build/cache"
	"skiff/internal/textfile"
)

// requirements is a requirements file with all that it includes. The local files
// and folders that it names are added to the recipe.
type requirements struct {
	*recipe
	wanted, constraints []requirement
	installs            bool     // there is something to install
	open                []string // the files being read, to catch a cycle
}

// A requirement is one line. If it names a local path, that goes between before and after.
type requirement struct {
	before, path, after string
	asURL               bool
}

func (r *recipe) requirements(ctx context.Context, path string) *requirements {
	needs := &requirements{recipe: r}
	if path != "" {
		needs.include(ctx, path, &needs.wanted)
	}
	return needs
}

func (q *requirements) include(ctx context.Context, path string, list *[]requirement) {
	data := q.read(path)
	switch {
	case data == nil:
		q.fail(fmt.Errorf("%s does not exist; create it, or remove the line that names it", path))
	case slices.Contains(q.open, path):
		q.fail(fmt.Errorf("%s includes itself; remove the line that does", path))
	default:
		// PowerShell writes the output of "pip freeze" as UTF-16.
		text := textfile.Decode(data)
		q.open = append(q.open, path)
		q.parse(ctx, filepath.Dir(path), text, list)
		q.open = q.open[:len(q.open)-1]
	}
}

func (q *requirements) parse(ctx context.Context, dir, text string, list *[]requirement) {
	var (
		comment  = regexp.MustCompile(`(^|\s)#.*`)
		variable = regexp.MustCompile(`\$\{([A-Z0-9_]+)\}`)
		option   = regexp.MustCompile(`^(?:(-[rcef])|(--(?:requirement|constraint|editable|find-links)\b))[\s=]*(.*)$`)
		local    = regexp.MustCompile(`^([\w.-]+(?:\[.*?\])?\s*@\s*)?(file:[^\s\[;#]+|[./\\][^\[;#]*?|[A-Za-z]:[^\[;#]*?|[\w.-]+(?:[/\\][^\[;#]*?|\.whl|\.tar\.gz|\.zip))(\s*(?:[\[;#]| --).*)?$`)
	)
	text = strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\\\n", "")
	for line := range strings.Lines(text) {
		line = variable.ReplaceAllStringFunc(strings.TrimSpace(comment.ReplaceAllString(line, "")), func(name string) string {
			value := os.Getenv(name[2 : len(name)-1])
			q.secrets = append(q.secrets, value)
			return cmp.Or(value, name)
		})
		flag, value := "", line
		if match := option.FindStringSubmatch(line); match != nil {
			flag, value = (match[1] + strings.TrimPrefix(match[2], "-"))[:2], strings.Trim(match[3], `"'`)
		}
		item := requirement{before: line}
		remote := strings.Contains(value, "://") && !strings.Contains(value, "file:") || strings.Contains(value, "+file:")
		match := local.FindStringSubmatch(value)
		switch {
		case line == "":
			continue
		case remote && flag == "-e":
			item.before = value
		case remote:
			// What another server lists can change unseen.
			q.volatile = q.volatile || flag == "-r" || flag == "-c"
		case flag == "-r":
			q.include(ctx, resolve(dir, value), list)
			continue
		case flag == "-c":
			q.note("constraints")
			q.include(ctx, resolve(dir, value), &q.constraints)
			q.note("end")
			continue
		case flag == "-f":
			item = requirement{before: "--find-links ", path: q.locate(dir, value), asURL: true}
			q.links(item.path)
		case match != nil:
			// An editable install would only point back at this machine.
			item = requirement{before: match[1], path: q.locate(dir, match[2]), after: match[3], asURL: match[1] != "" || strings.HasPrefix(match[2], "file:")}
			q.project(ctx, item.path)
		}
		q.installs = q.installs || list == &q.wanted && (flag == "-r" || !strings.HasPrefix(item.before, "-"))
		q.note(withoutPasswords(item.before), item.after)
		*list = append(*list, item)
	}
}

// locate finds a path beside the file that names it, or else where SAM would run pip.
func (q *requirements) locate(dir, name string) string {
	if address, err := url.Parse(name); err == nil && address.Scheme == "file" {
		name = address.Opaque + address.Path
		if trimmed := strings.TrimPrefix(name, "/"); filepath.VolumeName(trimmed) != "" {
			name = trimmed
		}
	}
	for _, dir := range []string{dir, q.job.spec.Source, q.job.spec.BaseDir, q.job.options.Root} {
		if path := resolve(dir, name); dir != "" && q.trace.Look(cache.Place, path) {
			return path
		}
	}
	return resolve(dir, name)
}

// links adds the packages at a --find-links path.
func (q *requirements) links(path string) {
	q.content(path)
	listing, _ := q.trace.List(path) // It may be a page, or absent, which pip only warns of.
	for _, item := range listing {
		if endsIn(item.Name(), ".whl", ".tar.gz", ".tgz", ".tar.bz2", ".zip") {
			q.content(filepath.Join(path, item.Name()))
		}
	}
}

// content adds path, if it is a file. The key has its name and content, and not its place.
func (q *requirements) content(path string) {
	if entry, err := entryOf(q.trace, path); err == nil {
		q.note(q.take(filepath.Dir(path), []archive.Entry{entry}))
	}
}

// project adds a local package: a folder, a wheel or a source archive.
func (q *requirements) project(ctx context.Context, path string) {
	if !q.trace.Look(cache.Place, path) {
		q.fail(fmt.Errorf("the local package %s does not exist; correct the requirement that names it", path))
	} else if isDir(path) {
		clutter := slices.DeleteFunc(pythonClutter(), func(name string) bool { return name == "*.so" || name == "env" })
		q.note(q.take(path, q.list(ctx, path, append(clutter, "/build", "/dist")...)))
		// A package's metadata names these, so its build needs them even where they are ignored.
		for _, named := range slices.Concat(glob(q.trace, path, "README*"), glob(q.trace, path, "LICEN[CS]E*")) {
			q.content(named)
		}
	} else {
		q.content(path)
	}
}

// write writes the lines out for the copy at a site, and returns the arguments that name them.
func (q *requirements) write(s *site) (args []string, err error) {
	for flag, list := range map[string][]requirement{"--requirement": q.wanted, "--constraint": q.constraints} {
		var text strings.Builder
		for _, item := range list {
			path := ""
			if item.path != "" {
				if path = filepath.ToSlash(s.at(item.path)); item.asURL {
					path = (&url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(path, "/")}).String()
				}
			}
			text.WriteString(item.before + path + item.after + "\n")
		}
		if len(list) > 0 {
			path := s.temp(flag[2:] + "s.txt")
			if err := os.WriteFile(path, []byte(text.String()), 0o600); err != nil {
				return nil, err
			}
			args = append(args, flag, path)
		}
	}
	return args, nil
}
