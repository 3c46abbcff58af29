package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"skiff/telemetry"
)

// workUntilInterrupted cancels the work at a first signal, and abandons it at a second.
func (r *run) workUntilInterrupted(ctx context.Context) (telemetry.Result, error) {
	signal.Notify(r.signals, os.Interrupt, syscall.SIGTERM)
	defer signal.Stop(r.signals)

	var (
		result telemetry.Result
		err    error
		done   = make(chan struct{})
	)
	go func() {
		defer close(done)
		result, err = r.work(ctx)
	}()
	select {
	case <-done:
		return result, err
	case <-r.signals:
	}
	firstSignal := time.Now()
	running := r.terminal.Running()
	r.stop(nil)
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
			if time.Since(firstSignal) >= r.repeatWindow {
				return telemetry.Result{}, interrupted(r.terminal.Running())
			}
		}
	}
}

func interrupted(running []string) error {
	if len(running) == 0 {
		return errors.New("interrupted")
	}
	list := strings.Join(running, "\n")
	return fmt.Errorf("interrupted; the next sync takes up what may still be running in AWS:\n%s", list)
}
