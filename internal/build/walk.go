package build

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"skiff/internal/archive"
	"skiff/internal/build/cache"
)

// A walker gathers the files of one folder, following links.
type walker struct {
	job     *job
	trace   *cache.Trace
	filter  filter
	entries []archive.Entry
	stamps  []cache.Stamp
	size    int64
}

// walk returns the files under dir that f lets through, hashed, and named from dir.
func (j *job) walk(ctx context.Context, t *cache.Trace, dir string, f filter) ([]archive.Entry, error) {
	if err := j.packs.acquire(ctx); err != nil {
		return nil, err
	}
	defer j.packs.release()
	w, err := j.scan(ctx, t, dir, f)
	if err == nil {
		err = t.Hash(w.entries, w.stamps)
	}
	if errors.Is(err, fs.ErrNotExist) && isDir(dir) {
		err = fmt.Errorf("%s %w", dir, archive.ErrChanged)
	}
	return w.entries, err
}

// gather returns the files that a tool left in dir, under a prefix. They are
// outputs, so they are neither hashed nor traced.
func (j *job) gather(ctx context.Context, dir, prefix string, f filter) ([]archive.Entry, error) {
	w, err := j.scan(ctx, j.store.Trace(), dir, f)
	return prefixed(prefix, w.entries), err
}

func (j *job) scan(ctx context.Context, t *cache.Trace, dir string, f filter) (*walker, error) {
	w := &walker{job: j, trace: t, filter: f}
	target, err := filepath.EvalSymlinks(dir)
	if err != nil {
		t.Look(cache.Listing, dir)
		return w, err
	}
	return w, w.folder(ctx, dir, "", []string{target})
}

// folder adds the files of dir. Its chain is the real path of each folder on the way there.
func (w *walker) folder(ctx context.Context, dir, name string, chain []string) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	listing, err := w.trace.List(dir)
	if err != nil {
		return err
	}
	if err := w.filter.enter(w.trace, dir, name, listing); err != nil {
		return err
	}
	for _, item := range listing {
		file := filepath.Join(dir, item.Name())
		if cache.State(item.Name()) || file == w.job.options.Dir || slices.Contains(w.job.options.Own, file) {
			continue
		}
		entry := archive.Entry{Name: path.Join(name, item.Name()), Path: file}
		link := item.Type()&(fs.ModeSymlink|fs.ModeIrregular) != 0 // Windows junctions are irregular.
		folder := item.IsDir() || link && isDir(file)
		if w.filter.skips(entry.Name, folder) {
			if item.Name() == ".env" && !folder && w.filter.user != nil && !w.filter.user.match(entry.Name, false).Ignored {
				w.job.noteDotenv(file)
			}
			continue
		}
		switch {
		case link:
			err = w.link(ctx, entry, folder, chain)
		case folder:
			err = w.folder(ctx, file, entry.Name, append(chain, filepath.Join(chain[len(chain)-1], item.Name())))
		default:
			err = w.file(entry)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (w *walker) link(ctx context.Context, entry archive.Entry, folder bool, chain []string) error {
	text, err := os.Readlink(entry.Path)
	if err != nil {
		return w.file(entry) // A cloud drive's placeholder is irregular too.
	}
	// Layers appear in /opt, and a package's commands find their modules from where they really are.
	if w.filter.links || within(path.Clean(text), "/opt") && !within(text, w.job.options.Root) || path.Base(path.Dir(entry.Name)) == ".bin" && !filepath.IsAbs(text) {
		kept := archive.Literal(entry.Name, []byte(filepath.ToSlash(text)))
		kept.Mode = fs.ModeSymlink
		w.entries, w.stamps = append(w.entries, kept), append(w.stamps, cache.Stamp{})
		return nil
	}
	w.trace.Look(cache.Place, resolve(chain[len(chain)-1], text))
	target, err := filepath.EvalSymlinks(entry.Path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("%s is a link to %s, which does not exist; mend the link, or list it in %s", entry.Path, text, ignoreFile)
	case errors.Is(err, fs.ErrPermission):
		return err
	case err != nil || slices.ContainsFunc(chain, func(dir string) bool { return within(dir, target) }):
		return fmt.Errorf("%s is a link to %s, which makes a loop; remove the link, or list it in %s", entry.Path, text, ignoreFile)
	case folder:
		return w.folder(ctx, target, entry.Name, append(chain, target))
	}
	entry.Path = target
	return w.file(entry)
}

func (w *walker) file(entry archive.Entry) error {
	stamp, err := cache.Stat(entry.Path)
	if err != nil || !stamp.Mode.IsRegular() {
		return err // A socket or a pipe has no content to ship.
	}
	entry.Mode, entry.Size = stamp.Mode, stamp.Size
	w.entries, w.stamps = append(w.entries, entry), append(w.stamps, stamp)
	if w.size += entry.Size; w.filter.bounded && w.size > lambdaLimit {
		return tooLarge(w.entries)
	}
	return nil
}
