package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"

	"golang.org/x/term"

	"skiff/internal/ui"
)

// A console is the process's link to its user.
type console struct {
	stdin          *bufio.Reader
	stdout, stderr io.Writer
	signals        chan os.Signal

	interactive bool       // a person can see a question and answer it
	asking      sync.Mutex // one question at a time
}

func newConsole(stdin io.Reader, stdout, stderr io.Writer) *console {
	in, _ := stdin.(*os.File)
	prompts, _ := stderr.(*os.File)
	return &console{
		stdin:       bufio.NewReader(stdin),
		stdout:      stdout,
		stderr:      stderr,
		signals:     make(chan os.Signal, 2),
		interactive: isTerminal(in) && isTerminal(prompts),
	}
}

func isTerminal(file *os.File) bool {
	return file != nil && term.IsTerminal(int(file.Fd()))
}

// ask shows a prompt, and returns the line that is typed.
func (r *run) ask(ctx context.Context, prompt string) (string, error) {
	r.asking.Lock()
	defer r.asking.Unlock()
	if err := ctx.Err(); err != nil {
		return "", err
	}
	defer r.terminal.Pause()()
	_, _ = fmt.Fprint(r.stderr, ui.Clean(prompt), " ")

	typed := make(chan string, 1)
	go func() {
		defer close(typed)
		if line, err := r.stdin.ReadString('\n'); err == nil {
			typed <- strings.TrimSpace(line)
		}
	}()
	select {
	case line, ok := <-typed:
		if ok {
			return line, nil
		}
	case <-ctx.Done():
	}
	_, _ = fmt.Fprintln(r.stderr)
	return "", errors.Join(ctx.Err(), errors.New("the question got no answer"))
}

// agree asks until it gets a yes, or a no, which is errDeclined.
func (r *run) agree(ctx context.Context, question string, byDefault bool) error {
	hint := " [y/N]"
	if byDefault {
		hint = " [Y/n]"
	}
	for {
		answer, err := r.ask(ctx, question+hint)
		switch answer = strings.ToLower(answer); {
		case err != nil:
			return err
		case answer == "y", answer == "yes", answer == "" && byDefault:
			return nil
		case answer == "n", answer == "no", answer == "":
			if r.onDecline != nil {
				r.onDecline()
			}
			return errDeclined
		}
	}
}

// confirm asks before a protected stack is changed, once for each reason.
func (r *run) confirm(ctx context.Context, s *settings, why string) error {
	reason := strings.Join([]string{s.profile, s.region, s.StackName, why}, "\n")
	switch {
	case s.yes || r.confirmed[reason]:
		return nil
	case !r.interactive:
		return fmt.Errorf("%s; pass --yes to go ahead, as there is no terminal to ask on", why)
	}
	err := r.agree(ctx, why+". Go ahead?", false)
	r.confirmed[reason] = err == nil
	return err
}

func (r *run) askMFA(ctx context.Context) (string, error) {
	if !r.interactive {
		return "", errors.New("the profile needs an MFA code, and there is no terminal to ask on; use credentials that need none")
	}
	return r.ask(ctx, "MFA code:")
}
