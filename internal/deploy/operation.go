package deploy

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	cfn "github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"skiff/internal/awsclient"
	"skiff/nested"
	"skiff/telemetry"
)

const stackType = "AWS::CloudFormation::Stack"

// An operation is a create, update, rollback or delete that skiff began.
type operation struct {
	*Client
	before  *Stack
	stack   string // its id
	id      *string
	token   string
	secrets []string

	mu       sync.Mutex
	since    time.Time // when it began, once that is known
	seen     map[string]bool
	active   map[string]string // ids of the nested stacks at work, to their paths
	fresh    []telemetry.Event
	causes   []Cause
	eventErr error
	status   types.StackStatus // the root's, in the last event that has our token
	usurped  bool              // an event of a later operation was seen
}

func (c *Client) newOperation(before *Stack, secrets []string) *operation {
	op := &operation{Client: c, before: before, token: "skiff-" + rand.Text(), secrets: secrets, seen: map[string]bool{}, active: map[string]string{}}
	if before != nil {
		op.stack = before.ID
	}
	return op
}

// await reports the operation's events until it ends, in one of the good statuses.
func (op *operation) await(ctx context.Context, good ...types.StackStatus) (stack *Stack, err error) {
	const eventInterval, staleFor = time.Second, 3 * time.Second
	reported, differed := time.Now(), time.Now()
	err = awsclient.Poll(ctx, "CloudFormation, which carries on", longestOperation, func() (bool, error) {
		if stack, err = op.Describe(ctx, op.stack); err != nil || stack == nil {
			return true, err
		}
		if op.since.IsZero() && (op.before == nil || stack.Changed.After(op.before.Changed)) {
			op.since = stack.Changed
		}
		if !stack.Same(op.before) {
			differed = time.Now()
		}
		// A description like the one from before may be a stale read. It counts
		// once it has lasted, unless the operation's own events say otherwise.
		ended := !stack.Busy() && (!stack.Same(op.before) || time.Since(differed) > staleFor)
		if ended || time.Since(reported) > eventInterval {
			op.report(ctx, stack.ID)
			reported = time.Now()
		}
		return ended && (!stack.Same(op.before) || op.status == "" || op.status == stack.Status), nil
	})
	switch {
	case err != nil:
		return nil, err
	case stack == nil && slices.Contains(good, types.StackStatusDeleteComplete):
		return nil, nil
	case stack == nil || op.usurped:
		return nil, fmt.Errorf("the stack: %w", awsclient.ErrChanged)
	case slices.Contains(good, stack.Status):
		return stack, nil
	}
	return nil, op.failure(ctx, stack)
}

// report emits the new events at every depth, oldest first.
func (op *operation) report(ctx context.Context, root string) {
	op.collect(ctx, root, "")
	slices.SortStableFunc(op.fresh, func(a, b telemetry.Event) int { return a.Time.Compare(b.Time) })
	for _, event := range op.fresh {
		event.Time = time.Time{} // the stream keeps to this machine's clock
		op.events.Emit(event)
	}
	op.fresh = nil
}

// collect reads the new events of a stack, then those of its nested stacks at work.
func (op *operation) collect(ctx context.Context, stack, path string) {
	events := op.newEvents(ctx, stack)
	var children sync.WaitGroup
	op.mu.Lock()
	finished := map[string]bool{}
	for _, event := range slices.Backward(events) {
		logical, physical := aws.ToString(event.LogicalResourceId), aws.ToString(event.PhysicalResourceId)
		status, own := string(event.ResourceStatus), physical == aws.ToString(event.StackId)
		if ours := aws.ToString(event.ClientRequestToken) == op.token; ours && own && path == "" {
			op.status = types.StackStatus(status)
			op.since = cmp.Or(op.since, aws.ToTime(event.Timestamp)) // not every operation moves the stack's time
		} else if own && path == "" && op.status != "" && aws.ToString(event.ResourceStatusReason) == "User Initiated" {
			op.usurped = true
		}
		cause := Cause{nested.Join(path, logical), aws.ToString(event.ResourceType), op.redact(aws.ToString(event.ResourceStatusReason)), aws.ToTime(event.Timestamp)}
		if own {
			cause.Path = path
		} else if cause.Type == stackType && physical != "" {
			op.active[physical], finished[physical] = cause.Path, !strings.HasSuffix(status, "_IN_PROGRESS")
		}
		if cause.Reason != "" && (strings.HasSuffix(status, "_FAILED") || own && strings.HasSuffix(status, "ROLLBACK_IN_PROGRESS")) {
			op.causes = append(op.causes, cause)
		}
		if !own || path == "" { // a nested stack's own status shows in its parent
			op.fresh = append(op.fresh, telemetry.Event{
				Type: telemetry.StackEvent, Time: cause.at, Resource: nested.Join(path, logical), ResourceType: cause.Type, Status: status, Message: cause.Reason,
			})
		}
	}
	for child, childPath := range op.active {
		if parent, _ := splitPath(childPath); parent == path {
			children.Go(func() { op.collect(ctx, child, childPath) })
		}
		if finished[child] {
			delete(op.active, child)
		}
	}
	op.mu.Unlock()
	children.Wait()
}

func splitPath(path string) (parent, id string) {
	slash := strings.LastIndex(path, "/")
	return path[:max(slash, 0)], path[slash+1:]
}

// newEvents returns a stack's unseen events, newest first. They only inform,
// so a failure to read them does not fail the deploy.
func (op *operation) newEvents(ctx context.Context, stack string) (events []types.StackEvent) {
	for pages := cfn.NewDescribeStackEventsPaginator(op.api, &cfn.DescribeStackEventsInput{StackName: &stack}); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			op.mu.Lock()
			defer op.mu.Unlock()
			op.eventErr = err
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
	id, token := aws.ToString(event.EventId), aws.ToString(event.ClientRequestToken)
	older := op.since.IsZero() || aws.ToTime(event.Timestamp).Before(op.since)
	if op.seen[id] || older && token != op.token {
		return false
	}
	op.seen[id] = true
	return true
}

// redact hides NoEcho values, which a resource's error may quote.
func (op *operation) redact(text string) string {
	longestFirst := func(a, b string) int { return cmp.Compare(len(b), len(a)) }
	for _, secret := range slices.SortedFunc(slices.Values(op.secrets), longestFirst) {
		if secret != "" {
			text = strings.ReplaceAll(text, secret, "****")
		}
	}
	return text
}
