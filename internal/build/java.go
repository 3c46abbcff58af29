package build

import (
	"bytes"
	"context"
	_ "embed"
	"encoding/xml"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"skiff/internal/archive"
	"skiff/internal/build/cache"
)

// gradleScript adds the task that copies a project's classes and libraries out.
//
//go:embed scripts/init.gradle
var gradleScript []byte

// buildJava ships compiled classes, with their libraries in lib.
func buildJava(ctx context.Context, j *job) (plan, error) {
	manifest := j.manifest("build.gradle", "build.gradle.kts", "pom.xml")
	if manifest == "" && j.spec.BaseDir != "" && within(j.spec.Source, j.spec.BaseDir) && isDir(filepath.Join(j.spec.Source, "src")) {
		manifest = firstFile(j.trace, j.spec.BaseDir, "build.gradle", "build.gradle.kts")
	}
	var step *step
	var err error
	switch {
	case manifest == "":
		return packCompiled(ctx, j, "pom.xml or build.gradle", []string{".java", ".kt", ".scala"}, []string{".class"})
	case filepath.Ext(manifest) == ".xml":
		step, err = j.maven(ctx, manifest)
	default:
		step, err = j.gradle(ctx)
	}
	return plan{step: step, layer: "java/", libraries: "lib/"}, err
}

func (j *job) javaRecipe(ctx context.Context, name string) *recipe {
	r := j.recipe(name)
	java := "java"
	if home := os.Getenv("JAVA_HOME"); home != "" {
		java = filepath.Join(home, "bin", "java")
	}
	r.tool(ctx, java, "--version")
	r.note(pick(j.spec.Kind == Layer, path.Base(j.spec.Path), ""))
	return r
}

// A pom is the part of a pom.xml that says what else a build reads.
type pom struct {
	ArtifactID string `xml:"artifactId"`
	Parent     *struct {
		RelativePath *string `xml:"relativePath"`
	} `xml:"parent"`
	Modules      []string `xml:"modules>module"`
	Dependencies []struct {
		ArtifactID string `xml:"artifactId"`
		Version    string `xml:"version"`
	} `xml:"dependencies>dependency"`
}

func (r *recipe) pom(path string) (p pom) {
	decoder := xml.NewDecoder(bytes.NewReader(r.read(path)))
	decoder.CharsetReader = func(_ string, input io.Reader) (io.Reader, error) { return input, nil }
	_ = decoder.Decode(&p) // Maven reports a broken one better.
	return p
}

func (j *job) maven(ctx context.Context, manifest string) (*step, error) {
	r := j.javaRecipe(ctx, "maven")
	r.tool(ctx, "mvn", "--batch-mode", "--version")
	r.env("MAVEN_ARGS")

	// A module is built from the top of its reactor, with the modules that it needs.
	top, starts := manifest, []string{j.spec.Source, manifest}
	for child := manifest; ; {
		parent, name := r.pom(child).Parent, ".."
		if parent != nil && parent.RelativePath != nil {
			name = strings.TrimSpace(*parent.RelativePath)
		}
		path := resolve(filepath.Dir(child), name)
		if isDir(path) {
			path = filepath.Join(path, "pom.xml")
		}
		if parent == nil || name == "" || slices.Contains(starts, path) || !r.trace.Look(cache.Content, path) {
			break
		}
		if child == top && slices.ContainsFunc(r.pom(path).Modules, func(module string) bool { return within(child, resolve(filepath.Dir(path), module)) }) {
			top = path
		}
		starts, child = append(starts, path), path
	}
	starts = append([]string{filepath.Dir(top)}, starts...)
	for dir := range upward(filepath.Dir(top)) {
		if j.near(r.trace, dir).Look(cache.Place, filepath.Join(dir, ".mvn")) && within(dir, j.options.Root) {
			starts = append(starts, filepath.Join(dir, ".mvn"))
		}
	}
	r.reach(ctx, layout{manifests: []string{"pom.xml"}, outputs: []string{"target/pom.xml", ".idea", "node_modules", "dependency-reduced-pom.xml"}}, starts...)
	r.note(relative(j.spec.Source, manifest))

	// A snapshot from outside the reactor changes without a trace here.
	var built, snapshots []string
	for path := range r.needs {
		if filepath.Base(path) == "pom.xml" {
			p := r.pom(path)
			built = append(built, p.ArtifactID)
			for _, dependency := range p.Dependencies {
				if strings.HasSuffix(dependency.Version, "SNAPSHOT") {
					snapshots = append(snapshots, dependency.ArtifactID)
				}
			}
		}
	}
	r.volatile = slices.ContainsFunc(snapshots, func(name string) bool { return !slices.Contains(built, name) })

	return r.step(func(ctx context.Context, s *site) ([]archive.Entry, error) {
		target := filepath.Join(s.at(filepath.Dir(manifest)), "target")
		args := []string{"mvn", "package", "dependency:copy-dependencies", "--batch-mode", "--quiet", "--file", s.at(top), "-Dmaven.test.skip=true",
			"-DincludeScope=runtime", "-Dmdep.prependGroupId=true", "-Dproject.build.outputTimestamp=1980-02-01T00:00:00Z"}
		if top != manifest {
			args = append(args, "--also-make", "--projects", relative(filepath.Dir(top), filepath.Dir(manifest)))
		}
		if s.inSource {
			args = slices.Insert(args, 1, "clean")
		}
		if err := s.run(ctx, command{dir: s.at(filepath.Dir(top)), args: args}); err != nil {
			return nil, err
		}
		return s.classes(ctx, filepath.Join(target, "classes"), filepath.Join(target, "dependency"))
	})
}

func (j *job) gradle(ctx context.Context) (*step, error) {
	r := j.javaRecipe(ctx, "gradle")
	top := j.spec.Source
	if settings := j.above(r.trace, top, "settings.gradle", "settings.gradle.kts"); len(settings) > 0 {
		top = filepath.Dir(settings[0])
	}
	program := firstFile(r.trace, top, pick(runtime.GOOS == "windows", "gradlew.bat", "gradlew"))
	if program == "" {
		// Its version is in its jars' names, which is much quicker than asking.
		found, _ := exec.LookPath("gradle")
		script, _ := filepath.EvalSymlinks(found)
		if jars := glob(r.trace.Quiet(), filepath.Join(script, "../../lib"), "gradle-core-api-*.jar"); len(jars) > 0 && !j.options.UseContainer {
			r.note(filepath.Base(jars[0]))
		} else {
			r.tool(ctx, "gradle", "--version")
		}
	}
	manifests := []string{".gradle", ".gradle.kts", "gradle.properties", ".versions.toml"}
	r.reach(ctx, layout{manifests: manifests, outputs: []string{"build/build.gradle", "build/build.gradle.kts", "build/src", "/build", ".gradle", ".kotlin", ".idea", "node_modules"}}, top)
	for path := range r.needs {
		// What the local Maven repository holds changes without a trace here.
		r.volatile = r.volatile || strings.Contains(filepath.Base(path), ".gradle") && bytes.Contains(r.read(path), []byte("mavenLocal()"))
	}
	return r.step(func(ctx context.Context, s *site) ([]archive.Entry, error) {
		if err := os.WriteFile(s.temp("init.gradle"), gradleScript, 0o644); err != nil {
			return nil, err
		}
		args := []string{"gradle", "skiffArtifact", "--quiet", "--console=plain", "--init-script", s.temp("init.gradle"),
			"--project-cache-dir", s.temp("gradle"), "--no-configuration-cache", "-PskiffProject=" + s.at(j.spec.Source), "-PskiffOutput=" + s.temp("out")}
		if program != "" {
			args[0] = s.at(program)
		}
		if err := s.run(ctx, command{dir: s.at(j.spec.Source), args: args}); err != nil {
			return nil, err
		}
		return s.classes(ctx, s.temp("out", "classes"), s.temp("out", "lib"))
	})
}

// classes returns a build's classes and libraries. A layer's classes go in a jar,
// since only jars in its lib are on the class path.
func (s *site) classes(ctx context.Context, classes, libraries string) (entries []archive.Entry, err error) {
	if isDir(classes) {
		if entries, err = s.job.gather(ctx, classes, "", filter{}); err != nil {
			return nil, err
		}
	}
	switch {
	case s.job.spec.Kind == Function && len(entries) == 0 && !isDir(libraries):
		return nil, fmt.Errorf("the build of %s made no classes; check its source folders", s.job.spec.Source)
	case s.job.spec.Kind == Layer && len(entries) > 0:
		var jar bytes.Buffer
		if err := archive.Write(ctx, &jar, entries); err != nil {
			return nil, err
		}
		entries = []archive.Entry{archive.Literal("lib/"+path.Base(s.job.spec.Path)+".jar", jar.Bytes())}
	}
	if !isDir(libraries) {
		return entries, nil
	}
	jars, err := s.job.gather(ctx, libraries, "lib/", filter{})
	return append(entries, jars...), err
}
