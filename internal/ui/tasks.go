package ui

import (
	"slices"
	"strings"
	"time"

	"skiff/telemetry"
)

// A task is a flow in flight, or a resource that CloudFormation is changing.
type task struct {
	flowID   int64  // zero for CloudFormation's work
	resource string // set for CloudFormation's work
	text     string
	since    time.Time
	writes   bool // it is a deploy or a code sync, which AWS carries on without us
}

// track returns the tasks as they are after the event, oldest first.
func track(tasks []task, e telemetry.Event) []task {
	switch e.Type {
	case telemetry.SyncFlowStart:
		if verb := activity(e.Name); verb != "" {
			tasks = append(tasks, task{
				flowID: e.FlowID,
				text:   oneLine(labeled(e.Resource, verb)),
				since:  e.Time,
				writes: e.Name == telemetry.InfraSyncExecute || isCodeSync(e.Name),
			})
		}
	case telemetry.SyncFlowEnd:
		// A deploy that fails or is cancelled leaves resources without a last event.
		deployEnded := e.Name == telemetry.InfraSyncExecute
		return slices.DeleteFunc(tasks, func(t task) bool { return t.flowID == e.FlowID || deployEnded && t.flowID == 0 })
	case telemetry.StackEvent:
		tasks = slices.DeleteFunc(tasks, func(t task) bool { return t.flowID == 0 && t.resource == e.Resource })
		if strings.HasSuffix(e.Status, "_IN_PROGRESS") {
			// The event's own time is from another machine's clock.
			tasks = append(tasks, task{resource: e.Resource, text: oneLine(labeled(e.Resource, e.Status)), since: time.Now()})
		}
	case telemetry.RoundEnd:
		return slices.DeleteFunc(tasks, func(t task) bool { return t.flowID == 0 })
	}
	return tasks
}

// activity says what a flow is doing, or nothing if it gets no progress line.
func activity(name string) string {
	switch name {
	case telemetry.Call, telemetry.SkipInfraSyncExecute:
		return ""
	case telemetry.InfraSyncExecute:
		return "deploying"
	case telemetry.Build:
		return "building"
	case telemetry.Upload:
		return "uploading"
	case telemetry.Observe:
		return "reading what is live"
	}
	return "syncing"
}
