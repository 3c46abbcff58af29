package sandbox_test

import (
	"fmt"
	"testing"

	cfn "github.com/aws/aws-sdk-go-v2/service/cloudformation"
)

// releaseTemplate has a function with an alias, a layer and a queue, which all
// differ from one release to the next.
func releaseTemplate(release int) string {
	return fmt.Sprintf(`
Transform: AWS::Serverless-2016-10-31
Parameters: {Key: {Type: String, Default: "%[1]d"}}
Resources:
  Fn:
    Type: AWS::Serverless::Function
    Properties:
      FunctionName: fn
      CodeUri: {Bucket: b, Key: !Ref Key}
      Timeout: !Ref Key
      Layers: [!Ref Lib]
      AutoPublishAlias: live
  Lib: {Type: AWS::Lambda::LayerVersion, Properties: {Content: {S3Bucket: b, S3Key: !Ref Key}}}
  Queue: {Type: AWS::SQS::Queue, Properties: {DelaySeconds: !Ref Key}}
Outputs: {Name: {Value: !Ref Fn}}`, release)
}

func openWithReleases(t *testing.T) fixture {
	f := open(t, "")
	f.put("1", zipped("one"))
	f.put("2", zipped("two"))
	f.put("child", []byte(releaseTemplate(1)))
	return f
}

func (f fixture) delay(path string) string {
	return f.Properties("app", path).Get("DelaySeconds").Scalar()
}

func TestHeldUpdateChangesNothingUntilReleased(t *testing.T) {
	f := openWithReleases(t)
	f.create(releaseTemplate(1))
	f.HoldStacks()
	update := cfn.UpdateStackInput{TemplateBody: new(releaseTemplate(2))}
	must(f.startUpdate(update))
	f.await("UPDATE_IN_PROGRESS")
	f.contains(refusal(f.startUpdate(update)), "UPDATE_IN_PROGRESS state")
	must(f.push("pushed", nil))
	equal(f, f.live("").LastUpdateStatus, "Successful")
	equal(f, f.code("Fn", ""), "pushed")
	equal(f, f.delay("Queue"), "1")

	f.ReleaseStacks()
	equal(f, f.describe("app").StackStatus, "UPDATE_COMPLETE")
	equal(f, f.code("Fn", ""), "two")
	equal(f, f.delay("Queue"), "2")
	equal(f, f.Properties("app", "Absent/Queue"), nil)
	f.update(releaseTemplate(1), "UPDATE_COMPLETE")
}

func TestHeldCreationAndDeletion(t *testing.T) {
	f := open(t, "")
	f.HoldStacks()
	f.startCreate("app", topic)
	id := *f.await("CREATE_IN_PROGRESS").StackId
	equal(f, f.logicalIDs(), nil)
	f.ReleaseStacks()

	f.HoldStacks()
	must(f.cfn.DeleteStack(t.Context(), &cfn.DeleteStackInput{StackName: &id}))
	f.await("DELETE_IN_PROGRESS")
	equal(f, f.logicalIDs(), []string{"Topic"})
	f.ReleaseStacks()
	equal(f, f.describe(id).StackStatus, "DELETE_COMPLETE")
}

func TestRollbackRestoresTheOldTemplate(t *testing.T) {
	tests := map[string]struct{ prefix, before, after string }{
		"root":   {"", releaseTemplate(1), releaseTemplate(2)},
		"nested": {"Child/", parentTemplate("1"), parentTemplate("2")},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			f := openWithReleases(t)
			f.create(test.before)
			layer := f.Physical("app", test.prefix+"Lib")
			must(f.push("pushed", nil))
			f.FailNextStackUpdate("app")
			f.update(test.after, "UPDATE_ROLLBACK_COMPLETE")

			f.contains(f.failures("app")[0], "told to fail")
			equal(f, f.original("app"), test.before)
			equal(f, f.code(test.prefix+"Fn", ""), "one")
			equal(f, *f.live("").Timeout, 1)
			equal(f, *f.live("").Layers[0].Arn, layer)
			equal(f, f.delay(test.prefix+"Queue"), "1")
			equal(f, *f.live("live").Version, "1")
			equal(f, f.versions(), []string{"$LATEST", "1", "2"})
			equal(f, f.code(test.prefix+"Fn", "2"), "two")
			f.update(test.after, "UPDATE_COMPLETE")
			equal(f, f.code(test.prefix+"Fn", "live"), "two")
		})
	}
}

func TestRollbackKeepsAPushThatTheUpdateDidNotTouch(t *testing.T) {
	f := openWithReleases(t)
	f.create(functionTemplate("CodeUri: s3://b/1"))
	must(f.push("pushed", nil))
	f.FailNextStackUpdate("app")
	f.update(functionTemplate("CodeUri: s3://b/1, Timeout: 9"), "UPDATE_ROLLBACK_COMPLETE")
	equal(f, f.code("Fn", ""), "pushed")
	equal(f, *f.live("").Timeout, 3)
}
