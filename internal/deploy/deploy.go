package deploy

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	cfn "github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"skiff/internal/awsclient"
)

// CloudFormation's limits on a template, in bytes.
const (
	MaxBody   = 51_200
	MaxObject = 1 << 20
)

// A Request is all that one deploy asks for.
type Request struct {
	Name      string
	Body, URL string // the template is in one of these
	// Parameters has the values to send, and Previous names those to keep.
	Parameters       map[string]string
	Previous         []string
	Secrets          []string          // values that must not be shown
	Tags             map[string]string // nil keeps the stack's
	NotificationARNs []string          // nil keeps the stack's
	RoleARN          string
	Capabilities     []string
	Express          bool
	// Started, if set, is called with the stack's id once the operation runs.
	Started func(stackID string)
}

// Deploy takes a stack, from whatever status, to the template in the request,
// and returns it. If there was nothing to do, that is the stack it was given.
func (c *Client) Deploy(ctx context.Context, stack *Stack, r Request) (_ *Stack, err error) {
	if stack, err = c.prepare(ctx, stack); err != nil {
		return nil, err
	}
	op := c.newOperation(stack, r.Secrets)
	input := r.input(op.token)
	switch {
	case stack == nil:
		var reply *cfn.CreateStackOutput
		if reply, err = c.api.CreateStack(ctx, input); err == nil {
			op.stack, op.id = aws.ToString(reply.StackId), reply.OperationId
		}
	case !stack.Created():
		err = op.fillShell(ctx, input)
	default:
		op.id, err = c.update(ctx, stack, input, r.Express)
	}
	switch {
	case invalid(err, "No updates are to be performed"):
		return stack, nil
	case awsclient.Is(err, "AlreadyExistsException") || invalid(err, "_IN_PROGRESS state"):
		return nil, fmt.Errorf("stack %s: %w", r.Name, awsclient.ErrChanged)
	case awsclient.Is(err, "TokenAlreadyExistsException"): // only the reply was lost
		if op.stack == "" {
			op.stack = r.Name
		}
	case awsclient.Is(err, "InsufficientCapabilitiesException"):
		return nil, fmt.Errorf("deploy: %w; add that to --capabilities", err)
	case awsclient.Is(err, "ValidationError"):
		return nil, &Failure{Causes: []Cause{{Reason: op.redact(err.Error())}}}
	case err != nil:
		return nil, fmt.Errorf("deploy: %w", err)
	}
	if r.Started != nil {
		r.Started(op.stack)
	}
	return op.await(ctx, types.StackStatusCreateComplete, types.StackStatusUpdateComplete)
}

// prepare takes the step that a status needs before a deploy.
func (c *Client) prepare(ctx context.Context, stack *Stack) (*Stack, error) {
	if stack == nil {
		return nil, nil
	}
	switch stack.Status {
	case types.StackStatusRollbackComplete:
		c.events.Noticef("Deleting stack %s, whose creation failed", stack.Name)
		return nil, c.Delete(ctx, stack)
	case types.StackStatusUpdateRollbackFailed:
		c.events.Noticef("Continuing the rollback of stack %s", stack.Name)
		op := c.newOperation(stack, nil)
		_, err := c.api.ContinueUpdateRollback(ctx, &cfn.ContinueUpdateRollbackInput{StackName: &stack.ID, ClientRequestToken: &op.token})
		if err != nil && !awsclient.Is(err, "TokenAlreadyExistsException") {
			return nil, err
		}
		return op.await(ctx, types.StackStatusUpdateRollbackComplete)
	case types.StackStatusRollbackFailed, types.StackStatusDeleteFailed:
		return nil, &Failure{Stack: stack}
	case types.StackStatusImportRollbackFailed:
		return nil, fmt.Errorf("stack %s is %s; repair it in the CloudFormation console", stack.Name, stack.Status)
	}
	return stack, nil
}

func (r Request) input(token string) *cfn.CreateStackInput {
	input := &cfn.CreateStackInput{
		StackName: &r.Name, ClientRequestToken: &token, NotificationARNs: r.NotificationARNs,
		TemplateBody: optional(r.Body), TemplateURL: optional(r.URL), RoleARN: optional(r.RoleARN),
	}
	for _, key := range slices.Sorted(maps.Keys(r.Parameters)) {
		input.Parameters = append(input.Parameters, types.Parameter{ParameterKey: &key, ParameterValue: aws.String(r.Parameters[key])})
	}
	for _, key := range r.Previous {
		input.Parameters = append(input.Parameters, types.Parameter{ParameterKey: &key, UsePreviousValue: aws.Bool(true)})
	}
	if r.Tags != nil {
		input.Tags = []types.Tag{}
	}
	for _, key := range slices.Sorted(maps.Keys(r.Tags)) {
		input.Tags = append(input.Tags, types.Tag{Key: &key, Value: aws.String(r.Tags[key])})
	}
	for _, capability := range r.Capabilities {
		input.Capabilities = append(input.Capabilities, types.Capability(capability))
	}
	if r.Express { // which turns rollback off unless told otherwise
		input.DeploymentConfig = &types.DeploymentConfig{Mode: types.DeploymentConfigModeExpress, DisableRollback: aws.Bool(false)}
	}
	return input
}

func (c *Client) update(ctx context.Context, stack *Stack, in *cfn.CreateStackInput, express bool) (operationID *string, _ error) {
	input := &cfn.UpdateStackInput{
		StackName: &stack.ID, ClientRequestToken: in.ClientRequestToken, TemplateBody: in.TemplateBody, TemplateURL: in.TemplateURL,
		Parameters: in.Parameters, Tags: in.Tags, NotificationARNs: in.NotificationARNs, RoleARN: in.RoleARN,
		Capabilities: in.Capabilities, DeploymentConfig: in.DeploymentConfig,
	}
	// A stack that failed with rollback off takes only an update with rollback off.
	if failed := !stack.Complete(); failed && express {
		input.DeploymentConfig.DisableRollback = &failed
	} else if failed {
		input.DisableRollback = &failed
	}
	reply, err := c.api.UpdateStack(ctx, input)
	if err != nil {
		return nil, err
	}
	return reply.OperationId, nil
}

// fillShell creates a stack that someone's change set left in review. It makes
// a change set of its own, since theirs may hold anything.
func (op *operation) fillShell(ctx context.Context, in *cfn.CreateStackInput) error {
	made, err := op.api.CreateChangeSet(ctx, &cfn.CreateChangeSetInput{
		StackName: in.StackName, ChangeSetType: types.ChangeSetTypeCreate, ChangeSetName: in.ClientRequestToken, ClientToken: in.ClientRequestToken,
		TemplateBody: in.TemplateBody, TemplateURL: in.TemplateURL, Parameters: in.Parameters, Tags: in.Tags,
		NotificationARNs: in.NotificationARNs, RoleARN: in.RoleARN, Capabilities: in.Capabilities, DeploymentConfig: in.DeploymentConfig,
	})
	if err != nil {
		return err
	}
	err = awsclient.Poll(ctx, "the change set", longestOperation, func() (bool, error) {
		set, err := op.api.DescribeChangeSet(ctx, &cfn.DescribeChangeSetInput{ChangeSetName: made.Id})
		if err != nil {
			return false, err
		}
		if set.Status == types.ChangeSetStatusFailed {
			causes := op.validationFailures(ctx, &cfn.DescribeEventsInput{ChangeSetName: made.Id})
			return false, &Failure{Causes: append(causes, Cause{Reason: op.redact(aws.ToString(set.StatusReason))})}
		}
		return set.Status == types.ChangeSetStatusCreateComplete, nil
	})
	if err != nil {
		return err
	}
	_, err = op.api.ExecuteChangeSet(ctx, &cfn.ExecuteChangeSetInput{ChangeSetName: made.Id, ClientRequestToken: in.ClientRequestToken})
	return err
}

// Delete deletes a stack by its id, so never a newer one of the same name.
func (c *Client) Delete(ctx context.Context, stack *Stack) error {
	op := c.newOperation(stack, nil)
	_, err := c.api.DeleteStack(ctx, &cfn.DeleteStackInput{StackName: &stack.ID, ClientRequestToken: &op.token})
	if err != nil && !awsclient.Is(err, "TokenAlreadyExistsException") {
		return err
	}
	_, err = op.await(ctx, types.StackStatusDeleteComplete)
	return err
}

func optional(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}
