package ui

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"skiff/telemetry"
)

// logEntry labels every line of an entry. A zero time is left out.
func (p printer) logEntry(at time.Time, resource, message string) []string {
	label := p.paint(cyan, oneLine(resource)+" |") + " "
	if !at.IsZero() {
		layout := "15:04:05.000"
		if at.Format(time.DateOnly) != time.Now().Format(time.DateOnly) {
			layout = time.DateOnly + " " + layout
		}
		label = p.paint(faint, at.Format(layout)) + " " + label
	}
	lines := cleanLines(readable(message))
	for i, line := range lines {
		lines[i] = label + line
	}
	return lines
}

// readable turns a JSON object into its level and message, then its other
// fields as key=value, then any stack trace. Other text stays as it is.
func readable(message string) string {
	var fields map[string]json.RawMessage
	if json.Unmarshal([]byte(message), &fields) != nil {
		return message
	}
	take := func(key string) (text string) {
		if json.Unmarshal(fields[key], &text) == nil {
			delete(fields, key)
		}
		return text
	}
	take("timestamp") // the entry has its own
	take("time")
	words := []string{take("level"), take("log_level"), take("type"), take("message"), take("msg")}
	words = slices.DeleteFunc(words, func(word string) bool { return word == "" })
	var trace []string
	if json.Unmarshal(fields["stackTrace"], &trace) == nil {
		delete(fields, "stackTrace")
	} else {
		trace = nil
	}
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		words = append(words, key+"="+fieldValue(fields[key]))
	}
	if len(words)+len(trace) == 0 {
		return message
	}
	text := strings.Join(words, " ")
	for _, frame := range trace {
		text += "\n" + strings.TrimRight(frame, "\n")
	}
	return text
}

// fieldValue returns compact JSON, but a string of one word without its quotes.
func fieldValue(value json.RawMessage) string {
	var text string
	if json.Unmarshal(value, &text) == nil && len(strings.Fields(text)) == 1 {
		return text
	}
	var compact bytes.Buffer
	_ = json.Compact(&compact, value) // it has been parsed already
	return compact.String()
}

// invocation shows the logs and the measures of a run. The reply is the command's to print.
func (p printer) invocation(e telemetry.Event) (lines []string) {
	resource := oneLine(e.Resource)
	if e.Status == telemetry.Abandoned {
		return []string{labeled(resource, "stopped waiting for the reply") + p.took(e)}
	}
	run := e.Invocation
	if run == nil {
		return nil
	}
	if p.watch == nil || !p.watch.withLogs { // which would come twice
		lines = p.invocationLogs(e.Resource, run)
	}
	outcome := p.paint(green, "ran")
	if e.Status == telemetry.Failed {
		outcome = p.paint(red, "failed")
	}
	if run.Duration > 0 {
		outcome += " in " + milliseconds(run.Duration)
	}
	facts := []string{outcome}
	if run.InitDuration > 0 {
		facts = append(facts, "cold start "+milliseconds(run.InitDuration))
	}
	if run.MemoryUsedMB > 0 {
		facts = append(facts, fmt.Sprintf("%d of %d MB", run.MemoryUsedMB, run.MemorySizeMB))
	}
	if run.Version != "" && run.Version != "$LATEST" {
		facts = append(facts, "version "+oneLine(run.Version))
	}
	return append(lines, labeled(resource, strings.Join(facts, ", "))+p.took(e))
}

func (p printer) invocationLogs(resource string, run *telemetry.Invocation) (lines []string) {
	if run.LogsCut {
		lines = append(lines, p.paint(faint, `Lambda returns the last 4 KB of logs; "skiff logs" has them all`))
	}
	for line := range strings.Lines(run.Logs) {
		lines = append(lines, p.logEntry(time.Time{}, resource, line)...)
	}
	return lines
}

func milliseconds(d time.Duration) string {
	return strconv.FormatFloat(d.Seconds()*1000, 'f', 1, 64) + " ms"
}
