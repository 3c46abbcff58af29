package build

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"os"
	"path"
	"regexp"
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
	if !needs.installs {
		return j.python(ctx, nil, r.err)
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
	return j.python(ctx, step, err)
}

// python returns the plan of a Python function, given the step that installs its dependencies.
func (j *job) python(ctx context.Context, step *step, err error) (plan, error) {
	if err != nil {
		return plan{}, err
	}
	files, err := j.source(ctx, pythonClutter()...)
	parents := j.property("ParentPackages").text()
	switch mode := j.property("ParentPackageMode").text(); mode {
	case "":
		parents = ""
	case "auto":
		// The folders above the code that the handler names too.
		dirs, names := strings.Split(relative(j.spec.BaseDir, j.spec.Source), "/"), strings.FieldsFunc(j.spec.Handler, func(r rune) bool { return r == '.' || r == '/' })
		for parents = ""; len(dirs) > 0 && parents == ""; dirs = dirs[1:] {
			if len(names) > len(dirs) && slices.Equal(dirs, names[:len(dirs)]) {
				parents = strings.Join(dirs, ".")
			}
		}
	case "explicit":
	default:
		err = fmt.Errorf("unknown ParentPackageMode %q; use auto or explicit", mode)
	}
	if parents != "" {
		files = prefixed(strings.ReplaceAll(parents, ".", "/")+"/", files)
	}
	return plan{step: step, files: files, layer: "python/"}, err
}

func (j *job) pythonVersion() (string, error) {
	version, _ := strings.CutPrefix(j.runtime(), "python")
	if _, err := strconv.Atoi(strings.TrimPrefix(version, "3.")); err != nil || !strings.HasPrefix(version, "3.") {
		return "", fmt.Errorf("cannot install for the runtime %q; name one such as python3.13", j.runtime())
	}
	return version, nil
}

// glibc returns the minor version of the C library beside a Python version on Lambda.
func glibc(version string) int {
	if minor, _ := strconv.Atoi(strings.TrimPrefix(version, "3.")); minor <= 11 {
		return 26
	}
	return 34
}

// wheelPlatforms returns the tags of the wheels that Lambda can load, the best first.
func (j *job) wheelPlatforms(version string) (tags []string) {
	cpu := j.cpu("x86_64", "aarch64")
	for minor := glibc(version); minor >= 5; minor-- {
		tags = append(tags, fmt.Sprintf("manylinux_2_%d_%s", minor, cpu))
	}
	return append(tags, "manylinux2014_"+cpu, "manylinux2010_"+cpu, "manylinux1_"+cpu, "linux_"+cpu)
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

// sitePackages returns what an installer wrote, without what ties it to this machine.
func (s *site) sitePackages(ctx context.Context, version string) ([]archive.Entry, error) {
	local := []string{"direct_url.json", "INSTALLER", "REQUESTED", "uv_cache.json", "uv_build.json"}
	entries, err := s.job.gather(ctx, s.temp("out"), "", filter{names: []string{"__pycache__", "/.lock"}})
	if err != nil {
		return nil, err
	}
	isLocal := func(name string) bool {
		return strings.HasSuffix(path.Dir(name), ".dist-info") && slices.Contains(local, path.Base(name))
	}
	entries = slices.DeleteFunc(entries, func(entry archive.Entry) bool { return isLocal(entry.Name) })
	launcher := regexp.MustCompile(`\A#!(?:/bin/sh\n'''exec' .*\n' '''|.*python.*)\n`)
	for i, entry := range entries {
		metadata, script := strings.HasSuffix(path.Dir(entry.Name), ".dist-info"), path.Dir(entry.Name) == "bin"
		if !script && (!metadata || path.Base(entry.Name) != "RECORD" && path.Base(entry.Name) != "WHEEL") {
			continue
		}
		text, err := os.ReadFile(entry.Path)
		if err != nil {
			return nil, err
		}
		switch {
		case script:
			text = launcher.ReplaceAll(text, []byte("#!/usr/bin/env python3\n"))
		case path.Base(entry.Name) == "WHEEL":
			if !s.job.suits(string(text), version) {
				return nil, fmt.Errorf("%s was compiled for this machine, not for python%s on Linux %s; build with --use-container", path.Dir(entry.Name), version, s.job.architecture())
			}
		default:
			text = []byte(strings.Join(slices.DeleteFunc(slices.Collect(strings.Lines(string(text))), func(line string) bool {
				name, _, _ := strings.Cut(line, ",")
				return isLocal(name) || strings.HasPrefix(name, "../") || strings.HasPrefix(name, "bin/")
			}), ""))
		}
		entries[i] = archive.Literal(entry.Name, text)
		entries[i].Mode = entry.Mode
	}
	return entries, nil
}

// suits reports whether a WHEEL file has a tag that Lambda can load. An
// installer checks what it downloads, but not what it compiles.
func (j *job) suits(wheel, version string) bool {
	tags := regexp.MustCompile(`(?m)^Tag: *\S+?-(\S+?)-(\S+)`).FindAllStringSubmatch(wheel, -1)
	return len(tags) == 0 || slices.ContainsFunc(tags, func(tag []string) bool {
		abi, platform := tag[1], tag[2]
		return (abi == "none" || abi == "abi3" || abi == "cp"+strings.ReplaceAll(version, ".", "")) &&
			(platform == "any" || strings.Contains(platform, "linux") && strings.HasSuffix(platform, j.cpu("x86_64", "aarch64")))
	})
}
