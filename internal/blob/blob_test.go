package blob

import (
	"strings"
	"testing"
)

func TestDigestText(t *testing.T) {
	var read Digest
	text, _ := Sum(nil).MarshalText()
	if err := read.UnmarshalText(text); err != nil {
		t.Fatal(err)
	}
	if !strings.HasPrefix(read.String(), "e3b0c442") || !strings.HasPrefix(read.Base64(), "47DEQpj8") {
		t.Errorf("got %s", read)
	}
	if err := read.UnmarshalText(text[2:]); err == nil {
		t.Error("a short digest was accepted")
	}
}
