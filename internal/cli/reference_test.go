package cli

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"skiff/internal/config"
)

var update = flag.Bool("update", false, "rewrite docs/reference.md")

func TestReferenceIsCurrent(t *testing.T) {
	const path = "../../docs/reference.md"
	prose, err := os.ReadFile("testdata/reference.md")
	if err != nil {
		t.Fatal(err)
	}
	want := strings.NewReplacer(
		"{{commands}}", commandReference(),
		"{{completion}}", completionSummary+".\n\n```sh\n"+completionSetup+"```",
		"{{groups}}", groupReference(),
		"{{variables}}", variableReference(),
	).Replace(string(prose))
	if *update {
		if err := writeFile(path, []byte(want)); err != nil {
			t.Fatal(err)
		}
	}
	got, err := os.ReadFile(path)
	if diff := cmp.Diff(want, string(got)); diff != "" {
		t.Errorf("%s is stale (%v); run go test ./internal/cli -run Reference -update\n%s", path, err, diff)
	}
}

// sharedGroups returns the groups that more than one command has, and those commands.
func sharedGroups() (groups []group, users map[string][]string) {
	users = map[string][]string{}
	for _, cmd := range commands() {
		for _, g := range cmd.options(new(settings)) {
			if users[g.title] == nil {
				groups = append(groups, g)
			}
			users[g.title] = append(users[g.title], cmd.name)
		}
	}
	return slices.DeleteFunc(groups, func(g group) bool { return len(users[g.title]) == 1 }), users
}

func commandReference() string {
	var b strings.Builder
	_, users := sharedGroups()
	for _, cmd := range commands() {
		examples := strings.Join(cmd.examples, "\n")
		fmt.Fprintf(&b, "### %s\n\n%s.\n\n```sh\n%s\n```\n\n", cmd.synopsis(), cmd.summary, examples)
		tables := slices.DeleteFunc(slices.Clone(cmd.tables), func(name string) bool { return name == config.Deploy })
		tables = append(tables, "global")
		if slices.Contains(cmd.tables, config.Deploy) {
			tables = append(tables, config.Deploy)
		}
		var links []string
		var own []option
		for _, g := range cmd.options(new(settings)) {
			if len(users[g.title]) == 1 {
				own = append(own, g.options...)
			} else {
				anchor := strings.ReplaceAll(strings.ToLower(g.title), " ", "-")
				links = append(links, fmt.Sprintf("[%s](#%s)", g.title, anchor))
			}
		}
		fmt.Fprintf(&b, "Tables of samconfig, first wins: `%s`.\n\n", strings.Join(tables, "`, `"))
		if len(own) > 0 {
			b.WriteString(optionTable(own))
		}
		fmt.Fprintf(&b, "Shared flags: %s.\n\n", strings.Join(links, ", "))
	}
	return strings.TrimSpace(b.String())
}

func groupReference() string {
	var b strings.Builder
	groups, users := sharedGroups()
	for _, g := range groups {
		names := strings.Join(users[g.title], "`, `")
		fmt.Fprintf(&b, "### %s\n\nFor `%s`.\n\n%s", g.title, names, optionTable(g.options))
	}
	return strings.TrimSpace(b.String())
}

func optionTable(options []option) string {
	table := "| Flag | Config key | Meaning |\n|---|---|---|\n"
	for _, o := range options {
		key := "`" + o.key() + "`"
		if o.once {
			key = "none"
		}
		table += fmt.Sprintf("| `%s` | %s | %s |\n", strings.ReplaceAll(o.synopsis(), "|", `\|`), key, o.description())
	}
	return table + "\n"
}

func variableReference() string {
	var rows []string
	for _, cmd := range commands() {
		for _, o := range cmd.allOptions(new(settings)) {
			if o.env != "" {
				rows = append(rows, fmt.Sprintf("| `%s` | Stands for `--%s`. |", o.env, o.name))
			}
		}
	}
	slices.Sort(rows)
	return strings.Join(append(slices.Compact(rows),
		"| `"+buildModeVariable+"` | `debug` makes debug builds. |",
		"| `"+ciVariable+"` | If not empty, only the flag `--watch` starts a watch. |",
	), "\n")
}
