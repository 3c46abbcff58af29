package cli

import (
	"fmt"
	"io"
	"strings"

	urfave "github.com/urfave/cli/v2"
)

const (
	completionSummary = "Print a completion script for bash, zsh or fish"
	completionSetup   = `source <(skiff completion bash)   # in ~/.bashrc
source <(skiff completion zsh)    # in ~/.zshrc, after compinit
skiff completion fish | source    # in ~/.config/fish/config.fish
`
)

// The scripts hold every word, so that a Tab never runs skiff: urfave's own
// completion runs the real command when the line has a "--" in it.
func completionCommand() *urfave.Command {
	wrong := usagef("name one shell: skiff completion bash, zsh or fish")
	return &urfave.Command{
		Name:               "completion",
		HideHelpCommand:    true,
		CustomHelpTemplate: completionSummary + ".\n\n" + completionSetup,
		OnUsageError:       func(*urfave.Context, error, bool) error { return wrong },
		Action: func(ctx *urfave.Context) error {
			var script string
			switch strings.Join(ctx.Args().Slice(), " ") {
			case "bash":
				script = bashCompletion()
			case "zsh":
				script = "autoload -U +X bashcompinit && bashcompinit\n" + bashCompletion()
			case "fish":
				script = fishCompletion()
			default:
				return wrong
			}
			_, err := io.WriteString(ctx.App.Writer, script)
			return err
		},
	}
}

func bashCompletion() string {
	var cases, names strings.Builder
	for _, cmd := range commands() {
		fmt.Fprintf(&cases, "  *:%s:-*) words='%s' ;;\n", cmd.name, strings.Join(cmd.flags(), " "))
		names.WriteString(cmd.name + " ")
	}
	return fmt.Sprintf(`_skiff() {
  local words= typed=${COMP_WORDS[COMP_CWORD]}
  case $COMP_CWORD:${COMP_WORDS[1]}:$typed in
  1:*) words='%scompletion help --help --version' ;;
  2:completion:*) words='bash zsh fish' ;;
%s  esac
  COMPREPLY=($(compgen -W "$words" -- "$typed"))
}
complete -o default -F _skiff skiff
`, &names, &cases)
}

func fishCompletion() string {
	var b strings.Builder
	offer := func(when, what, description string) {
		fmt.Fprintf(&b, "complete -c skiff -n '%s' %s -d '%s'\n", when, what, strings.ReplaceAll(description, "'", `\'`))
	}
	const first, after = "__fish_use_subcommand", "__fish_seen_subcommand_from "
	offer(first, "-f -a completion", completionSummary)
	offer(after+"completion", "-f -a 'bash zsh fish'", "shell")
	for _, cmd := range commands() {
		offer(first, "-f -a "+cmd.name, cmd.summary)
		for _, o := range cmd.allOptions(new(settings)) {
			for _, flag := range o.flags() {
				what := "-o " + flag[1:]
				if name, long := strings.CutPrefix(flag, "--"); long {
					what = "-l " + name
				}
				if o.value.placeholder != "" {
					what += " -r"
				}
				offer(after+cmd.name, what, o.usage)
			}
		}
	}
	return b.String()
}
