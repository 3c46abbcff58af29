package node

import (
	"context"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/evanw/esbuild/pkg/api"

	"skiff/internal/archive"
	"skiff/internal/build"
	"skiff/internal/build/paths"
)

// packageImport matches an import that names a package, not a path.
const packageImport = `^[^./]`

// A bundleInstall is an install made for a bundle, away from the source. Without a
// step, the bundle takes packages from where Node would.
type bundleInstall struct {
	step  *build.Step
	names []string // the packages that it must supply
}

// chooseInstall decides where a bundle's packages come from. A function with a
// manifest of its own gets a clean install. A workspace's own install is used as
// it stands, so that its packages are read from their sources.
func chooseInstall(ctx context.Context, j *build.Job, options api.BuildOptions) (bundleInstall, error) {
	dir := j.Spec.Source
	manifests := j.FindUpward(j.Trace, dir, packageJSON)
	if j.Spec.Manifest == "" && len(manifests) > 0 {
		dir = filepath.Dir(manifests[0])
	}
	p, err := readProject(j, j.Trace, dir)
	if p == nil || err != nil || options.Packages == api.PackagesExternal {
		return bundleInstall{}, err
	}
	needs := p.root.needs() // What a workspace's root installs, its members can import.
	maps.Copy(needs, p.main.needs())
	names := slices.DeleteFunc(sortedKeys(needs), func(name string) bool { return isExternal(options, name) })
	furtherUp := dir != j.Spec.Source && paths.Within(dir, j.Options.Root)
	ownInstall := p.members != nil || j.Options.InSource || furtherUp
	switch {
	case ownInstall && !hasOtherManifest(j):
		return bundleInstall{}, installInSource(ctx, j, p, names)
	case len(names) == 0:
		return bundleInstall{}, nil
	case dir != j.Spec.Source:
		return bundleInstall{}, nil // That manifest is outside the project, and may have nothing to do with it.
	}
	if err := runPackScripts(ctx, j, p.locals); err != nil {
		return bundleInstall{}, err
	}
	var files []archive.Entry
	if p.main.installScripts() != nil {
		files, err = j.SourceFiles(ctx, "node_modules")
		if err != nil {
			return bundleInstall{}, err
		}
	}
	step, err := installStep(ctx, j, p, files)
	return bundleInstall{step: step, names: names}, err
}

func (in bundleInstall) key() string {
	if in.step == nil {
		return ""
	}
	return in.step.Key.String()
}

// isExternal reports whether an import is left out of the bundle.
func isExternal(options api.BuildOptions, specifier string) bool {
	for _, pattern := range options.External {
		_, matches := paths.MatchStar(pattern, specifier)
		if matches || strings.HasPrefix(specifier, pattern+"/") {
			return true
		}
	}
	return false
}

// packageOf returns the package that an import names, such as "@a/b" for "@a/b/c".
func packageOf(specifier string) string {
	parts := strings.SplitN(specifier, "/", 3)
	if strings.HasPrefix(specifier, "@") && len(parts) > 1 {
		return parts[0] + "/" + parts[1]
	}
	return parts[0]
}

// takesPrecedence reports whether the install comes before what Node would find for an import.
func (in bundleInstall) takesPrecedence(hooks api.PluginBuild, args api.OnResolveArgs) bool {
	name := packageOf(args.Path)
	declared := paths.Within(args.ResolveDir, hooks.InitialOptions.AbsWorkingDir) && slices.Contains(in.names, name)
	return declared || findModule(args.ResolveDir, name) == ""
}

// omit leaves out the imports that the install would supply.
func (in bundleInstall) omit(hooks api.PluginBuild, args api.OnResolveArgs) api.OnResolveResult {
	supplied := slices.Contains(in.names, packageOf(args.Path)) && in.takesPrecedence(hooks, args)
	return api.OnResolveResult{External: supplied}
}

// resolveIn sends imports to the install, which is in dir.
func (in bundleInstall) resolveIn(dir string, options api.BuildOptions) packageResolver {
	return func(hooks api.PluginBuild, args api.OnResolveArgs) api.OnResolveResult {
		if paths.Within(args.ResolveDir, dir) || isExternal(options, args.Path) {
			return api.OnResolveResult{}
		}
		installed := paths.IsDir(filepath.Join(dir, "node_modules", packageOf(args.Path)))
		if !installed || !in.takesPrecedence(hooks, args) {
			return api.OnResolveResult{}
		}
		found := hooks.Resolve(args.Path, api.ResolveOptions{ResolveDir: dir, Kind: args.Kind, With: args.With})
		if len(found.Errors) > 0 {
			return api.OnResolveResult{}
		}
		result := api.OnResolveResult{
			Path:      found.Path,
			External:  found.External,
			Namespace: found.Namespace,
			Suffix:    found.Suffix,
		}
		if !found.SideEffects {
			result.SideEffects = api.SideEffectsFalse
		}
		return result
	}
}

// A packageResolver is asked about each import of a package. A zero result leaves the import to esbuild.
type packageResolver func(api.PluginBuild, api.OnResolveArgs) api.OnResolveResult

// plugin passes over what a tsconfig maps to a file, since that comes before any package.
func (resolve packageResolver) plugin(imports *importTracer) api.Plugin {
	return api.Plugin{Name: "dependencies", Setup: func(hooks api.PluginBuild) {
		onResolve := func(args api.OnResolveArgs) (api.OnResolveResult, error) {
			if imports.isMapped(args.ResolveDir, args.Path) {
				return api.OnResolveResult{}, nil
			}
			return resolve(hooks, args), nil
		}
		hooks.OnResolve(api.OnResolveOptions{Filter: packageImport}, onResolve)
	}}
}
