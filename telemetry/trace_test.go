package telemetry

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
)

func TestTraceKeepsOverlappingFlowsApart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		sink, finish := Trace(&out)
		events := NewStream(sink)
		start := time.Now().UnixMicro()
		endA := events.Start(Build, "A")
		endB := events.Start(Build, "B")
		<-time.After(time.Millisecond)
		endA("", nil)
		events.Start(Upload, "A") // never ends
		events.Warnf("careful")
		endB("", errors.New("broken"))
		killed := out.String()
		if err := finish(); err != nil {
			t.Fatal(err)
		}
		events.Noticef("too late")

		want := []string{
			"B Build A 2 0",
			"B Build B 3 0",
			"E Build A 2 1000",
			"B Upload A 2 1000",
			"i Warning 1 1000",
			"E Build B 3 1000",
		}
		for _, text := range []string{out.String(), killed + "]"} {
			var trace []traceEvent
			if err := json.Unmarshal([]byte(text), &trace); err != nil {
				t.Fatalf("%v in %s", err, text)
			}
			var got []string
			for _, e := range trace[1:] {
				got = append(got, fmt.Sprint(e.Phase, " ", e.Name, " ", e.Thread, e.Micros-start))
			}
			if diff := cmp.Diff(want, got); diff != "" {
				t.Errorf("trace (-want +got):\n%s", diff)
			}
		}
	})
}

func TestTraceReportsAFailedWrite(t *testing.T) {
	r, w := io.Pipe()
	full := errors.New("disk full")
	r.CloseWithError(full)
	_, finish := Trace(w)
	if err := finish(); !errors.Is(err, full) {
		t.Errorf("finish() = %v, want %v", err, full)
	}
}
