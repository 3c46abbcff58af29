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
	// StackEvent carries the Resource, ResourceType, Status and Message of a
	// CloudFormation event, at any depth.
	StackEvent Type = "StackEvent"
	// Log carries one line that the function at Resource logged, in Message.
	Log Type = "Log"
	// Notice and Warning carry a Message, and may name a Resource.
	Notice  Type = "Notice"
	Warning Type = "Warning"
	// RoundEnd carries the Result or the Error, and the Duration, of a run or
	// of one round of a watch.
	RoundEnd Type = "Result"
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
	Result       *Result       `json:"result,omitempty"`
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
	// Outputs are the root stack's.
	Outputs map[string]string `json:"outputs,omitempty"`
}
