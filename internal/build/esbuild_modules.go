package build

import (
	"context"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/evanw/esbuild/pkg/api"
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
	needs := project.root.needs() // What a workspace's root installs, its members can import.
	maps.Copy(needs, project.main.needs())
	names := slices.DeleteFunc(sortedKeys(needs), func(name string) bool { return external(options, name) })
	switch {
	case project.members != nil || j.options.InSource || dir != j.spec.Source && within(dir, j.options.Root):
		return bundleModules{}, j.installInSource(ctx, project, names)
	case len(names) == 0:
		return bundleModules{}, nil
	case dir != j.spec.Source:
		return bundleModules{}, nil // That manifest is outside the project, and may have nothing to do with it.
	}
	if err := j.prepare(ctx, project.locals); err != nil {
		return bundleModules{}, err
	}
	if project.main.installScripts() == nil {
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

// serves reports whether the install comes before what Node would find for an import.
func (m bundleModules) serves(source string, args api.OnResolveArgs) bool {
	name := packageOf(args.Path)
	return within(args.ResolveDir, source) && slices.Contains(m.names, name) || findModule(args.ResolveDir, name) == ""
}

// absent returns what leaves out the imports that the install would serve.
func (m bundleModules) absent() api.Plugin {
	return api.Plugin{Name: "absent dependencies", Setup: func(build api.PluginBuild) {
		build.OnResolve(api.OnResolveOptions{Filter: `^[^./]`}, func(args api.OnResolveArgs) (api.OnResolveResult, error) {
			return api.OnResolveResult{External: slices.Contains(m.names, packageOf(args.Path)) && m.serves(build.InitialOptions.AbsWorkingDir, args)}, nil
		})
	}}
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
	return []api.Plugin{{Name: "dependencies", Setup: func(build api.PluginBuild) {
		build.OnResolve(api.OnResolveOptions{Filter: `^[^./]`}, func(args api.OnResolveArgs) (api.OnResolveResult, error) {
			if within(args.ResolveDir, dir) || external(options, args.Path) || !isDir(filepath.Join(dir, "node_modules", packageOf(args.Path))) ||
				!m.serves(build.InitialOptions.AbsWorkingDir, args) {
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
	}}}, nil
}
