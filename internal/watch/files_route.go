package watch

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
)

const (
	everyName = "" // stands for all the entries of a folder
	maxLinks  = 40 // ends a loop of symlinks, where Linux does
)

// A route is the names that decide what an input holds.
type route struct {
	input string
	steps []step
	err   error // why some of them are not watched
}

// A step is a name in a real folder. It need not exist.
type step struct{ dir, name string }

// A folder is a real folder on some route.
type folder struct {
	watched bool
	inputs  map[string]map[string]bool // by the name that they depend on
}

// retrace finds and watches the routes of inputs. It forgets them all first: a
// watch sticks to a folder that moves, and ends only with its last route.
func (n *notifier) retrace(inputs []string) {
	for _, input := range inputs {
		n.forget(input)
	}
	for _, input := range inputs {
		if n.routes[input] == nil {
			n.trace(input)
		}
	}
}

func (n *notifier) trace(input string) {
	r := &route{input: input}
	n.routes[input] = r
	dir, isDir := n.walk(r, "", input, new(maxLinks))
	if !isDir {
		return
	}
	n.depend(r, dir, everyName)
	n.watch(r, dir)
	entries, _ := os.ReadDir(dir) // what makes it readable is an event in its parent
	for _, entry := range entries {
		if entry.Type()&fs.ModeSymlink != 0 && !n.ignore(filepath.Join(input, entry.Name())) {
			n.walk(r, dir, entry.Name(), new(maxLinks))
		}
	}
}

// walk follows path from dir as far as it exists, and returns the real folder
// that it names, if any. It watches each name before it looks at it.
func (n *notifier) walk(r *route, dir, path string, linksLeft *int) (realPath string, isDir bool) {
	if filepath.IsAbs(path) {
		volume := filepath.VolumeName(path)
		dir = volume + string(filepath.Separator)
		path = path[len(volume):]
	}
	for name := range strings.SplitSeq(filepath.ToSlash(path), "/") {
		next := filepath.Join(dir, name)
		if name == "" || name == "." || name == ".." {
			dir = next
			continue
		}
		n.depend(r, dir, name)
		if !promptsForAccess(dir) || !n.isFolder(next) {
			n.watch(r, dir)
		}
		if n.isFolder(next) {
			dir = next
			continue
		}
		target := linkTarget(next)
		*linksLeft--
		if target == "" || *linksLeft < 0 {
			return "", false
		}
		dir, isDir = n.walk(r, dir, target, linksLeft)
		if !isDir {
			return "", false
		}
	}
	return dir, true
}

// isFolder trusts a watch: if that folder has gone, its event is on the way.
func (n *notifier) isFolder(path string) bool {
	if f := n.folders[path]; f != nil && f.watched {
		return true
	}
	info, err := os.Lstat(path)
	return err == nil && info.IsDir()
}

func (n *notifier) depend(r *route, dir, name string) {
	name = foldCase(name)
	f := n.folders[dir]
	if f == nil {
		f = &folder{inputs: map[string]map[string]bool{}}
		n.folders[dir] = f
	}
	if f.inputs[name] == nil {
		f.inputs[name] = map[string]bool{}
	}
	if !f.inputs[name][r.input] {
		f.inputs[name][r.input] = true
		r.steps = append(r.steps, step{dir, name})
	}
}

func (n *notifier) watch(r *route, dir string) {
	f := n.folders[dir]
	if f.watched {
		return
	}
	err := n.watcher.Add(dir)
	switch {
	case err == nil:
		f.watched = true
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ENOTDIR), errors.Is(err, fs.ErrPermission):
		// The watch on its parent tells when that changes.
	default:
		r.err = cmp.Or(r.err, fmt.Errorf("watch %s: %w; %s", dir, err, watchAdvice(err)))
	}
}

func (n *notifier) forget(input string) {
	r := n.routes[input]
	if r == nil {
		return
	}
	delete(n.routes, input)
	for _, s := range r.steps {
		f := n.folders[s.dir]
		delete(f.inputs[s.name], input)
		if len(f.inputs[s.name]) == 0 {
			delete(f.inputs, s.name)
		}
		if len(f.inputs) == 0 {
			delete(n.folders, s.dir)
			_ = n.watcher.Remove(s.dir) // fails if the watch went with the folder
		}
	}
}

// linkTarget returns what the symlink at path points to, or "" if there is none.
func linkTarget(path string) string {
	target, _ := os.Readlink(path)
	return target
}

// promptsForAccess reports whether dir should not be watched merely to pass through it.
// On macOS a watch opens every entry, which in the home folder makes the system
// ask the user for access to Desktop and Documents.
func promptsForAccess(dir string) bool {
	if runtime.GOOS != "darwin" {
		return false
	}
	home, _ := os.UserHomeDir()
	return dir == "/" || strings.HasPrefix(home+"/", dir+"/")
}

// foldCase lets an input match its events where file names ignore case.
func foldCase(name string) string {
	if runtime.GOOS == "darwin" || runtime.GOOS == "windows" {
		return strings.ToLower(name)
	}
	return name
}
