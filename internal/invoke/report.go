package invoke

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"skiff/telemetry"
)

// tailSize is how much of an invocation's logs Lambda returns.
const tailSize = 4096

// readTail parts what a function logged from Lambda's own lines, in text or
// in JSON format, and reads the measures in those.
func readTail(tail string) *telemetry.Invocation {
	run := &telemetry.Invocation{LogsCut: len(tail) >= tailSize}
	var logs strings.Builder
	for line := range strings.Lines(tail) {
		var platform struct {
			Type   string
			Record struct{ Metrics metrics }
		}
		_ = json.Unmarshal([]byte(line), &platform) // most lines are not JSON
		kind, _, _ := strings.Cut(line, " RequestId: ")
		switch {
		case kind == "START", kind == "END", platform.Type == "platform.start":
		case kind == "REPORT":
			readReport(line).copyTo(run)
		case platform.Type == "platform.report":
			platform.Record.Metrics.copyTo(run)
		default:
			logs.WriteString(line)
		}
	}
	run.Logs = logs.String()
	return run
}

// metrics are named as in a platform.report record.
type metrics struct{ DurationMs, InitDurationMs, MaxMemoryUsedMB, MemorySizeMB float64 }

// readReport reads fields such as "Duration: 1.52 ms", which tabs keep apart.
func readReport(line string) metrics {
	numbers := map[string]float64{}
	for field := range strings.SplitSeq(line, "\t") {
		name, value, _ := strings.Cut(strings.TrimSpace(field), ": ")
		number, _, _ := strings.Cut(value, " ")
		numbers[name], _ = strconv.ParseFloat(number, 64)
	}
	return metrics{numbers["Duration"], numbers["Init Duration"], numbers["Max Memory Used"], numbers["Memory Size"]}
}

func (m metrics) copyTo(run *telemetry.Invocation) {
	const millisecond = float64(time.Millisecond)
	run.Duration = time.Duration(m.DurationMs * millisecond).Round(time.Microsecond)
	run.InitDuration = time.Duration(m.InitDurationMs * millisecond).Round(time.Microsecond)
	run.MemoryUsedMB = int(m.MaxMemoryUsedMB)
	run.MemorySizeMB = int(m.MemorySizeMB)
}

// describeFailure words an error's name and its details. Details that a Lambda
// runtime wrote become the exception and its stack trace, a frame a line.
func describeFailure(name, details string) string {
	var exception struct {
		ErrorType, ErrorMessage string
		StackTrace, Trace       []json.RawMessage // Node.js has the second
	}
	_ = json.Unmarshal([]byte(details), &exception) // what does not fit stays empty
	if exception.ErrorType == "" && exception.ErrorMessage == "" {
		return labeled(name, details)
	}
	heading := labeled(exception.ErrorType, exception.ErrorMessage)
	lines := []string{heading}
	for _, raw := range slices.Concat(exception.StackTrace, exception.Trace) {
		frame := strings.TrimRight(describeFrame(raw), "\n")
		if !strings.Contains(heading, frame) { // Node.js starts its trace with the message
			lines = append(lines, frame)
		}
	}
	return strings.Join(lines, "\n")
}

// describeFrame takes a frame as text or, from Go, as an object.
func describeFrame(raw json.RawMessage) string {
	var text string
	if json.Unmarshal(raw, &text) == nil {
		return text
	}
	var frame struct {
		Label, Path string
		Line        int
	}
	if json.Unmarshal(raw, &frame) == nil && frame.Path != "" {
		return fmt.Sprintf("  %s (%s:%d)", frame.Label, frame.Path, frame.Line)
	}
	return string(raw)
}

func labeled(label, text string) string {
	if label == "" || text == "" {
		return label + text
	}
	return label + ": " + text
}
