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
	return s != nil && strings.HasSuffix(string(s.Status), "_IN_PROGRESS") && s.Status != types.StackStatusReviewInProgress
}

// Complete reports whether the stack is what its template says.
func (s *Stack) Complete() bool {
	return s.Created() && strings.HasSuffix(string(s.Status), "_COMPLETE")
}

// Created reports whether there is a stack to update, and not just a name that is taken.
func (s *Stack) Created() bool {
	return s != nil && s.Status != types.StackStatusReviewInProgress && s.Status != types.StackStatusRollbackComplete
}

// Same reports whether no operation came between two descriptions.
func (s *Stack) Same(other *Stack) bool {
	if s == nil || other == nil {
		return s == other
	}
	return s.ID == other.ID && s.Status == other.Status && s.Changed.Equal(other.Changed)
}

// Describe returns the stack with a name or ARN, or nil.
func (c *Client) Describe(ctx context.Context, name string) (*Stack, error) {
	reply, err := c.api.DescribeStacks(ctx, &cfn.DescribeStacksInput{StackName: &name})
	if invalid(err, "does not exist") {
		return nil, nil
	}
	if err != nil || len(reply.Stacks) == 0 || reply.Stacks[0].StackStatus == types.StackStatusDeleteComplete {
		return nil, err
	}
	found := reply.Stacks[0]
	s := &Stack{
		ID: aws.ToString(found.StackId), Name: aws.ToString(found.StackName), Status: found.StackStatus,
		Changed: aws.ToTime(found.CreationTime), Protected: aws.ToBool(found.EnableTerminationProtection),
		IsNested: found.ParentId != nil, RoleARN: aws.ToString(found.RoleARN), NotificationARNs: found.NotificationARNs,
		Parameters: map[string]string{}, Resolved: map[string]string{}, Tags: map[string]string{},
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
		s.Outputs = append(s.Outputs, Output{aws.ToString(o.OutputKey), aws.ToString(o.OutputValue), aws.ToString(o.Description)})
	}
	return s, nil
}

// Settle waits out an operation that someone else began.
func (c *Client) Settle(ctx context.Context, s *Stack) (*Stack, error) {
	if !s.Busy() {
		return s, nil
	}
	name := s.Name
	c.events.Noticef("Waiting for stack %s, which is %s", name, s.Status)
	err := awsclient.Poll(ctx, "stack "+name, longestOperation, func() (_ bool, err error) {
		s, err = c.Describe(ctx, name)
		return !s.Busy(), err
	})
	return s, err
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
	reply, err := c.api.GetTemplate(ctx, &cfn.GetTemplateInput{StackName: &stack, TemplateStage: types.TemplateStageOriginal})
	if err != nil {
		return "", err
	}
	return aws.ToString(reply.TemplateBody), nil
}

// Resources returns the resources that a stack has, by logical id.
func (c *Client) Resources(ctx context.Context, stack string) (map[string]nested.Physical, error) {
	all := map[string]nested.Physical{}
	for pages := cfn.NewListStackResourcesPaginator(c.api, &cfn.ListStackResourcesInput{StackName: &stack}); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		for _, r := range page.StackResourceSummaries {
			// An old layer that could not be deleted would pass for the current one.
			if id := aws.ToString(r.PhysicalResourceId); id != "" && !strings.HasPrefix(string(r.ResourceStatus), "DELETE_") {
				all[aws.ToString(r.LogicalResourceId)] = nested.Physical{Type: aws.ToString(r.ResourceType), ID: id}
			}
		}
	}
	return all, nil
}

// invalid matches CloudFormation's refusals, which share one code.
func invalid(err error, message string) bool {
	return awsclient.Is(err, "ValidationError") && strings.Contains(err.Error(), message)
}
