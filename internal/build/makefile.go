package build

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"

	"skiff/internal/archive"
)

// buildProvided builds for a custom runtime: by its Makefile, if it has one.
func buildProvided(ctx context.Context, j *job) (plan, error) {
	if j.spec.Metadata.ContextPath != "" || j.manifest("Makefile", "makefile", "GNUmakefile") != "" {
		return buildMakefile(ctx, j)
	}
	return packCompiled(ctx, j, "Makefile or BuildMethod", []string{".go", ".rs", ".c", ".cpp", ".swift", ".cs"}, []string{"bootstrap"})
}

// buildMakefile ships what the target build-<logical id> writes to ARTIFACTS_DIR.
func buildMakefile(ctx context.Context, j *job) (plan, error) {
	dir := func(setting Text, fallback string) string {
		if setting == "" {
			return fallback
		}
		return resolve(j.spec.BaseDir, string(setting))
	}
	project := dir(j.spec.Metadata.ProjectRootDirectory, j.spec.Source)
	working := dir(j.spec.Metadata.WorkingDirectory, project)
	home := dir(j.spec.Metadata.ContextPath, j.spec.Source)

	r := j.recipe("makefile")
	r.volatile = true
	makefile := cmp.Or(j.spec.Manifest, firstFile(r.trace, home, "Makefile", "makefile", "GNUmakefile"))
	if makefile == "" {
		return plan{}, fmt.Errorf("%s does not exist; add it, with a target build-%s", filepath.Join(home, "Makefile"), path.Base(j.spec.Path))
	}
	r.file(makefile)
	var installed []string
	if r.inSource {
		installed = []string{"node_modules"}
	}
	// These do not ship, but make may need them.
	r.file(filepath.Join(working, ".env"), filepath.Join(working, ".npmrc"), filepath.Join(project, ".env"), filepath.Join(project, ".npmrc"))
	for i, dir := range []string{project, working, j.spec.Source} {
		if i == 0 || !within(dir, project) {
			r.tree(ctx, dir, installed...)
		}
	}
	ships, err := j.shipping(j.trace, j.spec.Source)
	r.fail(err)
	r.fail(ships.user.read(j.trace, filepath.Join(j.spec.Source, ignoreFile), ships.user.prefix))

	step, err := r.step(func(ctx context.Context, s *site) ([]archive.Entry, error) {
		if err := os.MkdirAll(s.at(working), 0o755); err != nil {
			return nil, err
		}
		target := "build-" + path.Base(j.spec.Path)
		err := s.run(ctx, command{
			dir:  s.at(working),
			env:  []string{"ARTIFACTS_DIR=" + filepath.ToSlash(s.temp("out"))},
			args: []string{"make", target, "--makefile", s.at(makefile)},
		})
		if err != nil {
			return nil, err
		}
		// What is ignored was left out of the copy, so the rest is there on purpose.
		output := filter{drop: func(name string, folder bool) bool {
			return (s.inSource || slices.Contains(ships.names, path.Base(name))) && ships.skips(name, folder)
		}}
		entries, err := j.gather(ctx, s.temp("out"), "", output)
		if err == nil && len(entries) == 0 {
			err = fmt.Errorf("the target %s of %s wrote nothing; make it copy the code to $(ARTIFACTS_DIR)", target, makefile)
		}
		return entries, err
	})
	return plan{step: step}, err
}
