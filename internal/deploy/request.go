package deploy

import (
	"context"
	"maps"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	cfn "github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
)

// MaxBody is CloudFormation's limit on a template in a request, in bytes.
const MaxBody = 51_200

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
	DisableRollback  bool
	// Started, if set, is called with the stack's id once the operation runs.
	Started func(stackID string)
	// Ending, if set, is called whenever the stack looks updated, before its events confirm that.
	Ending func(*Stack)
}

func (r Request) input(token string) *cfn.CreateStackInput {
	input := &cfn.CreateStackInput{
		StackName:          &r.Name,
		ClientRequestToken: &token,
		NotificationARNs:   r.NotificationARNs,
		TemplateBody:       optional(r.Body),
		TemplateURL:        optional(r.URL),
		RoleARN:            optional(r.RoleARN),
	}
	for _, key := range slices.Sorted(maps.Keys(r.Parameters)) {
		sent := types.Parameter{ParameterKey: &key, ParameterValue: aws.String(r.Parameters[key])}
		input.Parameters = append(input.Parameters, sent)
	}
	for _, key := range r.Previous {
		kept := types.Parameter{ParameterKey: &key, UsePreviousValue: aws.Bool(true)}
		input.Parameters = append(input.Parameters, kept)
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
	switch {
	case r.Express:
		input.DeploymentConfig = expressMode()
		input.DeploymentConfig.DisableRollback = &r.DisableRollback
	case r.DisableRollback:
		input.DisableRollback = aws.Bool(true)
	}
	return input
}

// expressMode has rollback off, unless DisableRollback is then set to false.
func expressMode() *types.DeploymentConfig {
	return &types.DeploymentConfig{Mode: types.DeploymentConfigModeExpress}
}

func (op *operation) create(ctx context.Context, in *cfn.CreateStackInput) error {
	reply, err := op.api.CreateStack(ctx, in)
	if err != nil {
		return err
	}
	op.stackID = aws.ToString(reply.StackId)
	op.id = reply.OperationId
	return nil
}

func (op *operation) update(ctx context.Context, in *cfn.CreateStackInput) error {
	op.updating = true
	input := &cfn.UpdateStackInput{
		StackName:          &op.stackID,
		ClientRequestToken: in.ClientRequestToken,
		TemplateBody:       in.TemplateBody,
		TemplateURL:        in.TemplateURL,
		Parameters:         in.Parameters,
		Tags:               in.Tags,
		NotificationARNs:   in.NotificationARNs,
		RoleARN:            in.RoleARN,
		Capabilities:       in.Capabilities,
		DeploymentConfig:   in.DeploymentConfig,
		DisableRollback:    in.DisableRollback,
	}
	// A stack that failed with rollback off takes only an update with rollback
	// off, in the mode that it failed in.
	switch {
	case op.before.failed() && op.before.Express:
		input.DeploymentConfig = expressMode()
		input.DeploymentConfig.DisableRollback = aws.Bool(true)
		input.DisableRollback = nil
	case op.before.failed():
		input.DeploymentConfig = nil
		input.DisableRollback = aws.Bool(true)
	}
	reply, err := op.api.UpdateStack(ctx, input)
	if err != nil {
		return err
	}
	op.id = reply.OperationId
	return nil
}

func optional(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}
