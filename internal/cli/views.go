package cli

import (
	"errors"
	"os"
	"sync"
	"time"

	"skiff/internal/ui"
	"skiff/telemetry"
)

// views are where the events of a run go. They are safe for concurrent use, and
// drop what comes after the end, since work that was abandoned still runs.
type views struct {
	terminal   *ui.Terminal
	closeTrace func() error

	mu        sync.Mutex
	observers []telemetry.Sink
	records   []telemetry.Sink // for programs: the JSON stream and the trace
	lastRound telemetry.Event  // of a watch
}

// openViews returns views that are usable even if there is an error.
func (c *console) openViews(s *settings, stdoutIsTaken bool) (*views, error) {
	v := &views{closeTrace: func() error { return nil }}
	human := c.stdout
	if s.output == "json" {
		v.records = append(v.records, telemetry.JSON(c.stdout))
	}
	if s.output == "json" || stdoutIsTaken {
		human = c.stderr
	}
	v.terminal = ui.New(human, ui.Options{Quiet: s.quiet, Debug: s.debug, Alerts: c.stderr})
	if s.trace == "" {
		return v, nil
	}
	file, err := os.Create(s.trace)
	if err != nil {
		return v, about("--trace", err)
	}
	trace, finish := telemetry.Trace(file)
	v.records = append(v.records, trace)
	v.closeTrace = func() error { return about("--trace", errors.Join(finish(), file.Close())) }
	return v, nil
}

// observe adds a sink that sees each event before any view does.
func (v *views) observe(sink telemetry.Sink) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.observers = append(v.observers, sink)
}

// show is the sink for every view.
func (v *views) show(e telemetry.Event) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if e.Type == telemetry.RoundEnd {
		v.lastRound = e
	}
	send(e, v.observers)
	v.terminal.Show(e)
	send(e, v.records)
}

// record is the sink for events that a command words for people itself.
func (v *views) record(e telemetry.Event) {
	v.mu.Lock()
	defer v.mu.Unlock()
	send(e, v.records)
}

// end gives programs the last event of a run that ended with err, and people its failure.
func (v *views) end(began time.Time, result telemetry.Result, err error) error {
	v.mu.Lock()
	defer v.mu.Unlock()
	last := roundEnd(began, result)
	var failure error
	if failed(err) {
		failure = err
		last.Error = err.Error()
	}
	v.terminal.Close(failure)
	if errors.Is(err, errStopped) {
		last = watchEnd(began, v.lastRound)
	}
	send(last, v.records)
	v.observers = nil
	v.records = nil
	return v.closeTrace()
}

// watchEnd returns the last event of a watch that was stopped. It tells how the
// last round left the stack, but not what that round did, which was told once.
func watchEnd(began time.Time, round telemetry.Event) telemetry.Event {
	var result telemetry.Result
	switch {
	case round.Result != nil:
		result = telemetry.Result{Left: round.Result.Left, Lagging: round.Result.Lagging, Outputs: round.Result.Outputs}
	case round.Error == "":
		result.Left = []telemetry.Reason{{What: "everything, since the watch was stopped before a round had ended"}}
	}
	end := roundEnd(began, result)
	end.Stack = round.Stack
	end.Error = round.Error
	return end
}

func send(e telemetry.Event, sinks []telemetry.Sink) {
	for _, sink := range sinks {
		sink(e)
	}
}

func roundEnd(began time.Time, result telemetry.Result) telemetry.Event {
	return telemetry.Event{Type: telemetry.RoundEnd, Time: time.Now(), Duration: time.Since(began), Result: &result}
}
