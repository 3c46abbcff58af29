package cli

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
)

const (
	completionSummary = "Print a completion script for bash, zsh or fish"
	completionSetup   = `source <(skiff completion bash)   # in ~/.bashrc
source <(skiff completion zsh)    # in ~/.zshrc, after compinit
skiff completion fish | source    # in ~/.config/fish/config.fish
`
)

// completion prints a shell's script. That holds every command and flag, and asks
// "skiff completion paths WORDS" for the resource paths that may follow the words.
func (c *console) completion(ctx context.Context, args []string) error {
	if len(args) > 0 && args[0] == "paths" {
		_, err := fmt.Fprintln(c.stdout, strings.Join(completePaths(ctx, args[1:]), "\n"))
		return err
	}
	var script string
	switch strings.Join(args, " ") {
	case "bash":
		script = bashCompletion()
	case "zsh":
		script = "autoload -U +X bashcompinit && bashcompinit\n" + bashCompletion()
	case "fish":
		script = fishCompletion()
	case "--help", "-h":
		return c.help("completion")
	default:
		return usagef("name one shell: skiff completion bash, zsh or fish")
	}
	_, err := io.WriteString(c.stdout, script)
	return err
}

func bashCompletion() string {
	var names []string
	var renames, cases strings.Builder
	for _, cmd := range commands() {
		names = append(names, cmd.name)
		fmt.Fprintf(&cases, "  *:%s:-*) words='%s' ;;\n", cmd.name, strings.Join(cmd.flags(), " "))
	}
	var firstWords []string
	seconds := map[string][]string{}
	for _, words := range slices.Sorted(maps.Keys(samNames())) {
		first, second, _ := strings.Cut(words, " ")
		firstWords = append(firstWords, first)
		seconds[first] = append(seconds[first], second)
		fmt.Fprintf(&renames, "  '%s') name=%s ;;\n", words, samNames()[words])
	}
	firstWords = slices.Compact(firstWords)
	for _, first := range firstWords {
		fmt.Fprintf(&cases, "  2:%s:*) words='%s' ;;\n", first, strings.Join(seconds[first], " "))
	}
	return fmt.Sprintf(`_skiff() {
  local words= name=${COMP_WORDS[1]} typed=${COMP_WORDS[COMP_CWORD]#=}
  [ "$COMP_CWORD" -gt 2 ] && case "$name ${COMP_WORDS[2]}" in
%[1]s  esac
  case $COMP_CWORD:$name:$typed in
  1:*) words='%[2]s %[3]s completion help --help --version' ;;
  2:help:*) words='%[2]s completion' ;;
  2:completion:*) words='bash zsh fish' ;;
%[4]s  *) words=$(skiff completion paths "${COMP_WORDS[@]:0:$COMP_CWORD}" 2>/dev/null) ;;
  esac
  COMPREPLY=($(compgen -W "$words" -- "$typed"))
}
complete -o default -F _skiff skiff
`, &renames, strings.Join(names, " "), strings.Join(firstWords, " "), &cases)
}

func fishCompletion() string {
	var b strings.Builder
	offer := func(when, what, description string) {
		description = strings.ReplaceAll(description, "'", `\'`)
		fmt.Fprintf(&b, "complete -c skiff -n '%s' %s -d '%s'\n", when, what, description)
	}
	const (
		first = "__fish_use_subcommand"
		after = "__fish_seen_subcommand_from "
		// The words before the cursor, and the flag of a --flag=value that is being typed.
		typed = `(commandline -opc) (commandline -ct | string match -r -- "^--[^=]+(?==)")`
		paths = "-f -a '(skiff completion paths " + typed + " | string match -r .+)'"
	)
	offer(first, "-f -a completion", completionSummary)
	offer(after+"completion", "-f -a 'bash zsh fish'", "shell")
	for _, cmd := range commands() {
		offer(first, "-f -a "+cmd.name, cmd.summary)
		inCommand := after + cmd.name
		for _, words := range slices.Sorted(maps.Keys(samNames())) {
			if group, second, _ := strings.Cut(words, " "); samNames()[words] == cmd.name {
				offer(first, "-f -a "+group, "as in SAM")
				offer("__fish_prev_arg_in "+group, "-f -a "+second, cmd.summary)
				inCommand += " " + second
			}
		}
		if pathTypes()[cmd.name] != nil {
			offer(inCommand, paths, "resource")
		}
		for _, o := range cmd.allOptions(new(settings)) {
			for _, flag := range o.flags() {
				what := "-o " + flag[1:]
				if name, long := strings.CutPrefix(flag, "--"); long {
					what = "-l " + name
				}
				if o.value.placeholder != "" {
					what += " -r"
				}
				if pathTypes()["--"+o.name] != nil || o.name == "only" {
					what += " " + paths
				}
				offer(inCommand, what, o.usage)
			}
		}
	}
	return b.String()
}
