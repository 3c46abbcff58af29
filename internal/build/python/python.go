// Package python installs a Python function's dependencies for Lambda's platform, with pip or uv.
package python

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"skiff/internal/archive"
	"skiff/internal/build"
	"skiff/internal/build/paths"
)

// excluded returns the caches, settings and virtual environments of Python's tools.
func excluded() []string {
	return []string{
		"*.pyc", "*.egg-info", "*.egg",
		".venv", "venv", "venv.bak", "env.bak", ".Python", ".python-version",
		"pip-log.txt", "pip-delete-this-directory.txt", ".uv-cache", "uv.lock.bak",
		"htmlcov", ".tox", ".nox", ".coverage", ".cache", ".pytest_cache",
		".mypy_cache", ".ruff_cache", ".dmypy.json", ".pyre",
		".chalice", ".gitignore", ".vscode", ".idea",
	}
}

// contents returns the source on top of what install, which may be nil, makes.
func contents(ctx context.Context, j *build.Job, install *build.Step) (build.Contents, error) {
	parents, err := parentPackages(j)
	if err != nil {
		return build.Contents{}, err
	}
	files, err := sourceFiles(ctx, j)
	if len(parents) > 0 {
		files = archive.WithPrefix(path.Join(parents...)+"/", files)
	}
	return build.Contents{Step: install, Files: files, DependencyLayerDir: "python/"}, err
}

func sourceFiles(ctx context.Context, j *build.Job) ([]archive.Entry, error) {
	source := j.Spec.Source
	filter, err := j.ShipFilter(j.Trace, source, excluded()...)
	if err != nil {
		return nil, err
	}
	filter.Skip = func(name string, folder bool) bool { return folder && isEnvironment(j, name) }
	files, err := j.Walk(ctx, j.Trace, source, filter)
	if err != nil {
		return nil, err
	}
	return withoutMacLibraries(j, files), nil
}

// isEnvironment reports whether a folder of the source is taken for a virtual environment. It warns if that
// may surprise. A layer's python folder is often one on purpose.
func isEnvironment(j *build.Job, name string) bool {
	dir := filepath.Join(j.Spec.Source, name)
	base := path.Base(name)
	byName := (base == "env" || base == "ENV") && len(j.Trace.Glob(dir, "*.py")) == 0
	settings := filepath.Join(dir, "pyvenv.cfg")
	byContent := name != "python" && paths.IsFile(settings) && j.Trace.Exists(settings)
	if byName != byContent && base[0] != '.' {
		const advice = "to ship it, add the line !%s to %s"
		j.Warnf("%s is left out of the code, as a virtual environment; "+advice, name, base, build.IgnoreFile)
	}
	return byName || byContent
}

// withoutMacLibraries leaves out what an install on a Mac put in the source. It would hide the libraries for Linux.
func withoutMacLibraries(j *build.Job, files []archive.Entry) []archive.Entry {
	isForMac := func(file archive.Entry) bool { return strings.HasSuffix(file.Name, ".so") && build.IsForMacOS(file) }
	i := slices.IndexFunc(files, isForMac)
	if i < 0 {
		return files
	}
	j.Warnf("%s is left out of the code, as is every library that is compiled for macOS", files[i].Name)
	return slices.DeleteFunc(files, isForMac)
}

// HandlerFiles returns the module of a handler such as "orders.app.handler".
func HandlerFiles(handler string) []string {
	names := splitModule(handler)
	if len(names) < 2 {
		return []string{handler + ".py"}
	}
	module := path.Join(names[:len(names)-1]...)
	return []string{module + ".py", module + "/__init__.py", module + ".pyc", module + ".so", module + ".*.so"}
}

// parentPackages returns the packages that the source is to be nested in, the outermost first.
func parentPackages(j *build.Job) ([]string, error) {
	switch mode := j.Property("ParentPackageMode").String(); mode {
	case "":
		return nil, nil
	case "explicit":
		return splitModule(j.Property("ParentPackages").String()), nil
	case "auto":
		// The folders above the code that the handler names too.
		names := splitModule(j.Spec.Handler)
		dirs := strings.Split(paths.Relative(j.Spec.BaseDir, j.Spec.Source), "/")
		for ; len(dirs) > 0; dirs = dirs[1:] {
			if len(names) > len(dirs) && slices.Equal(dirs, names[:len(dirs)]) {
				return dirs, nil
			}
		}
		return nil, nil
	default:
		return nil, fmt.Errorf("unknown ParentPackageMode %q; use auto or explicit", mode)
	}
}

// splitModule splits a module's name, which Lambda takes with dots or slashes.
func splitModule(name string) []string {
	return strings.FieldsFunc(name, func(r rune) bool { return r == '.' || r == '/' })
}

// A target is the Python on Lambda that packages are installed for.
type target struct {
	version string // such as 3.13
	cpu     string // as in a wheel's tag
	glibc   int    // the C library's minor version
}

func targetOf(j *build.Job) (target, error) {
	version := strings.TrimPrefix(j.Runtime(), "python")
	_, err := strconv.Atoi(strings.TrimPrefix(version, "3."))
	if err != nil || !strings.HasPrefix(version, "3.") {
		return target{}, fmt.Errorf("cannot install for the runtime %q; name one such as python3.13", j.Runtime())
	}
	return target{version: version, cpu: j.CPU("x86_64", "aarch64"), glibc: cmp.Or(j.Glibc(), 34)}, nil
}
