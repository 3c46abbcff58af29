package ui

import (
	"io"
	"os"
	"strings"

	"github.com/mattn/go-runewidth"
	"golang.org/x/term"
)

// An outlet is a stream that lines go to, with the printer that suits it.
type outlet struct {
	printer
	w     io.Writer
	smart bool // w is a terminal that takes escape sequences
}

func newOutlet(w io.Writer, o Options) outlet {
	out := outlet{printer: printer{level: normal}, w: w}
	switch {
	case o.Debug:
		out.level = debug
	case o.Quiet:
		out.level = quiet
	}
	f, isFile := w.(*os.File)
	out.smart = isFile && os.Getenv("TERM") != "dumb" && enableEscapes(f)
	out.colored = out.smart && os.Getenv("NO_COLOR") == ""
	return out
}

// fit joins lines, and on a terminal wraps them to the width that it has now.
func (o outlet) fit(lines []string) string {
	text := strings.Join(lines, "\n") + "\n"
	f, isFile := o.w.(*os.File)
	if !isFile {
		return text
	}
	width, _, err := term.GetSize(int(f.Fd()))
	if err != nil || width <= 0 {
		return text
	}
	var wrapped strings.Builder
	for line := range strings.Lines(text) {
		wrapped.WriteString(wrap(strings.TrimSuffix(line, "\n"), width) + "\n")
	}
	return wrapped.String()
}

// wrap breaks a line at spaces only, and indents the rest. A word that is too
// wide for that, such as a URL, starts a line and stays whole, so that it can
// be copied or clicked even where the terminal has to fold it.
func wrap(line string, width int) string {
	const indent = "    "
	var b strings.Builder
	column := 0
	gap := "" // the spaces before the next word
	for word := range strings.SplitSeq(strings.ReplaceAll(line, "\t", "  "), " ") {
		size := runewidth.StringWidth(withoutColors(word))
		overflows := column > 0 && column+len(gap)+size > width
		switch {
		case word == "":
			gap += " "
			continue
		case overflows:
			b.WriteString("\n")
			column = 0
			gap = indent
		}
		if column == 0 && len(gap)+size > width {
			gap = ""
		}
		b.WriteString(gap + word)
		column += len(gap) + size
		gap = " "
	}
	return b.String()
}
