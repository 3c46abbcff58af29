package cli

import (
	"flag"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"skiff/internal/config"
	"skiff/internal/suggest"
)

// A commandLine collects what was typed after a command's name.
type commandLine struct {
	command   command
	given     config.Table
	argument  string
	wantsHelp bool
	within    *settings // the app's, if the line is read for one of its stacks

	more func(word string) // continues the last flag, if that takes words
}

func newFlagSet() *flag.FlagSet {
	set := flag.NewFlagSet("", flag.ContinueOnError)
	set.SetOutput(io.Discard)
	return set
}

// switchOf defines a flag that takes no value, under each of its names.
func switchOf(set *flag.FlagSet, names ...string) *bool {
	on := new(bool)
	for _, name := range names {
		set.BoolVar(on, name, false, "")
	}
	return on
}

func (c command) parse(args []string) (*commandLine, error) {
	l := &commandLine{command: c, given: config.Table{}}
	set := newFlagSet()
	wantsHelp := switchOf(set, "help", "h")
	for _, o := range c.allOptions(new(settings)) {
		define := set.Func
		if o.value.shape == bare || o.value.shape == toggle {
			define = set.BoolFunc
		}
		for _, spelling := range o.flags() {
			define(strings.TrimLeft(spelling, "-"), "", func(text string) error { return l.take(o, spelling, text) })
		}
	}
	// Go's flag package stops at the first word that is no flag, where SAM takes it as one more value.
	for {
		if err := parseFlags(set, args, c.flags()); err != nil || set.NArg() == 0 {
			l.wantsHelp = *wantsHelp
			return l, err
		}
		if err := l.takeWord(set.Arg(0)); err != nil {
			return l, err
		}
		args = set.Args()[1:]
	}
}

func (l *commandLine) take(o option, spelling, text string) error {
	key := o.key()
	origin := "--" + o.name
	add := func(word string) { l.given[key] = l.given[key].Append(origin, word) }
	l.more = nil
	switch o.value.shape {
	case bare, toggle:
		on, err := strconv.ParseBool(text)
		if err != nil {
			return err
		}
		negated := spelling == "--no-"+o.name
		l.given[key] = config.Bool(origin, on != negated)
	case single:
		l.given[key] = config.Text(origin, text)
	case repeated:
		add(text)
	case words:
		add(text)
		l.more = add
	}
	return nil
}

func (l *commandLine) takeWord(word string) error {
	switch {
	case l.more != nil:
		l.more(word)
	case l.command.argument != "" && l.argument == "" && !strings.Contains(word, "="):
		l.argument = word
	default:
		return fmt.Errorf("%q follows no flag that takes it", withoutValue(word))
	}
	return nil
}

func (l *commandLine) has(key string) bool {
	_, ok := l.given[key]
	return ok
}

func (c command) flags() (flags []string) {
	for _, o := range c.allOptions(new(settings)) {
		flags = append(flags, o.flags()...)
	}
	return append(flags, "--help")
}

// parseFlags is set.Parse with errors that quote a flag as it was typed, and not always with one dash.
func parseFlags(set *flag.FlagSet, args, known []string) error {
	err := set.Parse(args)
	if err == nil {
		return nil
	}
	if word, ok := strings.CutPrefix(err.Error(), "bad flag syntax: "); ok {
		return fmt.Errorf("%q is not written as a flag is", withoutValue(word))
	}
	typed, _, _ := strings.Cut(args[len(args)-set.NArg()-1], "=")
	name := strings.TrimLeft(typed, "-")
	switch {
	case strings.HasPrefix(err.Error(), "flag needs an argument"):
		return fmt.Errorf("%s needs a value", typed)
	case set.Lookup(name) != nil: // only a switch refuses a value
		return fmt.Errorf("%s: want true or false", typed)
	}
	hint := suggest.Hint(dashed(name), known)
	if short := typed[:2]; hint == "" && slices.Contains(known, short) {
		hint = fmt.Sprintf(" (put a space after %s)", short)
	}
	return fmt.Errorf("there is no flag %s%s", typed, hint)
}

// withoutValue returns a misplaced word for an error to quote. What follows "=" may be a secret.
func withoutValue(word string) string {
	if key, _, ok := strings.Cut(word, "="); ok {
		return key + "=…"
	}
	return word
}
