// Package cli is skiff's command line. It turns flags, variables and samconfig
// into settings, runs a command with them, and turns the outcome into an exit code.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"runtime/debug"
	"slices"
	"strings"

	"skiff/internal/config"
	"skiff/internal/suggest"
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
	// errStopped ends a watch, whose last round stands for the outcome of the run.
	errStopped = errors.New("the watch was stopped")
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
	// stackOptional says that it checks for itself whether it needs --stack-name.
	stackOptional bool
	// tables are those of samconfig that it reads beside global, its own first.
	tables []string
	// defaults, if set, returns those that it takes from elsewhere in samconfig.
	defaults func(*config.File) config.Table
	// options returns its flags, bound to the fields of s.
	options func(s *settings) []group
	// document reports whether stdout is kept for what the command produces.
	// Nil means that it never is.
	document func(s *settings) bool
	run      func(ctx context.Context, r *run) (telemetry.Result, error)
}

func commands() []command {
	return []command{
		syncCommand(), deployCommand(), planCommand(), refreshCommand(), invokeCommand(), logsCommand(),
		outputsCommand(), resourcesCommand(), endpointsCommand(),
		deleteCommand(), buildCommand(), packageCommand(), validateCommand(),
	}
}

// Main runs the command line in args, which start with the program's name,
// and returns the exit code.
func Main(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	return newConsole(stdin, stdout, stderr).main(ctx, args)
}

func (c *console) main(ctx context.Context, args []string) int {
	err := c.dispatch(ctx, withOwnName(args)[1:])
	_, shown := errors.AsType[shownError](err)
	if failed(err) && !shown {
		_, _ = fmt.Fprintln(c.stderr, "error:", ui.Clean(err.Error()))
	}
	return exitCode(err)
}

// samNames returns skiff's name for each command that SAM spells in two words.
func samNames() map[string]string {
	return map[string]string{
		"list endpoints":     "endpoints",
		"list resources":     "resources",
		"list stack-outputs": "outputs",
		"remote invoke":      "invoke",
	}
}

func withOwnName(args []string) []string {
	if len(args) < 3 {
		return args
	}
	if name, ok := samNames()[args[1]+" "+args[2]]; ok {
		return slices.Concat(args[:1], []string{name}, args[3:])
	}
	return args
}

func exitCode(err error) int {
	_, usage := errors.AsType[usageError](err)
	switch {
	case err == nil, errors.Is(err, errDeclined), errors.Is(err, errStopped):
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

// dispatch acts on what follows the program's name. It uses no command-line library, since those print help with
// text/template, whose calls by name make the linker keep every method of every AWS client.
func (c *console) dispatch(ctx context.Context, args []string) error {
	set := newFlagSet()
	wantsVersion := switchOf(set, "version", "v")
	wantsHelp := switchOf(set, "help", "h")
	if err := parseFlags(set, args, []string{"--help", "--version"}); err != nil {
		return usagef(`%w; flags go after the command, see "skiff --help"`, err)
	}
	name := set.Arg(0)
	switch {
	case *wantsVersion:
		_, err := fmt.Fprintln(c.stdout, "skiff version", versionText())
		return err
	case *wantsHelp || name == "":
		return c.help(name)
	case name == "help":
		return c.help(set.Arg(1))
	case name == "completion":
		return c.completion(ctx, set.Args()[1:])
	}
	cmd, err := findCommand(name)
	if err != nil {
		return err
	}
	return c.runCommand(ctx, cmd, set.Args()[1:])
}

func (c *console) runCommand(ctx context.Context, cmd command, args []string) error {
	line, err := cmd.parse(args)
	switch {
	case err != nil:
		return usagef(`%w; see "skiff %s --help"`, err, cmd.name)
	case line.wantsHelp:
		return c.writeAligned(cmd.help())
	}
	return c.execute(ctx, line)
}

func findCommand(name string) (command, error) {
	names := []string{"completion", "help"}
	for _, cmd := range commands() {
		if cmd.name == name {
			return cmd, nil
		}
		names = append(names, cmd.name)
	}
	longer := slices.DeleteFunc(slices.Sorted(maps.Keys(samNames())), func(words string) bool {
		return !strings.HasPrefix(words, name+" ")
	})
	if len(longer) > 0 {
		return command{}, usagef("the %s commands are: %s", name, strings.Join(longer, ", "))
	}
	return command{}, usagef(`there is no command %q%s; see "skiff --help"`, withoutValue(name), suggest.Hint(name, names))
}

func versionText() string {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		return info.Main.Version
	}
	return version
}
