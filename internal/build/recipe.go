package build

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"skiff/internal/archive"
	"skiff/internal/blob"
	"skiff/internal/build/cache"
	"skiff/internal/build/paths"
)

// A Recipe collects what a step needs: settings, tools and files. These make its
// key. Unless it runs in the source, the step sees copies of these files and no
// others, so an input that was overlooked fails the build and cannot go stale.
//
// The first error sticks, and Step returns it.
type Recipe struct {
	Job   *Job
	Trace *cache.Trace // the step's share of the job's trace

	InSource    bool // the step runs in the source folder, not in a copy
	Uncacheable bool // the step has inputs that no one can list

	keyParts []string
	files    map[string]archive.Entry // by absolute path
	secrets  []string
	err      error
}

// NewRecipe starts the recipe of a step that the named tool runs.
func (j *Job) NewRecipe(name string) *Recipe {
	r := &Recipe{Job: j, Trace: j.Trace.Child(), InSource: j.Options.InSource, files: map[string]archive.Entry{}}
	r.AddToKey(name, j.Runtime(), j.Architecture())
	if j.Options.UseContainer {
		r.AddToKey(j.buildImage())
		for _, name := range slices.Sorted(maps.Keys(j.Spec.ContainerEnv)) {
			r.AddToKey(name, j.Spec.ContainerEnv[name])
			r.AddSecret(j.Spec.ContainerEnv[name])
		}
	}
	return r
}

// Fail keeps err, if it is the first.
func (r *Recipe) Fail(err error) {
	if r.err == nil {
		r.err = err
	}
}

// Err returns the first error.
func (r *Recipe) Err() error { return r.err }

// AddToKey adds settings to the key. They must be the same in any checkout.
func (r *Recipe) AddToKey(settings ...string) { r.keyParts = append(r.keyParts, settings...) }

// AddEnv adds environment variables to the key.
func (r *Recipe) AddEnv(names ...string) {
	for _, name := range names {
		r.AddToKey(WithoutPasswords(os.Getenv(name)))
	}
}

// AddSecret masks a value in the step's output.
func (r *Recipe) AddSecret(value string) { r.secrets = append(r.secrets, value) }

// Read returns a file's content, or nil if there is none. It adds nothing to the key.
func (r *Recipe) Read(path string) []byte {
	data, err := r.Trace.Read(path)
	r.Fail(err)
	return data
}

// Write gives the step a file at path. It adds nothing to the key.
func (r *Recipe) Write(path string, data []byte) { r.files[path] = archive.Literal("", data) }

// Provide gives the step entries in dir, and returns their fingerprint for the caller to add to the key.
func (r *Recipe) Provide(dir string, entries ...archive.Entry) string {
	for _, entry := range entries {
		r.files[filepath.Join(dir, entry.Name)] = entry
	}
	return archive.Fingerprint(entries)
}

// AddEntries adds entries that were found in dir.
func (r *Recipe) AddEntries(dir string, entries ...archive.Entry) {
	fingerprint := r.Provide(dir, entries...)
	r.AddToKey(paths.Relative(r.Job.Spec.Source, dir), fingerprint)
}

// AddFiles adds each of files that exists.
func (r *Recipe) AddFiles(files ...string) {
	for _, path := range files {
		if r.Trace.HasFile(path) {
			entry, err := r.Trace.Entry(path, cache.MaxCodeSize)
			r.Fail(err)
			r.AddEntries(filepath.Dir(path), entry)
		}
	}
}

// AddTree adds the files that List finds in dir, if it is a folder.
func (r *Recipe) AddTree(ctx context.Context, dir string, exclude ...string) {
	if r.Trace.Exists(dir) && paths.IsDir(dir) {
		r.AddEntries(dir, r.List(ctx, dir, exclude...)...)
	}
}

// List returns the files in dir, without exclude and what .skiffignore lists. A
// tool that runs in the source sees what is ignored too, so then that counts.
//
// To exclude "target/pom.xml" is to exclude each folder target with that file beside it.
func (r *Recipe) List(ctx context.Context, dir string, exclude ...string) []archive.Entry {
	return r.list(ctx, dir, ProjectLayout{Outputs: exclude})
}

func (r *Recipe) list(ctx context.Context, dir string, layout ProjectLayout) []archive.Entry {
	exclude := layout.Outputs
	filter, err := r.Job.ShipFilter(r.Trace, dir, exclude...)
	r.Fail(err)
	filter.maxSize = 0
	if r.InSource {
		filter = Filter{Exclude: exclude}
	}
	filter.forTool = true
	filter.manifests = layout.Manifests
	filter.Skip = func(name string, folder bool) bool {
		return folder && r.isOutputDir(filepath.Join(dir, name), exclude)
	}
	entries, err := r.Job.Walk(ctx, r.Trace, dir, filter)
	r.Fail(err)
	return entries
}

// isOutputDir reports whether dir matches a pattern such as "target/pom.xml".
func (r *Recipe) isOutputDir(dir string, patterns []string) bool {
	for _, pattern := range patterns {
		sibling, ok := strings.CutPrefix(pattern, filepath.Base(dir)+"/")
		if ok && slices.ContainsFunc(r.Trace.Glob(filepath.Dir(dir), sibling), r.Trace.Exists) {
			return true
		}
	}
	return false
}

// Paths returns the absolute path of each file that the step gets, sorted.
func (r *Recipe) Paths() []string { return slices.Sorted(maps.Keys(r.files)) }

// Key names the step by all that was added so far.
func (r *Recipe) Key() blob.Digest { return Key(r.keyParts...) }

// Step finishes the recipe. The function run returns the files that the step made.
func (r *Recipe) Step(run func(context.Context, *Workdir) ([]archive.Entry, error)) (*Step, error) {
	if options := r.Job.Options; options.InSource {
		r.AddToKey("in source", paths.Relative(options.Root, r.Job.Spec.Source))
	}
	return &Step{Key: r.Key(), recipe: r, run: run}, r.err
}
