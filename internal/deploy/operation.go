package deploy

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"skiff/internal/awsclient"
	"skiff/telemetry"
)

const stackType = "AWS::CloudFormation::Stack"

// An operation is a create, update, rollback or delete that skiff began.
type operation struct {
	*Client
	redactor
	before   *Stack
	stackID  string
	id       *string // known for a create or an update
	token    string
	updating bool
	deleting bool
	ending   func(*Stack) // may be nil

	mu           sync.Mutex
	since        time.Time        // when it began, once that is known
	seen         map[string]bool  // event ids
	children     map[string]child // by stack id
	unreported   []telemetry.Event
	causes       []Cause
	eventErr     error             // of any read of events
	eventsBehind bool              // the last read failed
	status       types.StackStatus // the root's, in the last event that has our token
	superseded   bool              // an event of a later operation was seen
}

func (c *Client) newOperation(before *Stack, secrets []string) *operation {
	op := &operation{
		Client:   c,
		before:   before,
		token:    "skiff-" + rand.Text(),
		redactor: newRedactor(secrets),
		seen:     map[string]bool{},
		children: map[string]child{},
	}
	if before != nil {
		op.stackID = before.ID
	}
	return op
}

// errUnconfirmed says that an operation was accepted, and then left no trace.
var errUnconfirmed = errors.New("CloudFormation accepted the operation, but has not shown how it ended; " +
	"check that cloudformation:DescribeStackEvents is allowed, and run the command again")

// await reports the operation's events until it ends. A delete succeeds if the
// stack is gone, and any other operation if the stack has one of the good statuses.
func (op *operation) await(ctx context.Context, good ...types.StackStatus) (stack *Stack, err error) {
	const eventInterval = time.Second
	reader := op.newStackReader(op.stackID, op.before)
	reader.deleting = op.deleting
	lastReport := time.Now()
	lastBusy := time.Now()
	err = awsclient.Poll(ctx, "CloudFormation, which carries on", longestOperation, func() (bool, error) {
		stack, err = reader.read(ctx)
		if err != nil || stack == nil || stack.deleted() {
			return stack.deleted(), err
		}
		moved := op.before == nil || stack.Changed.After(op.before.Changed)
		if moved && op.since.IsZero() {
			op.since = stack.Changed
		}
		if moved && !stack.Busy() && op.ending != nil {
			op.ending(stack)
		}
		if !stack.Busy() || time.Since(lastReport) > eventInterval {
			op.report(ctx, stack.ID)
			lastReport = time.Now()
		}
		if stack.Busy() || inProgress(string(op.statusByEvents())) {
			lastBusy = time.Now()
			return false, nil
		}
		return op.endedAs(stack, time.Since(lastBusy))
	})
	switch {
	case err != nil:
		return nil, err
	case stack.deleted() && op.deleting:
		return nil, nil
	case stack.deleted() || op.superseded:
		return nil, fmt.Errorf("the stack: %w", awsclient.ErrChanged)
	case slices.Contains(good, stack.Status):
		return stack, nil
	}
	return nil, op.failure(ctx, stack)
}

// statusByEvents returns the stack's status by the operation's own events, or "" if they do not tell.
func (op *operation) statusByEvents() types.StackStatus {
	if op.eventsBehind || op.superseded {
		return ""
	}
	return op.status
}

// endedAs reports whether a description of a stack at rest shows the
// operation's end, and is no stale read. The stack has looked idle for so long.
func (op *operation) endedAs(stack *Stack, idle time.Duration) (bool, error) {
	const emulatorWait = 3 * time.Second
	status := op.statusByEvents()
	isNew := !stack.Same(op.before) && !stack.OlderThan(op.before)
	switch {
	case op.superseded:
		return true, nil
	case status == stack.Status:
		// After an update, a description with the old time still has the old outputs.
		return isNew || !op.updating || idle > staleLimit, nil
	case status == "" && isNew:
		return true, nil
	case op.status == "" && op.id == nil && op.eventErr == nil:
		// An emulator may give an operation no id, no token and no time.
		return idle > emulatorWait, nil
	case idle > staleLimit:
		return false, errUnconfirmed
	}
	return false, nil
}
