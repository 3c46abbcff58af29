package sandbox_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	cfn "github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
)

const topic = "Resources: {Topic: {Type: AWS::SNS::Topic}}"

func outputs(s types.Stack) map[string]string {
	all := map[string]string{}
	for _, o := range s.Outputs {
		all[*o.OutputKey] = *o.OutputValue
	}
	return all
}

func TestUpdates(t *testing.T) {
	w := open(t, "")
	body := `# café
Parameters:
  Name: {Type: String, Default: plain}
  Stored: {Type: AWS::SSM::Parameter::Value<String>, Default: /absent}
Resources:
  Queue: {Type: AWS::SQS::Queue, Properties: {QueueName: !Ref Name}}
Outputs:
  URL: {Value: !Ref Queue}`
	s := w.create(body, parameter("Name", "given"))
	equal(w, s.LastUpdatedTime, nil)
	equal(w, outputs(s)["URL"], "https://sqs.us-east-1.amazonaws.com/123456789012/given")
	stored := must(ssm.NewFromConfig(w.config).GetParameter(t.Context(), &ssm.GetParameterInput{Name: new("/absent")}))
	equal(w, s.Parameters[1].ResolvedValue, stored.Parameter.Value)
	read := must(w.cfn.GetTemplate(t.Context(), &cfn.GetTemplateInput{StackName: s.StackId, TemplateStage: "Original"}))
	equal(w, *read.TemplateBody, strings.ReplaceAll(body, "é", "?"))

	previous := []types.Parameter{{ParameterKey: new("Name"), UsePreviousValue: new(true)}}
	w.contains(refusal(w.update(cfn.UpdateStackInput{TemplateBody: &body, Parameters: previous})), "No updates are to be performed.")
	w.contains(refusal(w.update(cfn.UpdateStackInput{TemplateBody: new(topic), Parameters: previous})), "[Name] do not exist")
	w.contains(refusal(w.update(cfn.UpdateStackInput{TemplateBody: new(body + strings.Repeat(" ", 51200))})), "less than or equal to 51200")
	w.contains(refusal(w.update(cfn.UpdateStackInput{TemplateURL: new("s3://b/t")})), "must be a supported URL")

	tagged := cfn.UpdateStackInput{TemplateBody: &body, Tags: []types.Tag{{Key: new("k"), Value: new("v")}}, ClientRequestToken: new("one")}
	must(w.update(tagged))
	w.contains(refusal(w.update(cfn.UpdateStackInput{TemplateBody: new(topic)})), "UPDATE_IN_PROGRESS state")
	equal(w, *w.await("UPDATE_COMPLETE").Parameters[0].ParameterValue, "plain")
	w.contains(refusal(w.update(tagged)), "TokenAlreadyExistsException")
	must(w.update(cfn.UpdateStackInput{TemplateBody: new(topic)}))
	equal(w, len(w.await("UPDATE_COMPLETE").Tags), 1)
	equal(w, w.Physical("app", "Queue"), "")
	must(w.update(cfn.UpdateStackInput{TemplateBody: new(topic), Tags: []types.Tag{}}))
	s = w.await("UPDATE_COMPLETE")
	equal(w, len(s.Tags), 0)

	w.Age(48 * time.Hour)
	equal(w, s.LastUpdatedTime.Sub(*w.describe().LastUpdatedTime), 48*time.Hour)
}

func TestNestedFailureRollsBack(t *testing.T) {
	w := open(t, "")
	const child = `
Transform: AWS::Serverless-2016-10-31
Parameters: {Key: {Type: String}}
Conditions: {Bad: !Equals [!Ref Key, bad.zip]}
Resources:
  Fn: {Type: AWS::Serverless::Function, Properties: {CodeUri: {Bucket: b, Key: !Ref Key}}}
  Boom: {Type: Custom::Fail, Condition: Bad, DependsOn: Fn, Properties: {Reason: it broke}}
Outputs: {Name: {Value: !Ref Fn}}`
	const root = `
Resources:
  Child:
    Type: AWS::CloudFormation::Stack
    Properties: {TemplateURL: "https://b.s3.amazonaws.com/child", Parameters: {Key: %s}}
Outputs: {Name: {Value: !GetAtt Child.Outputs.Name}}`
	w.put("child", []byte(child))
	w.put("good.zip", zipped("good"))
	w.put("bad.zip", zipped("bad"))
	equal(w, outputs(w.create(fmt.Sprintf(root, "good.zip")))["Name"], w.Physical("app", "Child/Fn"))

	must(w.update(cfn.UpdateStackInput{TemplateBody: new(fmt.Sprintf(root, "bad.zip")), ClientRequestToken: new("two")}))
	w.await("UPDATE_ROLLBACK_COMPLETE")
	equal(w, w.code("Child/Fn", ""), "good")
	nested := w.Physical("app", "Child")
	equal(w, w.failures(nested), []string{"Boom: it broke"})
	equal(w, *w.events(nested)[0].ClientRequestToken, "two")
	w.contains(w.failures("app")[0], nested)

	must(w.update(cfn.UpdateStackInput{TemplateBody: new(fmt.Sprintf(root, "bad.zip")), DeploymentConfig: &types.DeploymentConfig{Mode: "EXPRESS"}}))
	w.await("UPDATE_FAILED")
	equal(w, w.code("Child/Fn", ""), "bad")
	must(w.cfn.RollbackStack(t.Context(), &cfn.RollbackStackInput{StackName: new("app")}))
	w.await("UPDATE_ROLLBACK_COMPLETE")
	equal(w, w.code("Child/Fn", ""), "good")
}

func TestStatuses(t *testing.T) {
	w := open(t, "")
	ctx, name := t.Context(), new("app")
	failing := &cfn.CreateStackInput{StackName: name, TemplateBody: new("Resources: {A: {Type: AWS::IAM::Role}, B: {Type: Custom::Fail}}")}
	w.contains(refusal(w.cfn.CreateStack(ctx, failing)), "Requires capabilities : [CAPABILITY_IAM]")
	failing.Capabilities = capabilities()
	id := must(w.cfn.CreateStack(ctx, failing)).StackId
	w.await("ROLLBACK_COMPLETE")
	w.contains(refusal(w.update(cfn.UpdateStackInput{TemplateBody: new(topic)})), "can not be updated")
	must(w.cfn.DeleteStack(ctx, &cfn.DeleteStackInput{StackName: id}))
	equal(w, w.describe().StackStatus, "DELETE_IN_PROGRESS")
	w.contains(refusal(w.cfn.DescribeStacks(ctx, &cfn.DescribeStacksInput{StackName: name})), "Stack with id app does not exist")
	equal(w, w.events(*id)[0].ResourceStatus, "DELETE_COMPLETE")

	w.SetStatus("app", "REVIEW_IN_PROGRESS")
	w.contains(refusal(w.cfn.CreateStack(ctx, failing)), "AlreadyExistsException")
	set := must(w.cfn.CreateChangeSet(ctx, &cfn.CreateChangeSetInput{StackName: name, ChangeSetName: new("c"), ChangeSetType: "CREATE", TemplateBody: new(topic)}))
	equal(w, must(w.cfn.DescribeChangeSet(ctx, &cfn.DescribeChangeSetInput{ChangeSetName: set.Id})).Status, "CREATE_COMPLETE")
	must(w.cfn.ExecuteChangeSet(ctx, &cfn.ExecuteChangeSetInput{ChangeSetName: set.Id}))
	w.await("CREATE_COMPLETE")

	w.SetStatus("app", "UPDATE_ROLLBACK_FAILED")
	must(w.cfn.ContinueUpdateRollback(ctx, &cfn.ContinueUpdateRollbackInput{StackName: name}))
	w.await("UPDATE_ROLLBACK_COMPLETE")
	must(w.cfn.UpdateTerminationProtection(ctx, &cfn.UpdateTerminationProtectionInput{StackName: name, EnableTerminationProtection: new(true)}))
	w.contains(refusal(w.cfn.DeleteStack(ctx, &cfn.DeleteStackInput{StackName: name})), "TerminationProtection")
}

func (w world) logicalIDs() (ids []string) {
	for pages := cfn.NewListStackResourcesPaginator(w.cfn, &cfn.ListStackResourcesInput{StackName: new("app")}); pages.HasMorePages(); {
		for _, r := range must(pages.NextPage(w.Context())).StackResourceSummaries {
			ids = append(ids, regexp.MustCompile(`[0-9a-f]{10}$`).ReplaceAllString(*r.LogicalResourceId, "#"))
		}
	}
	return ids
}

func TestPaging(t *testing.T) {
	w := open(t, "")
	body := "Resources:"
	for i := range 120 {
		body += fmt.Sprintf("\n  T%d: {Type: AWS::SNS::Topic}", i)
	}
	w.create(body)
	equal(w, len(w.logicalIDs()), 120)
	equal(w, len(w.events("app")), 2*121)
}

func TestTransform(t *testing.T) {
	w := open(t, "")
	w.put("a.zip", zipped("a"))
	w.put("snippet", []byte(`{swagger: "2.0", x-function: {Fn::Sub: "${Fn.Alias}"}}`))
	body := `
Transform: AWS::Serverless-2016-10-31
Globals: {Function: {Layers: [!Ref Lib]}}
Resources:
  Fn:
    Type: AWS::Serverless::Function
    Properties:
      FunctionName: fn
      CodeUri: s3://b/a.zip
      AutoPublishAlias: on-air
      Events: {Get: {Type: HttpApi}}
  Lib: {Type: AWS::Serverless::LayerVersion, Properties: {ContentUri: s3://b/a.zip}}
  Api:
    Type: AWS::Serverless::Api
    Properties:
      StageName: dev
      DefinitionBody: {Fn::Transform: {Name: AWS::Include, Parameters: {Location: s3://b/snippet}}}
Outputs:
  Names: {Value: !Sub "${Lib} ${Fn.Version.Version} ${Api.Stage} ${ServerlessHttpApi.Stage}"}
  Generated: {Value: !Ref FnGetPermission}`
	equal(w, outputs(w.create(body))["Names"], "arn:aws:lambda:us-east-1:123456789012:layer:Lib:1 1 dev $default")
	equal(w, w.logicalIDs(), strings.Fields(`Api ApiDeployment# ApidevStage Fn FnAliasonDair FnRole FnVersion# Lib#
		ServerlessHttpApi ServerlessHttpApiApiGatewayDefaultStage`))
	w.contains(w.Served(w.Physical("app", "Api"), "Stage"), "function:fn:on-air")
	must(w.update(cfn.UpdateStackInput{TemplateBody: &body}))
	w.await("UPDATE_COMPLETE")
	w.contains(w.Physical("app", "Lib"), "Lib:1")
	w.contains(refusal(w.update(cfn.UpdateStackInput{TemplateBody: new(strings.Replace(body, "s3://b/", "./", 1))})), "'CodeUri' is not a valid S3 Uri")
	w.contains(refusal(w.cfn.UpdateStack(t.Context(), &cfn.UpdateStackInput{StackName: new("app"), TemplateBody: &body})), "CAPABILITY_AUTO_EXPAND")
}

func TestBucketAndExport(t *testing.T) {
	w := open(t, "")
	name := outputs(w.create(`
Resources:
  Source: {Type: AWS::S3::Bucket}
  Policy: {Type: AWS::S3::BucketPolicy, Properties: {Bucket: !Ref Source}}
Outputs: {Bucket: {Value: !Ref Source, Export: {Name: shared}}}`))["Bucket"]
	w.contains(name, "app-source-")
	must(w.cfn.CreateStack(t.Context(), &cfn.CreateStackInput{StackName: new("user"),
		TemplateBody: new("Resources: {Queue: {Type: AWS::SQS::Queue, Properties: {QueueName: !ImportValue shared}}}")}))
	w.contains(w.Physical("user", "Queue"), name)
}
