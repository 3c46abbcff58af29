package build

import (
	"context"
	"os"
	"path/filepath"
	"time"

	"skiff/internal/archive"
	"skiff/internal/build/paths"
)

// A Workdir is where a step runs: a scratch folder with a copy of its inputs.
type Workdir struct {
	Job      *Job
	InSource bool // there is no copy

	recipe *Recipe
	dir    string
}

// InWorkdir sets up a Workdir with what the recipe needs, and removes it after work.
func (r *Recipe) InWorkdir(ctx context.Context, work func(*Workdir) error) error {
	done, err := r.Job.StartTool(ctx)
	if err != nil {
		return err
	}
	defer done()

	// It is outside the project, so that no tool finds a manifest above it.
	temp, err := os.MkdirTemp("", "skiff-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(temp) }()
	dir, err := filepath.EvalSymlinks(temp)
	if err != nil {
		return err
	}
	w := &Workdir{Job: r.Job, InSource: r.InSource, recipe: r, dir: dir}
	if err := os.Mkdir(w.Out(), 0o755); err != nil {
		return err
	}
	if !w.InSource {
		if err := w.copyInputs(); err != nil {
			return err
		}
	}
	return work(w)
}

// Path returns where the step finds a path of the project. The copy repeats each
// file's whole path, so relative references between them hold.
func (w *Workdir) Path(path string) string {
	if w.InSource {
		return path
	}
	return w.Temp("src", path[len(filepath.VolumeName(path)):])
}

// Temp returns a path for the step's own use.
func (w *Workdir) Temp(names ...string) string { return filepath.Join(w.dir, filepath.Join(names...)) }

// Out returns a folder for the tool's output, which starts empty.
func (w *Workdir) Out() string { return w.Temp("out") }

func (w *Workdir) copyInputs() error {
	var entries []archive.Entry
	for path, entry := range w.recipe.files {
		entry.Name = paths.Relative(w.dir, w.Path(path))
		entries = append(entries, entry)
	}
	if err := archive.Place(entries, w.dir); err != nil {
		return changedIfMissing(err)
	}
	if err := copyTimes(entries, w.dir); err != nil {
		return changedIfMissing(err)
	}
	return os.MkdirAll(w.Path(w.Job.Spec.Source), 0o755)
}

// copyTimes dates the copies in dir as their originals, since make goes by which file is newer.
func copyTimes(entries []archive.Entry, dir string) error {
	for _, entry := range entries {
		if entry.Path == "" {
			continue
		}
		info, err := os.Stat(entry.Path)
		if err != nil {
			return err
		}
		if err := os.Chtimes(filepath.Join(dir, entry.Name), time.Time{}, info.ModTime()); err != nil {
			return err
		}
	}
	return nil
}

// Run runs tools one after another, in the build image if there is one.
func (w *Workdir) Run(ctx context.Context, commands ...Command) error {
	for _, command := range commands {
		if _, err := w.Output(ctx, command); err != nil {
			return err
		}
	}
	return nil
}

// Output runs one tool as Run does, and returns what it prints.
func (w *Workdir) Output(ctx context.Context, command Command) ([]byte, error) {
	if w.Job.Options.UseContainer {
		contained, err := w.inContainer(command)
		if err != nil {
			return nil, err
		}
		command = contained
	}
	command.Secrets = w.recipe.secrets
	command.copyRoot = w.Temp("src")
	return command.Output(ctx)
}
