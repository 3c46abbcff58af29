// Package java builds Java functions and layers with Maven or Gradle.
package java

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"skiff/internal/archive"
	"skiff/internal/build"
	"skiff/internal/build/paths"
)

// Build ships compiled classes, with their libraries in lib.
func Build(ctx context.Context, j *build.Job) (build.Contents, error) {
	manifest := findManifest(j)
	if manifest == "" {
		return shipCompiled(ctx, j)
	}
	var step *build.Step
	var err error
	if filepath.Ext(manifest) == ".xml" {
		step, err = mavenStep(ctx, j, manifest)
	} else {
		step, err = gradleStep(ctx, j)
	}
	return build.Contents{Step: step, DependencyLayerDir: "java/", DependencyDir: "lib/"}, err
}

// HandlerFiles returns the class of a handler such as "example.App::handleRequest".
func HandlerFiles(handler string) []string {
	class, _, _ := strings.Cut(handler, "::")
	return []string{strings.ReplaceAll(class, ".", "/") + ".class"}
}

// shipCompiled ships a folder without a build file. A layer's jars are on the class path only in java/lib.
func shipCompiled(ctx context.Context, j *build.Job) (build.Contents, error) {
	contents, err := build.ShipCompiled(ctx, j, build.CompiledLanguage{
		Manifest: "pom.xml or build.gradle",
		Source:   []string{".java", ".kt", ".scala"},
		Compiled: []string{".class"},
	})
	for i, file := range contents.Files {
		dir, name := path.Split(file.Name)
		misplaced := slices.Contains([]string{"", "lib/", "java/"}, dir)
		if j.Spec.Kind == build.Layer && path.Ext(name) == ".jar" && misplaced {
			contents.Files[i].Name = "java/lib/" + name
		}
	}
	return contents, cmp.Or(err, checkVersion(j, contents.Files))
}

// checkVersion refuses classes for a newer Java than the runtime's, which a compiler makes unless it is told otherwise.
func checkVersion(j *build.Job, files []archive.Entry) error {
	have, _ := strconv.Atoi(strings.TrimSuffix(strings.TrimPrefix(j.Runtime(), "java"), ".al2"))
	i := slices.IndexFunc(files, func(file archive.Entry) bool {
		forEveryVersion := !strings.HasPrefix(file.Name, "META-INF/") && file.Name != "module-info.class"
		return path.Ext(file.Name) == ".class" && forEveryVersion
	})
	if have == 0 || i < 0 {
		return nil
	}
	class, err := files[i].Bytes()
	const offset, javaZero = 6, 44 // of the format's major version
	if len(class) < offset+2 || !bytes.HasPrefix(class, []byte("\xca\xfe\xba\xbe")) {
		return err
	}
	if needs := int(binary.BigEndian.Uint16(class[offset:])) - javaZero; needs > have {
		const problem = "%s is compiled for Java %d, which %s cannot load; set the compiler's release, or correct Runtime"
		return fmt.Errorf(problem, files[i].Name, needs, j.Runtime())
	}
	return nil
}

// findManifest returns the source's build file. A Gradle project may leave that to the one beside the template.
func findManifest(j *build.Job) string {
	if manifest := j.Manifest("build.gradle", "build.gradle.kts", "pom.xml"); manifest != "" {
		return manifest
	}
	if paths.Within(j.Spec.Source, j.Spec.BaseDir) && paths.IsDir(filepath.Join(j.Spec.Source, "src")) {
		return j.Trace.FirstManifest(j.Spec.BaseDir, "build.gradle", "build.gradle.kts")
	}
	return ""
}

func newRecipe(ctx context.Context, j *build.Job, tool string) *build.Recipe {
	r := j.NewRecipe(tool)
	java := "java"
	if home := os.Getenv("JAVA_HOME"); home != "" {
		java = filepath.Join(home, "bin", "java")
	}
	r.AddToolVersion(ctx, java, "--version")
	jarName := ""
	if j.Spec.Kind == build.Layer {
		jarName = j.LogicalID()
	}
	r.AddToKey(jarName)
	return r
}

// outputs returns a build's classes and libraries. A layer's classes go in a jar,
// since only jars in its lib are on the class path.
func outputs(ctx context.Context, j *build.Job, classDir, libraryDir string) ([]archive.Entry, error) {
	var entries []archive.Entry
	if paths.IsDir(classDir) {
		classes, err := j.Outputs(ctx, classDir, "", build.Filter{})
		if err != nil {
			return nil, err
		}
		entries = classes
	}
	if err := checkVersion(j, entries); err != nil {
		return nil, err
	}
	switch {
	case j.Spec.Kind == build.Function && len(entries) == 0 && !paths.IsDir(libraryDir):
		return nil, fmt.Errorf("the build of %s made no classes; check its source folders", j.Spec.Source)
	case j.Spec.Kind == build.Layer && len(entries) > 0:
		var jar bytes.Buffer
		if err := archive.Write(ctx, &jar, entries); err != nil {
			return nil, err
		}
		entries = []archive.Entry{archive.Literal("lib/"+j.LogicalID()+".jar", jar.Bytes())}
	}
	if !paths.IsDir(libraryDir) {
		return entries, nil
	}
	jars, err := j.Outputs(ctx, libraryDir, "lib/", build.Filter{})
	return append(entries, jars...), err
}
