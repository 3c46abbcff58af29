package ui

import (
	"io"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mattn/go-runewidth"
)

func TestProgressIsBoundedAndStopsAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		p := startProgress(&out, 8, style{})
		p.set(slices.Repeat([]task{{text: strings.Repeat("日本", 50), since: time.Now()}}, 100))
		<-time.After(frameTime * 3 / 2)
		if _, err := io.WriteString(p, "last words\n"); err != nil {
			t.Fatal(err)
		}
		start := time.Now()
		p.stop()
		if waited := time.Since(start); waited > 0 {
			t.Errorf("stop waited %v for a tick", waited)
		}

		frames := strings.Split(out.String(), "\r")[1:]
		rows := strings.Split(strings.TrimSuffix(frames[0], "\n"), "\n")
		if len(rows) != 4 || rows[3] != "  and 97 more" || runewidth.StringWidth(rows[0]) >= 80 {
			t.Errorf("first frame = %q, want three rows that fit, and a count", rows)
		}
		if rest := strings.Join(frames[1:], ""); strings.TrimSpace(rest) != "last words" {
			t.Errorf("later frames = %q, want only the pending line", rest)
		}
	})
}
