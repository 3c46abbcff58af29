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
	"time"

	"golang.org/x/term"

	"skiff/internal/ui"
)

// A console is the process's link to its user.
type console struct {
	stdin          *bufio.Reader
	stdout, stderr io.Writer
	signals        chan os.Signal
	// echo is how soon a signal counts as a copy of the first. A wrapper such as
	// npm or timeout passes on one that the whole process group got.
	echo time.Duration

	interactive bool       // a person can see a question and answer it
	asking      sync.Mutex // one question at a time
	agreed      sync.Map   // the subjects of the questions that got a yes
}

func newConsole(stdin io.Reader, stdout, stderr io.Writer) *console {
	in, _ := stdin.(*os.File)
	prompts, _ := stderr.(*os.File)
	return &console{
		stdin:       bufio.NewReader(stdin),
		stdout:      stdout,
		stderr:      stderr,
		signals:     make(chan os.Signal, 2),
		echo:        200 * time.Millisecond,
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

// agree asks until it gets a no, which is errDeclined, or a yes, which holds
// for the subject from then on.
func (r *run) agree(ctx context.Context, subject, question string, byDefault bool) error {
	if _, ok := r.agreed.Load(subject); ok {
		return nil
	}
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
			r.agreed.Store(subject, true)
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
	switch {
	case s.yes:
		return nil
	case !r.interactive:
		return fmt.Errorf("%s; pass --yes to go ahead, as there is no terminal to ask on", why)
	}
	return r.agree(ctx, strings.Join([]string{s.profile, s.region, why}, "\n"), why+". Go ahead?", false)
}

func (r *run) askMFA(ctx context.Context) (string, error) {
	if !r.interactive {
		return "", errors.New("the profile needs an MFA code, and there is no terminal to ask on; use credentials that need none")
	}
	return r.ask(ctx, "MFA code:")
}
