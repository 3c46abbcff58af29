package cli

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
)

// help prints the help of a command, or with no name the overview.
func (c *console) help(name string) error {
	switch name {
	case "", "help":
		return c.writeAligned(overview())
	case "completion":
		return c.writeAligned(completionSummary + ".\n\n" + completionSetup)
	}
	cmd, err := findCommand(name)
	if err != nil {
		return err
	}
	return c.writeAligned(cmd.help())
}

// writeAligned prints text with its tabs lined up.
func (c *console) writeAligned(text string) error {
	w := tabwriter.NewWriter(c.stdout, 1, 8, 2, ' ', 0)
	if _, err := io.WriteString(w, text); err != nil {
		return err
	}
	return w.Flush()
}

func overview() string {
	var b strings.Builder
	b.WriteString(`skiff keeps a SAM or CloudFormation stack in step with the working tree,
and skips the deploy where pushing code is enough.

Usage:
  skiff COMMAND [flags]
  skiff --version

Commands:
`)
	for _, cmd := range commands() {
		fmt.Fprintf(&b, "  %s\t%s\n", cmd.name, cmd.summary)
	}
	fmt.Fprintf(&b, "  completion\t%s\n", completionSummary)
	b.WriteString(`
Examples:
  skiff sync --stack-name dev --watch
  skiff sync --stack-name demo --sandbox
  skiff sync --help
`)
	return b.String()
}

func (c command) help() string {
	var b strings.Builder
	fmt.Fprintf(&b, "%s.\n\n", c.summary)
	fmt.Fprintf(&b, "Usage:\n  %s\n\n", c.synopsis())
	fmt.Fprintf(&b, "Examples:\n  %s\n", strings.Join(c.examples, "\n  "))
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
