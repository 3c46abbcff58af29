package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"skiff/internal/app"
	"skiff/telemetry"
)

// walk is Walk for the stacks that the run acts on. The others only give their outputs.
func (a *application) walk(ctx context.Context, outputs *board, do func(*member) error) map[string]error {
	return a.Walk(func(s *app.Stack) error {
		m := a.members[s.Key]
		if m.leftOut == "" {
			return do(m)
		}
		began := time.Now()
		err := outputs.postDeployed(ctx, a, m)
		m.end(began, nil, err)
		return err
	})
}

// end tells how one stack's part of a run has ended.
func (m *member) end(began time.Time, result *telemetry.Result, err error) {
	event := telemetry.Event{Type: telemetry.RoundEnd, Duration: time.Since(began), Result: result}
	switch {
	case errors.Is(err, errDeclined), errors.Is(err, context.Canceled): // the run's own end tells
	case err != nil:
		event.Error = err.Error()
		m.events.Emit(event)
	case result != nil:
		m.events.Emit(event)
	}
}

// conclude returns what a walk left out, and an error if it failed anywhere. Each stack has told its own.
func (a *application) conclude(ctx context.Context, errs map[string]error) (left []telemetry.Reason, err error) {
	left = a.leftOut()
	var failures []string
	for _, m := range a.all() {
		switch err := errs[m.Key]; {
		case isFailure(err):
			failures = append(failures, m.Key)
		case err != nil && m.leftOut == "":
			left = append(left, telemetry.Reason{Resource: m.Key, What: err.Error()})
		}
	}
	if len(failures) > 0 {
		err = cmp.Or(ctx.Err(), fmt.Errorf("%d of %d stacks failed: %s", len(failures), len(a.Stacks), list(failures)))
	}
	return left, err
}

// isFailure reports whether a stack went wrong itself.
func isFailure(err error) bool { return failed(err) && !errors.As(err, new(app.Blocked)) }
