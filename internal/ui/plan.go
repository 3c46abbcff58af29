package ui

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"skiff/telemetry"
)

// A Plan is what a sync of a stack would do, and why.
type Plan struct {
	Stack               string
	Deploy, Flows, Left []telemetry.Reason
	Changes             []telemetry.Change
}

// A section of a plan has entries, each of some lines that belong together.
// Every format shows the same sections.
type section struct {
	title   string
	entries [][]line
}

// A line is clean text after a sign as in a diff: "+", "-", "~", "!", " ", or none.
type line struct{ sign, text string }

func (l line) String() string {
	if l.sign == "" {
		return l.text
	}
	return strings.TrimRight(l.sign+" "+l.text, " ")
}

func (p Plan) sections() []section {
	all := []section{{entries: p.reasons()}}
	permissions := section{title: "Permissions"}
	exposure := section{title: "Public access"}
	data := section{title: "Stored data at risk"}
	for _, c := range p.Changes {
		if title := "Stack " + oneLine(path.Join(p.Stack, path.Dir(c.Resource))); title != all[len(all)-1].title {
			all = append(all, section{title: title})
		}
		last := &all[len(all)-1]
		last.entries = append(last.entries, changeLines(c))
		permissions.addAccess(c, c.Permissions)
		exposure.addAccess(c, c.Exposure)
		if c.DataLoss != "" {
			data.entries = append(data.entries, []line{{"!", oneLine(c.Resource + ": " + c.DataLoss)}})
		}
	}
	all = append(all, permissions, exposure, data)
	return slices.DeleteFunc(all, func(s section) bool { return len(s.entries) == 0 })
}

func (p Plan) reasons() [][]line {
	var entries [][]line
	list := func(label string, reasons []telemetry.Reason) {
		for _, r := range reasons {
			brief, values := splitReason(r)
			isShownBelow := func(c telemetry.Change) bool { return c.Resource == r.Resource && len(c.Edits) > 0 }
			isProperty := !strings.HasPrefix(r.What, "Metadata") && !strings.HasPrefix(r.What, "DependsOn")
			if isProperty && slices.ContainsFunc(p.Changes, isShownBelow) {
				values = nil
			}
			entries = append(entries, append([]line{{text: label + ": " + oneLine(brief.String())}}, values...))
		}
	}
	list("deploy", p.Deploy)
	list("push", p.Flows)
	list("left out", p.Left)
	return entries
}

func (s *section) addAccess(c telemetry.Change, edits []telemetry.Edit) {
	if len(edits) == 0 {
		return
	}
	lines := []line{{" ", oneLine(c.Resource)}}
	for _, e := range edits {
		lines = append(lines, line{sign(e.Old, e.New), "  " + oneLine(e.Old+e.New)})
	}
	s.entries = append(s.entries, lines)
}

var signs = map[string]string{
	telemetry.Create:  "+",
	telemetry.Update:  "~",
	telemetry.Replace: "!",
	telemetry.Delete:  "-",
	telemetry.Push:    "~",
	telemetry.Swap:    "~",
}

func action(c telemetry.Change) string {
	if c.Uncertain {
		return "may " + c.Action
	}
	return c.Action
}

func heading(c telemetry.Change, name string) line {
	return line{signs[c.Action], oneLine(fmt.Sprintf("%s %s (%s)", action(c), name, c.Type))}
}

func changeLines(c telemetry.Change) []line {
	lines := []line{heading(c, path.Base(c.Resource))}
	for _, note := range c.Notes {
		lines = append(lines, line{" ", "  " + oneLine(note)})
	}
	for _, e := range c.Edits {
		lines = append(lines, editLines(e)...)
	}
	return lines
}

// count sums some changes up: "1 to create, 2 to update, 1 that it may replace".
func count(changes []telemetry.Change) string {
	counts := map[string]int{}
	for _, c := range changes {
		if c.Type != "Output" {
			counts[action(c)]++
		}
	}
	var parts []string
	actions := []string{
		telemetry.Create, telemetry.Update, telemetry.Replace, telemetry.Delete, telemetry.Push, telemetry.Swap,
	}
	for _, name := range actions {
		if n := counts[name]; n > 0 {
			parts = append(parts, fmt.Sprintf("%d to %s", n, name))
		}
		if n := counts["may "+name]; n > 0 {
			parts = append(parts, fmt.Sprintf("%d that it may %s", n, name))
		}
	}
	if parts == nil {
		return "Plan: no resource changes"
	}
	return "Plan: " + strings.Join(parts, ", ")
}

func (p Plan) summary() string {
	if len(p.Deploy)+len(p.Flows)+len(p.Left)+len(p.Changes) == 0 {
		return "Nothing to do"
	}
	return count(p.Changes)
}

// shortPlan is the form that comes before a deploy: a line for each resource.
func (s style) shortPlan(changes []telemetry.Change) []string {
	var lines []string
	for _, c := range changes {
		if c.Type == "Output" {
			continue
		}
		l := heading(c, c.Resource)
		if len(c.Permissions) > 0 {
			l.text += ", permissions"
		}
		if len(c.Exposure) > 0 {
			l.text += ", public access"
		}
		lines = append(lines, s.line(l))
	}
	return append(lines, s.paint(bold, count(changes)))
}

func (s style) line(l line) string {
	colors := map[string]color{"+": green, "-": red, "~": yellow, "!": red}
	if c, ok := colors[l.sign]; ok {
		return s.paint(c, l.String())
	}
	return l.String()
}
