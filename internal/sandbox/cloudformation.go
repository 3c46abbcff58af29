package sandbox

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"unicode"

	"skiff/template"

	cfn "github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/schemas"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
)

const stackPageSize = 100

func stackService() service {
	return newService(query,
		on(schemas.CreateStack, (*region).createStack),
		on(schemas.UpdateStack, (*region).updateStack),
		on(schemas.DeleteStack, (*region).deleteStack),
		on(schemas.RollbackStack, (*region).rollbackStack),
		on(schemas.ContinueUpdateRollback, (*region).continueUpdateRollback),
		on(schemas.UpdateTerminationProtection, (*region).updateTerminationProtection),
		on(schemas.CreateChangeSet, (*region).createChangeSet),
		on(schemas.DescribeChangeSet, (*region).describeChangeSet),
		on(schemas.ExecuteChangeSet, (*region).executeChangeSet),
		on(schemas.DescribeStacks, (*region).describeStacks),
		on(schemas.DescribeStackEvents, (*region).describeStackEvents),
		on(schemas.DescribeEvents, (*region).describeEvents),
		on(schemas.ListStackResources, (*region).listStackResources),
		on(schemas.GetTemplate, (*region).getTemplate),
		on(schemas.GetTemplateSummary, (*region).getTemplateSummary),
	)
}

func invalid(format string, args ...any) error {
	return refuse(http.StatusBadRequest, "ValidationError", format, args...)
}

// disablesRollback knows that express mode does so unless told otherwise.
func disablesRollback(flag *bool, config *types.DeploymentConfig) bool {
	if c := value(config); c.Mode == types.DeploymentConfigModeExpress {
		return c.DisableRollback == nil || *c.DisableRollback
	}
	return value(cmp.Or(value(config).DisableRollback, flag))
}

func (r *region) createStack(in *cfn.CreateStackInput) (*cfn.CreateStackOutput, error) {
	if _, err := r.stack(in.StackName); err == nil {
		return nil, refuse(http.StatusBadRequest, "AlreadyExistsException", "Stack [%s] already exists", *in.StackName)
	}
	s := r.newStack(value(in.StackName))
	rev, err := r.revise(s, &cfn.UpdateStackInput{
		TemplateBody: in.TemplateBody, TemplateURL: in.TemplateURL, Parameters: in.Parameters,
		Capabilities: in.Capabilities, Tags: in.Tags, RoleARN: in.RoleARN, NotificationARNs: in.NotificationARNs,
	})
	if err != nil {
		return nil, err
	}
	s.Protected, s.DisableRollback = value(in.EnableTerminationProtection), disablesRollback(in.DisableRollback, in.DeploymentConfig)
	r.Stacks.put(s.ID, s)
	r.operate(s, in.ClientRequestToken, creating, rev)
	return &cfn.CreateStackOutput{StackId: &s.ID, OperationId: &s.Operation}, nil
}

// stackIn finds a stack for a new operation, which needs one of the statuses.
func (r *region) stackIn(name, token *string, verb string, statuses ...string) (*stack, error) {
	s, err := r.stack(name)
	switch {
	case err != nil:
		return nil, err
	case token != nil && slices.Contains(s.Tokens, *token):
		return nil, refuse(http.StatusBadRequest, "TokenAlreadyExistsException", "A request with the token %s already exists.", *token)
	case !slices.Contains(statuses, s.shownStatus()):
		return nil, invalid("Stack:%s is in %s state and can not be %s.", s.ID, s.shownStatus(), verb)
	}
	return s, nil
}

func (r *region) updateStack(in *cfn.UpdateStackInput) (*cfn.UpdateStackOutput, error) {
	statuses := []string{"CREATE_COMPLETE", "UPDATE_COMPLETE", "IMPORT_COMPLETE", "UPDATE_ROLLBACK_COMPLETE", "IMPORT_ROLLBACK_COMPLETE"}
	disabled := disablesRollback(in.DisableRollback, in.DeploymentConfig)
	if disabled {
		statuses = append(statuses, "CREATE_FAILED", "UPDATE_FAILED")
	}
	s, err := r.stackIn(in.StackName, in.ClientRequestToken, "updated", statuses...)
	if err != nil {
		return nil, err
	}
	rev, err := r.revise(s, in)
	if err != nil {
		return nil, err
	}
	if rev.Essence != "" && rev.Essence == s.Revision.Essence && !strings.HasSuffix(s.Status, "_FAILED") {
		return nil, invalid("No updates are to be performed.")
	}
	s.DisableRollback = disabled
	r.operate(s, in.ClientRequestToken, updating, rev)
	return &cfn.UpdateStackOutput{StackId: &s.ID, OperationId: &s.Operation}, nil
}

func (r *region) deleteStack(in *cfn.DeleteStackInput) (*nothing, error) {
	switch s, err := r.stack(in.StackName); {
	case err != nil || s.Status == "DELETE_COMPLETE": // deleting nothing succeeds
	case s.Protected:
		return nil, invalid("Stack [%s] cannot be deleted while TerminationProtection is enabled", s.Name)
	default:
		r.operate(s, in.ClientRequestToken, deleting, s.Revision)
	}
	return nil, nil
}

func (r *region) rollbackStack(in *cfn.RollbackStackInput) (*cfn.RollbackStackOutput, error) {
	s, err := r.stackIn(in.StackName, in.ClientRequestToken, "rolled back", "CREATE_FAILED", "UPDATE_FAILED")
	if err != nil {
		return nil, err
	}
	if s.Stable == nil {
		r.operate(s, in.ClientRequestToken, deleting, s.Revision)
	} else {
		r.operate(s, in.ClientRequestToken, reverting, *s.Stable)
	}
	return &cfn.RollbackStackOutput{StackId: &s.ID, OperationId: &s.Operation}, nil
}

func (r *region) continueUpdateRollback(in *cfn.ContinueUpdateRollbackInput) (*nothing, error) {
	s, err := r.stackIn(in.StackName, in.ClientRequestToken, "rolled back", "UPDATE_ROLLBACK_FAILED")
	if err == nil {
		r.operate(s, in.ClientRequestToken, reverting, *cmp.Or(s.Stable, &s.Revision))
	}
	return nil, err
}

func (r *region) updateTerminationProtection(in *cfn.UpdateTerminationProtectionInput) (*cfn.UpdateTerminationProtectionOutput, error) {
	s, err := r.stack(in.StackName)
	if err != nil {
		return nil, err
	}
	s.Protected = value(in.EnableTerminationProtection)
	return &cfn.UpdateTerminationProtectionOutput{StackId: &s.ID}, nil
}

func (r *region) createChangeSet(in *cfn.CreateChangeSetInput) (*cfn.CreateChangeSetOutput, error) {
	if in.ChangeSetType != types.ChangeSetTypeCreate {
		return nil, unsupported("change sets that are not of type CREATE")
	}
	s, err := r.stack(in.StackName)
	if err != nil {
		s = r.newStack(value(in.StackName))
	} else if s.Status != reviewing {
		return nil, invalid("Stack [%s] already exists and cannot be created again with the changeSet [%s].", s.Name, value(in.ChangeSetName))
	}
	rev, err := r.revise(s, &cfn.UpdateStackInput{
		TemplateBody: in.TemplateBody, TemplateURL: in.TemplateURL, Parameters: in.Parameters,
		Capabilities: append(in.Capabilities, types.CapabilityCapabilityAutoExpand), Tags: in.Tags, RoleARN: in.RoleARN, NotificationARNs: in.NotificationARNs,
	})
	if err != nil {
		return nil, err
	}
	id := r.arn("cloudformation", "changeSet/"+value(in.ChangeSetName)+"/"+randomID(26))
	r.Stacks.put(s.ID, s).ChangeSets.put(id, rev)
	s.DisableRollback = disablesRollback(nil, in.DeploymentConfig)
	return &cfn.CreateChangeSetOutput{Id: &id, StackId: &s.ID}, nil
}

// changeSet finds a change set by its ARN, or by its name and stack.
func (r *region) changeSet(name, stackName *string) (_ *stack, id string, _ error) {
	named, _ := r.stack(stackName) // not needed with an ARN
	for _, s := range r.Stacks {
		for id := range s.ChangeSets {
			if id == value(name) || s == named && strings.Contains(id, "/"+value(name)+"/") {
				return s, id, nil
			}
		}
	}
	return nil, "", refuse(http.StatusNotFound, "ChangeSetNotFound", "ChangeSet [%s] does not exist", value(name))
}

func (r *region) describeChangeSet(in *cfn.DescribeChangeSetInput) (*cfn.DescribeChangeSetOutput, error) {
	s, id, err := r.changeSet(in.ChangeSetName, in.StackName)
	if err != nil {
		return nil, err
	}
	return &cfn.DescribeChangeSetOutput{
		ChangeSetId: &id, StackId: &s.ID, StackName: &s.Name, Status: types.ChangeSetStatusCreateComplete, ExecutionStatus: types.ExecutionStatusAvailable,
	}, nil
}

func (r *region) executeChangeSet(in *cfn.ExecuteChangeSetInput) (*nothing, error) {
	if _, err := r.stackIn(in.StackName, in.ClientRequestToken, "created", reviewing); in.StackName != nil && err != nil {
		return nil, err
	}
	s, id, err := r.changeSet(in.ChangeSetName, in.StackName)
	if err != nil {
		return nil, err
	}
	rev := s.ChangeSets[id]
	s.ChangeSets, s.DisableRollback = nil, s.DisableRollback || value(in.DisableRollback)
	r.operate(s, in.ClientRequestToken, creating, rev)
	return nil, nil
}

func (r *region) describeStacks(in *cfn.DescribeStacksInput) (*cfn.DescribeStacksOutput, error) {
	if in.StackName == nil {
		return nil, unsupported("DescribeStacks without a name")
	}
	s, err := r.stack(in.StackName)
	if err != nil {
		return nil, err
	}
	defer r.markSeen(s)
	rev := s.Revision
	described := types.Stack{
		StackId: &s.ID, StackName: &s.Name, ParentId: optional(s.Parent), RootId: optional(s.Root),
		StackStatus: types.StackStatus(s.shownStatus()), CreationTime: &s.Created, LastUpdatedTime: optional(s.Updated),
		EnableTerminationProtection: &s.Protected, DisableRollback: &s.DisableRollback,
		Capabilities: rev.Capabilities, Tags: rev.Tags, RoleARN: rev.Role, NotificationARNs: rev.Topics,
	}
	if s.Unseen == 0 {
		described.StackStatusReason = optional(s.Reason)
	}
	for _, p := range rev.Parameters {
		if slices.Contains(rev.Secret, *p.ParameterKey) {
			p.ParameterValue, p.ResolvedValue = new("****"), nil
		}
		described.Parameters = append(described.Parameters, p)
	}
	for _, o := range s.Outputs {
		o.OutputValue = new(ascii(*o.OutputValue))
		described.Outputs = append(described.Outputs, o)
	}
	return &cfn.DescribeStacksOutput{Stacks: []types.Stack{described}}, nil
}

// ascii loses what CloudFormation loses when it shows text.
func ascii(s string) string {
	return strings.Map(func(r rune) rune {
		if r > unicode.MaxASCII {
			return '?'
		}
		return r
	}, s)
}

func (r *region) describeStackEvents(in *cfn.DescribeStackEventsInput) (*cfn.DescribeStackEventsOutput, error) {
	s, err := r.stack(in.StackName)
	if err != nil {
		return nil, invalid("Stack [%s] does not exist", value(in.StackName))
	}
	defer r.markSeen(s)
	// A token names an event, so that new ones do not shift the pages.
	end := len(s.Events) - s.Unseen
	if in.NextToken != nil {
		end = slices.IndexFunc(s.Events, func(e types.StackEvent) bool { return *e.EventId == *in.NextToken }) + 1
	}
	start := max(end-stackPageSize, 0)
	out := &cfn.DescribeStackEventsOutput{StackEvents: slices.Clone(s.Events[start:end])}
	if slices.Reverse(out.StackEvents); start > 0 {
		out.NextToken = s.Events[start-1].EventId
	}
	return out, nil
}

// describeEvents has nothing to tell, since nothing is validated early.
func (r *region) describeEvents(*cfn.DescribeEventsInput) (*nothing, error) {
	return nil, nil
}

func (r *region) listStackResources(in *cfn.ListStackResourcesInput) (*cfn.ListStackResourcesOutput, error) {
	s, err := r.stack(in.StackName)
	if err != nil {
		return nil, err
	}
	ids, next := page(s.Resources.keys(), in.NextToken, stackPageSize)
	out := &cfn.ListStackResourcesOutput{NextToken: next}
	for _, id := range ids {
		res := s.Resources[id]
		out.StackResourceSummaries = append(out.StackResourceSummaries, types.StackResourceSummary{
			LogicalResourceId: &id, PhysicalResourceId: &res.Physical, ResourceType: &res.Type,
			ResourceStatus: types.ResourceStatus(res.Status), LastUpdatedTimestamp: new(s.lastChange()),
		})
	}
	return out, nil
}

// getTemplateSummary serves SAM CLI, as the peer of a benchmark.
func (r *region) getTemplateSummary(in *cfn.GetTemplateSummaryInput) (*cfn.GetTemplateSummaryOutput, error) {
	s, err := r.stack(in.StackName)
	if err != nil {
		return nil, err
	}
	t, err := template.Parse("the template", []byte(s.Revision.Body))
	if err != nil {
		return nil, invalid("%v", err)
	}
	out := &cfn.GetTemplateSummaryOutput{Parameters: []types.ParameterDeclaration{}}
	for _, p := range t.Parameters() {
		out.Parameters = append(out.Parameters, types.ParameterDeclaration{ParameterKey: &p.Name})
	}
	return out, nil
}

func (r *region) getTemplate(in *cfn.GetTemplateInput) (*cfn.GetTemplateOutput, error) {
	s, err := r.stack(in.StackName)
	if err != nil {
		return nil, err
	}
	body := s.Revision.Body
	if in.TemplateStage != types.TemplateStageOriginal && body != "" {
		p, err := r.process(s, s.Revision)
		if err != nil {
			return nil, err
		}
		if p.transformed {
			body = p.template.Root.String()
		}
	}
	return &cfn.GetTemplateOutput{TemplateBody: new(ascii(body))}, nil
}
