package python

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"path/filepath"
	"regexp"

	"skiff/internal/build"
)

// pipLauncher runs pip so that environment markers describe Lambda.
//
//go:embed pip.py
var pipLauncher string

// Build ships the source on top of what pip installs from requirements.txt.
func Build(ctx context.Context, j *build.Job) (build.Contents, error) {
	r := j.NewRecipe("pip")
	r.InSource = false
	manifest := j.LayerManifest("requirements.txt")
	if manifest == "" {
		warnOfOtherManifest(j)
	}
	needs := readRequirements(ctx, r, manifest)
	if err := r.Err(); err != nil {
		return build.Contents{}, err
	}
	if !needs.installsSomething {
		return contents(ctx, j, nil)
	}
	lambda, err := targetOf(j)
	r.Fail(err)
	python := findInterpreter(ctx, r, lambda.version)
	r.AddEnv("PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL", "PIP_NO_INDEX", "PIP_FIND_LINKS", "PIP_CONSTRAINT")

	return needs.install(ctx, lambda, func(ctx context.Context, w *build.Workdir, fileFlags []string) error {
		if err := w.Run(ctx, pipInstall(w, python, lambda, fileFlags)); err != nil {
			const advice = "pin a version that has one, or build with --use-container"
			platform := "python" + lambda.version + " on " + j.Architecture()
			return fmt.Errorf("%w\nif a package has no wheel for %s, %s", err, platform, advice)
		}
		return nil
	})
}

// warnOfOtherManifest warns of dependencies that are listed where pip's build does not look.
func warnOfOtherManifest(j *build.Job) {
	manifest := j.LayerManifest("Pipfile", "pyproject.toml")
	if manifest == "" {
		return
	}
	text, _ := j.Trace.Read(manifest) // One that cannot be read fails the zip.
	listsSome := regexp.MustCompile(`(?m)^\s*(dependencies\s*=\s*\[\s*[^\s\]]|\[(tool.poetry.dependencies|packages)])`)
	if listsSome.Match(text) {
		const advice = "export them to requirements.txt, or set BuildMethod to python-uv"
		j.Warnf("the dependencies in %s are not installed; %s", filepath.Base(manifest), advice)
	}
}

func pipInstall(w *build.Workdir, python string, lambda target, fileFlags []string) build.Command {
	args := []string{
		python, "-c", pipLauncher, lambda.version, lambda.cpu,
		"install", "--quiet", "--no-compile", "--no-warn-conflicts", "--prefer-binary",
		"--target", w.Out(),
		"--implementation", "cp",
		"--python-version", lambda.version,
	}
	args = append(args, fileFlags...)
	for _, platform := range lambda.platforms() {
		args = append(args, "--platform", platform)
	}
	env := []string{
		"PIP_DISABLE_PIP_VERSION_CHECK=1",
		"PIP_NO_INPUT=1",
		"PIP_USER=0",
		"PIP_REQUIRE_VIRTUALENV=0",
		"PIP_ROOT_USER_ACTION=ignore",
		"SOURCE_DATE_EPOCH=315532800",
	}
	return build.Command{Title: "pip install", Dir: w.Path(w.Job.Spec.Source), Env: env, Args: args}
}

// findInterpreter returns a Python that has pip: the runtime's own version if it is
// there, since only that one can compile a package for it.
func findInterpreter(ctx context.Context, r *build.Recipe, version string) string {
	if r.Job.Options.UseContainer || r.Err() != nil {
		return "python3"
	}
	const report = `import sys, pip
print(sys.version_info[:2], sys.platform, pip.__version__)
print(pip.__file__)
print(sys.executable)`
	lines, err := r.Job.ToolInfo(ctx, []string{"python" + version, "python3", "python"}, "-c", report)
	if err != nil {
		r.Fail(cmp.Or(ctx.Err(), build.MissingTool("python3")))
		return ""
	}
	r.AddToKey(lines[0])
	return lines[len(lines)-1]
}
