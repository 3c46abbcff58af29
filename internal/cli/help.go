package cli

import (
	"fmt"
	"strings"

	urfave "github.com/urfave/cli/v2"
)

// Help is given to urfave as a template with no actions. It aligns the tabs.

func overview() string {
	var b strings.Builder
	b.WriteString("skiff keeps a SAM or CloudFormation stack in step with the working tree,\nand skips the deploy where pushing code is enough.\n")
	b.WriteString("\nUsage:\n  skiff COMMAND [flags]\n  skiff --version\n\nCommands:\n")
	for _, cmd := range commands() {
		fmt.Fprintf(&b, "  %s\t%s\n", cmd.name, cmd.summary)
	}
	fmt.Fprintf(&b, "  completion\t%s\n", completionSummary)
	b.WriteString("\nExamples:\n  skiff sync --stack-name dev --watch\n  skiff sync --stack-name demo --sandbox\n  skiff sync --help\n")
	return b.String()
}

func (c command) help() string {
	var b strings.Builder
	fmt.Fprintf(&b, "%s.\n\nUsage:\n  %s\n\nExamples:\n  %s\n", c.summary, c.synopsis(), strings.Join(c.examples, "\n  "))
	for _, g := range c.options(new(settings)) {
		fmt.Fprintf(&b, "\n%s:\n", g.title)
		for _, o := range g.options {
			fmt.Fprintf(&b, "  %s\t%s\n", o.synopsis(), o.description())
		}
	}
	return b.String()
}

func (c command) synopsis() string {
	if c.argument != "" {
		return "skiff " + c.name + " [" + c.argument + "] [flags]"
	}
	return "skiff " + c.name + " [flags]"
}

func (o option) synopsis() string {
	flags := o.flags()
	if o.value.shape == toggle {
		flags = flags[:len(flags)-1]
		flags[0] = "--[no-]" + o.name
	}
	text := strings.TrimSpace(strings.Join(flags, ", ") + " " + o.value.placeholder)
	if o.value.shape == words {
		text += "..."
	}
	return text
}

func (o option) description() string {
	text := o.usage
	if o.value.shape == repeated {
		text += "; repeatable"
	}
	if o.initial != "" {
		text += " (default: " + o.initial + ")"
	}
	return text
}

// helpCommand replaces urfave's, which exits 3 for a command that it lacks.
func helpCommand() *urfave.Command {
	return &urfave.Command{Name: "help", HideHelp: true, Action: func(ctx *urfave.Context) error {
		switch name := ctx.Args().First(); {
		case name == "" || name == "help":
			return urfave.ShowAppHelp(ctx)
		case ctx.App.Command(name) == nil:
			return unknownCommand(ctx.App, name)
		default:
			return urfave.ShowCommandHelp(ctx, name)
		}
	}}
}
