package rust

import (
	"cmp"
	"context"
	"os"
	"slices"
	"strings"

	"skiff/internal/build"
	"skiff/internal/build/paths"
)

// otherInputs returns what cargo's last builds read beside the tracked files: a computed
// include, or a path that a build script names with rerun-if-changed. Cargo lists them
// in a .d file beside each binary.
func otherInputs(j *build.Job, workspace string, tracked []string) []string {
	target := paths.Resolve(workspace, cmp.Or(os.Getenv("CARGO_TARGET_DIR"), "target"))
	outputs := j.Cache.Trace() // They are no inputs themselves.
	var found []string
	for _, file := range slices.Concat(outputs.Glob(target, "release/*.d"), outputs.Glob(target, "*/release/*.d")) {
		text, _ := outputs.Read(file) // Cargo writes a damaged one again.
		for _, name := range prerequisites(string(text)) {
			path := paths.Resolve(workspace, name)
			_, isTracked := slices.BinarySearch(tracked, path)
			trackedDir := paths.Within(path, workspace) && paths.IsDir(path)
			if !isTracked && !trackedDir && !paths.Within(path, target) {
				found = append(found, path)
			}
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}

// prerequisites returns the paths after the colon of a rule in make's syntax.
func prerequisites(rule string) []string {
	_, list, _ := strings.Cut(rule, ": ")
	names := strings.Fields(strings.ReplaceAll(list, `\ `, "\x00"))
	for i, name := range names {
		names[i] = strings.ReplaceAll(name, "\x00", " ")
	}
	return names
}

func addOtherInputs(ctx context.Context, r *build.Recipe, inputs []string) {
	for _, path := range inputs {
		r.AddFiles(path)
		r.AddTree(ctx, path, layout().Outputs...)
	}
}
