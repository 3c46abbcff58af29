// Package deploy speaks to CloudFormation: it reads stacks, and creates,
// updates and deletes them while reporting their events at every depth.
package deploy

import (
	"context"
	"strings"
	"time"
	"unicode"

	"github.com/aws/aws-sdk-go-v2/aws"
	cfn "github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"skiff/internal/awsclient"
	"skiff/nested"
	"skiff/telemetry"
)

// longestOperation bounds the wait for a stack operation.
const longestOperation = 3 * time.Hour

// A Client acts on the stacks of one account and region.
type Client struct {
	api    *cfn.Client
	events *telemetry.Stream
}

// NewClient returns a client that reports stack events.
func NewClient(cfg aws.Config, events *telemetry.Stream) *Client {
	return &Client{cfn.NewFromConfig(cfg), events}
}

// A Stack is a stack as CloudFormation describes it. Nil is no stack.
type Stack struct {
	ID, Name         string
	Status           types.StackStatus
	Changed          time.Time // when its last operation began
	Protected        bool
	Express          bool // its last operation ran in express mode
	IsNested         bool
	Parameters       map[string]string // NoEcho values are masked
	Resolved         map[string]string // the values behind SSM parameters
	Tags             map[string]string
	RoleARN          string
	NotificationARNs []string
	Outputs          []Output
}

// An Output is one of a stack's outputs.
type Output struct{ Key, Value, Description string }

// Busy reports whether an operation is in progress.
func (s *Stack) Busy() bool {
	return s != nil && inProgress(string(s.Status)) && s.Status != types.StackStatusReviewInProgress
}

func inProgress(status string) bool { return strings.HasSuffix(status, "_IN_PROGRESS") }

// Complete reports whether the stack is what its template says.
func (s *Stack) Complete() bool {
	return s.Created() && strings.HasSuffix(string(s.Status), "_COMPLETE")
}

// Created reports whether there is a stack to update, and not just a name that is taken.
func (s *Stack) Created() bool {
	return s != nil && s.Status != types.StackStatusReviewInProgress && s.Status != types.StackStatusRollbackComplete
}

// failed reports whether the last operation stopped short, with no rollback to finish it.
func (s *Stack) failed() bool { return s != nil && strings.HasSuffix(string(s.Status), "_FAILED") }

func (s *Stack) deleted() bool { return s != nil && s.Status == types.StackStatusDeleteComplete }

// Same reports whether no operation came between two descriptions.
func (s *Stack) Same(other *Stack) bool {
	if s == nil || other == nil {
		return s == other
	}
	return s.ID == other.ID && s.Status == other.Status && s.Changed.Equal(other.Changed)
}

// Describe returns the stack with a name or ARN, or nil.
func (c *Client) Describe(ctx context.Context, name string) (*Stack, error) {
	stack, err := c.describe(ctx, name)
	if stack.deleted() {
		return nil, nil
	}
	return stack, err
}

// describe is Describe, but also returns a deleted stack, which still answers to its ARN.
func (c *Client) describe(ctx context.Context, name string) (*Stack, error) {
	reply, err := c.api.DescribeStacks(ctx, &cfn.DescribeStacksInput{StackName: &name})
	if invalid(err, "does not exist") {
		return nil, nil
	}
	if err != nil || len(reply.Stacks) == 0 {
		return nil, err
	}
	return newStack(reply.Stacks[0]), nil
}

func newStack(found types.Stack) *Stack {
	s := &Stack{
		ID:               aws.ToString(found.StackId),
		Name:             aws.ToString(found.StackName),
		Status:           found.StackStatus,
		Changed:          aws.ToTime(found.CreationTime),
		Protected:        aws.ToBool(found.EnableTerminationProtection),
		IsNested:         found.ParentId != nil,
		RoleARN:          aws.ToString(found.RoleARN),
		NotificationARNs: found.NotificationARNs,
		Parameters:       map[string]string{},
		Resolved:         map[string]string{},
		Tags:             map[string]string{},
	}
	if config := found.DeploymentConfig; config != nil {
		s.Express = config.Mode == types.DeploymentConfigModeExpress
	}
	if found.LastUpdatedTime != nil {
		s.Changed = *found.LastUpdatedTime
	}
	for _, p := range found.Parameters {
		s.Parameters[aws.ToString(p.ParameterKey)] = aws.ToString(p.ParameterValue)
		s.Resolved[aws.ToString(p.ParameterKey)] = aws.ToString(p.ResolvedValue)
	}
	for _, tag := range found.Tags {
		s.Tags[aws.ToString(tag.Key)] = aws.ToString(tag.Value)
	}
	for _, o := range found.Outputs {
		s.Outputs = append(s.Outputs, Output{
			Key:         aws.ToString(o.OutputKey),
			Value:       aws.ToString(o.OutputValue),
			Description: aws.ToString(o.Description),
		})
	}
	return s
}

// AsRead returns text as CloudFormation reads it back, with ? for all beyond ASCII.
func AsRead(text string) string {
	return strings.Map(func(letter rune) rune {
		if letter > unicode.MaxASCII {
			return '?'
		}
		return letter
	}, text)
}

// Template returns a stack's template as it was submitted.
func (c *Client) Template(ctx context.Context, stack string) (string, error) {
	return c.template(ctx, &cfn.GetTemplateInput{StackName: &stack, TemplateStage: types.TemplateStageOriginal})
}

// ProcessedTemplate returns a stack's template after its transforms.
func (c *Client) ProcessedTemplate(ctx context.Context, stack string) (string, error) {
	return c.template(ctx, &cfn.GetTemplateInput{StackName: &stack, TemplateStage: types.TemplateStageProcessed})
}

func (c *Client) template(ctx context.Context, input *cfn.GetTemplateInput) (string, error) {
	reply, err := c.api.GetTemplate(ctx, input)
	if err != nil {
		return "", err
	}
	return aws.ToString(reply.TemplateBody), nil
}

// Exports returns the exported outputs of every stack in the region, by name.
func (c *Client) Exports(ctx context.Context) (map[string]string, error) {
	all := map[string]string{}
	for pages := cfn.NewListExportsPaginator(c.api, &cfn.ListExportsInput{}); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		for _, export := range page.Exports {
			all[aws.ToString(export.Name)] = aws.ToString(export.Value)
		}
	}
	return all, nil
}

// Resources returns the resources that a stack has, by logical id.
func (c *Client) Resources(ctx context.Context, stack string) (map[string]nested.Physical, error) {
	all := map[string]nested.Physical{}
	pages := cfn.NewListStackResourcesPaginator(c.api, &cfn.ListStackResourcesInput{StackName: &stack})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		for _, r := range page.StackResourceSummaries {
			id := aws.ToString(r.PhysicalResourceId)
			// An old layer that could not be deleted would pass for the current one.
			if id != "" && !strings.HasPrefix(string(r.ResourceStatus), "DELETE_") {
				all[aws.ToString(r.LogicalResourceId)] = nested.Physical{
					Type:   aws.ToString(r.ResourceType),
					ID:     id,
					Status: string(r.ResourceStatus),
				}
			}
		}
	}
	return all, nil
}

// invalid matches CloudFormation's refusals, which share one code.
func invalid(err error, message string) bool {
	return awsclient.Is(err, "ValidationError") && strings.Contains(err.Error(), message)
}
