package sync

import (
	"os"
	"slices"
	"sync/atomic"

	"skiff/telemetry"
)

// A reporter emits the events that end a watch's rounds.
type reporter struct {
	events *telemetry.Stream
	ended  atomic.Bool // a round, since the last Watching event
}

func (r *reporter) Failed(err error, saved []string) {
	r.roundEnd(telemetry.Event{Type: telemetry.RoundEnd, Error: err.Error()}, saved)
}

func (r *reporter) Idle() {
	if r.ended.Swap(false) {
		r.events.Emit(telemetry.Event{Type: telemetry.Watching})
	}
}

func (r *reporter) roundEnd(event telemetry.Event, saved []string) {
	saved = slices.Compact(slices.Sorted(slices.Values(saved)))
	// An editor may save by way of a file that is gone by now.
	files := slices.DeleteFunc(slices.Clone(saved), func(path string) bool {
		info, err := os.Stat(path)
		return err != nil || info.IsDir()
	})
	if len(files) == 0 {
		files = saved
	}
	if len(files) > 0 {
		event.Saves = &telemetry.Saves{Files: files}
	}
	r.events.Emit(event)
	r.ended.Store(true)
}
