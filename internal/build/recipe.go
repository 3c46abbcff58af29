package build

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"skiff/internal/archive"
	"skiff/internal/build/cache"
)

// A recipe collects what a step needs: settings, tools and files. These make its
// key. Unless it runs in the source, the step sees copies of these files and no
// others, so an input that was overlooked fails the build and cannot go stale.
//
// The first error sticks, and step returns it.
type recipe struct {
	job   *job
	trace *cache.Trace
	notes []string
	needs map[string]archive.Entry // by absolute path
	err   error

	inSource bool
	volatile bool // the step has inputs that no one can list
	secrets  []string
}

func (j *job) recipe(name string) *recipe {
	r := &recipe{job: j, trace: j.trace.Part(), needs: map[string]archive.Entry{}, inSource: j.options.InSource}
	r.note(name, j.runtime(), j.architecture())
	if j.options.UseContainer {
		r.note(j.image())
		for _, name := range sortedKeys(j.spec.ContainerEnv) {
			r.note(name, j.spec.ContainerEnv[name])
			r.secrets = append(r.secrets, j.spec.ContainerEnv[name])
		}
	}
	return r
}

func (r *recipe) fail(err error) {
	if r.err == nil {
		r.err = err
	}
}

// note adds settings to the key. They must be the same in any checkout.
func (r *recipe) note(settings ...string) { r.notes = append(r.notes, settings...) }

// env adds environment variables to the key.
func (r *recipe) env(names ...string) {
	for _, name := range names {
		r.note(withoutPasswords(os.Getenv(name)))
	}
}

// read returns a file's content, or nil if there is none. It adds nothing to the key.
func (r *recipe) read(path string) []byte {
	data, err := r.trace.Read(path)
	r.fail(err)
	return data
}

// write gives the step a file at path. It adds nothing to the key.
func (r *recipe) write(path string, data []byte) { r.needs[path] = archive.Literal("", data) }

// file adds each of paths that is a file.
func (r *recipe) file(paths ...string) {
	for _, path := range paths {
		if r.trace.Look(cache.Content, path) {
			entry, err := entryOf(r.trace, path)
			r.fail(err)
			r.add(filepath.Dir(path), []archive.Entry{entry})
		}
	}
}

// add adds entries that were found in dir.
func (r *recipe) add(dir string, entries []archive.Entry) {
	r.note(relative(r.job.spec.Source, dir), r.take(dir, entries))
}

// take gives the step entries in dir, and returns their fingerprint for the caller to note.
func (r *recipe) take(dir string, entries []archive.Entry) string {
	for _, entry := range entries {
		r.needs[filepath.Join(dir, entry.Name)] = entry
	}
	return fingerprint(entries)
}

// list returns the files in dir, without names and what .skiffignore lists. A
// tool that runs in the source sees what is ignored too, so then that counts.
//
// A name such as "target/pom.xml" stands for a folder target with that file beside it.
func (r *recipe) list(ctx context.Context, dir string, names ...string) []archive.Entry {
	f, err := r.job.shipping(r.trace, dir, names...)
	r.fail(err)
	if f.bounded = false; r.inSource {
		f = filter{names: names}
	}
	f.drop = func(name string, folder bool) bool {
		return folder && slices.ContainsFunc(names, func(output string) bool {
			beside, ok := strings.CutPrefix(output, filepath.Base(name)+"/")
			return ok && slices.ContainsFunc(glob(r.trace, filepath.Join(dir, name, ".."), beside), func(path string) bool { return r.trace.Look(cache.Place, path) })
		})
	}
	entries, err := r.job.walk(ctx, r.trace, dir, f)
	r.fail(err)
	return entries
}

// tree adds the files in dir, if it is a folder.
func (r *recipe) tree(ctx context.Context, dir string, names ...string) {
	if r.trace.Look(cache.Place, dir) && isDir(dir) {
		r.add(dir, r.list(ctx, dir, names...))
	}
}

// top returns the lowest folder that holds the source and every file that the step needs.
func (r *recipe) top() string {
	top := r.job.spec.Source
	for path := range r.needs {
		for !within(path, top) && filepath.Dir(top) != top {
			top = filepath.Dir(top)
		}
	}
	return top
}

// step finishes the recipe.
func (r *recipe) step(run func(context.Context, *site) ([]archive.Entry, error)) (*step, error) {
	if r.job.options.InSource {
		r.note("in source", relative(r.job.options.Root, r.job.spec.Source))
	}
	return &step{recipe: r, key: keyOf(r.notes...), run: run}, r.err
}
