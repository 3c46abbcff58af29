package python

import (
	"context"
	"path/filepath"
	"strings"

	"skiff/internal/build"
	"skiff/internal/build/cache"
)

// BuildWithUV is Build with uv, which can also take pyproject.toml and its lock file.
func BuildWithUV(ctx context.Context, j *build.Job) (build.Contents, error) {
	manifest := j.LayerManifest(
		"requirements.txt", "requirements-dev.txt", "requirements-test.txt", "requirements-prod.txt",
		"pyproject.toml",
	)
	if manifest == "" {
		return contents(ctx, j, nil)
	}
	lambda, err := targetOf(j)
	if err != nil {
		return build.Contents{}, err
	}
	r := j.NewRecipe("uv")
	r.InSource = false
	uvVersion := r.AddToolVersion(ctx, "uv", "--version")
	r.AddEnv("UV_INDEX", "UV_DEFAULT_INDEX", "UV_INDEX_URL", "UV_EXTRA_INDEX_URL", "UV_FIND_LINKS")
	var needs *requirements
	if filepath.Ext(manifest) == ".toml" {
		needs = lockedRequirements(ctx, r, manifest, uvVersion)
	} else {
		needs = readRequirements(ctx, r, manifest)
	}
	if err := r.Err(); err != nil {
		return build.Contents{}, err
	}
	if !needs.installsSomething {
		return contents(ctx, j, nil)
	}
	for _, settings := range j.FindUpward(r.Trace, j.Spec.Source, "pyproject.toml", "uv.toml") {
		r.AddToKey(build.WithoutPasswords(string(r.Read(settings))))
	}

	return needs.install(ctx, lambda, func(ctx context.Context, w *build.Workdir, fileFlags []string) error {
		return w.Run(ctx, uvInstall(w, lambda, fileFlags))
	})
}

func uvInstall(w *build.Workdir, lambda target, fileFlags []string) build.Command {
	platform := lambda.cpu + "-manylinux_2_34"
	if lambda.glibc < 28 {
		platform = lambda.cpu + "-manylinux_2_17" // uv knows none between this and 2.28.
	}
	// From the source folder uv finds the project's indexes. It writes nothing there.
	dir := w.Job.Spec.Source
	if w.Job.Options.UseContainer {
		dir = w.Path(dir)
	}
	args := []string{
		"uv", "pip", "install", "--quiet", "--no-sources", "--link-mode=copy",
		"--target", w.Out(),
		"--python-version", lambda.version,
		"--python-platform", platform,
	}
	return build.Command{Title: "uv pip install", Dir: dir, Args: append(args, fileFlags...)}
}

// lockedRequirements returns what the lock file of a pyproject.toml pins.
func lockedRequirements(ctx context.Context, r *build.Recipe, manifest, uvVersion string) *requirements {
	needs := &requirements{recipe: r}
	if r.Err() != nil {
		return needs
	}
	key := build.Key("uv export", uvVersion, manifest)
	exported, err := r.Job.Cached(r.Trace, key, func(t *cache.Trace) (cache.Record, error) {
		return export(ctx, r.Job, t, filepath.Dir(manifest))
	})
	if err != nil {
		r.Fail(err)
		return needs
	}
	needs.parse(ctx, exported.Text[0], exported.Text[1], &needs.wanted)
	return needs
}

// export returns the folder of a project's lock file, and what that pins, as
// requirements. Like any uv command, it brings the lock file up to date.
func export(ctx context.Context, j *build.Job, t *cache.Trace, dir string) (cache.Record, error) {
	j.ReportStart()
	j.FindUpward(t, dir, "pyproject.toml", "uv.toml")
	locks := j.FindUpward(t, dir, "uv.lock")
	args := []string{
		"uv", "export", "--quiet", "--format", "requirements-txt",
		"--no-dev", "--no-emit-project", "--no-editable", "--no-hashes", "--no-header",
	}
	output, err := j.Query(ctx, build.Command{Dir: dir, Args: args})
	if len(locks) > 0 {
		dir = filepath.Dir(locks[0])
	}
	for line := range strings.Lines(string(output)) {
		if path, _, _ := strings.Cut(line, ";"); strings.HasPrefix(path, ".") {
			t.Track(cache.Content, filepath.Join(dir, strings.TrimSpace(path), "pyproject.toml"))
		}
	}
	return cache.Record{Text: []string{dir, build.WithoutPasswords(string(output))}}, err
}
