package build

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"skiff/internal/archive"
)

const (
	toolTimeout = time.Hour
	outputLimit = 16 << 10 // of a failed tool's output, the end is shown
)

// A site is where a step runs: a scratch folder with a copy of its inputs.
type site struct {
	*recipe
	scratch string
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
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%w: it %w", err, archive.ErrChanged)
	}
	return errors.Join(err, os.MkdirAll(s.at(s.job.spec.Source), 0o755))
}

// A command is a program to run. It never passes through a shell.
type command struct {
	title string // for messages, where args would not say it well
	dir   string
	env   []string // added to skiff's own
	args  []string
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

// name returns what to call the command in a message, such as "npm install".
func (c command) name() string {
	if c.title != "" {
		return c.title
	}
	name := filepath.Base(c.args[0])
	if len(c.args) > 1 && !strings.HasPrefix(c.args[1], "-") && !filepath.IsAbs(c.args[1]) {
		name += " " + c.args[1]
	}
	return name
}

// output runs the command and returns its standard output. An error holds all that it printed.
func (c command) output(ctx context.Context, clean func(string) string) ([]byte, error) {
	bounded, cancel := context.WithTimeout(ctx, toolTimeout)
	defer cancel()
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(bounded, c.args[0], c.args[1:]...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = c.dir, &stdout, &stderr
	cmd.Env = append(cmd.Environ(), c.env...)
	cmd.WaitDelay = 2 * time.Second
	stopWithChildren(cmd)
	err := cmd.Run()
	switch {
	case err == nil || errors.Is(err, exec.ErrWaitDelay): // A daemon that it started keeps the pipes open.
		return stdout.Bytes(), nil
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case errors.Is(err, exec.ErrNotFound):
		return nil, missing(c.args[0])
	case bounded.Err() != nil:
		err = fmt.Errorf("no end after %s", toolTimeout)
	}
	text := strings.TrimSpace(stdout.String() + stderr.String())
	if clean != nil {
		text = clean(text)
	}
	if text = withoutPasswords(text); len(text) > outputLimit {
		text = "…" + strings.ToValidUTF8(text[len(text)-outputLimit:], "")
	}
	if text != "" {
		text = "\n" + text
	}
	return nil, fmt.Errorf("%s failed: %w%s", c.name(), err, text)
}
