package sync

import (
	"sync"

	"skiff/telemetry"
)

// onceEach remembers what has been said, so that no later round or attempt repeats it.
type onceEach struct{ said sync.Map }

func (o *onceEach) isNew(text string) bool {
	_, repeated := o.said.LoadOrStore(text, true)
	return !repeated
}

func (e *Executor) warn(message string) {
	if e.said.isNew(message) {
		e.events.Warnf("%s", message)
	}
}

// tell passes on what a decision noticed, beside its work.
func (e *Executor) tell(d *decision) {
	for _, note := range d.notes {
		e.warn(note.String())
	}
}

func (e *Executor) announce(target telemetry.Target) {
	if e.said.isNew(string(telemetry.TargetKnown)) {
		e.events.Emit(telemetry.Event{Type: telemetry.TargetKnown, Target: &target})
	}
}
