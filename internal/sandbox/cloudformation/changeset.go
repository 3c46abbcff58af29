package cloudformation

import (
	"maps"
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"skiff/internal/sandbox/wire"
)

func createChangeSet(r *wire.Region, in *sdk.CreateChangeSetInput) (*sdk.CreateChangeSetOutput, error) {
	if in.ChangeSetType == types.ChangeSetTypeImport {
		return nil, wire.Unsupported("change sets of type IMPORT")
	}
	if in.ChangeSetType != types.ChangeSetTypeCreate {
		return createPreview(r, in)
	}
	name := wire.Value(in.ChangeSetName)
	s, err := findStack(r, in.StackName)
	if err != nil {
		s = newStack(r, wire.Value(in.StackName))
	}
	if s.Status != reviewInProgress {
		return nil, invalid("Stack [%s] already exists and cannot be created again with the changeSet [%s].", s.Name, name)
	}
	rev, err := newRevision(r, s, changeSetRequest(in))
	if err != nil {
		return nil, err
	}
	id := changeSetARN(r, name)
	s.ChangeSets.Put(id, rev)
	s.DisableRollback = disablesRollback(nil, in.DeploymentConfig)
	stacks(r)[s.ID] = s
	return &sdk.CreateChangeSetOutput{Id: &id, StackId: &s.ID}, nil
}

func changeSetRequest(in *sdk.CreateChangeSetInput) *sdk.UpdateStackInput {
	return &sdk.UpdateStackInput{
		TemplateBody:        in.TemplateBody,
		TemplateURL:         in.TemplateURL,
		UsePreviousTemplate: in.UsePreviousTemplate,
		Parameters:          in.Parameters,
		Capabilities:        append(in.Capabilities, types.CapabilityCapabilityAutoExpand),
		Tags:                in.Tags,
		RoleARN:             in.RoleARN,
		NotificationARNs:    in.NotificationARNs,
	}
}

func changeSetARN(r *wire.Region, name string) string {
	return r.ARN("cloudformation", "changeSet/"+name+"/"+wire.RandomID(26))
}

// namesChangeSet reports whether an ARN, or a name and a stack, stand for the change set id of a stack.
func namesChangeSet(r *wire.Region, reference, stackName *string, stackID, id string) bool {
	if id == wire.Value(reference) {
		return true
	}
	named, _ := findStack(r, stackName)
	return named != nil && named.ID == stackID && strings.Contains(id, "/"+wire.Value(reference)+"/")
}

// findChangeSet takes an ARN, or a name and a stack.
func findChangeSet(r *wire.Region, reference, stackName *string) (_ *stack, id string, _ error) {
	for _, s := range stacks(r) {
		for id := range s.ChangeSets {
			if namesChangeSet(r, reference, stackName, s.ID, id) {
				return s, id, nil
			}
		}
	}
	return nil, "", changeSetNotFound(reference)
}

func changeSetNotFound(reference *string) error {
	return wire.NotFound("ChangeSetNotFound", "ChangeSet [%s] does not exist", wire.Value(reference))
}

func describeChangeSet(r *wire.Region, in *sdk.DescribeChangeSetInput) (*sdk.DescribeChangeSetOutput, error) {
	if _, id, p := findPreview(r, in.ChangeSetName, in.StackName); p != nil {
		return p.describe(id, in.NextToken), nil
	}
	s, id, err := findChangeSet(r, in.ChangeSetName, in.StackName)
	if err != nil {
		return nil, err
	}
	return &sdk.DescribeChangeSetOutput{
		ChangeSetId:     &id,
		StackId:         &s.ID,
		StackName:       &s.Name,
		Status:          types.ChangeSetStatusCreateComplete,
		ExecutionStatus: types.ExecutionStatusAvailable,
	}, nil
}

func deleteChangeSet(r *wire.Region, in *sdk.DeleteChangeSetInput) (*wire.Empty, error) {
	if s, id, p := findPreview(r, in.ChangeSetName, in.StackName); p != nil {
		if p.Root != id {
			return nil, invalid("Nested change set must be deleted from root change set")
		}
		maps.DeleteFunc(s.Previews, func(_ string, other *preview) bool { return other.Root == id })
		return nil, nil
	}
	s, id, err := findChangeSet(r, in.ChangeSetName, in.StackName)
	if err != nil {
		return nil, err
	}
	delete(s.ChangeSets, id)
	return nil, nil
}

func executeChangeSet(r *wire.Region, in *sdk.ExecuteChangeSetInput) (*wire.Empty, error) {
	if _, _, p := findPreview(r, in.ChangeSetName, in.StackName); p != nil {
		return nil, wire.Unsupported("executing a change set of type UPDATE")
	}
	if in.StackName != nil {
		if _, err := findReady(r, in.StackName, in.ClientRequestToken, "created", reviewInProgress); err != nil {
			return nil, err
		}
	}
	s, id, err := findChangeSet(r, in.ChangeSetName, in.StackName)
	if err != nil {
		return nil, err
	}
	rev := s.ChangeSets[id]
	s.ChangeSets = nil
	s.DisableRollback = s.DisableRollback || wire.Value(in.DisableRollback)
	operate(r, s, in.ClientRequestToken, phaseCreate, rev)
	return nil, nil
}
