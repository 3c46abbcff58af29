package sandbox_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	cfn "github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
)

const topic = "Resources: {Topic: {Type: AWS::SNS::Topic}}"

func (f fixture) original(stack string) string {
	in := &cfn.GetTemplateInput{StackName: &stack, TemplateStage: "Original"}
	return *must(f.cfn.GetTemplate(f.Context(), in)).TemplateBody
}

func TestUpdates(t *testing.T) {
	f := open(t, "")
	body := `# café
Parameters:
  Name: {Type: String, Default: plain}
  Stored: {Type: AWS::SSM::Parameter::Value<String>, Default: /absent}
Resources:
  Queue: {Type: AWS::SQS::Queue, Properties: {QueueName: !Ref Name}}
Outputs:
  URL: {Value: !Ref Queue}`
	s := f.create(body, parameter("Name", "given"))
	equal(f, s.LastUpdatedTime, nil)
	equal(f, outputs(s)["URL"], "https://sqs.us-east-1.amazonaws.com/123456789012/given")
	stored := must(f.ssm.GetParameter(t.Context(), &ssm.GetParameterInput{Name: new("/absent")}))
	equal(f, s.Parameters[1].ResolvedValue, stored.Parameter.Value)
	equal(f, f.original(*s.StackId), strings.ReplaceAll(body, "é", "?"))

	previous := []types.Parameter{{ParameterKey: new("Name"), UsePreviousValue: new(true)}}
	for want, in := range map[string]cfn.UpdateStackInput{
		"No updates are to be performed.": {TemplateBody: &body, Parameters: previous},
		"[Name] do not exist":             {TemplateBody: new(topic), Parameters: previous},
		"less than or equal to 51200":     {TemplateBody: new(body + strings.Repeat(" ", 51200))},
		"must be a supported URL":         {TemplateURL: new("s3://b/t")},
	} {
		f.contains(refusal(f.startUpdate(in)), want)
	}

	tags := []types.Tag{{Key: new("k"), Value: new("v")}}
	tagged := cfn.UpdateStackInput{TemplateBody: &body, Tags: tags, ClientRequestToken: new("one")}
	must(f.startUpdate(tagged))
	f.contains(refusal(f.startUpdate(cfn.UpdateStackInput{TemplateBody: new(topic)})), "UPDATE_IN_PROGRESS state")
	equal(f, *f.await("UPDATE_COMPLETE").Parameters[0].ParameterValue, "plain")
	f.contains(refusal(f.startUpdate(tagged)), "TokenAlreadyExistsException")
	equal(f, len(f.update(topic, "UPDATE_COMPLETE").Tags), 1)
	equal(f, f.Physical("app", "Queue"), "")
	must(f.startUpdate(cfn.UpdateStackInput{TemplateBody: new(topic), Tags: []types.Tag{}}))
	s = f.await("UPDATE_COMPLETE")
	equal(f, len(s.Tags), 0)

	f.Age(48 * time.Hour)
	equal(f, s.LastUpdatedTime.Sub(*f.describe("app").LastUpdatedTime), 48*time.Hour)
}

// parentTemplate nests the template at the key "child", and passes it a Key.
func parentTemplate(key string) string {
	return fmt.Sprintf(`
Resources:
  Child:
    Type: AWS::CloudFormation::Stack
    Properties: {TemplateURL: "https://b.s3.amazonaws.com/child", Parameters: {Key: %s}}
Outputs: {Name: {Value: !GetAtt Child.Outputs.Name}}`, key)
}

func TestNestedFailureRollsBack(t *testing.T) {
	f := open(t, "")
	f.put("child", []byte(`
Transform: AWS::Serverless-2016-10-31
Parameters: {Key: {Type: String}}
Conditions: {Bad: !Equals [!Ref Key, bad.zip]}
Resources:
  Fn: {Type: AWS::Serverless::Function, Properties: {CodeUri: {Bucket: b, Key: !Ref Key}}}
  Boom: {Type: Custom::Fail, Condition: Bad, DependsOn: Fn, Properties: {Reason: it broke}}
Outputs: {Name: {Value: !Ref Fn}}`))
	f.put("good.zip", zipped("good"))
	f.put("bad.zip", zipped("bad"))
	s := f.create(parentTemplate("good.zip"))
	equal(f, outputs(s)["Name"], f.Physical("app", "Child/Fn"))

	bad := new(parentTemplate("bad.zip"))
	must(f.startUpdate(cfn.UpdateStackInput{TemplateBody: bad, ClientRequestToken: new("two")}))
	f.await("UPDATE_ROLLBACK_COMPLETE")
	equal(f, f.code("Child/Fn", ""), "good")
	child := f.Physical("app", "Child")
	equal(f, f.failures(child), []string{"Boom: it broke"})
	equal(f, *f.events(child)[0].ClientRequestToken, "two")
	f.contains(f.failures("app")[0], child)

	express := &types.DeploymentConfig{Mode: "EXPRESS"}
	must(f.startUpdate(cfn.UpdateStackInput{TemplateBody: bad, DeploymentConfig: express}))
	f.await("UPDATE_FAILED")
	equal(f, f.code("Child/Fn", ""), "bad")
	must(f.cfn.RollbackStack(t.Context(), &cfn.RollbackStackInput{StackName: new("app")}))
	f.await("UPDATE_ROLLBACK_COMPLETE")
	equal(f, f.code("Child/Fn", ""), "good")
}

func TestStatuses(t *testing.T) {
	f := open(t, "")
	ctx := t.Context()
	name := new("app")
	failing := &cfn.CreateStackInput{
		StackName:    name,
		TemplateBody: new("Resources: {A: {Type: AWS::IAM::Role}, B: {Type: Custom::Fail}}"),
	}
	f.contains(refusal(f.cfn.CreateStack(ctx, failing)), "Requires capabilities : [CAPABILITY_IAM]")
	failing.Capabilities = capabilities()
	id := must(f.cfn.CreateStack(ctx, failing)).StackId
	f.await("ROLLBACK_COMPLETE")
	f.contains(refusal(f.startUpdate(cfn.UpdateStackInput{TemplateBody: new(topic)})), "can not be updated")
	must(f.cfn.DeleteStack(ctx, &cfn.DeleteStackInput{StackName: id}))
	equal(f, f.describe("app").StackStatus, "DELETE_IN_PROGRESS")
	f.contains(refusal(f.cfn.DescribeStacks(ctx, &cfn.DescribeStacksInput{StackName: name})), "id app does not exist")
	equal(f, f.events(*id)[0].ResourceStatus, "DELETE_COMPLETE")

	f.SetStatus("app", "REVIEW_IN_PROGRESS")
	f.contains(refusal(f.cfn.CreateStack(ctx, failing)), "AlreadyExistsException")
	changeSet := must(f.cfn.CreateChangeSet(ctx, &cfn.CreateChangeSetInput{
		StackName:     name,
		ChangeSetName: new("c"),
		ChangeSetType: "CREATE",
		TemplateBody:  new(topic),
	})).Id
	described := must(f.cfn.DescribeChangeSet(ctx, &cfn.DescribeChangeSetInput{ChangeSetName: changeSet}))
	equal(f, described.Status, "CREATE_COMPLETE")
	must(f.cfn.ExecuteChangeSet(ctx, &cfn.ExecuteChangeSetInput{ChangeSetName: changeSet}))
	f.await("CREATE_COMPLETE")

	f.SetStatus("app", "UPDATE_ROLLBACK_FAILED")
	must(f.cfn.ContinueUpdateRollback(ctx, &cfn.ContinueUpdateRollbackInput{StackName: name}))
	f.await("UPDATE_ROLLBACK_COMPLETE")
	protect := &cfn.UpdateTerminationProtectionInput{StackName: name, EnableTerminationProtection: new(true)}
	must(f.cfn.UpdateTerminationProtection(ctx, protect))
	f.contains(refusal(f.cfn.DeleteStack(ctx, &cfn.DeleteStackInput{StackName: name})), "TerminationProtection")
}

func TestPaging(t *testing.T) {
	f := open(t, "")
	body := "Resources:"
	for i := range 120 {
		body += fmt.Sprintf("\n  T%d: {Type: AWS::SNS::Topic}", i)
	}
	f.create(body)
	equal(f, len(f.logicalIDs()), 120)
	equal(f, len(f.events("app")), 2*121)
}

func TestListParameterLosesItsSpaces(t *testing.T) {
	const body = topic + "\nParameters: {List: {Type: CommaDelimitedList}}\nOutputs: {O: {Value: !Join [+, !Ref List]}}"
	f := open(t, "")
	list := parameter("List", "a, b c ,d")
	equal(f, *f.create(body, list).Parameters[0].ParameterValue, "a,b c,d")
	again := cfn.UpdateStackInput{TemplateBody: new(body), Parameters: []types.Parameter{list}}
	f.contains(refusal(f.startUpdate(again)), "No updates")
}

func TestRoleAloneIsNoUpdate(t *testing.T) {
	f := open(t, "")
	f.create(topic)
	in := cfn.UpdateStackInput{TemplateBody: new(topic), RoleARN: new("arn:aws:iam::123456789012:role/deploy")}
	f.contains(refusal(f.startUpdate(in)), "No updates")
	equal(f, f.describe("app").RoleARN, nil)

	in.TemplateBody = new(topic + "\nTransform: AWS::Serverless-2016-10-31")
	must(f.startUpdate(in))
	equal(f, f.await("UPDATE_COMPLETE").RoleARN, in.RoleARN)
}

func TestNestedStackUpdatedDirectly(t *testing.T) {
	f := openWithReleases(t)
	f.create(parentTemplate("1"))
	child := f.Physical("app", "Child")
	in := cfn.UpdateStackInput{
		StackName:           &child,
		UsePreviousTemplate: new(true),
		Parameters:          []types.Parameter{parameter("Key", "2")},
	}
	must(f.startUpdate(in))
	equal(f, f.describe(child).StackStatus, "UPDATE_IN_PROGRESS")
	updated := f.describe(child)
	equal(f, updated.StackStatus, "UPDATE_COMPLETE")
	equal(f, *updated.Parameters[0].ParameterValue, "2")
	equal(f, updated.LastUpdatedTime.After(*updated.CreationTime), true)
	equal(f, f.original(child), releaseTemplate(1))
	equal(f, f.delay("Child/Queue"), "2")
	equal(f, f.describe("app").LastUpdatedTime, nil)

	in.TemplateBody = new(topic)
	f.contains(refusal(f.startUpdate(in)), "cannot specify both")

	must(f.startUpdate(cfn.UpdateStackInput{UsePreviousTemplate: new(true)}))
	f.await("UPDATE_COMPLETE")
	equal(f, f.delay("Child/Queue"), "1")
}

func TestTemplateURLLimit(t *testing.T) {
	f := open(t, "")
	f.create(topic)
	in := cfn.UpdateStackInput{TemplateURL: new("https://b.s3.amazonaws.com/big")}
	f.put("big", fmt.Appendf(nil, "%-1000000s ", parentTemplate("1")))
	f.contains(refusal(f.startUpdate(in)), "may not exceed 1000000 bytes")
	f.put("big", fmt.Appendf(nil, "%-1000000s", "Resources: {Queue: {Type: AWS::SQS::Queue}}"))
	must(f.startUpdate(in))
	equal(f, len(f.original("app")), 1_000_000)
}
