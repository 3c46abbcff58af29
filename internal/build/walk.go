package build

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"skiff/internal/archive"
	"skiff/internal/build/cache"
	"skiff/internal/build/paths"
	"skiff/internal/filestat"
)

// OutputMarker is the file that marks the output of "skiff build", which is never part of a source.
const OutputMarker = ".skiff-build"

// maxVisits stops links to folders that multiply.
const maxVisits = 1000

// SourceFiles returns the files of the source folder that ship, without exclude.
func (j *Job) SourceFiles(ctx context.Context, exclude ...string) ([]archive.Entry, error) {
	filter, err := j.ShipFilter(j.Trace, j.Spec.Source, exclude...)
	if err != nil {
		return nil, err
	}
	return j.Walk(ctx, j.Trace, j.Spec.Source, filter)
}

// Walk returns the files under dir that filter lets through, hashed, and named from dir.
func (j *Job) Walk(ctx context.Context, t *cache.Trace, dir string, filter Filter) ([]archive.Entry, error) {
	if err := j.builder.fileSlots.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer j.builder.fileSlots.Release(1)
	w := &walker{job: j, trace: t, filter: filter}
	err := w.walk(ctx, dir)
	err = cmp.Or(t.Err(), err) // A file that was refused as a manifest is not to be hashed.
	if filter.UserRules != nil && filter.UserRules.namesEditorFile {
		j.builder.usesEditorFiles.Store(true)
	}
	if err == nil {
		err = t.Hash(w.entries, w.stamps)
	}
	if errors.Is(err, fs.ErrNotExist) && paths.IsDir(dir) {
		err = fmt.Errorf("%s %w", dir, archive.ErrChanged)
	}
	return w.entries, err
}

// Outputs returns the files that a tool left in dir, under a prefix. They are
// neither hashed nor traced.
func (j *Job) Outputs(ctx context.Context, dir, prefix string, filter Filter) ([]archive.Entry, error) {
	w := &walker{job: j, trace: j.Cache.Trace(), filter: filter}
	err := w.walk(ctx, dir)
	return archive.WithPrefix(prefix, w.entries), err
}

// TrackFolders makes the names in dir and in each folder below it an input.
func (j *Job) TrackFolders(ctx context.Context, t *cache.Trace, dir string, filter Filter) error {
	w := &walker{job: j, trace: t, filter: filter}
	return w.walk(ctx, dir)
}

// A walker gathers the files of one folder, following links.
type walker struct {
	job     *Job
	trace   *cache.Trace
	filter  Filter
	entries []archive.Entry
	stamps  []filestat.Stamp
	size    int64
	visits  map[string]int // to each folder, by a link
}

func (w *walker) walk(ctx context.Context, dir string) error {
	target, err := filepath.EvalSymlinks(dir)
	if err != nil {
		w.trace.Track(cache.Listing, dir)
		return err
	}
	w.visits = map[string]int{}
	return w.addFolder(ctx, dir, "", []string{target})
}

// addFolder adds the files of dir. Its chain is the real path of each folder on the way there.
func (w *walker) addFolder(ctx context.Context, dir, name string, chain []string) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	listing, err := w.trace.List(dir)
	if err != nil {
		return err
	}
	isMarker := func(item fs.DirEntry) bool { return item.Name() == OutputMarker }
	if name != "" && slices.ContainsFunc(listing, isMarker) {
		return nil
	}
	if err := w.filter.enter(w.trace, dir, name, listing); err != nil {
		return err
	}
	for _, item := range listing {
		file := filepath.Join(dir, item.Name())
		isToolState := cache.IsToolState(item.Name()) || w.job.builder.isOwn(file)
		if isToolState && w.filter.only == "" {
			continue
		}
		entry := archive.Entry{Name: path.Join(name, item.Name()), Path: file}
		link := item.Type()&(fs.ModeSymlink|fs.ModeIrregular) != 0 // Windows junctions are irregular.
		linkedFolder := link && paths.IsDir(file)
		folder := item.IsDir() || linkedFolder
		switch {
		case w.filter.Skips(entry.Name, folder):
			if item.Name() == ".env" && !folder {
				w.job.ReportDotenv(w.filter, entry.Name, paths.Relative(w.job.Options.Root, file))
			}
		case link:
			err = w.addLink(ctx, entry, folder, chain)
		case folder:
			target := filepath.Join(chain[len(chain)-1], item.Name())
			err = w.addFolder(ctx, file, entry.Name, append(chain, target))
		default:
			err = w.addFile(entry)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// ReportDotenv says, once, that filter leaves out the .env file of that name though the user did not ask for that.
func (j *Job) ReportDotenv(filter Filter, name, shownAs string) {
	if filter.UserRules == nil || filter.UserRules.match(name, false).Ignored {
		return
	}
	j.builder.dotenvNotice.Do(func() {
		const notice = "%s is left out of the code, as every .env file is; to ship it, add the line !.env to %s"
		j.Options.Events.Noticef(notice, shownAs, IgnoreFile)
	})
}

func (w *walker) addLink(ctx context.Context, entry archive.Entry, folder bool, chain []string) error {
	text, err := os.Readlink(entry.Path)
	if err != nil {
		return w.addFile(entry) // A cloud drive's placeholder is irregular too.
	}
	place := paths.Resolve(chain[len(chain)-1], text)
	if w.keepsLink(entry.Name, text, place) {
		w.entries = append(w.entries, archive.Link(entry.Name, filepath.ToSlash(text)))
		w.stamps = append(w.stamps, filestat.Stamp{})
		return nil
	}
	w.trace.Track(cache.Place, place)
	target, err := filepath.EvalSymlinks(entry.Path)
	leadsBack := slices.ContainsFunc(chain, func(dir string) bool { return paths.Within(dir, target) })
	const badLink = "%s is a link to %s, which %s the link, or list it in " + IgnoreFile
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf(badLink, entry.Path, text, "does not exist; mend")
	case errors.Is(err, fs.ErrPermission):
		return err
	case err != nil || leadsBack:
		return fmt.Errorf(badLink, entry.Path, text, "makes a loop; remove")
	case w.visits[target] == maxVisits:
		return fmt.Errorf(badLink, entry.Path, text, fmt.Sprintf("is past the limit of %d copies; remove", maxVisits))
	case folder:
		w.visits[target]++
		return w.addFolder(ctx, target, entry.Name, append(chain, target))
	}
	entry.Path = target
	return w.addFile(entry)
}

// keepsLink reports whether a link is taken as it is, and not followed. Its text leads to place.
func (w *walker) keepsLink(name, text, place string) bool {
	if w.filter.KeepLinks {
		return true
	}
	target := path.Clean(filepath.ToSlash(text))
	// Packages and their commands find their modules from where they really are.
	dir := path.Dir(name)
	inZip := path.Join(dir, target)
	intoStore := filepath.IsLocal(inZip) && strings.Contains(inZip, "node_modules/.pnpm/")
	if !filepath.IsAbs(text) && (intoStore || path.Base(dir) == ".bin") {
		return true
	}
	root := w.job.Options.Root
	if paths.Within(target, "/opt") && !paths.Within(root, "/opt") { // where layers appear
		return true
	}
	onLambda := paths.WithinAny(target, []string{"/opt", "/tmp", "/var/task", "/var/lang", "/var/runtime"})
	mayDangle := w.filter.forTool || onLambda && !paths.Within(text, root)
	return mayDangle && !w.trace.Exists(place)
}

func (w *walker) addFile(entry archive.Entry) error {
	stamp, err := filestat.Stat(entry.Path)
	if err != nil {
		return err
	}
	if paths.HasSuffix(entry.Name, w.filter.manifests...) {
		if err := cache.CheckFile(entry.Path, stamp, cache.MaxManifestSize); err != nil {
			return err
		}
	}
	if !stamp.Mode.IsRegular() {
		return w.checkSpecialFile(entry.Path)
	}
	entry.Mode = stamp.Mode
	entry.Size = stamp.Size
	w.entries = append(w.entries, entry)
	w.stamps = append(w.stamps, stamp)
	w.size += entry.Size
	switch limit := w.filter.maxSize; {
	case limit == 0 || w.size <= limit:
		return nil
	case limit == cache.MaxCodeSize:
		return tooLarge(w.entries)
	}
	return fmt.Errorf("%s takes the zip past its limit of 4 GB; list what is not needed in %s", entry.Path, IgnoreFile)
}

// checkSpecialFile refuses a pipe or a device among the user's files. A running server's socket is passed over.
func (w *walker) checkSpecialFile(path string) error {
	info, err := os.Stat(path)
	if err != nil || info.Mode()&fs.ModeSocket != 0 || w.filter.UserRules == nil {
		return err
	}
	return fmt.Errorf("%s is not a regular file, but a pipe or device; remove it, or list it in %s", path, IgnoreFile)
}
