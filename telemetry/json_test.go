package telemetry

import (
	"encoding/json"
	"os"
	"strings"
	"testing"
)

func TestJSONIsOneObjectALineWithoutCalls(t *testing.T) {
	var out strings.Builder
	events := NewStream(JSON(&out))
	events.Start(Call, "lambda:GetFunction")("", nil)
	events.Noticef("two\nlines")

	var got struct {
		Version int
		Event
	}
	if err := json.Unmarshal([]byte(out.String()), &got); err != nil {
		t.Fatal(err)
	}
	if strings.Count(out.String(), "\n") != 1 || got.Version != 1 || got.Message != "two\nlines" {
		t.Errorf("got %s, want only the notice, on one line", &out)
	}
}

// The first release wrote the event, with every field.
func TestEveryReleasedFieldIsStillWritten(t *testing.T) {
	released, err := os.ReadFile("testdata/event1.json")
	if err != nil {
		t.Fatal(err)
	}
	var event Event
	if err := json.Unmarshal(released, &event); err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	JSON(&out)(event)
	if out.String() != string(released) {
		t.Errorf("\n got %swant %s", &out, released)
	}
}
