package java

import (
	"html"
	"path/filepath"
	"slices"

	"skiff/internal/build"
	"skiff/internal/build/paths"
)

// SAM installs each layer in the local repository before it builds a function. Skiff builds
// them in one reactor, where a function cannot be compiled against an older layer.

// neededLayers returns the top POM of each layer outside top's reactor that poms depend on, directly
// or not, and what those read.
func neededLayers(r *build.Recipe, top string, poms []string) (modules, inputs []string) {
	layers := map[string]string{} // by artifact id
	for _, dir := range r.Job.Spec.JavaLayers {
		manifest := filepath.Join(dir, "pom.xml")
		layers[readPOM(r, manifest).ArtifactID] = manifest
	}
	for queue := slices.Clone(poms); len(queue) > 0; queue = queue[1:] {
		for _, dependency := range readPOM(r, queue[0]).Dependencies {
			manifest := layers[dependency.ArtifactID]
			if manifest == "" {
				continue
			}
			layerTop, layerPOMs := findReactor(r, manifest)
			if layerTop != top && !slices.Contains(modules, layerTop) {
				modules = append(modules, layerTop)
				inputs = slices.Concat(inputs, []string{filepath.Dir(layerTop)}, layerPOMs)
				queue = append(queue, layerPOMs...)
			}
		}
	}
	return modules, inputs
}

// writeReactor gives the step a POM that builds modules, beside the last of them, and returns its path.
func writeReactor(r *build.Recipe, modules []string) string {
	dir := filepath.Dir(modules[len(modules)-1])
	text := "<project><modelVersion>4.0.0</modelVersion><packaging>pom</packaging>" +
		"<groupId>skiff</groupId><artifactId>skiff-reactor</artifactId><version>1</version><modules>"
	for _, module := range modules {
		text += "<module>" + html.EscapeString(paths.Relative(dir, module)) + "</module>"
	}
	path := filepath.Join(dir, "skiff-reactor.xml")
	r.InSource = false // Only a copy has that file.
	r.Write(path, []byte(text+"</modules></project>"))
	return path
}
