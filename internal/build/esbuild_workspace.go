package build

import (
	"cmp"
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"skiff/internal/build/cache"
)

// installInSource runs the project's own install, if it lacks one of names or is behind its manifests.
func (j *job) installInSource(ctx context.Context, p *nodeProject, names []string) error {
	current := func() bool {
		return !p.editedSinceInstall() && !p.behindLock(j.trace) && !slices.ContainsFunc(names, func(name string) bool {
			optional := cmp.Or(p.main.OptionalDependencies.value[name], p.root.OptionalDependencies.value[name]) != ""
			return !optional && findModule(p.main.dir, name) == ""
		})
	}
	j.installing.RLock()
	ok := current()
	j.installing.RUnlock()
	if ok {
		return nil
	}
	r := j.recipe(p.manager)
	r.inSource = true
	r.npmrc(p)
	r.file(p.manifests()...)
	version := r.managerVersion(ctx, p.manager)
	if r.err != nil {
		return r.err
	}
	return j.onSite(ctx, r, func(s *site) error {
		j.installing.Lock()
		defer j.installing.Unlock()
		if current() {
			return nil
		}
		err := cmp.Or(s.run(ctx, s.installs(p, version)...), steady(r.trace))
		// An install with nothing to do leaves its receipt as it was, and one that failed must not count.
		var done int64
		if err == nil {
			done, err = j.store.Now()
		}
		_ = os.Chtimes(p.receipt(), time.Time{}, time.Unix(0, done)) // At worst there is another install.
		return err
	})
}

// manifests returns the path of each package.json of the project.
func (p *nodeProject) manifests() (paths []string) {
	for _, pkg := range p.packages() {
		paths = append(paths, filepath.Join(pkg.dir, packageJSON))
	}
	return paths
}

// receipt returns the file that the package manager wrote as it finished its last install, or else "".
func (p *nodeProject) receipt() string {
	for _, name := range []string{".modules.yaml", ".yarn-state.yml", ".yarn-integrity", ".package-lock.json"} {
		path := filepath.Join(p.root.dir, "node_modules", name)
		if _, err := cache.Stat(path); err == nil {
			return path
		}
	}
	return ""
}

// editedSinceInstall reports whether a manifest or the lock file is newer than the last install.
func (p *nodeProject) editedSinceInstall() bool {
	receipt, err := cache.Stat(p.receipt())
	return err == nil && slices.ContainsFunc(append(p.manifests(), p.lock), func(path string) bool {
		stamp, err := cache.Stat(path)
		return err == nil && stamp.Changed > receipt.Modified
	})
}

// behindLock reports whether what is installed has other versions than the lock
// file. Dates do not tell that in a copy of the project.
func (p *nodeProject) behindLock(t *cache.Trace) bool {
	modules := filepath.Join(p.root.dir, "node_modules")
	if p.lock == "" {
		return false
	}
	wanted, _ := t.Read(p.lock)
	if p.manager == "pnpm" {
		have, _ := t.Read(filepath.Join(modules, ".pnpm", "lock.yaml"))
		return have != nil && string(have) != string(wanted)
	}
	have, _ := t.Read(filepath.Join(modules, ".package-lock.json"))
	var locks [2]struct {
		Packages map[string]struct{ Version string }
	}
	if p.manager != "npm" || json.Unmarshal(wanted, &locks[0]) != nil || json.Unmarshal(have, &locks[1]) != nil {
		return false
	}
	for path, installed := range locks[1].Packages {
		if locked, ok := locks[0].Packages[path]; ok && locked != installed && strings.Contains(path, "node_modules/") {
			return true
		}
	}
	return false
}
