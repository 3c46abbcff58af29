package ui

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"skiff/telemetry"
)

// A watch is what the terminal remembers from one round to the next.
type watch struct {
	withLogs  bool
	announced bool
	outputs   map[string]map[string]string // as last shown, by stack
}

func (p printer) roundEnd(e telemetry.Event) []string {
	if e.Error != "" {
		if p.watch == nil {
			return nil
		}
		return p.at(normal, p.stamp(e)+labeled(oneLine(e.Stack), p.paint(red, "Failed")))
	}
	result := cmp.Or(e.Result, &telemetry.Result{})
	outcome := green
	if len(result.Left) > 0 {
		outcome = yellow
	}
	last := p.stamp(e) + labeled(oneLine(e.Stack), p.paint(outcome, summary(result))) + p.took(e)
	if e.Stack != "" && p.watch == nil { // the app's own end has the rest
		return p.at(normal, last)
	}
	lines := append(p.outputs(e.Stack, result), last)
	return append(p.leftOut(result), p.at(normal, lines...)...)
}

func (p printer) leftOut(result *telemetry.Result) (lines []string) {
	if result == nil {
		return nil
	}
	for _, reason := range result.Left {
		lines = append(lines, p.reasonLines("left out:", reason)...)
	}
	return lines
}

// outputs lists all outputs after a deploy or, in a watch, those that are new or have changed.
func (p printer) outputs(stack string, result *telemetry.Result) []string {
	news := maps.Clone(result.Outputs)
	switch {
	case p.watch != nil && len(news) > 0:
		maps.DeleteFunc(news, func(key, value string) bool {
			shown, ok := p.watch.outputs[stack][key]
			return ok && shown == value
		})
		p.watch.outputs[stack] = result.Outputs
	case !result.Deployed:
		return nil
	}
	if len(news) == 0 {
		return nil
	}
	lines := []string{"Outputs"}
	for _, key := range slices.Sorted(maps.Keys(news)) {
		lines = append(lines, "  "+oneLine(key)+": "+oneLine(news[key]))
	}
	return lines
}

// stamp starts the last line of a watch's round with the time, and the file that started it.
func (p printer) stamp(e telemetry.Event) string {
	if p.watch == nil {
		return ""
	}
	clock := p.paint(faint, e.Time.Format(time.TimeOnly)) + " "
	if e.Saves == nil {
		return clock
	}
	file := e.Saves.Files[0]
	dir, _ := os.Getwd()
	if relative, err := filepath.Rel(dir, file); err == nil {
		file = relative
	}
	if more := len(e.Saves.Files) - 1; more > 0 {
		file += fmt.Sprintf(" and %d more", more)
	}
	return clock + oneLine(file) + ": "
}

func summary(result *telemetry.Result) string {
	switch {
	case result.Deployed:
		return "Deployed"
	case len(result.Synced) == 1:
		return "Synced 1 resource"
	case len(result.Synced) > 1:
		return fmt.Sprintf("Synced %d resources", len(result.Synced))
	case len(result.Left) > 0:
		return "Nothing synced"
	}
	return "Up to date"
}
