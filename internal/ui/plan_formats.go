package ui

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
)

// WritePlan writes a plan as text, which on a terminal has colours and fits the width.
func WritePlan(w io.Writer, p Plan) error {
	out := newOutlet(w, Options{})
	var lines []string
	for _, s := range p.sections() {
		if s.title != "" {
			lines = append(lines, out.paint(bold, s.title))
		}
		for _, l := range slices.Concat(s.entries...) {
			lines = append(lines, out.line(l))
		}
		lines = append(lines, "")
	}
	_, err := io.WriteString(w, out.fit(append(lines, out.paint(bold, p.summary()))))
	return err
}

// maxMarkdown keeps a plan within the 65,536 characters of a GitHub comment.
const maxMarkdown = 64_000

// WritePlanMarkdown writes a plan for a pull request comment. Past a comment's
// size it leaves out whole entries, and the risks at the plan's end last.
func WritePlanMarkdown(w io.Writer, p Plan) error {
	var blocks []string
	var size, omitted int
	for _, s := range slices.Backward(p.sections()) {
		var body string
		for _, entry := range s.entries {
			var text strings.Builder
			for _, l := range entry {
				text.WriteString(l.String() + "\n")
			}
			if size+len(markdownBlock(s.title, body+text.String())) > maxMarkdown {
				omitted++
			} else {
				body += text.String()
			}
		}
		if body != "" {
			blocks = append(blocks, markdownBlock(s.title, body))
			size += len(blocks[len(blocks)-1])
		}
	}
	slices.Reverse(blocks)
	if omitted > 0 {
		blocks = append(blocks, fmt.Sprintf("\n**%d more entries do not fit a comment; `skiff plan` has all.**\n", omitted))
	}
	_, err := fmt.Fprintf(w, "### Plan for %s\n%s\n%s.\n", code(p.Stack), strings.Join(blocks, ""), p.summary())
	return err
}

// markdownBlock puts lines in a code block. Only in code does GitHub leave
// mentions, references and bare URLs alone: escaping them is not enough.
func markdownBlock(title, lines string) string {
	if name, isStack := strings.CutPrefix(title, "Stack "); isStack {
		title = "Stack " + code(name)
	}
	marks := fence(lines, "```")
	return fmt.Sprintf("\n**%s**\n\n%sdiff\n%s%s\n", cmp.Or(title, "Why"), marks, lines, marks)
}

// code returns text as a code span.
func code(text string) string {
	text = oneLine(text)
	marks := fence(text, "`")
	if len(marks) > 1 {
		text = " " + text + " "
	}
	return marks + text + marks
}

// fence returns at least as many backticks as are given, and more than any run in the text.
func fence(text, marks string) string {
	for strings.Contains(text, marks) {
		marks += "`"
	}
	return marks
}
