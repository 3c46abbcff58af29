package node

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"skiff/internal/archive"
	"skiff/internal/build"
	"skiff/internal/build/paths"
)

// maxNesting stops a cycle among conflicting versions, which no finite tree can hold.
const maxNesting = 32

// findModule returns the real folder that Node would load a package from, or else "".
func findModule(dir, name string) string {
	for dir := range paths.Upward(dir) {
		if found, err := filepath.EvalSymlinks(filepath.Join(dir, "node_modules", name)); err == nil {
			return found
		}
	}
	return ""
}

// A moduleTree is a plain node_modules in the making.
type moduleTree struct {
	workdir *build.Workdir
	project *project
	locals  map[string]*pkg   // by real folder
	sources map[string]string // the real folder of the package at each place in the tree
	queue   []placedPackage   // whose own dependencies are still to be placed
	entries []archive.Entry
}

type placedPackage struct {
	*pkg
	place    string // in the tree, with a final slash unless it is the top
	optional bool   // the main package can do without it
}

// installedModules returns a plain node_modules with all that the main package can load.
// It follows Node's own lookup through whatever the install left (a workspace's
// hoisting, pnpm's links), and puts each package as high as no other version is in the way.
func installedModules(ctx context.Context, w *build.Workdir, p *project) ([]archive.Entry, error) {
	generated, err := generatedModules(ctx, w, p)
	if err != nil {
		return nil, err
	}
	tree := moduleTree{
		workdir: w,
		project: p,
		locals:  map[string]*pkg{},
		sources: map[string]string{},
		entries: generated,
	}
	for _, local := range append([]*pkg{p.main}, p.locals...) {
		dir, _ := filepath.EvalSymlinks(w.Path(local.dir))
		tree.locals[dir] = local
	}
	top := *p.main
	top.dir, _ = filepath.EvalSymlinks(w.Path(top.dir))
	for tree.queue = []placedPackage{{pkg: &top}}; len(tree.queue) > 0; tree.queue = tree.queue[1:] {
		from := tree.queue[0]
		foreign := foreignPackages(w.Job, from.pkg)
		for _, name := range slices.Concat(sortedKeys(from.needs()), sortedKeys(from.PeerDependenciesMeta.value)) {
			if slices.Contains(foreign, name) && !w.InSource { // Those of the source may be all that the sandbox can run.
				continue
			}
			if err := tree.add(ctx, from, name); err != nil {
				return nil, err
			}
		}
	}
	return tree.entries, nil
}

// foreignPackages returns the optional dependencies of p that are installed, but are for another platform.
// It warns if they are builds of one binary, and the build for Lambda is not among them.
func foreignPackages(j *build.Job, p *pkg) []string {
	var foreign []string
	builds := map[bool]string{} // by whether it runs on Lambda
	for _, name := range sortedKeys(p.OptionalDependencies.value) {
		dir := findModule(p.dir, name)
		if dir == "" {
			continue
		}
		installed, _ := readPackage(j.Cache.Trace(), filepath.Join(dir, packageJSON)) // add reports a broken one.
		if installed == nil {
			continue
		}
		runs := installed.runsOn(j.CPU("x64", "arm64"))
		if !runs {
			foreign = append(foreign, name)
		}
		if installed.CPU.value != nil {
			builds[runs] = name
		}
	}
	if builds[false] != "" && builds[true] == "" {
		const advice = "build with --use-container, or without --build-in-source"
		j.Warnf("%s is not for Linux on %s, and no package that is was installed; %s",
			builds[false], j.Architecture(), advice)
	}
	return foreign
}

// add places the package that from loads by name, unless from can load it already.
func (t *moduleTree) add(ctx context.Context, from placedPackage, name string) error {
	w := t.workdir
	dir := findModule(from.dir, name)
	outsideCopy := !w.InSource && !paths.Within(dir, w.Temp())
	if dir == "" || outsideCopy {
		_, optional := from.OptionalDependencies.value[name]
		if (from.place == "" || dir != "") && !optional && from.Dependencies.value[name] != "" {
			manifest := filepath.Join(t.project.main.dir, packageJSON)
			return fmt.Errorf("%s did not install %s; check %s", t.project.manager, name, manifest)
		}
		return nil
	}
	if w.InSource && from.needs()[name] == "" {
		return nil // In the source, an optional peer is most often a development tool.
	}
	place, needed := t.hoist(from.place, name, dir)
	if !needed {
		return nil
	}
	if strings.Count(place, "node_modules/") > maxNesting {
		const advice = "bundle the function with BuildMethod esbuild"
		return fmt.Errorf("versions of %s depend on each other in a cycle; %s", name, advice)
	}
	t.sources[place] = dir
	installed, err := readPackage(w.Job.Cache.Trace(), filepath.Join(dir, packageJSON))
	if err != nil {
		return err
	}
	files, err := t.files(ctx, dir)
	if err != nil {
		return err
	}
	_, optional := from.OptionalDependencies.value[name]
	placed := placedPackage{pkg: cmp.Or(installed, &pkg{dir: dir}), place: place, optional: optional || from.optional}
	if !placed.optional {
		if err := checkAddonIsBuilt(t.project.manager, placed.pkg, files); err != nil {
			return err
		}
	}
	t.entries = append(t.entries, archive.WithPrefix(place, files)...)
	if from.place == "" && w.Job.Spec.StartsScript() {
		t.entries = append(t.entries, commandLinks(name, placed.pkg)...)
	}
	t.queue = append(t.queue, placed)
	return nil
}

// commandLinks returns the links in node_modules/.bin for a package that is installed by that name.
func commandLinks(name string, p *pkg) []archive.Entry {
	var links []archive.Entry
	for _, item := range p.Bin.value {
		command, file, named := strings.Cut(item, "=")
		if !named {
			command, file = name, item
		}
		target := "../" + name + path.Clean("/"+file)
		links = append(links, archive.Link("node_modules/.bin/"+path.Base(command), target))
	}
	return links
}

// hoist returns where the package in dir must go for the one at from to load
// it by name. It need not go anywhere if that lookup finds it already.
func (t *moduleTree) hoist(from, name, dir string) (place string, needed bool) {
	module := "node_modules/" + name + "/"
	for up := from; ; up = strings.TrimPrefix(path.Dir(path.Clean(up))+"/", "./") {
		if source, ok := t.sources[up+module]; ok {
			return from + module, source != dir
		}
		if up == "" {
			return module, true
		}
	}
}

func (t *moduleTree) files(ctx context.Context, dir string) ([]archive.Entry, error) {
	if local := t.locals[dir]; local != nil {
		return localFiles(ctx, t.workdir, local)
	}
	return t.workdir.Job.Outputs(ctx, dir, "", installedFilter())
}

// installedFilter is the filter for one installed package.
func installedFilter() build.Filter {
	return build.Filter{Exclude: []string{
		"/node_modules", ".npmrc",
		// A compile leaves this machine's paths in these.
		"/build/Makefile", "/build/config.gypi", "/build/binding.Makefile",
		"*.target.mk", "obj.target", ".deps", "node_gyp_bins",
	}}
}

// localFiles returns what ships of one of the project's own packages, after its install scripts.
func localFiles(ctx context.Context, w *build.Workdir, p *pkg) ([]archive.Entry, error) {
	if w.InSource {
		return packlist(ctx, w.Job, w.Job.Cache.Trace(), p)
	}
	filter := installedFilter()
	filter.Exclude = slices.Concat(filter.Exclude, managerFiles(), []string{"/.yarn"})
	files, err := w.Job.Outputs(ctx, w.Path(p.dir), "", filter)
	return append(files, p.manifestEntry()), err
}

// generatedModules returns the hidden folders that install scripts add to node_modules, such as .prisma.
func generatedModules(ctx context.Context, w *build.Workdir, p *project) ([]archive.Entry, error) {
	toolFolders := []string{".bin", ".cache", ".pnpm", ".store", ".ignored", ".tmp", ".vite", ".vite-temp"}
	var entries []archive.Entry
	for _, dir := range slices.Compact([]string{p.root.dir, p.main.dir}) {
		dir = filepath.Join(w.Path(dir), "node_modules")
		listing, _ := os.ReadDir(dir) // There may be none.
		for _, item := range listing {
			name := item.Name()
			if !item.IsDir() || name[0] != '.' || slices.Contains(toolFolders, name) {
				continue
			}
			files, err := w.Job.Outputs(ctx, filepath.Join(dir, name), "node_modules/"+name+"/", build.Filter{})
			if err != nil {
				return nil, err
			}
			entries = append(entries, files...)
		}
	}
	return entries, nil
}
