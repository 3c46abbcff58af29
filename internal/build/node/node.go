// Package node builds Node.js functions and layers: installed with npm, pnpm or
// Yarn, or bundled with esbuild.
package node

import (
	"context"
	"os"
	"slices"

	"skiff/internal/archive"
	"skiff/internal/build"
)

// Build ships what "npm pack" would, with the dependencies that it loads.
func Build(ctx context.Context, j *build.Job) (build.Contents, error) {
	p, err := readProject(j, j.Trace, j.Spec.Source)
	if err != nil {
		return build.Contents{}, err
	}
	if p == nil {
		return buildWithoutManifest(ctx, j)
	}
	if err := runPackScripts(ctx, j, append(slices.Clone(p.locals), p.main)); err != nil {
		return build.Contents{}, err
	}
	files, err := sourceFiles(ctx, j, p)
	if err != nil {
		return build.Contents{}, err
	}
	p.main.runsTests = os.Getenv("SAM_NPM_RUN_TEST_WITH_BUILD") == "true" && p.main.Scripts.value["test"] != ""
	if p.main.installScripts() != nil || slices.ContainsFunc(files, archive.Named("binding.gyp")) {
		// Its scripts may read or write any of its files.
		step, err := installStep(ctx, j, p, files)
		return build.Contents{Step: step, DependencyLayerDir: "nodejs/", DependencyDir: "node_modules/"}, err
	}
	if len(p.main.needs()) == 0 {
		return build.Contents{Files: files}, nil
	}
	step, err := installStep(ctx, j, p, nil)
	return build.Contents{Step: step, Files: files, DependencyLayerDir: "nodejs/"}, err
}

// HandlerFiles returns the module of a handler such as "src/app.handler", which may be a dependency.
func HandlerFiles(handler string) []string {
	module := handlerModule(handler)
	var files []string
	for _, dir := range []string{"", "node_modules/"} {
		for _, suffix := range []string{".js", ".mjs", ".cjs", "", "/index.js", "/package.json"} {
			files = append(files, dir+module+suffix)
		}
	}
	return files
}

// sourceFiles returns the source folder's files, as the main package's manifest picks them, with that manifest.
func sourceFiles(ctx context.Context, j *build.Job, p *project) ([]archive.Entry, error) {
	p.main.handler = j.Spec.Handler
	source := *p.main
	source.dir = j.Spec.Source
	files, err := packlist(ctx, j, j.Trace, &source)
	if hasOtherManifest(j) {
		files = append(slices.DeleteFunc(files, archive.Named(packageJSON)), p.main.manifestEntry())
	}
	return files, err
}

// buildWithoutManifest ships the folder as it stands. A layer that is laid out for Lambda may have
// its manifest in nodejs. That is installed, unless the layer's own node_modules has all that it needs.
func buildWithoutManifest(ctx context.Context, j *build.Job) (build.Contents, error) {
	contents, err := build.ShipFolder(ctx, j)
	if err != nil || j.LaidOutDir() == "" {
		return contents, err
	}
	p, err := readProject(j, j.Trace, j.LaidOutDir())
	isMissing := func(name string) bool {
		return !slices.ContainsFunc(contents.Files, archive.Named("nodejs/node_modules/"+name+"/"+packageJSON))
	}
	if err != nil || p == nil || !slices.ContainsFunc(sortedKeys(p.main.needs()), isMissing) {
		return contents, err
	}
	if err := runPackScripts(ctx, j, p.locals); err != nil {
		return contents, err
	}
	contents.Step, err = installStep(ctx, j, p, nil)
	return contents, err
}

// runPackScripts runs the scripts that make a package's files, in its own folder as
// "npm pack" does. Their inputs are unknown, so they run every time.
func runPackScripts(ctx context.Context, j *build.Job, packages []*pkg) error {
	for _, p := range packages {
		var commands []build.Command
		for _, script := range p.scripts(packHooks()...) {
			commands = append(commands, build.Command{Dir: p.dir, Args: []string{"npm", "run", script}})
		}
		if commands == nil {
			continue
		}
		r := j.NewRecipe("prepare")
		r.InSource = true
		r.AddTree(ctx, p.dir, "node_modules")
		if err := r.Err(); err != nil {
			return err
		}
		if err := r.RunScripts(ctx, build.Key("prepare", p.dir), commands...); err != nil {
			return err
		}
	}
	return nil
}
