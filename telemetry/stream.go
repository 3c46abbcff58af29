package telemetry

import (
	"fmt"
	"sync"
	"time"
)

// A Sink receives events, one at a time and in order. It must not emit any.
type Sink func(Event)

// A Stream stamps events and hands them to its sinks. It is safe for
// concurrent use, and a nil Stream drops everything.
type Stream struct {
	mu     sync.Mutex
	sinks  []Sink
	lastID int64

	parent *Stream // gets the events instead, as those of stack
	stack  string
}

// NewStream returns a stream that feeds sinks.
func NewStream(sinks ...Sink) *Stream {
	return &Stream{sinks: sinks}
}

// For returns a stream that passes events on to s as those of one stack of an app.
func (s *Stream) For(stack string) *Stream {
	if s == nil {
		return nil
	}
	return &Stream{parent: s, stack: stack}
}

// Emit sends an event, stamped with the present time unless it has one.
func (s *Stream) Emit(event Event) {
	if s != nil {
		s.emit(event)
	}
}

func (s *Stream) emit(event Event) Event {
	if s.parent != nil {
		event.Stack = s.stack
		return s.parent.emit(event)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if event.Time.IsZero() {
		event.Time = time.Now()
	}
	if event.Type == SyncFlowStart {
		s.lastID++
		event.FlowID = s.lastID
	}
	for _, sink := range s.sinks {
		sink(event)
	}
	return event
}

// Start emits the start of a flow, and returns the function that emits its end.
func (s *Stream) Start(name, resource string) (end func(message string, err error)) {
	if s == nil {
		return func(string, error) {}
	}
	start := s.emit(Event{Type: SyncFlowStart, Name: name, Resource: resource})
	return func(message string, err error) {
		event := Event{
			Type:     SyncFlowEnd,
			FlowID:   start.FlowID,
			Name:     name,
			Resource: resource,
			Duration: time.Since(start.Time),
		}
		if err != nil {
			event.Error = err.Error()
		} else {
			event.Message = message
		}
		s.emit(event)
	}
}

// Noticef emits a Notice.
func (s *Stream) Noticef(format string, args ...any) {
	s.Emit(Event{Type: Notice, Message: fmt.Sprintf(format, args...)})
}

// Warnf emits a Warning.
func (s *Stream) Warnf(format string, args ...any) {
	s.Emit(Event{Type: Warning, Message: fmt.Sprintf(format, args...)})
}
