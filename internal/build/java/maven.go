package java

import (
	"bytes"
	"context"
	"encoding/xml"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"skiff/internal/archive"
	"skiff/internal/build"
	"skiff/internal/build/paths"
)

// A pom is the part of a pom.xml that says what else a build reads.
type pom struct {
	ArtifactID string `xml:"artifactId"`
	Parent     *struct {
		RelativePath *string `xml:"relativePath"`
	} `xml:"parent"`
	Modules    []string `xml:"modules>module"`
	Properties struct {
		All []struct {
			XMLName xml.Name
			Value   string `xml:",chardata"`
		} `xml:",any"`
	} `xml:"properties"`
	Dependencies []struct {
		ArtifactID string `xml:"artifactId"`
		Version    string `xml:"version"`
	} `xml:"dependencies>dependency"`
}

func readPOM(r *build.Recipe, path string) pom {
	decoder := xml.NewDecoder(bytes.NewReader(r.Read(path)))
	decoder.CharsetReader = func(_ string, input io.Reader) (io.Reader, error) { return input, nil }
	var p pom
	_ = decoder.Decode(&p) // Maven reports a broken one better.
	return p
}

// mavenStep builds a module from the top of its reactor, with the modules that it needs.
func mavenStep(ctx context.Context, j *build.Job, manifest string) (*build.Step, error) {
	r := newRecipe(ctx, j, "maven")
	r.AddToolVersion(ctx, "mvn", "--batch-mode", "--version")
	r.AddEnv("MAVEN_ARGS")

	top, poms := findReactor(r, manifest)
	topDir := filepath.Dir(top)
	starts := append([]string{topDir, j.Spec.Source}, poms...)
	selector := paths.Relative(topDir, filepath.Dir(manifest))
	if modules, inputs := neededLayers(r, top, poms); modules != nil {
		top = writeReactor(r, append(modules, top))
		selector = ":" + readPOM(r, manifest).ArtifactID
		starts = append(starts, inputs...)
	}
	for dir := range paths.Upward(topDir) {
		settings := filepath.Join(dir, ".mvn")
		if j.TraceFor(r.Trace, dir).Exists(settings) && paths.Within(dir, j.Options.Root) {
			starts = append(starts, settings)
		}
	}
	layout := build.ProjectLayout{
		Manifests: []string{"pom.xml"},
		Outputs:   []string{"target/pom.xml", ".idea", "node_modules", "dependency-reduced-pom.xml"},
	}
	r.AddProjects(ctx, layout, starts...)
	r.AddToKey(paths.Relative(j.Spec.Source, manifest))
	r.Uncacheable = usesOutsideSnapshot(r)

	return r.Step(func(ctx context.Context, w *build.Workdir) ([]archive.Entry, error) {
		args := []string{"mvn"}
		if w.InSource {
			args = append(args, "clean")
		}
		args = append(args,
			"package", "dependency:copy-dependencies", "--batch-mode", "--quiet",
			"--file", w.Path(top),
			"-Dmaven.test.skip=true",
			"-DincludeScope=runtime",
			"-Dmdep.prependGroupId=true",
			"-Dproject.build.outputTimestamp=1980-02-01T00:00:00Z",
		)
		if top != manifest {
			args = append(args, "--also-make", "--projects", selector)
		}
		if err := w.Run(ctx, build.Command{Dir: w.Path(topDir), Args: args}); err != nil {
			return nil, err
		}
		target := filepath.Join(w.Path(filepath.Dir(manifest)), "target")
		return outputs(ctx, j, filepath.Join(target, "classes"), filepath.Join(target, "dependency"))
	})
}

// findReactor returns the highest POM that builds manifest as a module, and manifest with all its parents.
func findReactor(r *build.Recipe, manifest string) (top string, poms []string) {
	top = manifest
	poms = []string{manifest}
	for {
		child := poms[len(poms)-1]
		parent := parentPOM(r, child)
		if parent == "" || slices.Contains(poms, parent) || !r.Trace.HasFile(parent) {
			return top, poms
		}
		holdsChild := func(module string) bool {
			return paths.Within(child, paths.Resolve(filepath.Dir(parent), module))
		}
		if child == top && slices.ContainsFunc(readPOM(r, parent).Modules, holdsChild) {
			top = parent
		}
		poms = append(poms, parent)
	}
}

// parentPOM returns where a POM's parent would be on disk, or else "".
func parentPOM(r *build.Recipe, child string) string {
	parent := readPOM(r, child).Parent
	if parent == nil {
		return ""
	}
	name := ".."
	if parent.RelativePath != nil {
		name = strings.TrimSpace(*parent.RelativePath)
	}
	if name == "" {
		return ""
	}
	path := paths.Resolve(filepath.Dir(child), name)
	if paths.IsDir(path) {
		return filepath.Join(path, "pom.xml")
	}
	return path
}

// usesOutsideSnapshot reports whether the build takes a snapshot from outside the reactor, which can change unseen.
func usesOutsideSnapshot(r *build.Recipe) bool {
	var built, snapshots []string
	var all []pom
	values := map[string]string{} // of the properties, each as it is referred to
	for _, path := range r.Paths() {
		if filepath.Base(path) != "pom.xml" {
			continue
		}
		p := readPOM(r, path)
		all = append(all, p)
		built = append(built, p.ArtifactID)
		for _, property := range p.Properties.All {
			values["${"+property.XMLName.Local+"}"] += property.Value
		}
	}
	for _, p := range all {
		for _, dependency := range p.Dependencies {
			if strings.Contains(dependency.Version+values[dependency.Version], "SNAPSHOT") {
				snapshots = append(snapshots, dependency.ArtifactID)
			}
		}
	}
	return slices.ContainsFunc(snapshots, func(name string) bool { return !slices.Contains(built, name) })
}
