package flow

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"

	"skiff/internal/state"
)

// A journal is a record, and the order in which things happened.
type journal struct {
	mu     sync.Mutex
	record state.Record
	lines  []string
	err    error // of every write
}

func (j *journal) note(line string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.lines = append(j.lines, line)
}

func (j *journal) Update(_ context.Context, edit func(*state.Record)) error {
	j.note("write")
	j.mu.Lock()
	defer j.mu.Unlock()
	edit(&j.record)
	return j.err
}

// step returns one that fails if its path starts with "bad".
func (j *journal) step(path string, stage Stage, after ...string) Step {
	return Step{
		Path:   path,
		Type:   "T",
		Action: "do",
		Stage:  stage,
		After:  after,
		Run: func(context.Context, Save) (string, error) {
			j.note(path)
			if strings.HasPrefix(path, "bad") {
				return "", errors.New("broken")
			}
			return "", nil
		},
	}
}

func (j *journal) run(t *testing.T, steps ...Step) (Result, error) {
	return Runner{Record: j, Limit: 4}.Run(t.Context(), steps)
}

func TestAFailureStopsOnlyItsDependents(t *testing.T) {
	j := &journal{}
	result, err := j.run(
		t,
		j.step("bad", Change),
		j.step("user", Change, "bad"),
		j.step("other", Change),
		j.step("old", Remove),
	)
	const notRun = " (T): do: not run, since a step before it failed"
	if want := "bad (T): do: broken\nuser" + notRun + "\nold" + notRun; err == nil || err.Error() != want {
		t.Errorf("got %v, want %s", err, want)
	}
	if !slices.Equal(result.Changed, []string{"other"}) || len(result.Failed) != 3 {
		t.Errorf("got %+v", result)
	}
}

func TestIntentsComeFirstAndStagesInOrder(t *testing.T) {
	j := &journal{}
	steps := []Step{j.step("role", Grant), j.step("layer", Change), j.step("fn", Change, "layer"), j.step("old", Remove)}
	steps[0].Intent = state.Mark([]string{"Policies.new"}, nil)
	steps[3].Intent = state.Mark([]string{"Policies.old"}, nil)
	if _, err := j.run(t, steps...); err != nil {
		t.Fatal(err)
	}
	if want := []string{
		"write",
		"role",
		"layer",
		"fn",
		"old",
	}; !slices.Equal(j.lines, want) ||
		len(j.record.Swapped) != 2 {
		t.Errorf("got %q and %v, want %q", j.lines, j.record.Swapped, want)
	}
}

func TestNothingRunsUnlessItsIntentIsOnRecord(t *testing.T) {
	j := &journal{err: errors.New("denied")}
	step := j.step("role", Change)
	step.Intent = state.Mark([]string{"Timeout"}, nil)
	if result, err := j.run(t, step); err == nil || !result.Failed["role"] || slices.Contains(j.lines, "role") {
		t.Errorf("got %q, %v", j.lines, err)
	}
}
