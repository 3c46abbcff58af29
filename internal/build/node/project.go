package node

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

	"skiff/internal/build"
	"skiff/internal/build/cache"
	"skiff/internal/build/paths"
)

// A project is a function's package, with the local packages around it.
type project struct {
	main     *pkg
	root     *pkg              // the workspace's, or else main
	members  []*pkg            // of the workspace
	locals   []*pkg            // what main loads from folders, directly or not
	tarballs map[string]string // absolute paths, by a name that is the same in any checkout
	manager  string            // npm, pnpm or yarn
	lock     string            // the lock file, if there is one
}

// readProject returns the project of the package in dir, or of the manifest that the user named.
// It is nil if there is none.
func readProject(j *build.Job, t *cache.Trace, dir string) (*project, error) {
	main, err := readPackage(t, cmp.Or(j.Spec.Manifest, filepath.Join(dir, packageJSON)))
	if main == nil {
		return nil, err
	}
	p := &project{main: main, root: main, tarballs: map[string]string{}}
	if err := p.findWorkspace(j, t); err != nil {
		return nil, err
	}
	p.findManager(j, t)
	return p, p.findLocals(t, main)
}

// hasOtherManifest reports whether the user named a manifest in place of the source's own.
func hasOtherManifest(j *build.Job) bool {
	return j.Spec.Manifest != "" && j.Spec.Manifest != filepath.Join(j.Spec.Source, packageJSON)
}

// findManager sets the package manager and its lock file.
func (p *project) findManager(j *build.Job, t *cache.Trace) {
	dir := p.root.dir
	p.lock = t.FirstManifest(dir, "npm-shrinkwrap.json", "package-lock.json", "pnpm-lock.yaml", "yarn.lock")
	lockName := filepath.Base(p.lock)
	declared, _, _ := strings.Cut(p.root.PackageManager, "@")
	switch {
	case declared == "pnpm", lockName == "pnpm-lock.yaml", t.HasManifest(filepath.Join(dir, "pnpm-workspace.yaml")):
		p.manager = "pnpm"
		p.lock = t.FirstManifest(dir, "pnpm-lock.yaml")
	case declared == "yarn", lockName == "yarn.lock":
		p.manager = "yarn"
		p.lock = t.FirstManifest(dir, "yarn.lock")
		_, err := exec.LookPath("yarn")
		hasYarn := err == nil && !j.Options.UseContainer
		if !hasYarn && !p.usesYarnBerry(t, "") {
			p.manager = "npm" // It reads the lock files of Yarn 1.
		}
	default:
		p.manager = "npm"
	}
}

// usesYarnBerry reports whether the project uses Yarn 2 or later, given the version on PATH if it is known.
func (p *project) usesYarnBerry(t *cache.Trace, version string) bool {
	if declared, ok := strings.CutPrefix(p.root.PackageManager, "yarn@"); ok {
		version = declared
	}
	byVersion := version != "" && !strings.HasPrefix(version, "1.")
	return byVersion || t.HasManifest(filepath.Join(p.root.dir, ".yarnrc.yml"))
}

// findWorkspace finds the nearest workspace that the main package is the root or a member of.
func (p *project) findWorkspace(j *build.Job, t *cache.Trace) error {
	for dir := range paths.Upward(p.main.dir) {
		search := j.TraceFor(t, dir)
		root, _ := readPackage(search, filepath.Join(dir, packageJSON)) // A broken one further up is not ours.
		if dir == p.main.dir {
			root = p.main
		}
		patterns, err := workspacePatterns(search, dir, root)
		if err != nil {
			return err
		}
		memberDirs := matchMembers(search, dir, patterns)
		holdsMain := dir == p.main.dir || slices.Contains(memberDirs, p.main.dir)
		if len(patterns) > 0 && holdsMain {
			t.Track(cache.Content, filepath.Join(dir, packageJSON))
			p.root = cmp.Or(root, &pkg{dir: dir, text: []byte("{}")})
			return p.readMembers(t, memberDirs)
		}
	}
	return nil
}

func workspacePatterns(t *cache.Trace, dir string, root *pkg) ([]string, error) {
	var workspace struct{ Packages []string }
	path := filepath.Join(dir, "pnpm-workspace.yaml")
	if text, _ := t.Read(path); text != nil {
		if err := yaml.Unmarshal(text, &workspace); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		return workspace.Packages, nil
	}
	if root == nil {
		return nil, nil
	}
	if err := json.Unmarshal(root.Workspaces, &workspace.Packages); err != nil {
		_ = json.Unmarshal(root.Workspaces, &workspace) // Yarn's form, or none.
	}
	return workspace.Packages, nil
}

// matchMembers returns the folders that the patterns of a workspace in dir name, sorted.
func matchMembers(t *cache.Trace, dir string, patterns []string) []string {
	members := map[string]bool{}
	for _, pattern := range patterns {
		pattern, unwanted := strings.CutPrefix(pattern, "!")
		for _, match := range t.Glob(dir, pattern) {
			if unwanted {
				delete(members, match)
			} else {
				members[match] = true
			}
		}
	}
	return sortedKeys(members)
}

func (p *project) readMembers(t *cache.Trace, dirs []string) error {
	for _, dir := range dirs {
		member, err := readPackage(t, filepath.Join(dir, packageJSON))
		if err != nil {
			return err
		}
		if member != nil {
			p.members = append(p.members, member)
		}
	}
	return nil
}

// packages returns all of the project's packages. One may be there twice.
func (p *project) packages() []*pkg {
	return slices.Concat([]*pkg{p.root, p.main}, p.members, p.locals)
}

func (p *project) isMember(dir string) bool {
	return slices.ContainsFunc(p.members, func(member *pkg) bool { return member.dir == dir })
}

func (p *project) isLocal(dir string) bool {
	return slices.ContainsFunc(p.locals, func(local *pkg) bool { return local.dir == dir })
}

// memberDir returns the folder of the workspace's package of that name, or else "".
func (p *project) memberDir(name string) string {
	for _, member := range p.members {
		if member.Name == name {
			return member.dir
		}
	}
	return ""
}

// findLocals finds the folders and tarballs that from depends on.
func (p *project) findLocals(t *cache.Trace, from *pkg) error {
	needs := from.needs()
	for _, name := range sortedKeys(needs) {
		written, path := localPath(from.dir, needs[name])
		path = cmp.Or(path, p.memberDir(name))
		if path == "" || path == p.main.dir || p.isLocal(path) {
			continue
		}
		if t.HasFile(path) {
			if !filepath.IsAbs(written) {
				written = paths.Relative(p.main.dir, path)
			}
			p.tarballs[written] = path
			continue
		}
		local, err := readPackage(t, filepath.Join(path, packageJSON))
		if err != nil {
			return err
		}
		if local == nil {
			const problem = "which is neither a tarball nor a folder with a package.json; correct the path"
			return fmt.Errorf("%s takes %s from %s, %s", filepath.Join(from.dir, packageJSON), name, path, problem)
		}
		local.linked = strings.HasPrefix(needs[name], "link:")
		p.locals = append(p.locals, local)
		if err := p.findLocals(t, local); err != nil {
			return err
		}
	}
	return nil
}

// localPath returns the path that a dependency's version names, as written and resolved, or else "".
func localPath(dir, version string) (written, path string) {
	protocol, rest, hasProtocol := strings.Cut(version, ":")
	switch {
	case hasProtocol && slices.Contains([]string{"file", "link", "portal"}, protocol):
		written = strings.TrimPrefix(rest, "//")
	case protocol == "workspace" && strings.HasPrefix(rest, "."):
		written = rest
	case strings.HasPrefix(version, "."), strings.HasPrefix(version, "~/"), filepath.IsAbs(version):
		written = version
	default:
		return "", ""
	}
	if rest, ok := strings.CutPrefix(written, "~/"); ok {
		home, _ := os.UserHomeDir()
		written = filepath.Join(home, rest)
	}
	return written, paths.Resolve(dir, written)
}
