package cli

import (
	"os"
	"slices"
	"strings"
	"testing"
)

// Each line of the file has a command of the release, and then its tables of
// samconfig, or the flags, config key and variable of one setting.
func TestEveryReleasedSettingStillExists(t *testing.T) {
	released, err := os.ReadFile("testdata/released.txt")
	if err != nil {
		t.Fatal(err)
	}
	var lines [][]string
	for _, cmd := range commands() {
		lines = append(lines, []string{cmd.name, "tables=" + strings.Join(cmd.tables, ",")})
		for _, o := range cmd.allOptions(new(settings)) {
			words := append([]string{cmd.name, "$" + o.env}, o.flags()...)
			if !o.once {
				words = append(words, o.key())
			}
			lines = append(lines, words)
		}
	}
	for line := range strings.Lines(string(released)) {
		words := strings.Fields(line)
		covers := func(now []string) bool {
			isGone := func(word string) bool { return !slices.Contains(now, word) }
			return now[0] == words[0] && !slices.ContainsFunc(words, isGone)
		}
		if !slices.ContainsFunc(lines, covers) {
			t.Errorf("no longer as released: %s", line)
		}
	}
}
