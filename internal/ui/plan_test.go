package ui

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"skiff/telemetry"
)

func written(t *testing.T, write func(w io.Writer) error) string {
	t.Helper()
	var out strings.Builder
	if err := write(&out); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestPlansAndTables(t *testing.T) {
	outputs := [][]string{{"Key", "Value", "Description"}, {"Url", "日本語", "two\nlines"}, {"Queue", "q", ""}}
	code := []telemetry.Reason{{Resource: "Fn", What: "code"}}
	odd := Plan{Stack: "a`p", Flows: code, Left: code}
	odd.Deploy = []telemetry.Reason{{Resource: "Fn", What: "Description", Old: "a|b\n@team", New: "```<b>\x1b]0"}}
	for _, test := range []struct {
		write func(w io.Writer) error
		want  string
	}{
		{
			func(w io.Writer) error { return WritePlan(w, Plan{}) },
			"Nothing to do\n",
		}, {
			func(w io.Writer) error { return WritePlan(w, odd) },
			"deploy: Fn: Description a|b @team → ```<b>\\x1b]0\npush: Fn: code\nleft out: Fn: code\n" +
				"\nPlan: no resource changes\n",
		}, {
			func(w io.Writer) error { return WritePlanMarkdown(w, Plan{Stack: "app"}) },
			"### Plan for `app`\n\nNothing to do.\n",
		}, {
			func(w io.Writer) error { return WritePlanMarkdown(w, odd) },
			"### Plan for `` a`p ``\n\n**Why**\n\n````diff\n" +
				"deploy: Fn: Description a|b @team → ```<b>\\x1b]0\npush: Fn: code\nleft out: Fn: code\n" +
				"````\n\nPlan: no resource changes.\n",
		}, {
			func(w io.Writer) error { return WriteTable(w, "outputs", outputs[:1]) },
			"The stack has no outputs\n",
		}, {
			func(w io.Writer) error { return WriteTable(w, "outputs", outputs) },
			"Key    Value   Description\nUrl    日本語  two lines\nQueue  q\n",
		},
	} {
		if diff := cmp.Diff(test.want, written(t, test.write)); diff != "" {
			t.Errorf("output (-want +got):\n%s", diff)
		}
	}
}

func TestMarkdownFitsAComment(t *testing.T) {
	long := strings.Repeat("x", 3000)
	change := telemetry.Change{Resource: "Fn", Action: telemetry.Update, Edits: []telemetry.Edit{{New: long}}}
	plan := Plan{Changes: slices.Repeat([]telemetry.Change{change}, 50)}
	plan.Changes[49].Permissions = []telemetry.Edit{{New: "Allow iam:* on *"}}
	got := written(t, func(w io.Writer) error { return WritePlanMarkdown(w, plan) })
	whole := strings.Count(got, long)
	if len(got) > 65_536 || !strings.Contains(got, fmt.Sprint(50-whole, " more entries")) {
		t.Errorf("%d bytes with %d whole values; want at most 65,536, and a count of the others", len(got), whole)
	}
	if !strings.Contains(got, "iam:*") {
		t.Error("the permission was left out")
	}
}
