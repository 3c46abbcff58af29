package telemetry

import (
	"cmp"
	"encoding/json"
	"io"
	"slices"
	"strings"
	"sync"
)

// Trace returns a sink that writes a timeline in the Trace Event Format, for
// Perfetto or chrome://tracing. Each event is written as it comes, and viewers
// need no closing bracket, so the trace of a killed run still opens.
//
// Calling finish makes the output strict JSON, and reports the first failed
// write. It does not close w. Events that come later are dropped.
func Trace(w io.Writer) (sink Sink, finish func() error) {
	t := &tracer{w: w}
	t.write(`[{"name":"process_name","ph":"M","pid":1,"args":{"name":"skiff"}}`)
	return t.add, t.finish
}

type tracer struct {
	mu       sync.Mutex // finish may be called while events still come
	w        io.Writer
	err      error
	finished bool
	// Viewers need the spans of a thread to nest, which flows do not, so each
	// flow takes the first free lane as its thread. A lane holds its id, or 0.
	lanes []int64
}

const (
	mainThread = 1 // has the events that are not flows
	firstLane  = 2
)

type traceEvent struct {
	Name     string `json:"name"`
	Category string `json:"cat"`
	Phase    string `json:"ph"`
	Micros   int64  `json:"ts"`
	Process  int    `json:"pid"`
	Thread   int    `json:"tid"`
	Args     Event  `json:"args"`
}

func (t *tracer) add(event Event) {
	t.mu.Lock()
	defer t.mu.Unlock()
	kind := cmp.Or(event.Name, string(event.Type))
	out := traceEvent{
		Name:     strings.TrimSpace(kind + " " + event.Resource),
		Category: kind,
		Phase:    "i",
		Micros:   event.Time.UnixMicro(),
		Process:  1,
		Thread:   mainThread,
		Args:     event,
	}
	switch event.Type {
	case Log: // not part of the run, and may be from long before it
		return
	case InvokeEnd: // a reply is the user's data, and may be megabytes
		out.Args.Invocation = nil
	case SyncFlowStart:
		lane := slices.Index(t.lanes, 0)
		if lane < 0 {
			lane = len(t.lanes)
			t.lanes = append(t.lanes, 0)
		}
		t.lanes[lane] = event.FlowID
		out.Phase = "B"
		out.Thread = firstLane + lane
	case SyncFlowEnd:
		if lane := slices.Index(t.lanes, event.FlowID); lane >= 0 {
			t.lanes[lane] = 0
			out.Phase = "E"
			out.Thread = firstLane + lane
		}
	}
	data, err := json.Marshal(out)
	t.err = cmp.Or(t.err, err)
	t.write(",\n" + string(data))
}

func (t *tracer) finish() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.write("\n]\n")
	t.finished = true
	return t.err
}

func (t *tracer) write(text string) {
	if t.err == nil && !t.finished {
		_, t.err = io.WriteString(t.w, text)
	}
}
