package ui

import (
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
	deploy := []telemetry.Reason{{Resource: "Fn", What: "Description", Old: "a|b\n@team", New: "`<b>`"}}
	code := []telemetry.Reason{{Resource: "Fn", What: "code"}}
	const header = "| Resource | Change | Old | New |\n|---|---|---|---|\n"
	for _, test := range []struct {
		write func(w io.Writer) error
		want  string
	}{
		{func(w io.Writer) error { return WritePlan(w, nil, nil, nil) }, "Nothing to do\n"},
		{func(w io.Writer) error { return WritePlan(w, deploy, code, code) },
			"deploy: Fn: Description a|b @team → `<b>`\npush: Fn: code\nleft out: Fn: code\n"},
		{func(w io.Writer) error { return WritePlanMarkdown(w, "app", nil, nil, nil) }, "### Plan for `app`\n\nNothing to do.\n"},
		{func(w io.Writer) error { return WritePlanMarkdown(w, "app", deploy, nil, code) },
			"### Plan for `app`\n\n**Deploy** (1)\n\n" + header + "| `Fn` | `Description` | `a\\|b @team` | `` `<b>` `` |\n" +
				"\n**Left out** (1)\n\n" + header + "| `Fn` | `code` |  |  |\n"},
		{func(w io.Writer) error { return WriteOutputs(w, nil) }, "The stack has no outputs\n"},
		{func(w io.Writer) error {
			return WriteOutputs(w, []Output{{"Url", "日本語", "two\nlines"}, {"Queue", "q", ""}})
		},
			"Key    Value   Description\nUrl    日本語  two lines\nQueue  q\n"},
	} {
		if diff := cmp.Diff(test.want, written(t, test.write)); diff != "" {
			t.Errorf("output (-want +got):\n%s", diff)
		}
	}
}

func TestMarkdownFitsAComment(t *testing.T) {
	long := strings.Repeat("`", 2*maxCellRunes)
	reasons := slices.Repeat([]telemetry.Reason{{Resource: long, What: long, Old: long, New: long}}, 50)
	got := written(t, func(w io.Writer) error { return WritePlanMarkdown(w, long, reasons, reasons, reasons) })
	if len(got) > 65_536 || strings.Count(got, " more; ") != 3 {
		t.Errorf("%d bytes, want at most 65,536 and a count of what each table omits", len(got))
	}
}
