package build

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"skiff/internal/archive"
	"skiff/internal/build/cache"
)

// buildUV is buildPip with uv, which can also take pyproject.toml and its lock file.
func buildUV(ctx context.Context, j *job) (plan, error) {
	manifest := j.manifest("requirements.txt", "requirements-dev.txt", "requirements-test.txt", "requirements-prod.txt", "pyproject.toml")
	if manifest == "" {
		return j.pythonPlan(ctx, nil)
	}
	version, err := j.pythonVersion()
	if err != nil {
		return plan{}, err
	}
	r := j.recipe("uv")
	r.inSource = false
	uv := r.tool(ctx, "uv", "--version")
	r.env("UV_INDEX", "UV_DEFAULT_INDEX", "UV_INDEX_URL", "UV_EXTRA_INDEX_URL", "UV_FIND_LINKS")
	var needs *requirements
	if filepath.Ext(manifest) != ".toml" {
		needs = r.requirements(ctx, manifest)
	} else if r.err == nil {
		exported, err := j.memo(r.trace, keyOf("uv export", uv, manifest), func(t *cache.Trace) (cache.Record, error) {
			return j.exportUV(ctx, t, filepath.Dir(manifest))
		})
		if err != nil {
			return plan{}, err
		}
		needs = &requirements{recipe: r}
		needs.parse(ctx, exported.Text[0], exported.Text[1], &needs.wanted)
	}
	if r.err != nil {
		return plan{}, r.err
	} else if !needs.installs {
		return j.pythonPlan(ctx, nil)
	}
	for _, settings := range j.above(r.trace, j.spec.Source, "pyproject.toml", "uv.toml") {
		r.note(withoutPasswords(string(r.read(settings))))
	}
	step, err := r.step(func(ctx context.Context, s *site) ([]archive.Entry, error) {
		files, err := needs.write(s)
		if err != nil {
			return nil, err
		}
		platform := fmt.Sprintf("%s-manylinux_2_%s", j.cpu("x86_64", "aarch64"), pick(glibc(version) < 28, "17", "34"))
		// From the source folder uv finds the project's indexes. It writes nothing there.
		err = s.run(ctx, command{dir: pick(j.options.UseContainer, s.at(j.spec.Source), j.spec.Source), title: "uv pip install", args: append([]string{
			"uv", "pip", "install", "--quiet", "--no-sources", "--link-mode=copy", "--target", s.temp("out"), "--python-version", version, "--python-platform", platform}, files...)})
		if err != nil {
			return nil, err
		}
		return s.sitePackages(ctx, version)
	})
	if err != nil {
		return plan{}, err
	}
	return j.pythonPlan(ctx, step)
}

// exportUV returns the folder of a project's lock file, and what that pins, as
// requirements. Like any uv command, it brings the lock file up to date.
func (j *job) exportUV(ctx context.Context, t *cache.Trace, dir string) (cache.Record, error) {
	j.announce()
	j.above(t, dir, "pyproject.toml", "uv.toml")
	locks := j.above(t, dir, "uv.lock")
	output, err := j.ask(ctx, command{dir: dir, args: []string{"uv", "export", "--quiet", "--format", "requirements-txt",
		"--no-dev", "--no-emit-project", "--no-editable", "--no-hashes", "--no-header"}})
	if len(locks) > 0 {
		dir = filepath.Dir(locks[0])
	}
	for line := range strings.Lines(string(output)) {
		if path, _, _ := strings.Cut(line, ";"); strings.HasPrefix(path, ".") {
			t.Look(cache.Content, filepath.Join(dir, strings.TrimSpace(path), "pyproject.toml"))
		}
	}
	return cache.Record{Text: []string{dir, withoutPasswords(string(output))}}, err
}
