package telemetry

import (
	"encoding/json"
	"io"
)

// JSON returns a sink that writes one object a line: the event's fields beside
// "version", which changes only if a field is removed or takes a new meaning.
// It leaves out Call flows. A failed write loses its event and stops nothing.
func JSON(w io.Writer) Sink {
	type line struct {
		Version int `json:"version"`
		Event
	}
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return func(event Event) {
		if event.Name != Call {
			_ = encoder.Encode(line{1, event})
		}
	}
}
