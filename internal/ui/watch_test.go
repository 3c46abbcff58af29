package ui

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/mattn/go-runewidth"
	"pgregory.net/rapid"

	"skiff/telemetry"
)

func TestAWatchAsItIsShown(t *testing.T) {
	saved, err := filepath.Abs("app.py")
	if err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	terminal := New(&out, Options{})
	terminal.Watch(false)
	first := map[string]string{"Arn": "arn", "Url": "one"}
	run := &telemetry.Invocation{
		Logs:         "hello\n",
		Version:      "7",
		Duration:     1520 * time.Microsecond,
		InitDuration: 90 * time.Millisecond,
		MemoryUsedMB: 39,
		MemorySizeMB: 128,
	}
	for _, e := range []telemetry.Event{
		{Type: telemetry.RoundEnd, Result: &telemetry.Result{Outputs: first}},
		{Type: telemetry.Watching},
		{Type: telemetry.RoundEnd, Error: "bad", Saves: &telemetry.Saves{Files: []string{saved, "other"}}},
		{Type: telemetry.RoundEnd, Result: &telemetry.Result{}},
		{
			Type:   telemetry.RoundEnd,
			Result: &telemetry.Result{Deployed: true, Outputs: first},
			Saves:  &telemetry.Saves{Files: []string{saved}},
		},
		{Type: telemetry.RoundEnd, Result: &telemetry.Result{Outputs: map[string]string{"Arn": "arn", "Url": "two"}}},
		{Type: telemetry.Watching},
		{Type: telemetry.InvokeEnd, Resource: "Fn", Status: telemetry.Failed, Error: "Fn: KeyError", Invocation: run},
	} {
		e.Time = time.Date(2026, 1, 31, 14, 3, 7, 0, time.UTC)
		terminal.Show(e)
	}
	const want = `Outputs
  Arn: arn
  Url: one
14:03:07 Up to date (0.00s)
Watching for changes; Ctrl-C stops
14:03:07 app.py and 1 more: Failed
error: bad
14:03:07 Up to date (0.00s)
14:03:07 app.py: Deployed (0.00s)
Outputs
  Url: two
14:03:07 Up to date (0.00s)
Fn | hello
Fn: failed in 1.5 ms, cold start 90.0 ms, 39 of 128 MB, version 7 (0.00s)
error: Fn: KeyError
`
	if diff := cmp.Diff(want, out.String()); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func TestADeployKeepsItsRowsPastARound(t *testing.T) {
	terminal := New(new(strings.Builder), Options{})
	events := telemetry.NewStream(terminal.Show)
	rowsAfterARound := func() int {
		events.Emit(telemetry.Event{Type: telemetry.StackEvent, Resource: "Q", Status: "CREATE_IN_PROGRESS"})
		events.Emit(roundEnd(telemetry.Result{}))
		return len(terminal.tasks)
	}
	endDeploy := events.Start(telemetry.InfraSyncExecute, "")
	during := rowsAfterARound()
	endDeploy("", nil)
	if after := rowsAfterARound(); during != 2 || after != 0 {
		t.Errorf("%d rows during the deploy and %d after it, want 2 and 0", during, after)
	}
}

func TestLogEntries(t *testing.T) {
	for message, want := range map[string]string{
		`{"timestamp": "t", "n": [1, 2], "message": "hi", "level": "INFO", "id": "x"}`: "INFO hi id=x n=[1,2]",
		`{"message": {"a": 1}, "note": "two words"}`:                                   `message={"a":1} note="two words"`,
		`{"errorType": "E", "stackTrace": ["  a\n"]}`:                                  "errorType=E\n  a",
		`{"message": "\u001b[2J", "timestamp": 1e100}`:                                 `\x1b[2J timestamp=1e100`,
		`{}`:       `{}`,
		`null`:     `null`,
		`{"cut": `: `{"cut": `,
	} {
		const label = "2020-01-31 14:03:07.000 Fn | "
		lines := printer{}.logEntry(time.Date(2020, 1, 31, 14, 3, 7, 0, time.UTC), "Fn", message)
		if got := strings.Join(lines, "\n"); got != label+strings.ReplaceAll(want, "\n", "\n"+label) {
			t.Errorf("%s is shown as %q, want %q", message, got, want)
		}
	}
}

func TestWrappingKeepsWordsWhole(t *testing.T) {
	word := rapid.SampledFrom([]string{"", "a", "re-run", "日本語", "\x1b[31merror:\x1b[0m", "https://example.com/a-path"})
	rapid.Check(t, func(t *rapid.T) {
		line := strings.Join(rapid.SliceOf(word).Draw(t, "words"), " ")
		width := rapid.IntRange(1, 60).Draw(t, "width")
		wrapped := wrap(line, width)
		if !slices.Equal(strings.Fields(wrapped), strings.Fields(line)) {
			t.Fatalf("the words changed: %q", wrapped)
		}
		for row := range strings.SplitSeq(withoutColors(wrapped), "\n") {
			if runewidth.StringWidth(row) > width && strings.Contains(row, " ") {
				t.Fatalf("the terminal would have to fold %q", row)
			}
		}
		fits := runewidth.StringWidth(withoutColors(line)) <= width
		if fits && wrapped != strings.TrimRight(line, " ") {
			t.Fatalf("a line that fits became %q", wrapped)
		}
	})
}
