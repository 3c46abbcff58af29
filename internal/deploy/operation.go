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

	since time.Time // older events are another operation's

	mu       sync.Mutex
	seen     map[string]bool
	active   map[string]string // ids of the nested stacks at work, to their paths
	fresh    []telemetry.Event
	causes   []Cause
	sawToken bool
	usurped  bool // an event of a later operation was seen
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
	began, reported := time.Now(), time.Now()
	err = awsclient.Poll(ctx, "CloudFormation, which carries on", longestOperation, func() (bool, error) {
		if stack, err = op.Describe(ctx, op.stack); err != nil || stack == nil {
			return true, err
		}
		if stack.Same(op.before) && op.since.IsZero() && time.Since(began) < staleFor {
			return false, nil // the description does not show the operation yet
		}
		if op.since.IsZero() {
			op.since = stack.Changed
		}
		if !stack.Busy() || time.Since(reported) > eventInterval {
			op.report(ctx, stack.ID)
			reported = time.Now()
		}
		return !stack.Busy(), nil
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
		if path == "" {
			ours := aws.ToString(event.ClientRequestToken) == op.token
			op.usurped = op.usurped || op.sawToken && !ours && aws.ToString(event.ResourceStatusReason) == "User Initiated"
			op.sawToken = op.sawToken || ours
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
	// A delete or a continued rollback leaves the stack's time as it was.
	older := aws.ToTime(event.Timestamp).Before(op.since) || op.before != nil && op.since.Equal(op.before.Changed)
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
