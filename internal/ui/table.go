package ui

import (
	"io"
	"strings"

	"github.com/mattn/go-runewidth"
)

// WriteTable writes a heading and its rows, or says that the stack has no such
// things. Cells are never cut, since people copy them.
func WriteTable(w io.Writer, things string, rows [][]string) error {
	if len(rows) == 1 {
		_, err := io.WriteString(w, "The stack has no "+things+"\n")
		return err
	}
	widths := make([]int, len(rows[0]))
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], runewidth.StringWidth(oneLine(cell)))
		}
	}
	var table strings.Builder
	for _, row := range rows {
		var line strings.Builder
		for i, cell := range row {
			line.WriteString(runewidth.FillRight(oneLine(cell), widths[i]+2))
		}
		table.WriteString(strings.TrimRight(line.String(), " ") + "\n")
	}
	_, err := io.WriteString(w, table.String())
	return err
}
