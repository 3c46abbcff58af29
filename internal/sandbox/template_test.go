package sandbox_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	cfn "github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
)

func TestTransform(t *testing.T) {
	f := open(t, "")
	f.put("a.zip", zipped("a"))
	f.put("snippet", []byte(`{swagger: "2.0", x-function: {Fn::Sub: "${Fn.Alias}"}}`))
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
	equal(f, outputs(f.create(body))["Names"], "arn:aws:lambda:us-east-1:123456789012:layer:Lib:1 1 dev $default")
	ids := regexp.MustCompile(`[0-9a-f]{10}\b`).ReplaceAllString(strings.Join(f.logicalIDs(), " "), "#")
	equal(f, ids, "Api ApiDeployment# ApidevStage Fn FnAliasonDair FnRole FnVersion# Lib# "+
		"ServerlessHttpApi ServerlessHttpApiApiGatewayDefaultStage")
	f.contains(f.Served(f.Physical("app", "Api"), "Stage"), "function:fn:on-air")
	f.update(body, "UPDATE_COMPLETE")
	f.contains(f.Physical("app", "Lib"), "Lib:1")

	unpackaged := cfn.UpdateStackInput{TemplateBody: new(strings.Replace(body, "s3://b/", "./", 1))}
	f.contains(refusal(f.startUpdate(unpackaged)), "'CodeUri' is not a valid S3 Uri")
	noCapabilities := &cfn.UpdateStackInput{StackName: new("app"), TemplateBody: &body}
	f.contains(refusal(f.cfn.UpdateStack(t.Context(), noCapabilities)), "CAPABILITY_AUTO_EXPAND")
}

func TestBucketAndExport(t *testing.T) {
	f := open(t, "")
	s := f.create(`
Resources:
  Source: {Type: AWS::S3::Bucket}
  Policy: {Type: AWS::S3::BucketPolicy, Properties: {Bucket: !Ref Source}}
Outputs: {Bucket: {Value: !Ref Source, Export: {Name: shared}}}`)
	bucket := outputs(s)["Bucket"]
	f.contains(bucket, "app-source-")
	f.startCreate("user", "Resources: {Queue: {Type: AWS::SQS::Queue, Properties: {QueueName: !ImportValue shared}}}")
	f.contains(f.Physical("user", "Queue"), bucket)
}

func TestWhichEditsPublishAVersion(t *testing.T) {
	const (
		base          = "CodeUri: s3://b/1"
		allProperties = base + ", AutoPublishAliasAllProperties: true"
		pinned        = "AutoPublishCodeSha256: aaaaaaaaaaaa, "
	)
	tests := map[string]struct {
		before, after string
		version       string
	}{
		"code":           {base, "CodeUri: s3://b/2", "2"},
		"environment":    {base, base + ", Environment: {Variables: {A: b}}", "2"},
		"memory":         {base, base + ", MemorySize: 256", "2"},
		"SnapStart":      {base, base + ", SnapStart: {ApplyOn: PublishedVersions}", "2"},
		"timeout":        {base, base + ", Timeout: 9", "1"},
		"layers":         {base, base + ", Layers: [public]", "1"},
		"all properties": {allProperties, allProperties + ", Layers: [public]", "2"},
		"given hash":     {pinned + base, "AutoPublishCodeSha256: bbbbbbbbbbbb, " + base, "2"},
		"same hash":      {pinned + base, pinned + "CodeUri: s3://b/2", "1"},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			f := openWithReleases(t)
			f.create(functionTemplate("AutoPublishAlias: live, " + test.before))
			f.update(functionTemplate("AutoPublishAlias: live, "+test.after), "UPDATE_COMPLETE")
			equal(f, *f.live("live").Version, test.version)
		})
	}
}

func TestIncludeInAFunctionsProperties(t *testing.T) {
	f := openWithReleases(t)
	body := functionTemplate("CodeUri: s3://b/1, Fn::Transform: {Name: AWS::Include, Parameters: {Location: s3://b/more}}")
	layer := f.publishLayer("shared")
	f.put("more", []byte(`{Timeout: 7, Layers: ["`+layer+`"]}`))
	f.create(body)
	equal(f, *f.live("").Layers[0].Arn, layer)
	equal(f, f.code("Fn", ""), "one")
	equal(f, f.original("app"), body)

	f.put("more", []byte("{Timeout: 8}"))
	equal(f, *f.live("").Timeout, 7)
	f.update(body, "UPDATE_COMPLETE")
	equal(f, *f.live("").Timeout, 8)
}

func queueTemplate(delay string) string {
	return "Resources: {Queue: {Type: AWS::SQS::Queue, Properties: {DelaySeconds: " + delay + "}}}"
}

func TestDynamicReferences(t *testing.T) {
	f := open(t, "")
	put := func(value string) {
		must(f.ssm.PutParameter(t.Context(), &ssm.PutParameterInput{Name: new("/p"), Value: &value, Overwrite: new(true)}))
	}
	body := queueTemplate(`"{{resolve:ssm:/p}} {{resolve:ssm:/p:1}}"`)
	put("1")
	f.create(body)
	f.contains(refusal(f.startUpdate(cfn.UpdateStackInput{TemplateBody: &body})), "No updates")
	put("2")
	equal(f, f.delay("Queue"), "1 1")
	f.update(body, "UPDATE_COMPLETE")
	equal(f, f.delay("Queue"), "2 1")
}

// sharedTemplate has an output that is exported, and one that is not.
func sharedTemplate(exported, plain string) string {
	const format = "%s\nOutputs: {Exported: {Value: %q, Export: {Name: shared}}, Plain: {Value: %q}}"
	return fmt.Sprintf(format, topic, exported, plain)
}

// updateShared deploys to the stack "shared", and returns the status that it ends in.
func (f fixture) updateShared(exported, plain string) string {
	f.describe("shared") // lets the operation before end
	must(f.startUpdate(cfn.UpdateStackInput{StackName: new("shared"), TemplateBody: new(sharedTemplate(exported, plain))}))
	f.describe("shared")
	return string(f.describe("shared").StackStatus)
}

func TestStackOutputMovesUnderTheSameText(t *testing.T) {
	f := open(t, "")
	f.startCreate("shared", sharedTemplate("1", "2"))
	body := queueTemplate("{Fn::GetStackOutput: {StackName: shared, OutputName: Plain}}")
	f.create(body)
	equal(f, f.updateShared("1", "3"), "UPDATE_COMPLETE")
	equal(f, f.delay("Queue"), "2")
	f.update(body, "UPDATE_COMPLETE")
	equal(f, f.delay("Queue"), "3")

	f.update(strings.Replace(body, "Plain", "Absent", 1), "UPDATE_ROLLBACK_COMPLETE")
	f.contains(f.failures("app")[0], "output Absent not found")
}

func TestImportLocksItsExport(t *testing.T) {
	f := open(t, "")
	f.startCreate("shared", sharedTemplate("1", "2"))
	f.create(queueTemplate("!ImportValue shared"))
	equal(f, f.delay("Queue"), "1")
	equal(f, f.updateShared("5", "2"), "UPDATE_ROLLBACK_COMPLETE")
	f.update(queueTemplate("0"), "UPDATE_COMPLETE")
	equal(f, f.updateShared("5", "2"), "UPDATE_COMPLETE")
}
