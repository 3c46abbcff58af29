package node

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"skiff/internal/build"
	"skiff/internal/build/cache"
	"skiff/internal/filestat"
)

// installInSource runs the project's own install, if it lacks one of names or is behind its manifests.
func installInSource(ctx context.Context, j *build.Job, p *project, names []string) error {
	j.Locks.Steps.RLock()
	installed := p.isInstalled(j.Trace, names)
	j.Locks.Steps.RUnlock()
	if installed {
		return nil
	}
	r := j.NewRecipe(p.manager)
	r.InSource = true
	addNpmrc(r, p)
	r.AddFiles(p.manifests()...)
	installer := newInstaller(ctx, r, p)
	if err := r.Err(); err != nil {
		return err
	}
	return r.InWorkdir(ctx, func(w *build.Workdir) error {
		j.Locks.Steps.Lock()
		defer j.Locks.Steps.Unlock()
		if p.isInstalled(j.Trace, names) {
			return nil
		}
		err := withNpmAdvice(w.Run(ctx, installer.commands(w)...))
		err = cmp.Or(err, build.CheckUnchanged(r.Trace))
		// An install with nothing to do leaves its state file as it was, and one that failed must not count.
		var finished int64
		if err == nil {
			finished, err = j.Cache.Now()
		}
		_ = os.Chtimes(p.stateFile(), time.Time{}, time.Unix(0, finished)) // At worst there is another install.
		return err
	})
}

// isInstalled reports whether the project's own node_modules is up to date, and has each of names.
func (p *project) isInstalled(t *cache.Trace, names []string) bool {
	if p.editedSinceInstall() || p.differsFromLock(t) {
		return false
	}
	for _, name := range names {
		optional := cmp.Or(p.main.OptionalDependencies.value[name], p.root.OptionalDependencies.value[name]) != ""
		if !optional && findModule(p.main.dir, name) == "" {
			return false
		}
	}
	return true
}

// manifests returns the path of each package.json of the project.
func (p *project) manifests() []string {
	var manifests []string
	for _, each := range p.packages() {
		manifests = append(manifests, filepath.Join(each.dir, packageJSON))
	}
	return manifests
}

// stateFile returns the file that the package manager wrote as it finished its last install, or else "".
func (p *project) stateFile() string {
	for _, name := range []string{".modules.yaml", ".yarn-state.yml", ".yarn-integrity", ".package-lock.json"} {
		path := filepath.Join(p.root.dir, "node_modules", name)
		if _, err := filestat.Stat(path); err == nil {
			return path
		}
	}
	return ""
}

// editedSinceInstall reports whether a manifest or the lock file is newer than the last install.
func (p *project) editedSinceInstall() bool {
	state, err := filestat.Stat(p.stateFile())
	if err != nil {
		return false
	}
	return slices.ContainsFunc(append(p.manifests(), p.lock), func(path string) bool {
		stamp, err := filestat.Stat(path)
		return err == nil && stamp.Changed > state.Modified
	})
}

// differsFromLock reports whether what is installed has other versions than the lock
// file. Dates do not tell that in a copy of the project.
func (p *project) differsFromLock(t *cache.Trace) bool {
	if p.lock == "" {
		return false
	}
	modules := filepath.Join(p.root.dir, "node_modules")
	wanted, _ := t.Read(p.lock)
	t = t.Unwatched() // The rest is the install's own writing.
	if p.manager == "pnpm" {
		installed, _ := t.Read(filepath.Join(modules, ".pnpm", "lock.yaml"))
		return installed != nil && !bytes.Equal(installed, wanted)
	}
	installed, _ := t.Read(filepath.Join(modules, ".package-lock.json"))
	if p.manager != "npm" {
		return false
	}
	locked := lockedVersions(wanted)
	for path, have := range lockedVersions(installed) {
		if want, ok := locked[path]; ok && want != have && strings.Contains(path, "node_modules/") {
			return true
		}
	}
	return false
}

type lockedPackage struct{ Version string }

// lockedVersions returns the packages of one of npm's lock files by path, or nil if it is broken.
func lockedVersions(text []byte) map[string]lockedPackage {
	var lock struct{ Packages map[string]lockedPackage }
	if err := json.Unmarshal(text, &lock); err != nil {
		return nil
	}
	return lock.Packages
}
