package cloudformation

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	sdk "github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"skiff/internal/sandbox/wire"
	"skiff/template"
)

const pageSize = 100

// ascii loses what CloudFormation loses when it shows text.
func ascii(s string) string {
	return strings.Map(func(r rune) rune {
		if r > unicode.MaxASCII {
			return '?'
		}
		return r
	}, s)
}

func describeStacks(r *wire.Region, in *sdk.DescribeStacksInput) (*sdk.DescribeStacksOutput, error) {
	if in.StackName == nil {
		return nil, wire.Unsupported("DescribeStacks without a name")
	}
	s, err := findStack(r, in.StackName)
	if err != nil {
		return nil, err
	}
	if s.StaleReads > 0 {
		s.StaleReads--
		r.Account.Changed = true
		return &sdk.DescribeStacksOutput{Stacks: []types.Stack{*s.Stale}}, nil
	}
	described := s.describe()
	s.markSeen(r.Account)
	return &sdk.DescribeStacksOutput{Stacks: []types.Stack{described}}, nil
}

func (s *stack) describe() types.Stack {
	rev := s.Revision
	described := types.Stack{
		StackId:                     &s.ID,
		StackName:                   &s.Name,
		ParentId:                    wire.Optional(s.Parent),
		RootId:                      wire.Optional(s.Root),
		StackStatus:                 types.StackStatus(s.shownStatus()),
		CreationTime:                &s.Created,
		LastUpdatedTime:             wire.Optional(s.Updated),
		EnableTerminationProtection: &s.Protected,
		DisableRollback:             &s.DisableRollback,
		Capabilities:                rev.Capabilities,
		Tags:                        rev.Tags,
		RoleARN:                     rev.Role,
		NotificationARNs:            rev.Topics,
	}
	if s.HiddenEvents == 0 {
		described.StackStatusReason = wire.Optional(s.Reason)
	}
	for _, p := range rev.Parameters {
		if slices.Contains(rev.NoEcho, *p.ParameterKey) {
			p = types.Parameter{ParameterKey: p.ParameterKey, ParameterValue: new("****")}
		}
		described.Parameters = append(described.Parameters, p)
	}
	for _, o := range s.Outputs {
		o.OutputValue = new(ascii(*o.OutputValue))
		described.Outputs = append(described.Outputs, o)
	}
	return described
}

func describeStackEvents(r *wire.Region, in *sdk.DescribeStackEventsInput) (*sdk.DescribeStackEventsOutput, error) {
	s, err := findStack(r, in.StackName)
	if err != nil {
		return nil, invalid("Stack [%s] does not exist", wire.Value(in.StackName))
	}
	end := len(s.shownEvents())
	if in.NextToken != nil { // it names an event, so that new ones do not shift the pages
		end = slices.IndexFunc(s.Events, func(e types.StackEvent) bool { return *e.EventId == *in.NextToken }) + 1
	}
	start := max(end-pageSize, 0)
	out := &sdk.DescribeStackEventsOutput{StackEvents: slices.Clone(s.Events[start:end])}
	slices.Reverse(out.StackEvents)
	if start > 0 {
		out.NextToken = s.Events[start-1].EventId
	}
	s.markSeen(r.Account)
	return out, nil
}

// describeEvents has nothing to tell, since nothing is validated early.
func describeEvents(*wire.Region, *sdk.DescribeEventsInput) (*wire.Empty, error) { return nil, nil }

func listStackResources(r *wire.Region, in *sdk.ListStackResourcesInput) (*sdk.ListStackResourcesOutput, error) {
	s, err := findStack(r, in.StackName)
	if err != nil {
		return nil, err
	}
	ids, next := wire.Page(s.Resources.Keys(), in.NextToken, pageSize)
	out := &sdk.ListStackResourcesOutput{NextToken: next}
	for _, id := range ids {
		res := s.Resources[id]
		out.StackResourceSummaries = append(out.StackResourceSummaries, types.StackResourceSummary{
			LogicalResourceId:    &id,
			PhysicalResourceId:   &res.PhysicalID,
			ResourceType:         new(cmp.Or(listedTypes(r.Account)[res.Type], res.Type)),
			ResourceStatus:       types.ResourceStatus(res.Status),
			LastUpdatedTimestamp: new(s.lastChange()),
		})
	}
	return out, nil
}

func getTemplate(r *wire.Region, in *sdk.GetTemplateInput) (*sdk.GetTemplateOutput, error) {
	if in.ChangeSetName != nil {
		return getChangeSetTemplate(r, in)
	}
	s, err := findStack(r, in.StackName)
	if err != nil {
		return nil, err
	}
	body := s.Revision.Body
	if in.TemplateStage != types.TemplateStageOriginal && body != "" {
		p, err := process(r, s, s.Revision)
		if err != nil {
			return nil, err
		}
		body = p.body()
	}
	return &sdk.GetTemplateOutput{TemplateBody: new(ascii(body))}, nil
}

func getChangeSetTemplate(r *wire.Region, in *sdk.GetTemplateInput) (*sdk.GetTemplateOutput, error) {
	_, _, p := findPreview(r, in.ChangeSetName, in.StackName)
	if p == nil {
		return nil, changeSetNotFound(in.ChangeSetName)
	}
	body := p.Processed
	if in.TemplateStage == types.TemplateStageOriginal {
		body = p.Original
	}
	return &sdk.GetTemplateOutput{TemplateBody: new(ascii(body))}, nil
}

// getTemplateSummary serves SAM CLI, as the peer of a benchmark.
func getTemplateSummary(r *wire.Region, in *sdk.GetTemplateSummaryInput) (*sdk.GetTemplateSummaryOutput, error) {
	s, err := findStack(r, in.StackName)
	if err != nil {
		return nil, err
	}
	t, err := template.Parse("the template", []byte(s.Revision.Body))
	if err != nil {
		return nil, invalid("%v", err)
	}
	out := &sdk.GetTemplateSummaryOutput{Parameters: []types.ParameterDeclaration{}}
	for _, p := range t.Parameters() {
		out.Parameters = append(out.Parameters, types.ParameterDeclaration{ParameterKey: &p.Name})
	}
	return out, nil
}
