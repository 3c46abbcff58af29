package sandbox_test

import (
	"fmt"
	"strings"
	"testing"

	cfn "github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/aws/aws-sdk-go-v2/service/s3"
)

func (f fixture) preview(body string) *cfn.DescribeChangeSetOutput {
	made := must(f.cfn.CreateChangeSet(f.Context(), &cfn.CreateChangeSetInput{
		StackName:           new("app"),
		ChangeSetName:       new("preview"),
		TemplateBody:        &body,
		Capabilities:        capabilities(),
		IncludeNestedStacks: new(true),
	}))
	return f.changeSet(made.Id)
}

func (f fixture) changeSet(id *string) *cfn.DescribeChangeSetOutput {
	return must(f.cfn.DescribeChangeSet(f.Context(), &cfn.DescribeChangeSetInput{ChangeSetName: id}))
}

func changes(set *cfn.DescribeChangeSetOutput) (all []string) {
	for _, change := range set.Changes {
		c := change.ResourceChange
		all = append(all, strings.TrimSpace(fmt.Sprintf("%s %s %s", c.Action, *c.LogicalResourceId, c.Replacement)))
	}
	return all
}

func TestChangeSetListsWhatAnUpdateWouldDo(t *testing.T) {
	f := open(t, "")
	body := `Resources:
  Named: {Type: AWS::SQS::Queue, Properties: {QueueName: one}}
  Slow: {Type: AWS::SQS::Queue, Properties: {DelaySeconds: 1}}
  User: {Type: AWS::SNS::Topic, Properties: {DisplayName: !Ref Named}}
  Same: {Type: AWS::SNS::Topic, Properties: {DisplayName: !Ref Slow}}
  Gone: {Type: AWS::SNS::Topic}`
	f.create(body)
	empty := f.preview(body)
	equal(f, empty.Status, types.ChangeSetStatusFailed)
	f.contains(*empty.StatusReason, "didn't contain changes")
	equal(f, f.preview(body+"\nOutputs: {New: {Value: x}}").Status, types.ChangeSetStatusCreateComplete)

	set := f.preview(strings.NewReplacer("Name: one", "Name: two", ": 1", ": 2", "Gone", "Added").Replace(body))
	want := []string{"Add Added", "Remove Gone", "Modify Named True", "Modify Slow False", "Modify User False"}
	equal(f, changes(set), want)
	equal(f, f.original("app"), body)
}

func TestChangeSetsOfNestedStacks(t *testing.T) {
	f := open(t, "")
	must(f.s3.CreateBucket(t.Context(), &s3.CreateBucketInput{Bucket: new("b")}))
	f.put("child", []byte(`Transform: AWS::Serverless-2016-10-31
Parameters: {Seconds: {Type: Number}}
Resources:
  Fn:
    Type: AWS::Serverless::Function
    Properties: {InlineCode: x, Runtime: python3.13, Handler: index.h, Timeout: !Ref Seconds}`))
	const body = `Resources:
  Child:
    Type: AWS::CloudFormation::Stack
    Properties: {TemplateURL: "https://b.s3.amazonaws.com/child", Parameters: {Seconds: %d}}`
	f.create(fmt.Sprintf(body, 3))
	root := f.preview(fmt.Sprintf(body, 4))
	child := root.Changes[0].ResourceChange.ChangeSetId
	equal(f, changes(f.changeSet(child)), []string{"Modify Fn False"})
	in := &cfn.GetTemplateInput{ChangeSetName: child, TemplateStage: types.TemplateStageProcessed}
	f.contains(*must(f.cfn.GetTemplate(t.Context(), in)).TemplateBody, "AWS::Lambda::Function")

	must(f.cfn.DeleteChangeSet(t.Context(), &cfn.DeleteChangeSetInput{ChangeSetName: root.ChangeSetId}))
	f.contains(refusal(f.cfn.GetTemplate(t.Context(), in)), "ChangeSetNotFound")
}

func TestListExports(t *testing.T) {
	f := open(t, "")
	f.create(topic + "\nOutputs: {Private: {Value: a}, Shared: {Value: b, Export: {Name: shared}}}")
	exports := must(f.cfn.ListExports(t.Context(), &cfn.ListExportsInput{})).Exports
	equal(f, len(exports), 1)
	equal(f, *exports[0].Name+"="+*exports[0].Value, "shared=b")
}
