package cloudformation

import (
	"cmp"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"skiff/internal/sandbox/wire"
	"skiff/template"
)

const reviewInProgress = "REVIEW_IN_PROGRESS"

type stack struct {
	ID              string
	Name            string
	Parent, Root    string
	TemplateURL     string `json:"Source"` // of a nested stack
	Status, Reason  string
	Created         time.Time
	Updated         time.Time
	Protected       bool
	DisableRollback bool

	Revision   revision
	LastGood   *revision `json:"Stable"` // the last that completed
	ChangeSets wire.Table[revision]
	Previews   wire.Table[*preview] `json:",omitempty"` // with those of its nested stacks
	Resources  wire.Table[*resource]
	Outputs    []types.Output
	Imports    []string `json:",omitempty"` // the exports that it keeps from changing

	OperationID string   `json:"Operation"`
	Token       string   // the operation's ClientRequestToken
	UsedTokens  []string `json:"Tokens"`
	Events      []types.StackEvent
	// HiddenEvents counts the newest events, which are held back until the
	// operation has been seen in progress.
	HiddenEvents int `json:"Unseen"`

	// These are for tests.
	Held     phase `json:",omitempty"` // begun, and waiting for Release
	FailNext bool  `json:",omitempty"`
	// Stale is the description from before the operation, which StaleReads more reads show.
	Stale      *types.Stack `json:",omitempty"`
	StaleReads int          `json:",omitempty"`
}

// A resource is what a stack knows of something that it made.
type resource struct {
	wire.Resource
	Type          string
	Status        string
	GeneratedName string
	Fingerprints  wire.Table[string] `json:"Properties"` // of each property
	Resolved      string             `json:",omitempty"` // the properties as JSON
	Retain        bool
}

// properties returns what the resource was last given, or nil.
func (res resource) properties() (*template.Node, error) {
	if res.Resolved == "" {
		return nil, nil
	}
	return template.ParseValue(res.PhysicalID, []byte(res.Resolved))
}

// stacks are by ARN.
func stacks(r *wire.Region) wire.Table[*stack] { return wire.RegionalTable[*stack](r, "Stacks") }

func newStack(r *wire.Region, name string) *stack {
	return &stack{
		ID:      r.ARN("cloudformation", "stack/"+name+"/"+wire.RandomID(26)),
		Name:    name,
		Status:  reviewInProgress,
		Created: time.Now().Truncate(time.Millisecond),
	}
}

// findStack takes a name or an ARN. A deleted stack answers only to its ARN.
func findStack(r *wire.Region, reference *string) (*stack, error) {
	name := wire.Value(reference)
	if s := stacks(r)[name]; s != nil {
		return s, nil
	}
	for _, s := range stacks(r) {
		if s.Name == name && s.shownStatus() != "DELETE_COMPLETE" {
			return s, nil
		}
	}
	return nil, invalid("Stack with id %s does not exist", name)
}

func (s *stack) shownEvents() []types.StackEvent { return s.Events[:len(s.Events)-s.HiddenEvents] }

func (s *stack) shownStatus() string {
	if s.HiddenEvents == 0 {
		return s.Status
	}
	shown := s.shownEvents()
	return string(shown[len(shown)-1].ResourceStatus)
}

// markSeen lets the next read show how the operation ended.
func (s *stack) markSeen(a *wire.Account) {
	if s.HiddenEvents > 0 {
		s.HiddenEvents = 0
		a.Changed = true
	}
}

func (s *stack) lastChange() time.Time { return cmp.Or(s.Updated, s.Created) }

// now is never before the stack's own time, which may run a little ahead.
func (s *stack) now() time.Time {
	return s.lastChange().Add(max(time.Since(s.lastChange()), 0)).Truncate(time.Millisecond)
}

// eventTime is after the operation's first event, which a client may take as its cursor.
func (s *stack) eventTime() time.Time {
	now := s.now()
	inOperation := func(e types.StackEvent) bool { return wire.Value(e.OperationId) == s.OperationID }
	first := slices.IndexFunc(s.Events, inOperation)
	if first >= 0 && !now.After(*s.Events[first].Timestamp) {
		return s.Events[first].Timestamp.Add(time.Millisecond)
	}
	return now
}

func (s *stack) addEvent(logicalID, resourceType, physicalID, status, reason string) {
	s.Events = append(s.Events, types.StackEvent{
		EventId:              new(wire.RandomID(26)),
		StackId:              &s.ID,
		StackName:            &s.Name,
		Timestamp:            new(s.eventTime()),
		LogicalResourceId:    &logicalID,
		ResourceType:         &resourceType,
		PhysicalResourceId:   &physicalID,
		ResourceStatus:       types.ResourceStatus(status),
		ResourceStatusReason: wire.Optional(reason),
		ClientRequestToken:   wire.Optional(s.Token),
		OperationId:          wire.Optional(s.OperationID),
	})
}

// setStatus shows at once, and overtakes an operation that is held or not yet seen.
func (s *stack) setStatus(status, reason string) {
	s.Held = ""
	s.HiddenEvents = 0
	s.Status = status
	s.Reason = reason
	s.addEvent(s.Name, stackType, s.ID, status, reason)
}
