// Package cli is skiff's command line. It turns flags, variables and samconfig
// into settings, runs a command with them, and turns the outcome into an exit code.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime/debug"
	"slices"

	urfave "github.com/urfave/cli/v2"

	"skiff/internal/ui"
	"skiff/telemetry"
)

// version is set by a release, with -ldflags "-X skiff/internal/cli.version=v1.2.3".
var version string

const (
	exitOK = iota
	exitFailure
	exitUsage
	exitPending
)

// Outcomes that end a command early, and are no failure.
var (
	errDeclined = errors.New("the question was declined")
	errPending  = errors.New("there is pending work")
)

// A usageError is a mistake in the command line.
type usageError struct{ error }

func usagef(format string, args ...any) error {
	return usageError{fmt.Errorf(format, args...)}
}

// A shownError has reached the user already, as the end of a run.
type shownError struct{ error }

func (e shownError) Unwrap() error { return e.error }

// A command is one thing that skiff does.
type command struct {
	name, summary string
	argument      string // names the one optional argument, if there is one
	examples      []string
	// tables are those of samconfig that it reads beside global, its own first.
	tables []string
	// options returns its flags, bound to the fields of s.
	options func(s *settings) []group
	// document reports whether stdout is kept for what the command produces.
	// Nil means that it never is.
	document func(s *settings) bool
	run      func(ctx context.Context, r *run) (telemetry.Result, error)
}

func commands() []command {
	return []command{
		syncCommand(), planCommand(), refreshCommand(), outputsCommand(), logsCommand(),
		deleteCommand(), buildCommand(), packageCommand(),
	}
}

// Main runs the command line in args, which start with the program's name,
// and returns the exit code.
func Main(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	return newConsole(stdin, stdout, stderr).main(ctx, args)
}

func (c *console) main(ctx context.Context, args []string) int {
	if len(args) > 2 && args[1] == "list" && args[2] == "stack-outputs" {
		args = slices.Concat(args[:1], []string{"outputs"}, args[3:])
	}
	err := c.app().RunContext(ctx, args)
	if _, shown := errors.AsType[shownError](err); failed(err) && !shown {
		_, _ = fmt.Fprintln(c.stderr, "error:", ui.Clean(err.Error()))
	}
	return exitCode(err)
}

func exitCode(err error) int {
	_, usage := errors.AsType[usageError](err)
	switch {
	case err == nil, errors.Is(err, errDeclined):
		return exitOK
	case errors.Is(err, errPending):
		return exitPending
	case usage:
		return exitUsage
	}
	return exitFailure
}

func failed(err error) bool {
	code := exitCode(err)
	return code == exitFailure || code == exitUsage
}

func (c *console) app() *urfave.App {
	app := &urfave.App{
		Name:                  "skiff",
		Version:               versionText(),
		Writer:                c.stdout,
		ErrWriter:             c.stderr,
		CustomAppHelpTemplate: overview(),
		Action:                noCommand,
		OnUsageError: func(_ *urfave.Context, err error, _ bool) error {
			return usagef(`%w; flags go after the command, see "skiff --help"`, flagError(err, []string{"--help", "--version"}))
		},
		ExitErrHandler: func(*urfave.Context, error) {}, // the default one exits
	}
	for _, cmd := range commands() {
		app.Commands = append(app.Commands, c.bind(cmd))
	}
	app.Commands = append(app.Commands, completionCommand(), helpCommand())
	app.Flags = []urfave.Flag{urfave.HelpFlag} // an app with its own help command gets none
	return app
}

func noCommand(ctx *urfave.Context) error {
	if !ctx.Args().Present() {
		return urfave.ShowAppHelp(ctx)
	}
	return unknownCommand(ctx.App, ctx.Args().First())
}

func unknownCommand(app *urfave.App, name string) error {
	var names []string
	for _, cmd := range app.Commands {
		names = append(names, cmd.Name)
	}
	return usagef(`there is no command %q%s; see "skiff --help"`, name, suggest(name, names))
}

func versionText() string {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		return info.Main.Version
	}
	return version
}
