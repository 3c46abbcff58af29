package build

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

const (
	toolTimeout = time.Hour
	outputLimit = 16 << 10 // of a failed tool's output, the end is shown
)

// A command is a program to run. It never passes through a shell.
type command struct {
	title string // for messages, where args would not say it well
	dir   string
	env   []string // added to skiff's own
	args  []string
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
