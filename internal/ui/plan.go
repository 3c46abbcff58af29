package ui

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"skiff/telemetry"
)

// These bounds keep a plan within the 65,536 characters of a GitHub comment.
const (
	maxTableBytes = 18_000
	maxCellRunes  = 200
)

// WritePlan lists why a sync would deploy, what it would push, and what it would leave out.
func WritePlan(w io.Writer, deploy, flows, left []telemetry.Reason) error {
	var b strings.Builder
	list := func(label string, reasons []telemetry.Reason) {
		for _, r := range reasons {
			b.WriteString(label + ": " + oneLine(r.String()) + "\n")
		}
	}
	list("deploy", deploy)
	list("push", flows)
	list("left out", left)
	_, err := io.WriteString(w, cmp.Or(b.String(), "Nothing to do\n"))
	return err
}

// WritePlanMarkdown is WritePlan for a pull request comment.
func WritePlanMarkdown(w io.Writer, stack string, deploy, flows, left []telemetry.Reason) error {
	tables := table("Deploy", deploy) + table("Push", flows) + table("Left out", left)
	_, err := fmt.Fprintf(w, "### Plan for %s\n%s", code(stack), cmp.Or(tables, "\nNothing to do.\n"))
	return err
}

func table(title string, reasons []telemetry.Reason) string {
	if len(reasons) == 0 {
		return ""
	}
	var b strings.Builder
	fmt.Fprintf(&b, "\n**%s** (%d)\n\n| Resource | Change | Old | New |\n|---|---|---|---|\n", title, len(reasons))
	for i, r := range reasons {
		row := fmt.Sprintf("| %s | %s | %s | %s |\n", code(r.Resource), code(r.What), code(r.Old), code(r.New))
		if b.Len()+len(row) > maxTableBytes {
			fmt.Fprintf(&b, "\nAnd %d more; `skiff plan` lists them all.\n", len(reasons)-i)
			break
		}
		b.WriteString(row)
	}
	return b.String()
}

// code returns text as a code span for a table cell. Only in code does GitHub
// leave mentions, references and bare URLs alone: escaping them is not enough.
func code(text string) string {
	text = oneLine(text)
	if text == "" {
		return ""
	}
	if runes := []rune(text); len(runes) > maxCellRunes {
		text = string(runes[:maxCellRunes]) + "…"
	}
	// Renderers differ on whether `\\|` ends a cell, so the two are kept apart.
	text = strings.NewReplacer(`\|`, `\ \|`, `|`, `\|`).Replace(text)
	fence := "`"
	for strings.Contains(text, fence) {
		fence += "`"
	}
	if len(fence) > 1 {
		text = " " + text + " "
	}
	return fence + text + fence
}
