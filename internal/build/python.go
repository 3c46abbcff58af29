package build

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"skiff/internal/archive"
)

// pipLauncher runs pip so that environment markers describe Lambda.
//
//go:embed scripts/pip.py
var pipLauncher string

// pythonClutter is what SAM leaves out of a Python function.
func pythonClutter() []string {
	return strings.Fields(`.chalice .gitignore *.pyc *.so .Python *.egg-info *.egg pip-log.txt pip-delete-this-directory.txt
		htmlcov .tox .nox .coverage .cache .pytest_cache .python-version .mypy_cache .ruff_cache .dmypy.json .pyre .venv venv venv.bak
		env.bak ENV env .vscode .idea .uv-cache uv.lock.bak`)
}

// buildPip ships the source on top of what requirements.txt installs.
func buildPip(ctx context.Context, j *job) (plan, error) {
	r := j.recipe("pip")
	r.inSource = false
	needs := r.requirements(ctx, j.manifest("requirements.txt"))
	if r.err != nil {
		return plan{}, r.err
	} else if !needs.installs {
		return j.pythonPlan(ctx, nil)
	}
	version, err := j.pythonVersion()
	r.fail(err)
	python := r.interpreter(ctx, version)
	r.env("PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL", "PIP_NO_INDEX", "PIP_FIND_LINKS", "PIP_CONSTRAINT")
	step, err := r.step(func(ctx context.Context, s *site) ([]archive.Entry, error) {
		files, err := needs.write(s)
		if err != nil {
			return nil, err
		}
		args := slices.Concat([]string{python, "-c", pipLauncher, version, j.cpu("x86_64", "aarch64"), "install", "--quiet", "--target", s.temp("out"),
			"--no-compile", "--no-warn-conflicts", "--prefer-binary", "--implementation", "cp", "--python-version", version}, files)
		for _, platform := range j.wheelPlatforms(version) {
			args = append(args, "--platform", platform)
		}
		env := []string{"PIP_DISABLE_PIP_VERSION_CHECK=1", "PIP_NO_INPUT=1", "PIP_USER=0", "PIP_REQUIRE_VIRTUALENV=0", "PIP_ROOT_USER_ACTION=ignore", "SOURCE_DATE_EPOCH=315532800"}
		if err := s.run(ctx, command{title: "pip install", dir: s.at(j.spec.Source), env: env, args: args}); err != nil {
			return nil, fmt.Errorf("%w\nif a package has no wheel for python%s on %s, pin a version that has one, or build with --use-container", err, version, j.architecture())
		}
		return s.sitePackages(ctx, version)
	})
	if err != nil {
		return plan{}, err
	}
	return j.pythonPlan(ctx, step)
}

// pythonPlan returns the plan of a Python function, given the step that installs its dependencies.
func (j *job) pythonPlan(ctx context.Context, step *step) (plan, error) {
	parents, err := j.parentPackages()
	if err != nil {
		return plan{}, err
	}
	files, err := j.source(ctx, pythonClutter()...)
	if len(parents) > 0 {
		files = prefixed(path.Join(parents...)+"/", files)
	}
	return plan{step: step, files: files, layer: "python/"}, err
}

// parentPackages returns the packages that the source is to be nested in, the outermost first.
func (j *job) parentPackages() ([]string, error) {
	split := func(name string) []string {
		return strings.FieldsFunc(name, func(r rune) bool { return r == '.' || r == '/' })
	}
	switch mode := j.property("ParentPackageMode").text(); mode {
	case "":
	case "explicit":
		return split(j.property("ParentPackages").text()), nil
	case "auto":
		// The folders above the code that the handler names too.
		names := split(j.spec.Handler)
		for dirs := strings.Split(relative(j.spec.BaseDir, j.spec.Source), "/"); len(dirs) > 0; dirs = dirs[1:] {
			if len(names) > len(dirs) && slices.Equal(dirs, names[:len(dirs)]) {
				return dirs, nil
			}
		}
	default:
		return nil, fmt.Errorf("unknown ParentPackageMode %q; use auto or explicit", mode)
	}
	return nil, nil
}

func (j *job) pythonVersion() (string, error) {
	version, _ := strings.CutPrefix(j.runtime(), "python")
	if _, err := strconv.Atoi(strings.TrimPrefix(version, "3.")); err != nil || !strings.HasPrefix(version, "3.") {
		return "", fmt.Errorf("cannot install for the runtime %q; name one such as python3.13", j.runtime())
	}
	return version, nil
}

// interpreter returns a Python that has pip: the runtime's own version if it is
// there, since only that one can compile a package for it.
func (r *recipe) interpreter(ctx context.Context, version string) string {
	if r.job.options.UseContainer || r.err != nil {
		return "python3"
	}
	const report = "import sys, pip; print(sys.version_info[:2], sys.platform, pip.__version__); print(pip.__file__); print(sys.executable)"
	if lines, err := r.job.probe(ctx, []string{"python" + version, "python3", "python"}, "-c", report); err == nil {
		r.note(lines[0])
		return lines[len(lines)-1]
	}
	r.fail(cmp.Or(ctx.Err(), missing("python3")))
	return ""
}
