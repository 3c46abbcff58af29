package telemetry

import (
	"encoding/json"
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
