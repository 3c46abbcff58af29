package cli

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"skiff/internal/invoke"
	"skiff/telemetry"
)

func TestEventFilesAsTheyAreSaved(t *testing.T) {
	inProject(t, files{
		"bom":   "\ufeff[1]",
		"utf16": "\xff\xfe[\x001\x00]\x00",
		"empty": "",
		"huge":  strings.Repeat(" ", invoke.MaxEvent) + "1",
	})
	for file, want := range map[string]string{
		"bom":   "[1]",
		"utf16": "[1]",
		"empty": "line 1: the event is not valid JSON",
		"huge":  "larger than 6 MB",
		".":     "not a regular file",
	} {
		var got string
		newUser("").with(t, invokeCommand(), []string{"--event-file", file}, func(ctx context.Context, r *run) error {
			request, err := r.request(ctx)
			got = request.Event
			if err != nil {
				got = err.Error()
			}
			return nil
		})
		if !strings.Contains(got, want) || strings.Contains(got, "\ufeff") {
			t.Errorf("%s gives %.100q, want %q", file, got, want)
		}
	}
}

func TestWhichRoundsAreFollowedByARun(t *testing.T) {
	v := newInvoker(t.Context(), nil, "Fn", invoke.Request{})
	var now time.Time
	round := func(result telemetry.Result, files ...string) telemetry.Event {
		end := telemetry.Event{Type: telemetry.RoundEnd, Result: &result}
		if files != nil {
			end.Saves = &telemetry.Saves{Files: files}
		}
		return end
	}
	slowRound := round(telemetry.Result{})
	slowRound.Duration = time.Minute
	failure := telemetry.Event{Type: telemetry.RoundEnd, Error: "bad build"}
	deploy := telemetry.Event{Type: telemetry.DeployReason, Reason: &telemetry.Reason{Resource: "Fn", What: "Role"}}
	deployEnd := telemetry.Event{Type: telemetry.SyncFlowEnd, Name: telemetry.InfraSyncExecute}
	deployed := round(telemetry.Result{Deployed: true})
	for _, step := range []struct {
		story  string
		events []telemetry.Event
		want   string // the work that is left, if a run is due
	}{
		{"a build fails during a round", []telemetry.Event{failure, slowRound}, "none"},
		{"it is mended", []telemetry.Event{round(telemetry.Result{})}, "[]"},
		{"a deploy overtakes a round", []telemetry.Event{round(telemetry.Result{}), deploy}, "none"},
		{"a save beside the deploy", []telemetry.Event{round(telemetry.Result{}, "event")}, "[Fn: Role]"},
		{"the deploy ends", []telemetry.Event{deployEnd, deployed}, "[]"},
		{"a swap", []telemetry.Event{round(telemetry.Result{Lagging: true}, "template")}, "[]"},
		{"the stack catches up", []telemetry.Event{deploy, deployEnd, deployed}, "none"},
	} {
		for _, e := range step.events {
			now = now.Add(time.Second)
			e.Time = now
			v.see(e)
		}
		wantEqual(t, 0, len(v.due))
		v.see(telemetry.Event{Type: telemetry.Watching})
		got := "none"
		if len(v.due) > 0 {
			got = fmt.Sprint((<-v.due).left)
		}
		if got != step.want {
			t.Errorf("%s: got %s, want %s", step.story, got, step.want)
		}
	}
}

func TestAFailedRoundEndsTheWaitForAReply(t *testing.T) {
	v := newInvoker(t.Context(), nil, "Fn", invoke.Request{})
	v.see(telemetry.Event{Type: telemetry.RoundEnd, Result: &telemetry.Result{}})
	v.see(telemetry.Event{Type: telemetry.Watching})
	running := <-v.due
	wantEqual(t, true, running.ctx.Err() == nil)
	v.see(telemetry.Event{Type: telemetry.RoundEnd, Error: "bad build"})
	wantEqual(t, false, running.ctx.Err() == nil)
}
