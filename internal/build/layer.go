package build

import (
	"context"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"skiff/internal/archive"
	"skiff/internal/build/paths"
)

// zipDir returns where the job's files go in its zip.
func (j *Job) zipDir() string {
	if j.Spec.Kind != Layer || j.Spec.Metadata.SkipBuild {
		return ""
	}
	method, _ := j.Options.Toolchains.method(string(j.Spec.Metadata.BuildMethod))
	return strings.TrimPrefix(method.LayerDir, "/")
}

// LaidOutDir returns where a layer's code is if its source is laid out as Lambda
// wants it, as in "python". It is empty for a function.
func (j *Job) LaidOutDir() string {
	if dir := j.zipDir(); dir != "" {
		return filepath.Join(j.Spec.Source, dir)
	}
	return ""
}

// isLaidOut reports whether some of entries are in the runtime's folder of a layer already.
func (j *Job) isLaidOut(entries []archive.Entry) bool {
	runtimeDir := topFolder(j.zipDir())
	return runtimeDir != "" && slices.ContainsFunc(entries, func(entry archive.Entry) bool {
		return topFolder(entry.Name) == runtimeDir
	})
}

// place moves entries to where they go in the job's zip. What is laid out for Lambda already stays.
func (j *Job) place(entries []archive.Entry) []archive.Entry {
	dir := j.zipDir()
	placed := archive.WithPrefix(dir, entries)
	if !j.isLaidOut(entries) {
		return placed
	}
	searched := []string{topFolder(dir), "bin", "lib", "extensions"}
	for i, entry := range entries {
		if slices.Contains(searched, topFolder(entry.Name)) {
			placed[i] = entry
		}
	}
	return placed
}

// topFolder returns the first folder in a name, or "" if it has none.
func topFolder(name string) string {
	if top, _, ok := strings.Cut(name, "/"); ok {
		return top
	}
	return ""
}

// shipLayer ships a layer that has no BuildMethod. It warns if that leaves its packages where no runtime looks.
func shipLayer(ctx context.Context, j *Job) (Contents, error) {
	contents, err := ShipFolder(ctx, j)
	misplaced := ""
	for _, file := range contents.Files {
		top := topFolder(file.Name)
		isManifest := slices.Contains([]string{"requirements.txt", "package.json", "Gemfile"}, path.Base(file.Name))
		switch {
		case slices.Contains([]string{"python", "nodejs", "ruby", "java", "bin", "lib", "extensions"}, top) && !isManifest:
			return contents, err
		case top == "node_modules", paths.HasSuffix(file.Name, ".py", "requirements.txt", "Gemfile"):
			misplaced = file.Name
		}
	}
	if misplaced != "" {
		const advice = "set BuildMethod in Metadata to the runtime, or put the packages in its folder, such as python"
		j.Warnf("the layer has %s, but no package where a runtime looks; %s", misplaced, advice)
	}
	return contents, err
}
