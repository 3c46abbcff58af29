package ui

import (
	"slices"
	"strings"
	"time"

	"skiff/telemetry"
)

// A task is a flow or an invocation in flight, or a resource that CloudFormation is changing.
type task struct {
	began    telemetry.Type // the event that it began with
	flowID   int64
	name     string // of a flow
	resource string
	stack    string // in an app
	text     string
	since    time.Time
	writes   bool // it is a deploy or a code sync, which AWS carries on without us
}

// inStack reports whether the task is CloudFormation's work.
func (t task) inStack() bool { return t.began == telemetry.StackEvent }

func (t task) isDeploy() bool { return t.name == telemetry.InfraSyncExecute }

// track returns the tasks as they are after the event, oldest first.
func track(tasks []task, e telemetry.Event) []task {
	ofThisStack := func(t task) bool { return t.inStack() && t.stack == e.Stack }
	switch e.Type {
	case telemetry.SyncFlowStart:
		if verb := activity(e.Name); verb != "" {
			tasks = append(tasks, task{
				began:  e.Type,
				flowID: e.FlowID,
				name:   e.Name,
				text:   oneLine(labeled(e.Resource, verb)),
				since:  e.Time,
				writes: e.Name == telemetry.InfraSyncExecute || isCodeSync(e.Name),
			})
		}
	case telemetry.SyncFlowEnd:
		// A deploy that fails or is cancelled leaves resources without a last event.
		if e.Name == telemetry.InfraSyncExecute {
			tasks = slices.DeleteFunc(tasks, ofThisStack)
		}
		return slices.DeleteFunc(tasks, func(t task) bool { return t.flowID == e.FlowID })
	case telemetry.StackEvent:
		tasks = slices.DeleteFunc(tasks, func(t task) bool { return t.inStack() && t.resource == e.Resource })
		if strings.HasSuffix(e.Status, "_IN_PROGRESS") {
			// The event's own time is from another machine's clock.
			text := oneLine(labeled(e.Resource, e.Status))
			tasks = append(tasks, task{began: e.Type, stack: e.Stack, resource: e.Resource, text: text, since: time.Now()})
		}
	case telemetry.InvokeStart:
		text := oneLine(labeled(e.Resource, "running"))
		tasks = append(tasks, task{began: e.Type, text: text, since: e.Time})
	case telemetry.InvokeEnd:
		return slices.DeleteFunc(tasks, func(t task) bool { return t.began == telemetry.InvokeStart })
	case telemetry.RoundEnd:
		// A watch's deploy may outlast the round. Work on the managed bucket's stack cannot.
		if !slices.ContainsFunc(tasks, task.isDeploy) {
			return slices.DeleteFunc(tasks, ofThisStack)
		}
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
