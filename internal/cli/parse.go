package cli

import (
	"errors"
	"flag"
	"fmt"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"
	urfave "github.com/urfave/cli/v2"

	"skiff/internal/config"
)

// A commandLine collects what was typed after a command's name. It is the
// command's one urfave.Flag, and stands for all of its options.
type commandLine struct {
	command  command
	given    config.Table
	argument string

	set  *flag.FlagSet
	more func(word string) // continues the last flag, if that takes words
}

func (c *console) bind(cmd command) *urfave.Command {
	line := &commandLine{command: cmd, given: config.Table{}}
	return &urfave.Command{
		Name:               cmd.name,
		Flags:              []urfave.Flag{line},
		HideHelpCommand:    true,
		CustomHelpTemplate: cmd.help(),
		OnUsageError:       func(_ *urfave.Context, err error, _ bool) error { return line.explain(err) },
		Action: func(ctx *urfave.Context) error {
			if err := line.finish(); err != nil {
				return line.explain(err)
			}
			if ctx.Bool("help") || ctx.Bool("h") {
				return urfave.ShowSubcommandHelp(ctx)
			}
			return c.execute(ctx.Context, line)
		},
	}
}

func (*commandLine) String() string  { return "" }
func (*commandLine) Names() []string { return []string{"options"} }
func (*commandLine) IsSet() bool     { return false }

// Apply defines every spelling of every option.
func (l *commandLine) Apply(set *flag.FlagSet) error {
	l.set = set
	for _, o := range l.command.allOptions(new(settings)) {
		for _, spelling := range o.flags() {
			define := set.Func
			if o.value.shape == bare || o.value.shape == toggle {
				define = set.BoolFunc
			}
			define(strings.TrimLeft(spelling, "-"), "", func(text string) error { return l.take(o, spelling, text) })
		}
	}
	return nil
}

func (l *commandLine) take(o option, spelling, text string) error {
	key, origin := o.key(), "--"+o.name
	add := func(word string) { l.given[key] = l.given[key].Append(origin, word) }
	l.more = nil
	switch o.value.shape {
	case bare, toggle:
		on, err := strconv.ParseBool(text)
		if err != nil {
			return errors.New("want true or false")
		}
		l.given[key] = config.Bool(origin, on != (spelling == "--no-"+o.name))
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

// finish parses the rest of the line: Go's flag package stops at the first
// word that is no flag, where SAM takes it as one more value.
func (l *commandLine) finish() error {
	for l.set.NArg() > 0 {
		switch word := l.set.Arg(0); {
		case l.more != nil:
			l.more(word)
		case l.command.argument != "" && l.argument == "":
			l.argument = word
		default:
			if key, _, ok := strings.Cut(word, "="); ok {
				word = key + "=…" // the rest may be a secret
			}
			return fmt.Errorf("%q follows no flag that takes it", word)
		}
		if err := l.set.Parse(l.set.Args()[1:]); err != nil {
			return err
		}
	}
	return nil
}

func (l *commandLine) has(key string) bool {
	_, ok := l.given[key]
	return ok
}

func (l *commandLine) explain(err error) error {
	return usagef(`%w; see "skiff %s --help"`, flagError(err, l.command.flags()), l.command.name)
}

func (c command) flags() (flags []string) {
	for _, o := range c.allOptions(new(settings)) {
		flags = append(flags, o.flags()...)
	}
	return append(flags, "--help")
}

// flagError rewords the flag package's errors, which give every flag one dash.
func flagError(err error, known []string) error {
	if name, ok := strings.CutPrefix(err.Error(), "flag provided but not defined: -"); ok {
		return fmt.Errorf("there is no flag %s%s", dashed(name), suggest(dashed(name), known))
	}
	if name, ok := strings.CutPrefix(err.Error(), "flag needs an argument: -"); ok {
		return fmt.Errorf("%s needs a value", dashed(name))
	}
	return err
}

// suggest returns a question that offers the nearest of known, or "" if none is near.
func suggest(typed string, known []string) string {
	question, least := "", min(3, len(strings.TrimLeft(typed, "-"))-1)
	for _, name := range known {
		distance := levenshtein.ComputeDistance(strings.ToLower(typed), strings.ToLower(name))
		if len(typed) > 4 && strings.HasPrefix(name, typed) {
			distance = min(distance, 2)
		}
		if distance < least {
			question, least = " (did you mean "+name+"?)", distance
		}
	}
	return question
}
