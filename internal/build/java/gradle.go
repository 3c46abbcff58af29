package java

import (
	"bytes"
	"context"
	_ "embed"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"skiff/internal/archive"
	"skiff/internal/build"
)

// initScript adds the task that copies a project's classes and libraries out.
//
//go:embed init.gradle
var initScript []byte

func gradleStep(ctx context.Context, j *build.Job) (*build.Step, error) {
	r := newRecipe(ctx, j, "gradle")
	top := j.Spec.Source
	if settings := j.FindUpward(r.Trace, top, "settings.gradle", "settings.gradle.kts"); len(settings) > 0 {
		top = filepath.Dir(settings[0])
	}
	wrapper := r.Trace.FirstManifest(top, wrapperName())
	if wrapper == "" {
		addGradleVersion(ctx, r)
	}
	layout := build.ProjectLayout{
		Manifests: []string{".gradle", ".gradle.kts", "gradle.properties", ".versions.toml"},
		Outputs: []string{
			"build/build.gradle", "build/build.gradle.kts", "build/src", "/build",
			".gradle", ".kotlin", ".idea", "node_modules",
		},
	}
	r.AddProjects(ctx, layout, top)
	r.Uncacheable = usesMavenLocal(r)

	return r.Step(func(ctx context.Context, w *build.Workdir) ([]archive.Entry, error) {
		script := w.Temp("init.gradle")
		if err := os.WriteFile(script, initScript, 0o644); err != nil {
			return nil, err
		}
		args := []string{
			"skiffArtifact", "--quiet", "--console=plain",
			"--init-script", script,
			"--project-cache-dir", w.Temp("gradle"),
			"--no-configuration-cache",
			"-PskiffProject=" + w.Path(j.Spec.Source),
			"-PskiffOutput=" + w.Out(),
		}
		args = append(gradleProgram(w, wrapper), args...)
		if err := w.Run(ctx, build.Command{Dir: w.Path(j.Spec.Source), Args: args}); err != nil {
			return nil, err
		}
		return outputs(ctx, j, filepath.Join(w.Out(), "classes"), filepath.Join(w.Out(), "lib"))
	})
}

// gradleProgram returns how to start Gradle. A wrapper that was committed on Windows has no execute bit.
func gradleProgram(w *build.Workdir, wrapper string) []string {
	if wrapper == "" {
		return []string{"gradle"}
	}
	if _, err := exec.LookPath(w.Path(wrapper)); err != nil {
		return []string{"sh", w.Path(wrapper)}
	}
	return []string{w.Path(wrapper)}
}

func wrapperName() string {
	if runtime.GOOS == "windows" {
		return "gradlew.bat"
	}
	return "gradlew"
}

// addGradleVersion takes the version from the names of Gradle's jars, which is much quicker than asking.
func addGradleVersion(ctx context.Context, r *build.Recipe) {
	found, _ := exec.LookPath("gradle")
	script, _ := filepath.EvalSymlinks(found)
	jars := r.Trace.Unwatched().Glob(filepath.Join(script, "../../lib"), "gradle-core-api-*.jar")
	if len(jars) == 0 || r.Job.Options.UseContainer {
		r.AddToolVersion(ctx, "gradle", "--version")
		return
	}
	r.AddToKey(filepath.Base(jars[0]))
}

// usesMavenLocal reports whether the build reads the local Maven repository, which can change unseen.
func usesMavenLocal(r *build.Recipe) bool {
	for _, path := range r.Paths() {
		if strings.Contains(filepath.Base(path), ".gradle") && bytes.Contains(r.Read(path), []byte("mavenLocal()")) {
			return true
		}
	}
	return false
}
