package python

import (
	"cmp"
	"context"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"skiff/internal/archive"
	"skiff/internal/build"
)

// An installer runs pip or uv, given the flags that name the files of requirements.
type installer func(ctx context.Context, w *build.Workdir, fileFlags []string) error

// install finishes the recipe, and returns the source on top of what run installs.
func (q *requirements) install(ctx context.Context, lambda target, run installer) (build.Contents, error) {
	step, err := q.recipe.Step(func(ctx context.Context, w *build.Workdir) ([]archive.Entry, error) {
		wanted, wantedErr := writeList(w, "requirement", q.wanted)
		constraints, constraintsErr := writeList(w, "constraint", q.constraints)
		if err := cmp.Or(wantedErr, constraintsErr); err != nil {
			return nil, err
		}
		if err := run(ctx, w, append(wanted, constraints...)); err != nil {
			return nil, err
		}
		return installedFiles(ctx, w, lambda)
	})
	if err != nil {
		return build.Contents{}, err
	}
	return contents(ctx, q.recipe.Job, step)
}

// writeList writes lines of a kind out for the copy in w, and returns the flag that names that file.
func writeList(w *build.Workdir, kind string, list []requirement) ([]string, error) {
	if len(list) == 0 {
		return nil, nil
	}
	var text strings.Builder
	for _, item := range list {
		text.WriteString(item.line(w) + "\n")
	}
	path := w.Temp(kind + "s.txt")
	return []string{"--" + kind, path}, os.WriteFile(path, []byte(text.String()), 0o600)
}

func (item requirement) line(w *build.Workdir) string {
	if item.path == "" {
		return item.before
	}
	path := filepath.ToSlash(w.Path(item.path))
	if item.asURL {
		address := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(path, "/")}
		path = address.String()
	}
	return item.before + path + item.after
}
