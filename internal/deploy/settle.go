package deploy

import (
	"context"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	cfn "github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"skiff/internal/awsclient"
)

// Settle waits out an operation that someone else began, and returns the stack as that left it.
func (c *Client) Settle(ctx context.Context, stack *Stack) (*Stack, error) {
	if !stack.Busy() {
		return stack, nil
	}
	c.events.Noticef("Waiting for stack %s, which is %s", stack.Name, stack.Status)
	reader := c.newStackReader(stack.ID, stack)
	reader.deleting = stack.Status == types.StackStatusDeleteInProgress
	lastBusy := time.Now()
	err := awsclient.Poll(ctx, "stack "+stack.Name, longestOperation, func() (_ bool, err error) {
		stack, err = reader.read(ctx)
		switch {
		case err != nil || stack.deleted():
			return true, err
		case stack.Busy():
			lastBusy = time.Now()
			return false, nil
		}
		// Only events tell the status from before a delete or a continued rollback from its end.
		return !c.busyByEvents(ctx, stack.ID) || time.Since(lastBusy) > staleLimit, nil
	})
	if err != nil || stack.deleted() {
		return nil, err
	}
	return stack, nil
}

// busyByEvents reports whether a stack's newest event shows an operation in progress.
func (c *Client) busyByEvents(ctx context.Context, id string) bool {
	reply, err := c.api.DescribeStackEvents(ctx, &cfn.DescribeStackEventsInput{StackName: &id})
	if err != nil || len(reply.StackEvents) == 0 {
		return false
	}
	// An operation's last event is the stack's own.
	newest := reply.StackEvents[0]
	ofResource := aws.ToString(newest.PhysicalResourceId) != id
	return ofResource || inProgress(string(newest.ResourceStatus))
}
