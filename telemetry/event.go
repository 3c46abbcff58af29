// Package telemetry is the stream of events that a run emits. The terminal,
// the JSON output and the trace file are all views of it. Nothing phones home.
package telemetry

import "time"

// A Type says what an Event reports, and so which of its fields are set.
type Type string

// The types of event. Later releases may add more.
const (
	// TargetKnown carries Target, once the account is known.
	TargetKnown Type = "Target"
	// SyncFlowStart carries FlowID, Name and, for most flows, Resource.
	SyncFlowStart Type = "SyncFlowStart"
	// SyncFlowEnd repeats its start, and adds Duration and Message or Error.
	SyncFlowEnd Type = "SyncFlowEnd"
	// DeployReason carries one Reason for a deploy that is about to run.
	DeployReason Type = "DeployReason"
	// Planned carries the Plan of the plan command, or of a deploy that is about to run.
	Planned Type = "Plan"
	// StackEvent carries the Resource, ResourceType, Status and Message of a
	// CloudFormation event, at any depth.
	StackEvent Type = "StackEvent"
	// Log carries one entry that Resource logged, in Message, and its Time.
	Log Type = "Log"
	// Notice and Warning carry a Message, and may name a Resource.
	Notice  Type = "Notice"
	Warning Type = "Warning"
	// RoundEnd carries the Result or the Error, and the Duration, of a run or
	// of one round of a watch. A round that saves started has those Saves.
	RoundEnd Type = "Result"
	// Watching says that a watch has dealt with every save that it has seen.
	Watching Type = "Watching"
	// InvokeStart carries the Resource and ResourceType of a function or a
	// state machine that is about to run.
	InvokeStart Type = "InvokeStart"
	// InvokeEnd repeats its start, and adds Duration, Status, and the
	// Invocation if there was an answer. The Status Failed comes with an Error.
	InvokeEnd Type = "InvokeEnd"
)

// The Status of an InvokeEnd.
const (
	Succeeded = "Succeeded"
	Failed    = "Failed"
	Abandoned = "Abandoned" // skiff stopped waiting; it may still be running
)

// Names of flows. A code sync is named for its kind instead, such as
// "Function", "Layer", "Alias", "StateMachine", "RestApi" or "HttpApi".
const (
	InfraSyncExecute     = "InfraSyncExecute"     // the deploy
	SkipInfraSyncExecute = "SkipInfraSyncExecute" // the code syncs that replace it
	Build                = "Build"                // one artifact being built or packed
	Upload               = "Upload"               // one artifact being sent to S3 or ECR
	Observe              = "Observe"              // reading what is deployed and live
	Call                 = "Call"                 // one AWS call; Resource is its IAM action
)

// An Event is one thing that happened. Its text may come from a template, a
// tool or a log, so a sink must treat it as untrusted.
type Event struct {
	Type         Type          `json:"type"`
	Time         time.Time     `json:"time"`
	Stack        string        `json:"stack,omitempty"` // in an app, the key of the stack that Resource is in
	FlowID       int64         `json:"flowId,omitempty"`
	Name         string        `json:"name,omitempty"`
	Resource     string        `json:"resource,omitempty"`
	ResourceType string        `json:"resourceType,omitempty"`
	Status       string        `json:"status,omitempty"`
	Message      string        `json:"message,omitempty"`
	Error        string        `json:"error,omitempty"`
	Duration     time.Duration `json:"durationNs,omitempty"`
	Target       *Target       `json:"target,omitempty"`
	Reason       *Reason       `json:"reason,omitempty"`
	Plan         *Plan         `json:"plan,omitempty"`
	Result       *Result       `json:"result,omitempty"`
	Saves        *Saves        `json:"saves,omitempty"`
	Invocation   *Invocation   `json:"invocation,omitempty"`
}

// A Plan is what a sync would change.
type Plan struct {
	Changes []Change `json:"changes,omitempty"`
}

// Saves are what started a round of a watch.
type Saves struct {
	Files []string `json:"files"` // at least one
}

// An Invocation is the answer of a function or a state machine.
type Invocation struct {
	// Reply is a function's payload, also when it failed, or a state machine's output.
	Reply string `json:"reply"`
	// Logs is what a function logged, without Lambda's own lines.
	Logs string `json:"logs,omitempty"`
	// LogsCut says that Logs lacks its start, since Lambda returns only 4 KB.
	LogsCut bool `json:"logsCut,omitempty"`
	// Version is the function's version that ran.
	Version string `json:"version,omitempty"`
	// Execution is the ARN of a state machine's or a durable function's execution.
	Execution string `json:"execution,omitempty"`

	// The rest is as AWS measured it, and zero where it did not say.
	Duration     time.Duration `json:"durationNs,omitempty"`
	InitDuration time.Duration `json:"initDurationNs,omitempty"`
	MemoryUsedMB int           `json:"memoryUsedMB,omitempty"`
	MemorySizeMB int           `json:"memorySizeMB,omitempty"`
}

// A Target is the stack that a run acts on.
type Target struct {
	Stack   string `json:"stack"`
	Account string `json:"account"`
	Region  string `json:"region"`
}

// A Reason explains one piece of work. Old and New are both empty unless What
// names a value that changed.
type Reason struct {
	Resource string `json:"resource,omitempty"`
	What     string `json:"what"`
	Old      string `json:"old,omitempty"`
	New      string `json:"new,omitempty"`
}

// String returns the reason as one line: "Orders/Api: Timeout 3 → 10".
func (r Reason) String() string {
	text := r.What
	if r.Resource != "" {
		text = r.Resource + ": " + text
	}
	switch {
	case r.Old != "" && r.New != "":
		return text + " " + r.Old + " → " + r.New
	case r.New != "":
		return text + " added: " + r.New
	case r.Old != "":
		return text + " removed: " + r.Old
	}
	return text
}

// A Result is what a sync did.
type Result struct {
	// Deployed says whether CloudFormation was run.
	Deployed bool `json:"deployed"`
	// Synced lists the paths of the resources that were changed directly.
	Synced []string `json:"synced,omitempty"`
	// Left lists the pending work that a filter or an unfinished build held back.
	Left []Reason `json:"left,omitempty"`
	// Lagging says that edits are live by swaps, and that the stack's template lacks them.
	Lagging bool `json:"lagging,omitempty"`
	// Outputs are the root stack's.
	Outputs map[string]string `json:"outputs,omitempty"`
}
