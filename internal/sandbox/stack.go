package sandbox

import (
	"cmp"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
)

const (
	stackType = "AWS::CloudFormation::Stack"
	reviewing = "REVIEW_IN_PROGRESS"
	maxEvents = 2000 // kept from earlier operations
)

// The phases of a stack, with which its statuses begin.
const (
	creating  = "CREATE"
	updating  = "UPDATE"
	deleting  = "DELETE"
	reverting = "UPDATE_ROLLBACK"
	undoing   = "ROLLBACK" // of a creation
)

type stack struct {
	ID, Name, Parent, Root     string
	Source                     string // a nested stack's TemplateURL
	Status, Reason             string
	Created, Updated           time.Time
	Protected, DisableRollback bool

	Revision   revision
	Stable     *revision // the last that completed
	ChangeSets table[revision]
	Resources  table[*resource]
	Outputs    []types.Output

	Operation, Token string
	Tokens           []string
	Events           []types.StackEvent
	Unseen           int // of the events, held back until the operation has been seen in progress
}

func (r *region) newStack(name string) *stack {
	id := r.arn("cloudformation", "stack/"+name+"/"+randomID(26))
	return &stack{ID: id, Name: name, Status: reviewing, Created: time.Now().Truncate(time.Millisecond)}
}

// stack finds a stack by name or ARN. A deleted one answers only to its ARN.
func (r *region) stack(name *string) (*stack, error) {
	for _, s := range r.Stacks {
		if s.ID == value(name) || s.Name == value(name) && s.shownStatus() != "DELETE_COMPLETE" {
			return s, nil
		}
	}
	return nil, invalid("Stack with id %s does not exist", value(name))
}

func (s *stack) shownStatus() string {
	if s.Unseen > 0 {
		return string(s.Events[len(s.Events)-s.Unseen-1].ResourceStatus)
	}
	return s.Status
}

func (r *region) markSeen(s *stack) {
	if s.Unseen > 0 {
		s.Unseen, r.account.changed = 0, true
	}
}

func (s *stack) lastChange() time.Time { return cmp.Or(s.Updated, s.Created) }

// now is never before the stack's own time, which may run a little ahead.
func (s *stack) now() time.Time {
	return s.lastChange().Add(max(time.Since(s.lastChange()), 0)).Truncate(time.Millisecond)
}

func (s *stack) record(id, kind, physical, status, reason string) {
	at := s.now()
	// A client may take the time of an operation's first event as its cursor.
	first := slices.IndexFunc(s.Events, func(e types.StackEvent) bool { return value(e.OperationId) == s.Operation })
	if first >= 0 && !at.After(*s.Events[first].Timestamp) {
		at = s.Events[first].Timestamp.Add(time.Millisecond)
	}
	s.Events = append(s.Events, types.StackEvent{
		EventId: new(randomID(26)), StackId: &s.ID, StackName: &s.Name, Timestamp: &at,
		LogicalResourceId: &id, ResourceType: &kind, PhysicalResourceId: &physical,
		ResourceStatus: types.ResourceStatus(status), ResourceStatusReason: optional(reason),
		ClientRequestToken: optional(s.Token), OperationId: optional(s.Operation),
	})
}

func (s *stack) enter(status, reason string) {
	s.Status, s.Reason = status, reason
	s.record(s.Name, stackType, s.ID, status, reason)
}

// operate carries out an operation that the user asked for. How it went is for
// the status and events to tell.
func (r *region) operate(s *stack, token *string, phase string, rev revision) {
	s.Operation, s.Token, s.Tokens = randomID(26), value(token), append(s.Tokens, value(token))
	s.Events = s.Events[max(len(s.Events)-maxEvents, 0):]
	before := len(s.Events)
	_ = r.run(s, phase, rev, "User Initiated")
	s.Unseen = len(s.Events) - before - 1
}

// run takes a stack through a phase, and through the rollback if that fails.
func (r *region) run(s *stack, phase string, rev revision, reason string) (err error) {
	if phase == updating || phase == reverting {
		s.Updated = s.now().Add(time.Millisecond) // two updates never share a time
	}
	s.Revision = rev
	s.enter(phase+"_IN_PROGRESS", reason)
	if phase == deleting || phase == undoing {
		s.Outputs, s.ChangeSets = nil, nil
		r.removeExcept(s, nil)
		s.enter(phase+"_COMPLETE", "")
		return nil
	}
	switch err = r.converge(s, phase); {
	case err == nil:
		s.Stable = &rev
		s.enter(phase+"_COMPLETE", "")
	case s.DisableRollback || phase == reverting:
		s.enter(phase+"_FAILED", err.Error())
	case s.Stable != nil:
		_ = r.run(s, reverting, *s.Stable, err.Error())
	default:
		_ = r.run(s, undoing, rev, err.Error())
	}
	return err
}
