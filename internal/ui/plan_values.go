package ui

import (
	"encoding/json"
	"strings"

	"github.com/rogpeppe/go-internal/diff"

	"skiff/telemetry"
	"skiff/template"
)

func sign(before, after string) string {
	switch {
	case before == "":
		return "+"
	case after == "":
		return "-"
	}
	return " "
}

// isLong reports whether two values do not fit in a width, and would read better as a line diff.
func isLong(before, after string, width int) bool {
	isPair := before != "" && after != ""
	hasParts := json.Valid([]byte(before + after))
	return len(before)+len(after) > width && (isPair || hasParts)
}

// splitReason takes long values out of a reason, and returns them as a line diff.
func splitReason(r telemetry.Reason) (telemetry.Reason, []line) {
	const longest = 100 // a reason is one line where it can be, for those who search a log
	if !isLong(r.Old, r.New, longest) {
		return r, nil
	}
	verbs := map[string]string{"+": " added", "-": " removed", " ": " changed"}
	return telemetry.Reason{Resource: r.Resource, What: r.What + verbs[sign(r.Old, r.New)]}, lineDiff(r.Old, r.New)
}

func editLines(e telemetry.Edit) []line {
	const width = 74 // of 80, after the sign and the arrow
	remark := map[string]string{"yes": " (replaces it)", "maybe": " (may replace it)"}[e.Replaces]
	first := line{sign(e.Old, e.New), "  " + oneLine(e.Property) + ":"}
	switch {
	case e.Old == e.New: // a secret, or what only CloudFormation knows
		first.text += " " + oneLine(e.New) + ", with a new value" + remark
	case isLong(e.Old, e.New, width-len(first.text)-len(remark)):
		first.text += remark
		return append([]line{first}, lineDiff(e.Old, e.New)...)
	case first.sign == " ":
		first.text += " " + oneLine(e.Old) + " → " + oneLine(e.New) + remark
	default:
		first.text += " " + oneLine(e.Old+e.New) + remark
	}
	return []line{first}
}

// lineDiff shows every line that differs, among a few that do not.
func lineDiff(before, after string) []line {
	text := func(value string) []byte {
		var all []byte
		for _, l := range valueLines(value) {
			all = append(all, l+"\n"...)
		}
		return all
	}
	const indent = "    "
	unified := string(diff.Diff("", text(before), "", text(after)))
	_, hunks, found := strings.Cut(unified, "@@\n")
	if !found { // they differ in what lines do not show, such as their ends
		return []line{{"-", indent + oneLine(before)}, {"+", indent + oneLine(after)}}
	}
	var lines []line
	for l := range strings.Lines(hunks) {
		if strings.HasPrefix(l, "@@") {
			l = " (more that stays)"
		}
		lines = append(lines, line{l[:1], indent + strings.TrimSuffix(l[1:], "\n")})
	}
	return lines
}

// valueLines lays out a value, which is plain text or JSON, much as YAML would.
func valueLines(value string) []string {
	if value == "" {
		return nil
	}
	if n := parseJSON(value); n != nil {
		return nodeLines(n)
	}
	return cleanLines(value)
}

func parseJSON(text string) *template.Node {
	if !json.Valid([]byte(text)) {
		return nil
	}
	n, _ := template.ParseValue("a value", []byte(text)) // nil leaves it as text
	return n
}

func nodeLines(n *template.Node) []string {
	var lines []string
	add := func(first, rest string, below []string) {
		for _, l := range below {
			lines = append(lines, first+l)
			first = rest
		}
	}
	for _, item := range n.Items {
		add("- ", "  ", nodeLines(item))
	}
	for _, field := range n.Fields {
		key := oneLine(field.Key) + ":"
		below := nodeLines(field.Value)
		if len(below) == 1 && len(field.Value.Items)+len(field.Value.Fields) == 0 {
			lines = append(lines, key+" "+below[0])
		} else {
			lines = append(lines, key)
			add("  ", "  ", below)
		}
	}
	switch {
	case lines != nil:
		return lines
	case !n.Is(template.String) || n.Text == "":
		return []string{n.String()}
	}
	// A definition or a dashboard is often JSON on one line.
	if inside := parseJSON(strings.TrimPrefix(n.Text, "!Sub ")); len(inside.Entries()) > 0 {
		return nodeLines(inside)
	}
	return cleanLines(n.Text)
}
