package ui

import (
	"io"
	"strings"

	"github.com/mattn/go-runewidth"
)

// An Output is one output of a stack, with the field names that SAM prints.
type Output struct{ OutputKey, OutputValue, Description string }

// WriteOutputs writes a table. Values are never cut, since people copy them.
func WriteOutputs(w io.Writer, rows []Output) error {
	if len(rows) == 0 {
		_, err := io.WriteString(w, "The stack has no outputs\n")
		return err
	}
	rows = append([]Output{{"Key", "Value", "Description"}}, rows...)
	var keyWidth, valueWidth int
	for i, row := range rows {
		rows[i] = Output{oneLine(row.OutputKey), oneLine(row.OutputValue), oneLine(row.Description)}
		keyWidth = max(keyWidth, runewidth.StringWidth(rows[i].OutputKey))
		valueWidth = max(valueWidth, runewidth.StringWidth(rows[i].OutputValue))
	}
	var b strings.Builder
	for _, row := range rows {
		line := runewidth.FillRight(row.OutputKey, keyWidth+2) + runewidth.FillRight(row.OutputValue, valueWidth+2) + row.Description
		b.WriteString(strings.TrimRight(line, " ") + "\n")
	}
	_, err := io.WriteString(w, b.String())
	return err
}
