package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"skiff/internal/app"
	"skiff/telemetry"
)

// A run is one command at work, with its settings and the views of its events.
type run struct {
	*console
	*views
	line     *commandLine
	settings *settings // as first read; a watch reads them again
	events   *telemetry.Stream
	began    time.Time
	stop     context.CancelCauseFunc // ends the context of the work

	cloud  cloud
	cdk    cdkSession
	shared func() *app.Shared // by the stacks of an app, for as long as the run lasts
	warned sync.Map
}

// execute runs a command. Whatever becomes of it, the events end with a RoundEnd.
func (c *console) execute(ctx context.Context, line *commandLine) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	began := time.Now()
	s, loadErr := line.load()
	document := line.command.document
	v, viewErr := c.openViews(s, document != nil && document(s))
	r := &run{
		console:  c,
		views:    v,
		line:     line,
		settings: s,
		events:   telemetry.NewStream(v.show),
		began:    began,
		stop:     stop,
		shared:   sync.OnceValue(s.newShared),
	}

	var result telemetry.Result
	err := cmp.Or(loadErr, viewErr)
	if err == nil {
		result, err = r.workUntilInterrupted(ctx)
	}
	if errors.Is(err, errDeclined) {
		r.events.Noticef("Declined; the stack is as it was")
	}
	closeErr := v.end(began, result, err)
	if failed(err) {
		return shownError{err}
	}
	return cmp.Or(closeErr, err)
}

func (r *run) work(ctx context.Context) (telemetry.Result, error) {
	if r.settings.saveParams {
		if err := r.save(); err != nil {
			return telemetry.Result{}, err
		}
	} else {
		for _, warning := range r.settings.warnings {
			r.events.Warnf("%s", warning)
		}
	}
	result, err := r.line.command.run(ctx, r)
	closeErr := r.cloud.close()
	if failed(err) {
		return result, errors.Join(err, closeErr)
	}
	return result, cmp.Or(closeErr, err)
}

// about names the subject of an error, if there are both.
func about(subject string, err error) error {
	if err == nil || subject == "" {
		return err
	}
	return fmt.Errorf("%s: %w", subject, err)
}
