package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"skiff/internal/ui"
	"skiff/telemetry"
)

// A run is one command at work, with its settings and the views of its events.
type run struct {
	*console
	line     *commandLine
	settings *settings // as first read; a watch reads them again

	events   *telemetry.Stream
	terminal *ui.Terminal
	// syncing has the terminal show the reasons and the result of each round.
	// Other commands word their own.
	syncing bool
	// onRound, if set, sees the end of each round of a watch, and takes the
	// place of the run's own end. It must not emit events.
	onRound func(telemetry.Event)
	// onDecline, if set, ends a watch, which would else ask again and again.
	onDecline func()

	cloud connection
}

// execute runs a command. Whatever becomes of it, the events end with a RoundEnd.
func (c *console) execute(ctx context.Context, line *commandLine) error {
	began := time.Now()
	s, err := line.load()
	r := &run{console: c, line: line, settings: s}
	closeViews, viewErr := r.openViews()

	var result telemetry.Result
	if err = cmp.Or(err, viewErr); err == nil {
		result, err = r.interruptible(ctx, r.work)
	}
	end := telemetry.Event{Type: telemetry.RoundEnd, Duration: time.Since(began), Result: &result}
	switch {
	case errors.Is(err, errDeclined) && !r.syncing:
		r.events.Noticef("Declined; the stack is as it was")
	case errors.Is(err, errDeclined):
		result.Left = append(result.Left, telemetry.Reason{What: "everything, since the question was declined"})
	case failed(err):
		end.Error, err = err.Error(), shownError{err}
	}
	if r.onRound == nil || err != nil {
		r.events.Emit(end)
	}
	if closeErr := closeViews(); closeErr != nil && !failed(err) {
		return closeErr
	}
	return err
}

func (r *run) work(ctx context.Context) (result telemetry.Result, err error) {
	defer func() { err = errors.Join(err, r.cloud.close()) }()
	if !r.settings.saveParams {
		r.warn(r.settings)
	} else if err := r.save(); err != nil {
		return result, err
	}
	return r.line.command.run(ctx, r)
}

func (r *run) warn(s *settings) {
	for _, warning := range s.warnings {
		r.events.Warnf("%s", warning)
	}
}

// openViews makes the stream of events. It is usable even if there is an error.
func (r *run) openViews() (closeViews func() error, err error) {
	s, document := r.settings, r.line.command.document
	sinks := []telemetry.Sink{r.show}
	human := r.stdout
	if s.output == "json" {
		sinks = append(sinks, telemetry.JSON(r.stdout))
	}
	if s.output == "json" || document != nil && document(s) {
		human = r.stderr
	}
	r.terminal = ui.New(human, ui.Options{Quiet: s.quiet, Debug: s.debug})

	closeTrace := func() error { return nil }
	if s.trace != "" {
		if sink, finish, traceErr := openTrace(s.trace); traceErr != nil {
			err = traceErr
		} else {
			sinks, closeTrace = append(sinks, sink), finish
		}
	}
	r.events = telemetry.NewStream(sinks...)
	return func() error {
		r.terminal.Close()
		return about("--trace", closeTrace())
	}, about("--trace", err)
}

// about names the subject of an error, if there is one.
func about(subject string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", subject, err)
}

// show is the sink for people.
func (r *run) show(e telemetry.Event) {
	end := e.Type == telemetry.RoundEnd
	if end && r.onRound != nil {
		r.onRound(e)
	}
	switch {
	case e.Type == telemetry.Warning, end && e.Error != "":
		r.alert(e)
	case r.syncing || !end && e.Type != telemetry.DeployReason:
		r.terminal.Show(e)
	}
}

// alert shows an event on stderr, clear of the progress.
func (r *run) alert(e telemetry.Event) {
	defer r.terminal.Pause()()
	alerts := ui.New(r.stderr, ui.Options{Quiet: true})
	alerts.Show(e)
	alerts.Close()
}

// interruptible cancels the work at a first signal, and abandons it at a second.
func (r *run) interruptible(ctx context.Context, work func(context.Context) (telemetry.Result, error)) (telemetry.Result, error) {
	signal.Notify(r.signals, os.Interrupt, syscall.SIGTERM)
	defer signal.Stop(r.signals)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	var (
		result telemetry.Result
		err    error
		done   = make(chan struct{})
	)
	go func() {
		defer close(done)
		result, err = work(ctx)
	}()
	select {
	case <-done:
		return result, err
	case <-r.signals:
	}
	first, running := time.Now(), r.terminal.Running()
	cancel()
	if len(running) > 0 {
		r.events.Noticef("Stopping; press Ctrl-C again to leave at once")
	}
	for {
		select {
		case <-done:
			if errors.Is(err, context.Canceled) {
				return result, interrupted(running)
			}
			return result, err
		case <-r.signals:
			if time.Since(first) >= r.echo {
				return telemetry.Result{}, interrupted(r.terminal.Running())
			}
		}
	}
}

func interrupted(running []string) error {
	if len(running) == 0 {
		return errors.New("interrupted")
	}
	return fmt.Errorf("interrupted; the next sync takes up what may still be running in AWS:\n%s", strings.Join(running, "\n"))
}
