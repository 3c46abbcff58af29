package ui

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"skiff/telemetry"
)

func flowEnd(name, resource, message, err string, took time.Duration) telemetry.Event {
	return telemetry.Event{
		Type:     telemetry.SyncFlowEnd,
		Name:     name,
		Resource: resource,
		Message:  message,
		Error:    err,
		Duration: took,
	}
}

func roundEnd(result telemetry.Result) telemetry.Event {
	return telemetry.Event{Type: telemetry.RoundEnd, Result: &result, Duration: 80 * time.Millisecond}
}

func TestLines(t *testing.T) {
	target := &telemetry.Target{Stack: "app", Account: "123456789012", Region: "us-east-1"}
	timeout := &telemetry.Reason{Resource: "Orders/Api", What: "Timeout", Old: "3", New: "10"}
	left := []telemetry.Reason{{Resource: "Fn", What: "code"}}
	outputs := map[string]string{"Url": "https://example.com", "Arn": "arn"}
	for _, test := range []struct {
		event telemetry.Event
		from  level
		want  string
	}{
		{
			telemetry.Event{Type: telemetry.TargetKnown, Target: target},
			normal,
			"Stack app in account 123456789012, us-east-1\n",
		},
		{telemetry.Event{Type: telemetry.DeployReason, Reason: timeout}, normal, "deploy: Orders/Api: Timeout 3 → 10\n"},
		{telemetry.Event{Type: telemetry.SyncFlowStart, Name: telemetry.InfraSyncExecute}, normal, "Deploying\n"},
		{
			telemetry.Event{Type: telemetry.StackEvent, Resource: "Child/Q", Status: "CREATE_FAILED", Message: "taken"},
			normal,
			"  Child/Q CREATE_FAILED taken\n",
		},
		{flowEnd("Function", "Fn", "code updated", "", 80*time.Millisecond), normal, "Fn: code updated (0.08s)\n"},
		{flowEnd("Function", "Fn", "", "a long story", 90*time.Second), normal, "Fn: failed (1m30s)\n"},
		{flowEnd(telemetry.Build, "Fn", "", "", 1200*time.Millisecond), normal, "Fn: built (1.2s)\n"},
		{flowEnd(telemetry.Build, "Fn", "", "", 200*time.Millisecond), debug, "Fn: built (0.2s)\n"},
		{flowEnd(telemetry.Build, "Fn", "", "a long story", 0), normal, "Fn: build failed (0.00s)\n"},
		{flowEnd(telemetry.Call, "s3:GetObject", "", "404", 0), debug, "debug: Call s3:GetObject: 404 (0.00s)\n"},
		{telemetry.Event{Type: telemetry.Log, Resource: "Fn", Message: "one\rtwo\n"}, normal, "Fn | one\nFn | two\n"},
		{telemetry.Event{Type: telemetry.Notice, Message: "Watching"}, normal, "Watching\n"},
		{telemetry.Event{Type: telemetry.Warning, Resource: "Fn", Message: "drift"}, quiet, "warning: Fn: drift\n"},
		{roundEnd(telemetry.Result{Outputs: outputs}), normal, "Up to date (0.08s)\n"},
		{roundEnd(telemetry.Result{Synced: []string{"A"}}), normal, "Synced 1 resource (0.08s)\n"},
		{roundEnd(telemetry.Result{Synced: []string{"A", "B"}}), normal, "Synced 2 resources (0.08s)\n"},
		{
			roundEnd(telemetry.Result{Deployed: true, Outputs: outputs}),
			normal,
			"Outputs\n  Arn: arn\n  Url: https://example.com\nDeployed (0.08s)\n",
		},
		{
			telemetry.Event{Type: telemetry.RoundEnd, Error: "one\ntwo", Result: &telemetry.Result{Left: left}},
			quiet,
			"left out: Fn: code\nerror: one\n  two\n",
		},
	} {
		for l, options := range map[level]Options{quiet: {Quiet: true}, normal: {}, debug: {Debug: true}} {
			var out strings.Builder
			New(&out, options).Show(test.event)
			want := test.want
			if l < test.from {
				want = ""
			}
			if out.String() != want {
				t.Errorf("with %+v: got %q, want %q", options, &out, want)
			}
		}
	}
}

func TestWorkLeftOutIsNotUpToDate(t *testing.T) {
	var out strings.Builder
	New(&out, Options{}).Show(roundEnd(telemetry.Result{Left: []telemetry.Reason{{What: "a deploy"}}}))
	if want := "left out: a deploy\nNothing synced (0.08s)\n"; out.String() != want {
		t.Errorf("got %q, want %q", &out, want)
	}
}

func TestNoFieldReachesTheTerminalUncleaned(t *testing.T) {
	const bad = "x\x1b]0;title\a\u202e\nforged"
	reason := telemetry.Reason{Resource: bad, What: bad, Old: bad, New: bad}
	result := &telemetry.Result{Deployed: true, Left: []telemetry.Reason{reason}, Outputs: map[string]string{bad: bad}}
	var out strings.Builder
	terminal := New(&out, Options{Debug: true})
	terminal.Watch(false)
	for _, kind := range []telemetry.Type{
		telemetry.TargetKnown, telemetry.SyncFlowStart, telemetry.SyncFlowEnd, telemetry.DeployReason,
		telemetry.StackEvent, telemetry.Log, telemetry.Notice, telemetry.Warning, telemetry.RoundEnd, telemetry.InvokeEnd,
	} {
		for _, name := range []string{bad, telemetry.Build, telemetry.InfraSyncExecute} {
			for _, err := range []string{"", bad} {
				terminal.Show(telemetry.Event{
					Type: kind, Name: name, Resource: bad, Status: bad, Message: bad, Error: err, Reason: &reason,
					Target:     &telemetry.Target{Stack: bad, Account: bad, Region: bad},
					Result:     result,
					Saves:      &telemetry.Saves{Files: []string{bad}},
					Invocation: &telemetry.Invocation{Logs: bad, Version: bad},
				})
			}
		}
	}
	if got := out.String(); strings.ContainsAny(got, "\x1b\a\u202e") || strings.Contains(got, "\nforged") {
		t.Errorf("unsafe output: %q", got)
	}
}

func TestClean(t *testing.T) {
	for text, want := range map[string]string{
		"plain\ttext → 日本":           "plain\ttext → 日本",
		"\x1b[1;31mred\x1b[0m":       "red",
		"\x1b[2J\u009b\x00\x7f":      `\x1b[2J\u009b\x00\x7f`,
		"a\u202eb\u2028c":            `a\u202eb\u2028c`,
		"bad \x9b byte":              "bad \ufffd byte",
		"one\r\ntwo\rUp to date\n\n": "one\n  two\n  Up to date",
	} {
		if got := Clean(text); got != want {
			t.Errorf("Clean(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestReasonIsAColouredDiff(t *testing.T) {
	got := style{colored: true}.reasonLines("", telemetry.Reason{What: "Timeout", Old: "3", New: "10"})[0]
	if want := " Timeout \x1b[31m3\x1b[0m → \x1b[32m10\x1b[0m"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestRunning(t *testing.T) {
	terminal := New(new(strings.Builder), Options{Quiet: true})
	events := telemetry.NewStream(terminal.Show)
	endDeploy := events.Start(telemetry.InfraSyncExecute, "")
	events.Emit(telemetry.Event{Type: telemetry.StackEvent, Resource: "Q", Status: "CREATE_IN_PROGRESS"})
	events.Start(telemetry.Build, "A")("", nil)
	endB := events.Start("Function", "B")
	endUpload := events.Start(telemetry.Upload, "C")
	if got, want := terminal.Running(), []string{"deploying", "B: syncing"}; !slices.Equal(got, want) {
		t.Errorf("Running() = %q, want %q", got, want)
	}
	endDeploy("", nil)
	endB("", nil)
	endUpload("", nil)
	if len(terminal.tasks) > 0 {
		t.Errorf("tasks left, which would tick for ever: %v", terminal.tasks)
	}
}

func TestPauseHoldsLinesBack(t *testing.T) {
	var out strings.Builder
	terminal := New(&out, Options{})
	events := telemetry.NewStream(terminal.Show)
	resume := terminal.Pause()
	events.Noticef("held")
	out.WriteString("prompt\n")
	resume()
	terminal.Pause()
	events.Noticef("held until the end")
	terminal.Close(errors.New("the end"))
	events.Noticef("too late")
	if diff := cmp.Diff("prompt\nheld\nheld until the end\nerror: the end\n", out.String()); diff != "" {
		t.Errorf("output (-want +got):\n%s", diff)
	}
}
