package build

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"skiff/internal/archive"
)

// A site is where a step runs: a scratch folder with a copy of its inputs.
type site struct {
	*recipe
	scratch string
}

// onSite sets up a site with what r needs, and clears it after work.
func (j *job) onSite(ctx context.Context, r *recipe, work func(*site) error) error {
	if err := j.tools.acquire(ctx); err != nil {
		return err
	}
	defer j.tools.release()
	j.announce()

	// It is outside the project, so that no tool finds a manifest above it.
	scratch, err := os.MkdirTemp("", "skiff-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	s := &site{recipe: r}
	if s.scratch, err = filepath.EvalSymlinks(scratch); err != nil {
		return err
	}
	if err := s.stage(); err != nil {
		return err
	}
	return work(s)
}

// at returns where the step finds a path of the project. The copy repeats each
// file's whole path, so relative references between them hold.
func (s *site) at(path string) string {
	if s.inSource {
		return path
	}
	return s.temp("src", path[len(filepath.VolumeName(path)):])
}

// temp returns a path for the step's own use.
func (s *site) temp(names ...string) string {
	return filepath.Join(s.scratch, filepath.Join(names...))
}

func (s *site) stage() error {
	if err := os.Mkdir(s.temp("out"), 0o755); err != nil || s.inSource {
		return err
	}
	var entries []archive.Entry
	for path, entry := range s.needs {
		entry.Name = relative(s.scratch, s.at(path))
		entries = append(entries, entry)
	}
	err := archive.Place(entries, s.scratch)
	if err == nil {
		err = copyTimes(entries, s.scratch)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%w: it %w", err, archive.ErrChanged)
	}
	return errors.Join(err, os.MkdirAll(s.at(s.job.spec.Source), 0o755))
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

// run runs tools one after another, in the build image if there is one.
func (s *site) run(ctx context.Context, commands ...command) (err error) {
	for _, c := range commands {
		if s.job.options.UseContainer {
			if c, err = s.contain(c); err != nil {
				return err
			}
		}
		if _, err := c.output(ctx, s.clean); err != nil {
			return err
		}
	}
	return nil
}

// clean makes a tool's output fit to show: no secrets, and the project's own paths.
func (s *site) clean(text string) string {
	for _, secret := range s.secrets {
		if len(secret) >= 4 {
			text = strings.ReplaceAll(text, secret, "***")
		}
	}
	return strings.ReplaceAll(text, s.temp("src"), "")
}
