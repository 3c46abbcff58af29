package build

import (
	"context"
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"

	"github.com/evanw/esbuild/pkg/api"

	"skiff/internal/build/cache"
)

// bundleModules is an install made for a bundle, away from the source. Without a
// step, the bundle takes packages from where Node would.
type bundleModules struct {
	step  *step
	names []string // the packages that it must supply
}

// bundleModules decides where a bundle's packages come from. A function with a
// manifest of its own gets a clean install. A workspace's own install is used as
// it stands, so that its packages are read from their sources.
func (j *job) bundleModules(ctx context.Context, options api.BuildOptions) (bundleModules, error) {
	dir := j.spec.Source
	if found := j.above(j.trace, dir, packageJSON); j.spec.Manifest == "" && len(found) > 0 {
		dir = filepath.Dir(found[0])
	}
	project, err := j.nodeProject(j.trace, dir)
	if project == nil || err != nil || options.Packages == api.PackagesExternal {
		return bundleModules{}, err
	}
	names := slices.DeleteFunc(sortedKeys(project.main.needs()), func(name string) bool { return external(options, name) })
	switch {
	case len(names) == 0:
		return bundleModules{}, nil
	case project.members != nil || j.options.InSource || dir != j.spec.Source && within(dir, j.options.Root):
		return bundleModules{}, j.installInSource(ctx, project, names)
	case dir != j.spec.Source:
		return bundleModules{}, nil // That manifest is outside the project, and may have nothing to do with it.
	}
	if err := j.prepare(ctx, project.locals); err != nil {
		return bundleModules{}, err
	}
	if len(project.main.scripts(installHooks()...)) == 0 {
		step, err := j.install(ctx, project, nil)
		return bundleModules{step, names}, err
	}
	files, err := j.source(ctx, "node_modules")
	if err != nil {
		return bundleModules{}, err
	}
	step, err := j.install(ctx, project, files)
	return bundleModules{step, names}, err
}

func (m bundleModules) key() string {
	if m.step == nil {
		return ""
	}
	return m.step.key.String()
}

// external reports whether an import is left out of the bundle.
func external(options api.BuildOptions, specifier string) bool {
	return slices.ContainsFunc(options.External, func(pattern string) bool {
		before, after, wild := strings.Cut(pattern, "*")
		return pattern == specifier || strings.HasPrefix(specifier, pattern+"/") || wild && strings.HasPrefix(specifier, before) && strings.HasSuffix(specifier, after)
	})
}

// packageOf returns the package that an import names, such as "@a/b" for "@a/b/c".
func packageOf(specifier string) string {
	parts := strings.SplitN(specifier, "/", 3)
	if strings.HasPrefix(specifier, "@") && len(parts) > 1 {
		return parts[0] + "/" + parts[1]
	}
	return parts[0]
}

// plugins makes the install, and returns what sends imports to it.
func (m bundleModules) plugins(ctx context.Context, j *job, options api.BuildOptions) ([]api.Plugin, error) {
	if m.step == nil {
		return nil, nil
	}
	record, err := j.run(ctx, m.step)
	if err != nil {
		return nil, err
	}
	unpacked, err, _ := j.flights.Do("unpack "+record.Blob.Digest.String(), func() (any, error) { return j.store.Unpack(record.Blob) })
	if err != nil {
		return nil, err
	}
	dir, err := filepath.EvalSymlinks(unpacked.(string))
	if err != nil {
		return nil, err
	}
	source, err := filepath.EvalSymlinks(j.spec.Source)
	return []api.Plugin{{Name: "dependencies", Setup: func(build api.PluginBuild) {
		build.OnResolve(api.OnResolveOptions{Filter: `^[^./]`}, func(args api.OnResolveArgs) (api.OnResolveResult, error) {
			name := packageOf(args.Path)
			own := within(args.ResolveDir, source) && slices.Contains(m.names, name)
			if within(args.ResolveDir, dir) || external(options, args.Path) || !isDir(filepath.Join(dir, "node_modules", name)) ||
				!own && findModule(args.ResolveDir, name) != "" {
				return api.OnResolveResult{}, nil
			}
			found := build.Resolve(args.Path, api.ResolveOptions{ResolveDir: dir, Kind: args.Kind, With: args.With})
			if len(found.Errors) > 0 {
				return api.OnResolveResult{}, nil
			}
			result := api.OnResolveResult{Path: found.Path, External: found.External, Namespace: found.Namespace, Suffix: found.Suffix}
			if !found.SideEffects {
				result.SideEffects = api.SideEffectsFalse
			}
			return result, nil
		})
	}}}, err
}

// installInSource runs the project's own install, if it lacks one of names or is behind its lock file.
func (j *job) installInSource(ctx context.Context, p *nodeProject, names []string) error {
	current := func() bool {
		return !p.behindLock(j.trace) && !slices.ContainsFunc(names, func(name string) bool {
			_, optional := p.main.OptionalDependencies.value[name]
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
	for _, pkg := range slices.Concat([]*nodePackage{p.root}, p.locals) {
		r.file(filepath.Join(pkg.dir, packageJSON))
	}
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
		return s.run(ctx, s.installs(p, version)...)
	})
}

// behindLock reports whether what is installed has other versions than the lock file.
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
