package deploy

import (
	"context"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	cfn "github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"skiff/internal/awsclient"
	"skiff/nested"
)

// A Preview is what CloudFormation says that a deploy would do.
type Preview struct {
	// Processed has the template of each stack that may change, after its transforms, by the stack's path.
	Processed map[string]string
	Changes   []Change
}

// A Change is what a deploy would do to one resource.
type Change struct {
	Path, Type  string
	Action      string // Add, Modify, Remove, Import or Dynamic
	Replacement string // True, False or Conditional, for Modify
}

// Preview makes a change set for an update, through every nested stack, reads it and removes it.
func (c *Client) Preview(ctx context.Context, stack *Stack, r Request) (Preview, error) {
	op := c.newOperation(stack, r.Secrets)
	input := changeSetInput(r.input(op.token))
	input.IncludeNestedStacks = aws.Bool(true)
	input.DeploymentConfig = nil
	preview := Preview{Processed: map[string]string{}}
	made, err := c.api.CreateChangeSet(ctx, input)
	if err != nil {
		return preview, redactedError{"make a change set: " + op.redact(err.Error()), err}
	}
	defer c.removeChangeSet(ctx, made.Id)
	err = op.awaitChangeSet(ctx, made.Id)
	if err != nil && isEmptyChangeSet(err.Error()) {
		return preview, nil
	} else if err != nil {
		return preview, err
	}
	return preview, c.readChangeSet(ctx, made.Id, "", &preview)
}

func isEmptyChangeSet(reason string) bool {
	return strings.Contains(reason, "didn't contain changes") || strings.Contains(reason, "No updates are to be performed")
}

// removeChangeSet runs even after Ctrl-C.
func (c *Client) removeChangeSet(ctx context.Context, id *string) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 15*time.Second)
	defer cancel()
	if _, err := c.api.DeleteChangeSet(ctx, &cfn.DeleteChangeSetInput{ChangeSetName: id}); err != nil {
		c.events.Warnf("change set %s stays until the next deploy: %v", aws.ToString(id), err)
	}
}

func (c *Client) readChangeSet(ctx context.Context, id *string, path string, into *Preview) error {
	var changes []types.Change
	pages := cfn.NewDescribeChangeSetPaginator(c.api, &cfn.DescribeChangeSetInput{ChangeSetName: id})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return err
		}
		if isEmptyChangeSet(aws.ToString(page.StatusReason)) {
			return nil
		}
		changes = append(changes, page.Changes...)
	}
	text, err := c.template(ctx, &cfn.GetTemplateInput{ChangeSetName: id, TemplateStage: types.TemplateStageProcessed})
	if err != nil {
		return err
	}
	into.Processed[path] = text
	for _, change := range changes {
		r := change.ResourceChange
		if r == nil {
			continue
		}
		below := nested.Join(path, aws.ToString(r.LogicalResourceId))
		found := Change{below, aws.ToString(r.ResourceType), string(r.Action), string(r.Replacement)}
		into.Changes = append(into.Changes, found)
		if r.ChangeSetId == nil {
			continue
		}
		if err := c.readChangeSet(ctx, r.ChangeSetId, below, into); err != nil {
			return err
		}
	}
	return nil
}

// createByChangeSet creates a stack that someone's change set left in review.
// It makes a change set of its own, since theirs may hold anything.
func (op *operation) createByChangeSet(ctx context.Context, in *cfn.CreateStackInput) error {
	input := changeSetInput(in)
	input.ChangeSetType = types.ChangeSetTypeCreate
	made, err := op.api.CreateChangeSet(ctx, input)
	if err != nil {
		return err
	}
	if err := op.awaitChangeSet(ctx, made.Id); err != nil {
		return err
	}
	_, err = op.api.ExecuteChangeSet(ctx, &cfn.ExecuteChangeSetInput{
		ChangeSetName:      made.Id,
		ClientRequestToken: in.ClientRequestToken,
		DisableRollback:    in.DisableRollback,
	})
	return err
}

func changeSetInput(in *cfn.CreateStackInput) *cfn.CreateChangeSetInput {
	return &cfn.CreateChangeSetInput{
		StackName:        in.StackName,
		ChangeSetName:    in.ClientRequestToken,
		ClientToken:      in.ClientRequestToken,
		TemplateBody:     in.TemplateBody,
		TemplateURL:      in.TemplateURL,
		Parameters:       in.Parameters,
		Tags:             in.Tags,
		NotificationARNs: in.NotificationARNs,
		RoleARN:          in.RoleARN,
		Capabilities:     in.Capabilities,
		DeploymentConfig: in.DeploymentConfig,
	}
}

func (op *operation) awaitChangeSet(ctx context.Context, id *string) error {
	return awsclient.Poll(ctx, "the change set", longestOperation, func() (bool, error) {
		set, err := op.api.DescribeChangeSet(ctx, &cfn.DescribeChangeSetInput{ChangeSetName: id})
		if err != nil {
			return false, err
		}
		if set.Status != types.ChangeSetStatusFailed {
			return set.Status == types.ChangeSetStatusCreateComplete, nil
		}
		causes := []Cause{{Reason: op.redact(aws.ToString(set.StatusReason))}}
		if !isEmptyChangeSet(causes[0].Reason) {
			causes = append(op.validationFailures(ctx, &cfn.DescribeEventsInput{ChangeSetName: id}), causes...)
		}
		return false, &Failure{Causes: causes}
	})
}
