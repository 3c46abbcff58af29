package build

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const (
	toolTimeout = time.Hour
	outputLimit = 16 << 10 // of a failed tool's output, the end is shown
)

// A Command is a program to run. It never passes through a shell.
type Command struct {
	Title   string // for messages, where Args would not say it well
	Dir     string
	Env     []string // added to skiff's own
	Unset   []string // names to drop from skiff's own
	Args    []string
	Secrets []string // to mask in what it prints

	copyRoot string // taken off the paths in an error, so that they are the project's own
}

// name returns what to call the command in a message, such as "npm install".
func (c Command) name() string {
	if c.Title != "" {
		return c.Title
	}
	name := filepath.Base(c.Args[0])
	if len(c.Args) > 1 && !strings.HasPrefix(c.Args[1], "-") && !filepath.IsAbs(c.Args[1]) {
		name += " " + c.Args[1]
	}
	return name
}

// Output runs the command and returns its standard output. An error holds all that it printed.
func (c Command) Output(ctx context.Context) ([]byte, error) {
	bounded, cancel := context.WithTimeout(ctx, toolTimeout)
	defer cancel()
	var stdout, stderr bytes.Buffer
	err := c.Run(bounded, nil, &stdout, &stderr)
	switch {
	case err == nil:
		return stdout.Bytes(), nil
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case errors.Is(err, exec.ErrNotFound):
		return nil, MissingTool(c.Args[0])
	case bounded.Err() != nil:
		err = fmt.Errorf("no end after %s", toolTimeout)
	}
	text := stdout.String() + stderr.String()
	if c.copyRoot != "" {
		text = strings.ReplaceAll(text, c.copyRoot, "")
	}
	text = c.Redact(text)
	if text != "" {
		text = "\n" + text
	}
	return nil, fmt.Errorf("%s failed: %w%s", c.name(), err, text)
}

// Redact makes what the command printed fit to show: its end, with no secrets.
func (c Command) Redact(text string) string {
	for _, secret := range c.Secrets {
		if len(secret) >= 4 {
			text = strings.ReplaceAll(text, secret, "***")
		}
	}
	text = WithoutPasswords(strings.TrimSpace(text))
	if len(text) > outputLimit { // only now, since the cut may go through a secret
		text = "…" + text[len(text)-outputLimit:]
	}
	return strings.ToValidUTF8(text, "")
}

// Run runs the command until it ends. If ctx ends first, so does all that it started.
func (c Command) Run(ctx context.Context, stdin io.Reader, stdout, stderr io.Writer) error {
	cmd := exec.CommandContext(ctx, c.Args[0], c.Args[1:]...)
	cmd.Dir = c.Dir
	cmd.Stdin = stdin
	cmd.Stdout = stdout
	cmd.Stderr = stderr
	inherited := slices.DeleteFunc(cmd.Environ(), func(setting string) bool {
		name, _, _ := strings.Cut(setting, "=")
		return slices.Contains(c.Unset, name)
	})
	cmd.Env = append(inherited, c.Env...)
	cmd.WaitDelay = 2 * time.Second
	stopWithChildren(cmd)
	err := cmd.Run()
	if ctx.Err() != nil && cmd.Process != nil {
		killChildren(cmd)
	}
	if errors.Is(err, exec.ErrWaitDelay) { // A daemon that it started keeps the pipes open.
		return nil
	}
	return err
}
