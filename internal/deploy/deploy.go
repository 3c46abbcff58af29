package deploy

import (
	"cmp"
	"context"
	"fmt"

	cfn "github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"skiff/internal/awsclient"
)

// Deploy takes a stack, from whatever status, to the template in the request,
// and returns it. If there was nothing to do, that is the stack it was given.
func (c *Client) Deploy(ctx context.Context, stack *Stack, r Request) (*Stack, error) {
	stack, err := c.prepare(ctx, stack, r)
	if err != nil {
		return nil, err
	}
	op := c.newOperation(stack, r.Secrets)
	op.ending = r.Ending
	input := r.input(op.token)
	switch {
	case stack == nil:
		err = op.create(ctx, input)
	case !stack.Created():
		err = op.createByChangeSet(ctx, input)
	default:
		err = op.update(ctx, input)
	}
	switch {
	case invalid(err, "No updates are to be performed"):
		return stack, nil
	case awsclient.Is(err, "AlreadyExistsException") || invalid(err, "_IN_PROGRESS state"):
		return nil, fmt.Errorf("stack %s: %w", r.Name, awsclient.ErrChanged)
	case awsclient.Is(err, "TokenAlreadyExistsException"): // only the reply was lost
		op.stackID = cmp.Or(op.stackID, r.Name)
	case awsclient.Is(err, "InsufficientCapabilitiesException"):
		return nil, fmt.Errorf("deploy: %w; add that to --capabilities", err)
	case awsclient.Is(err, "ValidationError"):
		return nil, &Failure{Causes: []Cause{{Reason: op.redact(err.Error())}}}
	case err != nil:
		return nil, redactedError{"deploy: " + op.redact(err.Error()), err}
	}
	if r.Started != nil {
		r.Started(op.stackID)
	}
	return op.await(ctx, types.StackStatusCreateComplete, types.StackStatusUpdateComplete)
}

// prepare takes the step that a status needs before a deploy.
func (c *Client) prepare(ctx context.Context, stack *Stack, r Request) (*Stack, error) {
	if stack == nil {
		return nil, nil
	}
	switch stack.Status {
	case types.StackStatusRollbackComplete:
		c.events.Noticef("Deleting stack %s, whose creation failed", stack.Name)
		return nil, c.Delete(ctx, stack, DeleteRequest{RoleARN: r.RoleARN, Express: r.Express, Secrets: r.Secrets})
	case types.StackStatusUpdateRollbackFailed:
		c.events.Noticef("Continuing the rollback of stack %s", stack.Name)
		return c.continueRollback(ctx, stack, r)
	case types.StackStatusRollbackFailed, types.StackStatusDeleteFailed:
		return nil, &Failure{Stack: stack}
	case types.StackStatusImportRollbackFailed:
		return nil, fmt.Errorf("stack %s is %s; repair it in the CloudFormation console", stack.Name, stack.Status)
	}
	return stack, nil
}

func (c *Client) continueRollback(ctx context.Context, stack *Stack, r Request) (*Stack, error) {
	op := c.newOperation(stack, r.Secrets)
	_, err := c.api.ContinueUpdateRollback(ctx, &cfn.ContinueUpdateRollbackInput{
		StackName:          &stack.ID,
		ClientRequestToken: &op.token,
		RoleARN:            optional(r.RoleARN),
	})
	if err != nil && !awsclient.Is(err, "TokenAlreadyExistsException") {
		return nil, err
	}
	return op.await(ctx, types.StackStatusUpdateRollbackComplete)
}

// A DeleteRequest says how to delete a stack.
type DeleteRequest struct {
	RoleARN string // "" uses the stack's last role, or else the caller's credentials
	Express bool
	Secrets []string // values that must not be shown
}

// Delete deletes a stack by its id, so never a newer one of the same name.
func (c *Client) Delete(ctx context.Context, stack *Stack, r DeleteRequest) error {
	op := c.newOperation(stack, r.Secrets)
	op.deleting = true
	input := &cfn.DeleteStackInput{StackName: &stack.ID, ClientRequestToken: &op.token, RoleARN: optional(r.RoleARN)}
	failedInExpress := stack.failed() && stack.Express // so it takes no other mode
	if r.Express || failedInExpress {
		input.DeploymentConfig = expressMode()
	}
	_, err := c.api.DeleteStack(ctx, input)
	if err != nil && !awsclient.Is(err, "TokenAlreadyExistsException") {
		return err
	}
	_, err = op.await(ctx)
	return err
}
