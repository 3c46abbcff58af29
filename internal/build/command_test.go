package build_test

import (
	"strings"
	"testing"

	"skiff/internal/build"
)

func TestCutOutputKeepsNoPartOfASecret(t *testing.T) {
	const secret = "opensesame"
	command := build.Command{Secrets: []string{secret}}
	for padding := 16<<10 - len(secret); padding <= 16<<10; padding++ {
		got := command.Redact("token " + secret + strings.Repeat(".", padding))
		if strings.Contains(got, "e.") || len(got) > 16<<10+len("…") {
			t.Fatalf("got %d bytes that start with %q", len(got), got[:20])
		}
	}
}
