package cli

import (
	"bufio"
	"cmp"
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
	// repeatWindow is how soon a signal counts as a copy of the first. A wrapper such as
	// npm or timeout passes on one that the whole process group got.
	repeatWindow time.Duration

	interactive bool        // a person can see a question and answer it
	asking      sync.Mutex  // one question at a time
	typed       chan string // of the read that a question left waiting, if any
	agreed      sync.Map    // the subjects of the questions that got a yes
}

func newConsole(stdin io.Reader, stdout, stderr io.Writer) *console {
	in, _ := stdin.(*os.File)
	prompts, _ := stderr.(*os.File)
	return &console{
		stdin:        bufio.NewReader(stdin),
		stdout:       stdout,
		stderr:       stderr,
		signals:      make(chan os.Signal, 2),
		repeatWindow: 200 * time.Millisecond,
		interactive:  isTerminal(in) && isTerminal(prompts),
	}
}

func isTerminal(file *os.File) bool {
	return file != nil && term.IsTerminal(int(file.Fd()))
}

// print writes the user's own text to stdout: untouched, unless that is a terminal.
func (r *run) print(text string) error {
	if r.stdoutIsTerminal() {
		text = ui.Block(text)
	}
	return r.terminal.Print(r.stdout, text)
}

func (c *console) stdoutIsTerminal() bool {
	file, _ := c.stdout.(*os.File)
	return isTerminal(file)
}

// ask shows a prompt, with the screen to itself, and returns the line that is typed.
func (r *run) ask(ctx context.Context, prompt string) (string, error) {
	r.asking.Lock()
	defer r.asking.Unlock()
	if err := ctx.Err(); err != nil {
		return "", err
	}
	resume := r.terminal.Pause()
	defer resume()
	_ = r.terminal.Print(r.stderr, ui.Clean(prompt)+" ")
	line, err := r.readLine(ctx)
	if err != nil {
		_ = r.terminal.Print(r.stderr, "\n")
	}
	return line, err
}

// askAside is ask for a question that stays open while a watch goes on, and prints below it.
func (r *run) askAside(ctx context.Context, prompt string) (string, error) {
	r.asking.Lock()
	defer r.asking.Unlock()
	ctx, end := context.WithCancel(ctx)
	defer end()
	_ = r.terminal.Print(r.stderr, ui.Clean(prompt)+"\n")
	r.terminal.Repeat(prompt, func() bool { return ctx.Err() == nil })
	return r.readLine(ctx)
}

// readLine waits for a line. A read cannot be ended, so the next question takes
// over one that is still waiting, but not a line that was meant for the last.
func (c *console) readLine(ctx context.Context) (string, error) {
	if c.typed == nil || len(c.typed) > 0 {
		typed := make(chan string, 1)
		c.typed = typed
		go func() {
			defer close(typed)
			if line, err := c.stdin.ReadString('\n'); err == nil {
				typed <- strings.TrimSpace(line)
			}
		}()
	}
	select {
	case line, ok := <-c.typed:
		c.typed = nil
		if ok {
			return line, nil
		}
	case <-ctx.Done():
	}
	return "", errors.Join(ctx.Err(), errors.New("the question got no answer"))
}

// agree asks until it gets a no, which is errDeclined, or a yes, which holds
// for the subject from then on.
func (r *run) agree(ctx context.Context, subject, question string, byDefault bool) error {
	if _, ok := r.agreed.Load(subject); ok {
		return nil
	}
	yes, err := yesOrNo(ctx, r.ask, question, byDefault)
	switch {
	case err != nil:
		return err
	case yes:
		r.agreed.Store(subject, true)
		return nil
	case r.settings.watching: // which would else ask again and again
		r.stop(errDeclined)
	}
	return errDeclined
}

// An asker is ask or askAside.
type asker func(ctx context.Context, prompt string) (string, error)

// yesOrNo asks until it gets either.
func yesOrNo(ctx context.Context, ask asker, question string, byDefault bool) (bool, error) {
	hint := " [y/N]"
	fallback := "no"
	if byDefault {
		hint = " [Y/n]"
		fallback = "yes"
	}
	for {
		answer, err := ask(ctx, question+hint)
		if err != nil {
			return false, err
		}
		switch strings.ToLower(cmp.Or(answer, fallback)) {
		case "y", "yes":
			return true, nil
		case "n", "no":
			return false, nil
		}
	}
}

// confirmDataLoss asks until the run ends, or the engine withdraws the question. The end of input is a no.
func (r *run) confirmDataLoss(ctx, asking context.Context, s *settings) (bool, error) {
	asking, cancel := context.WithCancel(asking) // so that a question is closed as soon as it is withdrawn
	defer cancel()
	defer context.AfterFunc(ctx, cancel)()
	ask := r.ask
	if r.settings.watching {
		ask = r.askAside
	}
	question := "Deploy, and lose this data?"
	if s.app != "" {
		question = fmt.Sprintf("Deploy %s, and lose its data that is named above?", s.StackName)
	}
	yes, _ := yesOrNo(asking, ask, question, false)
	return yes, cmp.Or(ctx.Err(), asking.Err())
}

// confirm asks before a protected stack is changed, once for each reason.
func (r *run) confirm(ctx context.Context, s *settings, why string) error {
	switch {
	case s.yes:
		return nil
	case !r.interactive:
		return fmt.Errorf("%s; pass --yes to go ahead, as there is no terminal to ask on", why)
	}
	subject := strings.Join([]string{s.profile, s.region, why}, "\n")
	return r.agree(ctx, subject, why+". Go ahead?", false)
}

func (r *run) askMFA(ctx context.Context) (string, error) {
	if !r.interactive {
		return "", errors.New(
			"the profile needs an MFA code, and there is no terminal to ask on; use credentials that need none")
	}
	return r.ask(ctx, "MFA code:")
}
