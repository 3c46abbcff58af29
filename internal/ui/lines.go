package ui

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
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

// A printer words events as lines. It keeps no state.
type printer struct {
	style
	level level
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
		return p.at(normal, p.paint(yellow, "deploy:")+" "+p.reason(*e.Reason))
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
		label := p.paint(cyan, oneLine(e.Resource)+" |") + " "
		return p.at(normal, label+strings.Join(cleanLines(e.Message), "\n"+label))
	case telemetry.Notice:
		return p.at(normal, Clean(labeled(e.Resource, e.Message)))
	case telemetry.Warning:
		return p.at(quiet, p.paint(yellow, "warning:")+" "+Clean(labeled(e.Resource, e.Message)))
	case telemetry.RoundEnd:
		return p.roundEnd(e)
	}
	return nil
}

// reason shows the old and new values as a diff.
func (s style) reason(r telemetry.Reason) string {
	return telemetry.Reason{
		Resource: oneLine(r.Resource),
		What:     oneLine(r.What),
		Old:      s.paint(red, oneLine(r.Old)),
		New:      s.paint(green, oneLine(r.New)),
	}.String()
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
	switch build := e.Name == telemetry.Build; {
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

func (p printer) roundEnd(e telemetry.Event) []string {
	result := cmp.Or(e.Result, &telemetry.Result{})
	var lines []string
	for _, reason := range result.Left {
		lines = append(lines, p.paint(yellow, "left out:")+" "+p.reason(reason))
	}
	if e.Error != "" {
		return append(lines, p.paint(red, "error:")+" "+Clean(e.Error))
	}
	if result.Deployed && len(result.Outputs) > 0 {
		lines = append(lines, p.at(normal, "Outputs")...)
		for _, key := range slices.Sorted(maps.Keys(result.Outputs)) {
			lines = append(lines, p.at(normal, "  "+oneLine(key)+": "+oneLine(result.Outputs[key]))...)
		}
	}
	outcome := green
	if len(result.Left) > 0 {
		outcome = yellow
	}
	return append(lines, p.at(normal, p.paint(outcome, summary(result))+p.took(e))...)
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
