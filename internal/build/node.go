package build

import (
	"context"
	"path"
	"slices"
	"strings"

	"skiff/internal/archive"
	"skiff/internal/build/cache"
)

// buildNode ships what "npm pack" would, with the dependencies that it loads.
func buildNode(ctx context.Context, j *job) (plan, error) {
	project, err := j.nodeProject(j.trace, j.spec.Source)
	if err != nil {
		return plan{}, err
	} else if project == nil {
		return packFolder(ctx, j)
	}
	if err := j.prepare(ctx, append(slices.Clone(project.locals), project.main)); err != nil {
		return plan{}, err
	}
	files, err := j.packlist(ctx, j.trace, project.main)
	if err != nil {
		return plan{}, err
	}
	if len(project.main.scripts(installHooks()...)) > 0 || slices.ContainsFunc(files, named("binding.gyp")) {
		// Its install scripts may read or write any of its files.
		step, err := j.install(ctx, project, files)
		return plan{step: step, layer: "nodejs/", libraries: "node_modules/"}, err
	}
	if len(project.main.needs()) == 0 {
		return plan{files: files}, nil
	}
	step, err := j.install(ctx, project, nil)
	return plan{step: step, files: files, layer: "nodejs/"}, err
}

func installHooks() []string { return []string{"preinstall", "install", "postinstall"} }

func named(name string) func(archive.Entry) bool {
	return func(entry archive.Entry) bool { return entry.Name == name }
}

// prepare runs the scripts that make a package's files, in its own folder as
// "npm pack" does. Their inputs are unknown, so they run every time.
func (j *job) prepare(ctx context.Context, packages []*nodePackage) error {
	for _, p := range packages {
		var scripts []command
		for _, script := range p.scripts("prepack", "prepare") {
			scripts = append(scripts, command{dir: p.dir, args: []string{"npm", "run", script}})
		}
		if scripts == nil {
			continue
		}
		r := j.recipe("prepare")
		r.inSource = true
		if r.tree(ctx, p.dir, "node_modules"); r.err != nil {
			return r.err
		}
		key := keyOf("prepare", p.dir)
		_, err, _ := j.flights.Do(key.String(), func() (any, error) {
			return j.rerun(key, r.trace, func() (cache.Record, error) {
				return cache.Record{}, j.onSite(ctx, r, func(s *site) error { return s.run(ctx, scripts...) })
			})
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// packlist returns the files that "npm pack" would take from a package.
func (j *job) packlist(ctx context.Context, t *cache.Trace, p *nodePackage) ([]archive.Entry, error) {
	f, err := j.shipping(t, p.dir, "/node_modules", "/package-lock.json", "/yarn.lock", "/pnpm-lock.yaml", "/.yarnrc", "/.yarnrc.yml",
		".npmignore", ".gitignore", ".svn", ".hg", "CVS", "npm-debug.log", "*.orig")
	if err != nil {
		return nil, err
	}
	f.pack = &rules{files: []string{".npmignore", ".gitignore"}, started: true}
	var patterns []string
	if p.Files.value != nil {
		patterns = []string{"*", "!*/"}
	} else if ignore := first(t, p.dir, f.pack.files...); ignore != "" {
		if err := f.pack.read(t, ignore, ""); err != nil {
			return nil, err
		}
	}
	for _, pattern := range p.Files.value {
		pattern, unwanted := strings.CutPrefix(pattern, "!")
		for _, pattern := range expandBraces(pattern) {
			if unwanted {
				pattern = strings.TrimSuffix(strings.TrimPrefix(pattern, "./"), "/")
				patterns = append(patterns, pattern, "**/"+strings.TrimPrefix(pattern, "/")+"/**")
			} else if pattern = path.Clean("/" + pattern); pattern == "/" {
				patterns = append(patterns, "!*")
			} else {
				patterns = append(patterns, "!"+pattern, "!"+pattern+"/**")
			}
		}
	}
	patterns = append(patterns, "!/"+packageJSON, "!/[Rr][Ee][Aa][Dd][Mm][Ee]*", "!/[Ll][Ii][Cc][Ee][Nn][CcSs][Ee]*")
	for _, entry := range slices.Concat(p.Main.value, p.Bin.value) {
		// These ship whatever is ignored, so the way down to each is opened, and only that.
		_, file, _ := strings.Cut(entry, "=")
		if file == "" {
			file = entry
		}
		way := ""
		parts := strings.Split(strings.TrimPrefix(path.Clean("/"+file), "/"), "/")
		for _, part := range parts[:len(parts)-1] {
			if way += part + "/"; p.Files.value == nil && f.pack.match(way[:len(way)-1], true).Ignored {
				patterns = append(patterns, "!/"+literal(way), "/"+literal(way)+"*")
			}
		}
		patterns = append(patterns, "!/"+literal(way+parts[len(parts)-1]))
	}
	f.pack.add([]byte(strings.Join(patterns, "\n")), "")
	return j.walk(ctx, t, p.dir, f)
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
