package cloudformation

import (
	"cmp"
	"slices"
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"skiff/internal/sandbox/wire"
)

// disablesRollback knows that express mode does so unless told otherwise.
func disablesRollback(flag *bool, config *types.DeploymentConfig) bool {
	c := wire.Value(config)
	if c.Mode == types.DeploymentConfigModeExpress {
		return c.DisableRollback == nil || *c.DisableRollback
	}
	return wire.Value(cmp.Or(c.DisableRollback, flag))
}

// findReady finds a stack for a new operation, which needs one of the statuses.
func findReady(r *wire.Region, name, token *string, verb string, statuses ...string) (*stack, error) {
	s, err := findStack(r, name)
	switch {
	case err != nil:
		return nil, err
	case token != nil && slices.Contains(s.UsedTokens, *token):
		return nil, wire.BadRequest("TokenAlreadyExistsException", "A request with the token %s already exists.", *token)
	case !slices.Contains(statuses, s.shownStatus()):
		return nil, invalid("Stack:%s is in %s state and can not be %s.", s.ID, s.shownStatus(), verb)
	}
	return s, nil
}

func createStack(r *wire.Region, in *sdk.CreateStackInput) (*sdk.CreateStackOutput, error) {
	if _, err := findStack(r, in.StackName); err == nil {
		return nil, wire.BadRequest("AlreadyExistsException", "Stack [%s] already exists", *in.StackName)
	}
	s := newStack(r, wire.Value(in.StackName))
	rev, err := newRevision(r, s, &sdk.UpdateStackInput{
		TemplateBody:     in.TemplateBody,
		TemplateURL:      in.TemplateURL,
		Parameters:       in.Parameters,
		Capabilities:     in.Capabilities,
		Tags:             in.Tags,
		RoleARN:          in.RoleARN,
		NotificationARNs: in.NotificationARNs,
	})
	if err != nil {
		return nil, err
	}
	s.Protected = wire.Value(in.EnableTerminationProtection)
	s.DisableRollback = disablesRollback(in.DisableRollback, in.DeploymentConfig)
	stacks(r)[s.ID] = s
	operate(r, s, in.ClientRequestToken, phaseCreate, rev)
	return &sdk.CreateStackOutput{StackId: &s.ID, OperationId: &s.OperationID}, nil
}

func updatableStatuses() []string {
	return []string{
		"CREATE_COMPLETE", "UPDATE_COMPLETE", "IMPORT_COMPLETE",
		"UPDATE_ROLLBACK_COMPLETE", "IMPORT_ROLLBACK_COMPLETE",
	}
}

func updateStack(r *wire.Region, in *sdk.UpdateStackInput) (*sdk.UpdateStackOutput, error) {
	statuses := updatableStatuses()
	noRollback := disablesRollback(in.DisableRollback, in.DeploymentConfig)
	if noRollback {
		statuses = append(statuses, "CREATE_FAILED", "UPDATE_FAILED")
	}
	s, err := findReady(r, in.StackName, in.ClientRequestToken, "updated", statuses...)
	if err != nil {
		return nil, err
	}
	rev, err := newRevision(r, s, in)
	if err != nil {
		return nil, err
	}
	unchanged := rev.Fingerprint != "" && rev.Fingerprint == s.Revision.Fingerprint
	if unchanged && !strings.HasSuffix(s.Status, "_FAILED") {
		return nil, invalid("No updates are to be performed.")
	}
	s.DisableRollback = noRollback
	operate(r, s, in.ClientRequestToken, phaseUpdate, rev)
	return &sdk.UpdateStackOutput{StackId: &s.ID, OperationId: &s.OperationID}, nil
}

func deleteStack(r *wire.Region, in *sdk.DeleteStackInput) (*wire.Empty, error) {
	s, _ := findStack(r, in.StackName)
	if s == nil || s.Status == "DELETE_COMPLETE" {
		return nil, nil // deleting nothing succeeds
	}
	if s.Protected {
		return nil, invalid("Stack [%s] cannot be deleted while TerminationProtection is enabled", s.Name)
	}
	operate(r, s, in.ClientRequestToken, phaseDelete, s.Revision)
	return nil, nil
}

func rollbackStack(r *wire.Region, in *sdk.RollbackStackInput) (*sdk.RollbackStackOutput, error) {
	s, err := findReady(r, in.StackName, in.ClientRequestToken, "rolled back", "CREATE_FAILED", "UPDATE_FAILED")
	if err != nil {
		return nil, err
	}
	if s.LastGood == nil {
		operate(r, s, in.ClientRequestToken, phaseDelete, s.Revision)
	} else {
		operate(r, s, in.ClientRequestToken, phaseUpdateRollback, *s.LastGood)
	}
	return &sdk.RollbackStackOutput{StackId: &s.ID, OperationId: &s.OperationID}, nil
}

func continueUpdateRollback(r *wire.Region, in *sdk.ContinueUpdateRollbackInput) (*wire.Empty, error) {
	s, err := findReady(r, in.StackName, in.ClientRequestToken, "rolled back", "UPDATE_ROLLBACK_FAILED")
	if err != nil {
		return nil, err
	}
	operate(r, s, in.ClientRequestToken, phaseUpdateRollback, *cmp.Or(s.LastGood, &s.Revision))
	return nil, nil
}

func updateTerminationProtection(
	r *wire.Region, in *sdk.UpdateTerminationProtectionInput,
) (*sdk.UpdateTerminationProtectionOutput, error) {
	s, err := findStack(r, in.StackName)
	if err != nil {
		return nil, err
	}
	s.Protected = wire.Value(in.EnableTerminationProtection)
	return &sdk.UpdateTerminationProtectionOutput{StackId: &s.ID}, nil
}
