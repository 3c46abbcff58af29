package deploy

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	cfn "github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"skiff/nested"
	"skiff/telemetry"
)

// A child is a nested stack that the operation is at work on.
type child struct {
	path, parent string // its resource path, and that of the stack that holds it
	finished     bool   // so its events are read one last time
}

// report emits the new events at every depth, oldest first.
func (op *operation) report(ctx context.Context, root string) {
	op.eventsBehind = false
	op.collect(ctx, root, "")
	slices.SortStableFunc(op.unreported, func(a, b telemetry.Event) int { return a.Time.Compare(b.Time) })
	for _, event := range op.unreported {
		event.Time = time.Time{} // the stream keeps to this machine's clock
		op.events.Emit(event)
	}
	op.unreported = nil
}

// collect reads the new events of a stack, then those of its nested stacks at work.
func (op *operation) collect(ctx context.Context, stack, path string) {
	events := op.newEvents(ctx, stack)
	var children sync.WaitGroup
	op.mu.Lock()
	for _, event := range slices.Backward(events) {
		op.note(event, path)
	}
	for id, child := range op.children {
		if child.parent != path {
			continue
		}
		children.Go(func() { op.collect(ctx, id, child.path) })
		if child.finished {
			delete(op.children, id)
		}
	}
	op.mu.Unlock()
	children.Wait()
}

// note takes in one event of the stack at a path.
func (op *operation) note(event types.StackEvent, stackPath string) {
	var (
		path       = nested.Join(stackPath, aws.ToString(event.LogicalResourceId))
		physicalID = aws.ToString(event.PhysicalResourceId)
		status     = string(event.ResourceStatus)
		ofStack    = physicalID == aws.ToString(event.StackId) // and not of a resource in it
	)
	cause := Cause{
		Path:   path,
		Type:   aws.ToString(event.ResourceType),
		Reason: op.redact(aws.ToString(event.ResourceStatusReason)),
		at:     aws.ToTime(event.Timestamp),
	}
	if ofStack {
		cause.Path = stackPath
	}
	switch {
	case ofStack && stackPath == "":
		op.noteRoot(event)
	case !ofStack && cause.Type == stackType && physicalID != "":
		op.children[physicalID] = child{path: path, parent: stackPath, finished: !inProgress(status)}
	}

	rollsBack := ofStack && strings.HasSuffix(status, "ROLLBACK_IN_PROGRESS")
	deleteRefused := ofStack && op.deleting && !inProgress(status) // which puts the old status back
	failed := rollsBack || deleteRefused || strings.HasSuffix(status, "_FAILED")
	if failed && cause.Reason != "" {
		op.causes = append(op.causes, cause)
	}
	if !ofStack || stackPath == "" { // a nested stack's own status shows in its parent
		op.unreported = append(op.unreported, telemetry.Event{
			Type:         telemetry.StackEvent,
			Time:         cause.at,
			Resource:     path,
			ResourceType: cause.Type,
			Status:       status,
			Message:      cause.Reason,
		})
	}
}

// noteRoot follows the status of the root stack.
func (op *operation) noteRoot(event types.StackEvent) {
	switch {
	case aws.ToString(event.ClientRequestToken) == op.token:
		op.status = types.StackStatus(event.ResourceStatus)
		op.since = cmp.Or(op.since, aws.ToTime(event.Timestamp)) // not every operation moves the stack's time
	case op.status != "" && aws.ToString(event.ResourceStatusReason) == "User Initiated":
		op.superseded = true
	}
}

// newEvents returns a stack's unseen events, newest first. They only inform,
// so a failure to read them does not fail the deploy.
func (op *operation) newEvents(ctx context.Context, stack string) (events []types.StackEvent) {
	pages := cfn.NewDescribeStackEventsPaginator(op.api, &cfn.DescribeStackEventsInput{StackName: &stack})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			op.mu.Lock()
			defer op.mu.Unlock()
			op.eventErr = err
			op.eventsBehind = true
			return events
		}
		for _, event := range page.StackEvents {
			if !op.isNew(event) {
				return events
			}
			events = append(events, event)
		}
	}
	return events
}

func (op *operation) isNew(event types.StackEvent) bool {
	op.mu.Lock()
	defer op.mu.Unlock()
	id := aws.ToString(event.EventId)
	older := op.since.IsZero() || aws.ToTime(event.Timestamp).Before(op.since)
	ofEarlierOperation := older && aws.ToString(event.ClientRequestToken) != op.token
	if op.seen[id] || ofEarlierOperation {
		return false
	}
	op.seen[id] = true
	return true
}
