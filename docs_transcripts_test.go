package main_test

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"skiff/internal/awsclient"
)

// TestTranscripts follows each page that shows a terminal, in a copy of its example.
func TestTranscripts(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("needs sh and an interrupt signal")
	}
	t.Parallel()
	needs := map[string]string{
		"apps":      "[!exec:python3] [!ci] skip 'needs Python'\n",
		"providers": "[!exec:python3] [!ci] skip 'needs Python'\n",
		"cdk":       "[!cdk] [!ci] skip 'needs aws-cdk-lib'\n",
	}
	dir := t.TempDir()
	for page, text := range manual(t) {
		if !strings.Contains(text, "```console") {
			continue
		}
		script := scriptOf(text)
		if !strings.Contains(script, "shows ") {
			t.Fatalf("the transcript in %s has no output", page)
		}
		name := strings.TrimSuffix(filepath.Base(page), ".md")
		if err := os.WriteFile(filepath.Join(dir, name+".txtar"), []byte(needs[name]+script), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	testscript.Run(t, testscript.Params{
		Dir:                 dir,
		Cmds:                map[string]command{"example": copyExample, "patch": patch, "shows": shows},
		Condition:           condition,
		RequireExplicitExec: true,
		Setup:               setUpAccount,
	})
}

var fence = regexp.MustCompile("(?ms)^```(console|diff)\n(.*?)^```$")

// scriptOf turns a page into a script. A diff block is an edit. In a console
// block, "$ " starts a command, "^C" ends a watch, and the rest is output. A
// block with no command goes on with the output of the watch.
func scriptOf(page string) string {
	script := []string{"rm samconfig.toml"}
	var shown []string // of the last command
	expect := func() {
		if len(shown) > 0 {
			script = append(script, "shows "+strings.Join(shown, " "))
		}
	}
	for _, block := range fence.FindAllStringSubmatch(page, -1) {
		lines := strings.Split(strings.TrimSuffix(block[2], "\n"), "\n")
		if block[1] == "diff" {
			script = append(script, "patch "+quote(lines...))
			continue
		}
		for _, line := range lines {
			typed, isCommand := strings.CutPrefix(line, "$ ")
			switch {
			case isCommand:
				expect()
				shown = nil
				script = append(script, typeIn(typed))
			case line == "^C":
				expect()
				shown = nil
				script = append(script, "kill -INT", "wait")
			case strings.Contains(line, ": built ("):
				// Only a slow build gets this line, so it depends on the machine.
			case line != "…":
				shown = append(shown, quote(line))
			}
		}
		expect()
	}
	return strings.Join(script, "\n") + "\n"
}

// typeIn returns the line of a script that runs a command, with its output in the file that shows reads.
func typeIn(typed string) string {
	const redirect = ` >"$WORK/terminal" 2>&1`
	if dir, isChange := strings.CutPrefix(typed, "cd "); isChange {
		return "example " + dir + "\ncd $WORK/" + dir
	}
	if strings.Contains(typed, "--watch") {
		return "rm $WORK/terminal\nexec sh -c " + quote("exec "+typed+redirect) + " &"
	}
	return "exec sh -c " + quote(`trap 'cat "$WORK/terminal"' EXIT; { `+typed+"; }"+redirect)
}

func quote(words ...string) string {
	var quoted []string
	for _, word := range words {
		quoted = append(quoted, "'"+strings.ReplaceAll(word, "'", "''")+"'")
	}
	return strings.Join(quoted, " ")
}

// example DIR copies an example here, without what is left by whoever has tried it.
func copyExample(ts *testscript.TestScript, _ bool, args []string) {
	dir := ts.MkAbs(args[0])
	ts.Check(os.CopyFS(dir, os.DirFS(filepath.Join(ts.Getenv("REPOSITORY"), args[0]))))
	for _, name := range []string{".skiff", ".env.local", ".aws-sam", "cdk.out"} {
		ts.Check(os.RemoveAll(filepath.Join(dir, name)))
	}
}

// patch '--- FILE' LINE... applies the lines of a diff.
func patch(ts *testscript.TestScript, neg bool, args []string) {
	var before, after string
	for _, line := range args[1:] {
		if line[0] != '+' {
			before += line[1:] + "\n"
		}
		if line[0] != '-' {
			after += line[1:] + "\n"
		}
	}
	replaceText(ts, neg, []string{strings.TrimPrefix(args[0], "--- "), before, after})
}

// varying matches what differs from run to run.
var varying = regexp.MustCompile(strings.Join([]string{
	`\d{4}[/-]\d\d[/-]\d\d`,                    // a date
	`\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)?`, // a time of day
	`\([\d.m]+s\)|"durationNs":\d+`,            // a duration
	`-[a-z0-9]{12}\b|\b[a-z0-9]{25}\b`,         // the random part of an id
}, "|"))

// shows LINE... waits until the terminal has each line, as often as it is given.
// They may come in any order, since a watch prints replies and logs as they arrive.
func shows(ts *testscript.TestScript, _ bool, args []string) {
	var terminal []byte
	var missing string
	hasAll := func() (bool, error) {
		terminal, _ = os.ReadFile(filepath.Join(ts.Getenv("WORK"), "terminal"))
		lines := strings.Split(varying.ReplaceAllString(string(terminal), "*"), "\n")
		for _, missing = range args {
			i := slices.Index(lines, varying.ReplaceAllString(missing, "*"))
			if i < 0 {
				return len(ts.BackgroundCmds()) == 0, nil
			}
			lines = slices.Delete(lines, i, i+1)
		}
		missing = ""
		return true, nil
	}
	err := awsclient.Poll(context.Background(), "the watch", 3*time.Minute, hasAll)
	if err != nil || missing != "" {
		ts.Fatalf("the terminal lacks %q:\n%s", missing, terminal)
	}
}
