package ui

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"skiff/telemetry"
)

// slowBuild is how long a build takes before it is worth a line.
const slowBuild = 500 * time.Millisecond

// A level is the least verbosity at which a line is shown.
type level int

const (
	quiet level = iota
	normal
	debug
)

// A printer words events as lines.
type printer struct {
	style
	level level
	watch *watch // nil unless the events are those of a watch
}

// at returns the lines if they are to be shown.
func (p printer) at(l level, lines ...string) []string {
	if p.level < l {
		return nil
	}
	return lines
}

func (p printer) lines(e telemetry.Event) []string {
	switch e.Type {
	case telemetry.TargetKnown:
		return p.at(normal, fmt.Sprintf("Stack %s in account %s, %s",
			p.paint(bold, oneLine(e.Target.Stack)), oneLine(e.Target.Account), oneLine(e.Target.Region)))
	case telemetry.DeployReason:
		return p.at(normal, p.reasonLines("deploy:", *e.Reason)...)
	case telemetry.Planned:
		return p.at(normal, p.shortPlan(e.Plan.Changes)...)
	case telemetry.SyncFlowStart:
		if e.Name == telemetry.InfraSyncExecute {
			return p.at(normal, p.paint(bold, strings.TrimSpace("Deploying "+oneLine(e.Resource))))
		}
	case telemetry.SyncFlowEnd:
		return p.flowEnd(e)
	case telemetry.StackEvent:
		line := oneLine(e.Resource) + " " + p.paint(statusColor(e.Status), oneLine(e.Status)) + " " + oneLine(e.Message)
		return p.at(normal, "  "+strings.TrimSpace(line))
	case telemetry.Log:
		return p.at(normal, p.logEntry(e.Time, e.Resource, e.Message)...)
	case telemetry.Notice:
		return p.at(normal, Clean(labeled(e.Resource, e.Message)))
	case telemetry.Watching:
		if p.watch != nil && !p.watch.announced {
			p.watch.announced = true
			return p.at(normal, p.paint(bold, "Watching for changes; Ctrl-C stops"))
		}
	case telemetry.InvokeEnd:
		return p.at(normal, p.invocation(e)...)
	case telemetry.RoundEnd:
		return p.roundEnd(e)
	}
	return nil
}

// alerts returns the event's warnings and errors, which are shown at every level.
func (p printer) alerts(e telemetry.Event) []string {
	failure := p.paint(red, "error:") + " " + Clean(e.Error)
	switch {
	case e.Type == telemetry.Warning:
		return []string{p.paint(yellow, "warning:") + " " + Clean(labeled(e.Resource, e.Message))}
	case e.Error == "":
		return nil
	case e.Type == telemetry.RoundEnd:
		return append(p.leftOut(e.Result), failure)
	case e.Type == telemetry.InvokeEnd && p.watch != nil: // any other run ends with this error
		return []string{failure}
	}
	return nil
}

// reasonLines shows the old and new values as a diff.
func (s style) reasonLines(label string, r telemetry.Reason) []string {
	r, values := splitReason(r)
	first := telemetry.Reason{
		Resource: oneLine(r.Resource),
		What:     oneLine(r.What),
		Old:      s.paint(red, oneLine(r.Old)),
		New:      s.paint(green, oneLine(r.New)),
	}
	lines := []string{s.paint(yellow, label) + " " + first.String()}
	for _, l := range values {
		lines = append(lines, s.line(l))
	}
	return lines
}

func statusColor(status string) color {
	switch {
	case strings.HasSuffix(status, "_FAILED"):
		return red
	case strings.Contains(status, "ROLLBACK"):
		return yellow
	case strings.HasSuffix(status, "_COMPLETE"):
		return green
	}
	return faint
}

// isCodeSync reports whether the flow of this name changes a resource directly.
func isCodeSync(name string) bool {
	switch name {
	case telemetry.InfraSyncExecute, telemetry.SkipInfraSyncExecute,
		telemetry.Build, telemetry.Upload, telemetry.Observe, telemetry.Call:
		return false
	}
	return true
}

func (p printer) flowEnd(e telemetry.Event) []string {
	resource := oneLine(e.Resource)
	// The round's error tells why a flow failed, so here it is only marked.
	build := e.Name == telemetry.Build
	switch {
	case build && e.Error != "":
		return p.at(normal, labeled(resource, p.paint(red, "build failed"))+p.took(e))
	case build && e.Duration > slowBuild:
		return p.at(normal, labeled(resource, "built")+p.took(e))
	case build:
		return p.at(debug, labeled(resource, "built")+p.took(e))
	case isCodeSync(e.Name) && e.Error != "":
		return p.at(normal, labeled(resource, p.paint(red, "failed"))+p.took(e))
	case isCodeSync(e.Name):
		return p.at(normal, labeled(resource, cmp.Or(Clean(e.Message), "synced"))+p.took(e))
	}
	line := "debug: " + strings.TrimSpace(e.Name+" "+resource)
	if detail := cmp.Or(e.Error, e.Message); detail != "" {
		line += ": " + detail
	}
	return p.at(debug, p.paint(faint, oneLine(line))+p.took(e))
}

func (p printer) took(e telemetry.Event) string {
	return " " + p.paint(faint, "("+seconds(e.Duration)+")")
}
