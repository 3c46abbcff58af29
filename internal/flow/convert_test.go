package flow

import (
	"errors"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

type reply struct {
	Name, Blank *string
	Size        *int32
	Ratio       *float64
	On          bool
	When        *time.Time
	Parts       []reply
	Tags        map[string]string
}

func TestDecodeReadsWhatEncodeWrites(t *testing.T) {
	sent := reply{
		Name:  new("a"),
		Size:  new(int32(0)),
		Ratio: new(2500000.5),
		When:  new(time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC)),
		Parts: []reply{{On: true}},
		Tags:  map[string]string{"b": "2", "a": "1"},
	}
	padded := sent
	padded.Blank = new("")
	encoded := Encode(&padded)
	const want = `{"Name":"a","Size":"0","Ratio":"2500000.5","On":"false","When":"2030-01-02T03:04:05Z",` +
		`"Parts":[{"On":"true"}],"Tags":{"a":"1","b":"2"}}`
	if encoded.String() != want {
		t.Errorf("got  %s\nwant %s", encoded, want)
	}
	var read reply
	if err := Decode(Pick(encoded, "Name", "Size", "Ratio", "When", "Parts", "Tags"), &read); err != nil {
		t.Fatal(err)
	}
	if difference := cmp.Diff(sent, read); difference != "" {
		t.Error(difference)
	}
	if err := Decode(Settings{"Other": encoded}, &read); !errors.Is(err, ErrUnswappable) {
		t.Errorf("a setting with no field gave %v", err)
	}
	if none := Encode((*reply)(nil)); none != nil {
		t.Errorf("no reply gave %s", none)
	}
}
