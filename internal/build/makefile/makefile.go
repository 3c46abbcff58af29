// Package makefile ships what a Makefile's target writes.
package makefile

import (
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"

	"skiff/internal/archive"
	"skiff/internal/build"
	"skiff/internal/build/paths"
)

// HandlerFiles returns the program that Lambda starts for a custom runtime, whatever the handler.
func HandlerFiles(string) []string { return []string{"bootstrap"} }

// BuildIfPresent builds for a custom runtime: by its Makefile, if it has one.
func BuildIfPresent(ctx context.Context, j *build.Job) (build.Contents, error) {
	if j.Spec.Metadata.ContextPath != "" || findMakefile(j) != "" {
		return Build(ctx, j)
	}
	return build.ShipCompiled(ctx, j, build.CompiledLanguage{
		Manifest: "Makefile or BuildMethod",
		Source:   []string{".go", ".rs", ".c", ".cpp", ".swift", ".cs"},
		Compiled: []string{"bootstrap"},
	})
}

// Build ships what the target build-<logical id> writes to ARTIFACTS_DIR.
func Build(ctx context.Context, j *build.Job) (build.Contents, error) {
	source := j.Spec.Source
	project := folder(j, j.Spec.Metadata.ProjectRootDirectory, source)
	working := folder(j, j.Spec.Metadata.WorkingDirectory, project)
	target := "build-" + j.LogicalID()

	r := j.NewRecipe("makefile")
	r.Uncacheable = true
	makefile := findMakefile(j)
	if makefile == "" {
		wanted := filepath.Join(folder(j, j.Spec.Metadata.ContextPath, source), "Makefile")
		return build.Contents{}, fmt.Errorf("%s does not exist; add it, with a target %s", wanted, target)
	}
	r.AddFiles(makefile)
	addFolders(ctx, r, project, working)
	filter, err := outputFilter(r)
	r.Fail(err)

	step, err := r.Step(func(ctx context.Context, w *build.Workdir) ([]archive.Entry, error) {
		if err := os.MkdirAll(w.Path(working), 0o755); err != nil {
			return nil, err
		}
		err := w.Run(ctx, build.Command{
			Dir:  w.Path(working),
			Env:  []string{"ARTIFACTS_DIR=" + filepath.ToSlash(w.Out())},
			Args: []string{"make", target, "--makefile", w.Path(makefile)},
		})
		if err != nil {
			return nil, err
		}
		entries, err := j.Outputs(ctx, w.Out(), "", filter)
		if err != nil {
			return nil, err
		}
		if len(entries) == 0 {
			const advice = "make it copy the code to $(ARTIFACTS_DIR)"
			return nil, fmt.Errorf("the target %s of %s wrote nothing; %s", target, makefile, advice)
		}
		return entries, j.CheckBinaries(entries)
	})
	return build.Contents{Step: step}, err
}

// findMakefile looks in ContextPath if that is set, or else in the source and the other folders that Metadata names.
func findMakefile(j *build.Job) string {
	if j.Spec.Manifest != "" {
		return j.Spec.Manifest
	}
	meta := j.Spec.Metadata
	settings := []build.Text{meta.ContextPath}
	if meta.ContextPath == "" {
		settings = append(settings, meta.ProjectRootDirectory, meta.WorkingDirectory)
	}
	for _, setting := range slices.Compact(settings) {
		dir := folder(j, setting, j.Spec.Source)
		if path := j.Trace.FirstManifest(dir, "Makefile", "makefile", "GNUmakefile"); path != "" {
			return path
		}
	}
	return ""
}

// folder returns the folder that a setting in Metadata names, or else fallback.
func folder(j *build.Job, setting build.Text, fallback string) string {
	if setting == "" {
		return fallback
	}
	return paths.Resolve(j.Spec.BaseDir, string(setting))
}

// addFolders gives make the project, the folder that it runs in, and the source.
func addFolders(ctx context.Context, r *build.Recipe, project, working string) {
	for _, dir := range []string{working, project} {
		// These do not ship, but make may need them.
		r.AddFiles(filepath.Join(dir, ".npmrc"))
		dotenv := filepath.Join(dir, ".env")
		if info, err := os.Stat(dotenv); err != nil || info.Mode().IsRegular() { // A password manager's is a pipe.
			r.AddFiles(dotenv)
		}
	}
	var exclude []string
	if r.InSource {
		exclude = []string{"node_modules"}
	}
	r.AddTree(ctx, project, exclude...)
	for _, dir := range []string{working, r.Job.Spec.Source} {
		if !paths.Within(dir, project) {
			r.AddTree(ctx, dir, exclude...)
		}
	}
}

// outputFilter returns the filter for what make wrote. What is ignored was left
// out of the copy, so if make writes such a file there, that is on purpose.
func outputFilter(r *build.Recipe) (build.Filter, error) {
	j := r.Job
	ships, err := j.ShipFilter(j.Trace, j.Spec.Source)
	if err != nil {
		return build.Filter{}, err
	}
	err = ships.UserRules.Read(j.Trace, filepath.Join(j.Spec.Source, build.IgnoreFile))
	skip := func(name string, folder bool) bool {
		applies := r.InSource || slices.Contains(ships.Exclude, path.Base(name))
		skipped := applies && ships.Skips(name, folder)
		if skipped && name == ".env" {
			j.ReportDotenv(ships, name, "$(ARTIFACTS_DIR)/.env")
		}
		return skipped
	}
	return build.Filter{Skip: skip}, err
}
