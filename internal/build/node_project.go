package build

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"skiff/internal/build/cache"
)

// A nodeProject is a function's package, with the local packages around it.
type nodeProject struct {
	main, root *nodePackage   // root is the workspace's, or else main
	members    []*nodePackage // of the workspace
	locals     []*nodePackage // what main loads from folders, directly or not
	tarballs   map[string]string
	manager    string // npm, pnpm or yarn
	lock       string // the lock file, if there is one
}

// nodeProject returns the project of the package in dir, or nil if there is none.
func (j *job) nodeProject(t *cache.Trace, dir string) (*nodeProject, error) {
	main, err := readPackage(t, cmp.Or(j.spec.Manifest, filepath.Join(dir, packageJSON)))
	if main == nil {
		return nil, err
	}
	main.dir = dir
	p := &nodeProject{main: main, root: main, tarballs: map[string]string{}}
	if err := j.findWorkspace(t, p); err != nil {
		return nil, err
	}
	p.lock = firstFile(t, p.root.dir, "npm-shrinkwrap.json", "package-lock.json", "pnpm-lock.yaml", "yarn.lock")
	declared, _, _ := strings.Cut(p.root.PackageManager, "@")
	switch {
	case declared == "pnpm" || filepath.Base(p.lock) == "pnpm-lock.yaml" || firstFile(t, p.root.dir, "pnpm-workspace.yaml") != "":
		p.manager, p.lock = "pnpm", firstFile(t, p.root.dir, "pnpm-lock.yaml")
	case declared == "yarn" || filepath.Base(p.lock) == "yarn.lock":
		p.manager, p.lock = "yarn", firstFile(t, p.root.dir, "yarn.lock")
		if _, err := exec.LookPath("yarn"); (err != nil || j.options.UseContainer) && !p.berry(t, "") {
			p.manager = "npm" // It reads the lock files of Yarn 1.
		}
	default:
		p.manager = "npm"
	}
	return p, p.follow(t, main)
}

// findWorkspace finds the nearest workspace that the main package is the root or a member of.
func (j *job) findWorkspace(t *cache.Trace, p *nodeProject) error {
	for dir := range upward(p.main.dir) {
		near := j.near(t, dir)
		root, _ := readPackage(near, filepath.Join(dir, packageJSON)) // A broken one further up is not ours.
		if dir == p.main.dir {
			root = p.main
		}
		patterns, err := workspacePatterns(near, dir, root)
		if err != nil {
			return err
		}
		var dirs []string
		for _, pattern := range patterns {
			if unwanted, ok := strings.CutPrefix(pattern, "!"); ok {
				out := glob(near, dir, unwanted)
				dirs = slices.DeleteFunc(dirs, func(dir string) bool { return slices.Contains(out, dir) })
			} else {
				dirs = append(dirs, glob(near, dir, pattern)...)
			}
		}
		if len(patterns) == 0 || dir != p.main.dir && !slices.Contains(dirs, p.main.dir) {
			continue
		}
		t.Look(cache.Content, filepath.Join(dir, packageJSON))
		p.root = cmp.Or(root, &nodePackage{dir: dir, text: []byte("{}")})
		slices.Sort(dirs)
		for _, dir := range slices.Compact(dirs) {
			member, err := readPackage(t, filepath.Join(dir, packageJSON))
			if err != nil {
				return err
			} else if member != nil {
				p.members = append(p.members, member)
			}
		}
		break
	}
	return nil
}

func workspacePatterns(t *cache.Trace, dir string, root *nodePackage) ([]string, error) {
	var workspace struct{ Packages []string }
	path := filepath.Join(dir, "pnpm-workspace.yaml")
	if text, _ := t.Read(path); text != nil {
		if err := yaml.Unmarshal(text, &workspace); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
	} else if root != nil && json.Unmarshal(root.Workspaces, &workspace.Packages) != nil {
		_ = json.Unmarshal(root.Workspaces, &workspace) // Yarn's form, or none.
	}
	return workspace.Packages, nil
}

// packages returns all of the project's packages. One may be there twice.
func (p *nodeProject) packages() []*nodePackage {
	return slices.Concat([]*nodePackage{p.root, p.main}, p.members, p.locals)
}

func (p *nodeProject) isMember(dir string) bool {
	return slices.ContainsFunc(p.members, func(member *nodePackage) bool { return member.dir == dir })
}

// follow finds the folders and tarballs that from depends on.
func (p *nodeProject) follow(t *cache.Trace, from *nodePackage) error {
	needs := from.needs()
	for _, name := range sortedKeys(needs) {
		written, path := localPath(from.dir, needs[name])
		if i := slices.IndexFunc(p.members, func(member *nodePackage) bool { return member.Name == name }); i >= 0 && path == "" {
			path = p.members[i].dir
		}
		if path == "" || path == p.main.dir || slices.ContainsFunc(p.locals, func(local *nodePackage) bool { return local.dir == path }) {
			continue
		}
		if t.Look(cache.Content, path) {
			if !filepath.IsAbs(written) {
				written = relative(p.main.dir, path)
			}
			p.tarballs[written] = path
			continue
		}
		local, err := readPackage(t, filepath.Join(path, packageJSON))
		if local == nil {
			return cmp.Or(err, fmt.Errorf("%s takes %s from %s, which is neither a tarball nor a folder with a package.json; correct the path",
				filepath.Join(from.dir, packageJSON), name, path))
		}
		local.linked = strings.HasPrefix(needs[name], "link:")
		p.locals = append(p.locals, local)
		if err := p.follow(t, local); err != nil {
			return err
		}
	}
	return nil
}

// localPath returns the path that a dependency's version names, as written and resolved, or else "".
func localPath(dir, version string) (written, path string) {
	protocol, written, ok := strings.Cut(version, ":")
	switch {
	case ok && (protocol == "file" || protocol == "link" || protocol == "portal"):
		written = strings.TrimPrefix(written, "//")
	case ok && protocol == "workspace" && strings.HasPrefix(written, "."):
	case strings.HasPrefix(version, ".") || strings.HasPrefix(version, "~/") || filepath.IsAbs(version):
		written = version
	default:
		return "", ""
	}
	if rest, ok := strings.CutPrefix(written, "~/"); ok {
		home, _ := os.UserHomeDir()
		written = filepath.Join(home, rest)
	}
	return written, resolve(dir, written)
}
