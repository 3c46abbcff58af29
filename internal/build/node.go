package build

import (
	"context"
	"os"
	"slices"

	"skiff/internal/build/cache"
)

// buildNode ships what "npm pack" would, with the dependencies that it loads.
func buildNode(ctx context.Context, j *job) (plan, error) {
	project, err := j.nodeProject(j.trace, j.spec.Source)
	if err != nil {
		return plan{}, err
	} else if project == nil {
		return packFolder(ctx, j)
	}
	if err := j.prepare(ctx, append(slices.Clone(project.locals), project.main)); err != nil {
		return plan{}, err
	}
	files, err := j.packlist(ctx, j.trace, project.main)
	if err != nil {
		return plan{}, err
	}
	project.main.tested = os.Getenv("SAM_NPM_RUN_TEST_WITH_BUILD") == "true" && project.main.Scripts.value["test"] != ""
	if project.main.installScripts() != nil || slices.ContainsFunc(files, named("binding.gyp")) {
		// Its scripts may read or write any of its files.
		step, err := j.install(ctx, project, files)
		return plan{step: step, layer: "nodejs/", libraries: "node_modules/"}, err
	}
	if len(project.main.needs()) == 0 {
		return plan{files: files}, nil
	}
	step, err := j.install(ctx, project, nil)
	return plan{step: step, files: files, layer: "nodejs/"}, err
}

// prepare runs the scripts that make a package's files, in its own folder as
// "npm pack" does. Their inputs are unknown, so they run every time.
func (j *job) prepare(ctx context.Context, packages []*nodePackage) error {
	for _, p := range packages {
		var scripts []command
		for _, script := range p.scripts(packHooks()...) {
			scripts = append(scripts, command{dir: p.dir, args: []string{"npm", "run", script}})
		}
		if scripts == nil {
			continue
		}
		r := j.recipe("prepare")
		r.inSource = true
		if r.tree(ctx, p.dir, "node_modules"); r.err != nil {
			return r.err
		}
		key := keyOf("prepare", p.dir)
		_, err, _ := j.flights.Do(key.String(), func() (any, error) {
			return j.rerun(key, r.trace, func() (cache.Record, error) {
				return cache.Record{}, j.onSite(ctx, r, func(s *site) error {
					j.preparing.Lock()
					defer j.preparing.Unlock()
					return s.run(ctx, scripts...)
				})
			})
		})
		if err != nil {
			return err
		}
	}
	return nil
}
