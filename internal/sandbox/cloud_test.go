package sandbox_test

import (
	"archive/zip"
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	cfn "github.com/aws/aws-sdk-go-v2/service/cloudformation"
	cfntypes "github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go"
	"github.com/google/go-cmp/cmp"

	"skiff/internal/sandbox"
)

// A world is a cloud with clients that do not retry.
type world struct {
	*testing.T
	*sandbox.Cloud
	config aws.Config
	cfn    *cfn.Client
	lambda *lambda.Client
	s3     *s3.Client
}

func open(t *testing.T, dir string) world {
	cloud := must(sandbox.Open(dir))
	t.Cleanup(func() {
		if err := cloud.Close(); err != nil {
			t.Error(err)
		}
	})
	config := cloud.Config("")
	config.RetryMaxAttempts = 1
	return world{t, cloud, config, cfn.NewFromConfig(config), lambda.NewFromConfig(config),
		s3.NewFromConfig(config, func(o *s3.Options) { o.UsePathStyle = true })}
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// refusal returns the code and message with which a call failed.
func refusal[T any](_ T, err error) string {
	if refused, ok := errors.AsType[smithy.APIError](err); ok {
		return refused.ErrorCode() + ": " + refused.ErrorMessage()
	} else if err != nil {
		return "no reply: " + err.Error()
	}
	return "accepted"
}

func equal[T any](w world, got, want T) {
	w.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		w.Errorf("(-want +got)\n%s", diff)
	}
}

func (w world) contains(got, want string) {
	w.Helper()
	if !strings.Contains(got, want) {
		w.Errorf("got %q, want it to contain %q", got, want)
	}
}

func zipped(content string) []byte {
	var data bytes.Buffer
	writer := zip.NewWriter(&data)
	must(must(writer.Create("app.py")).Write([]byte(content)))
	must(0, writer.Close())
	return data.Bytes()
}

func (w world) put(key string, data []byte) {
	must(w.s3.PutObject(w.Context(), &s3.PutObjectInput{Bucket: new("b"), Key: &key, Body: bytes.NewReader(data)}))
}

func capabilities() []cfntypes.Capability {
	return []cfntypes.Capability{cfntypes.CapabilityCapabilityNamedIam, cfntypes.CapabilityCapabilityAutoExpand}
}

func parameter(key, value string) cfntypes.Parameter {
	return cfntypes.Parameter{ParameterKey: &key, ParameterValue: &value}
}

func (w world) describe() cfntypes.Stack {
	return must(w.cfn.DescribeStacks(w.Context(), &cfn.DescribeStacksInput{StackName: new("app")})).Stacks[0]
}

// await checks that the stack is seen in progress once, and then in a status.
func (w world) await(status cfntypes.StackStatus) cfntypes.Stack {
	w.Helper()
	w.contains(string(w.describe().StackStatus), "_IN_PROGRESS")
	s := w.describe()
	if s.StackStatus != status {
		w.Fatalf("the stack is %s, want %s: %q", s.StackStatus, status, w.failures("app"))
	}
	return s
}

func (w world) create(body string, parameters ...cfntypes.Parameter) cfntypes.Stack {
	w.Helper()
	must(w.cfn.CreateStack(w.Context(), &cfn.CreateStackInput{StackName: new("app"), TemplateBody: &body, Parameters: parameters, Capabilities: capabilities()}))
	return w.await("CREATE_COMPLETE")
}

func (w world) update(in cfn.UpdateStackInput) (*cfn.UpdateStackOutput, error) {
	in.StackName, in.Capabilities = new("app"), capabilities()
	return w.cfn.UpdateStack(w.Context(), &in)
}

func (w world) events(stack string) (all []cfntypes.StackEvent) {
	for pages := cfn.NewDescribeStackEventsPaginator(w.cfn, &cfn.DescribeStackEventsInput{StackName: &stack}); pages.HasMorePages(); {
		all = append(all, must(pages.NextPage(w.Context())).StackEvents...)
	}
	return all
}

func (w world) failures(stack string) (reasons []string) {
	for _, e := range w.events(stack) {
		if strings.HasSuffix(string(e.ResourceStatus), "_FAILED") {
			reasons = append(reasons, *e.LogicalResourceId+": "+*e.ResourceStatusReason)
		}
	}
	return reasons
}

func (w world) code(path, qualifier string) string {
	files, _ := w.FunctionFiles(w.Physical("app", path), qualifier)
	return files["app.py"]
}

func TestStateIsSharedAndKeepsSecrets(t *testing.T) {
	const secret = "correct-horse-battery"
	dir := filepath.Join(t.TempDir(), "sandbox")
	first, second := open(t, dir), open(t, dir)
	first.put("a.zip", zipped("a"))
	first.create(`
Transform: AWS::Serverless-2016-10-31
Parameters: {Secret: {Type: String, NoEcho: true}}
Resources:
  Fn:
    Type: AWS::Serverless::Function
    Properties: {CodeUri: s3://b/a.zip, Environment: {Variables: {KEY: !Ref Secret}}}
  Inline:
    Type: AWS::Serverless::Function
    Properties: {InlineCode: !Ref Secret}`, parameter("Secret", secret))
	equal(second, *second.describe().Parameters[0].ParameterValue, "****")
	live := must(second.lambda.GetFunction(t.Context(), &lambda.GetFunctionInput{FunctionName: new(second.Physical("app", "Fn"))}))
	equal(second, live.Configuration.Environment.Variables["KEY"], secret)

	var writers sync.WaitGroup
	for i, key := range strings.Fields("k l m n o p q r") {
		writers.Go(func() { []world{first, second}[i%2].put("many/"+key, []byte(key)) })
	}
	writers.Wait()
	must(first.s3.DeleteObject(t.Context(), &s3.DeleteObjectInput{Bucket: new("b"), Key: new("a.zip")}))
	must(0, first.Close())

	third := open(t, dir)
	equal(third, third.code("Fn", ""), "a")
	equal(third, *must(third.s3.ListObjectsV2(t.Context(), &s3.ListObjectsV2Input{Bucket: new("b")})).KeyCount, 8)
	equal(third, string(must(os.ReadFile(filepath.Join(dir, ".gitignore")))), "*\n")
	must(0, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && bytes.Contains(must(os.ReadFile(path)), []byte(secret)) {
			t.Errorf("%s holds the secret", path)
		}
		return err
	}))
}

func TestUnreadableStateIsRefusedAndKept(t *testing.T) {
	for state, want := range map[string]string{
		`{"version": 2, "sealed": {}}`:     "upgrade skiff",
		`{"version": 1, "sealed": "AAAA"}`: "is damaged",
		`{"version": 1, "sea`:              "delete that folder",
	} {
		dir := t.TempDir()
		must(0, must(sandbox.Open(dir)).Close())
		path := filepath.Join(dir, "state.json")
		must(0, os.WriteFile(path, []byte(state), 0o644))
		if _, err := sandbox.Open(dir); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", state, err, want)
		}
		if got := string(must(os.ReadFile(path))); got != state {
			t.Errorf("%s was overwritten with %s", state, got)
		}
	}
}

func TestFaults(t *testing.T) {
	w := open(t, "")
	ctx, parameters := t.Context(), ssm.NewFromConfig(w.config)
	for fault, want := range map[sandbox.Fault][4]string{
		sandbox.Deny:        {"AccessDenied: ", "AccessDenied: ", "AccessDeniedException", "perform: ssm:PutParameter"},
		sandbox.Throttle:    {"Throttling: ", "SlowDown", "TooManyRequestsException", "ThrottlingException"},
		sandbox.Unavailable: {"ServiceUnavailable", "ServiceUnavailable", "ServiceUnavailable", "ServiceUnavailable"},
		sandbox.LoseReply:   {"no reply", "no reply", "no reply", "no reply"},
	} {
		w.Intercept(func(sandbox.Call) sandbox.Fault { return fault })
		w.contains(refusal(sts.NewFromConfig(w.config).GetCallerIdentity(ctx, nil)), want[0])
		w.contains(refusal(w.s3.GetObject(ctx, &s3.GetObjectInput{Bucket: new("b"), Key: new("k")})), want[1])
		w.contains(refusal(w.lambda.GetFunction(ctx, &lambda.GetFunctionInput{FunctionName: new("f")})), want[2])
		w.contains(refusal(parameters.PutParameter(ctx, &ssm.PutParameterInput{Name: new("p"), Value: new("v")})), want[3])
		w.Intercept(nil)
		_, err := parameters.DeleteParameter(ctx, &ssm.DeleteParameterInput{Name: new("p")})
		equal(w, err == nil, fault == sandbox.LoseReply)
	}
}

func TestCalls(t *testing.T) {
	w := open(t, "")
	equal(w, *must(sts.NewFromConfig(w.config).GetCallerIdentity(t.Context(), nil)).Account, "123456789012")
	w.put("k", []byte("abc"))
	w.contains(refusal(w.lambda.GetFunction(t.Context(), &lambda.GetFunctionInput{FunctionName: new("f")})), "ResourceNotFoundException")
	equal(w, w.Calls()[1:], []sandbox.Call{{Action: "s3:PutObject", Target: "b/k", Bytes: 3, Write: true}, {Action: "lambda:GetFunction", Target: "f"}})
	w.contains(refusal(w.cfn.ListStackSets(t.Context(), nil)), "does not support the call ListStackSets")
	w.contains(refusal(w.lambda.ListFunctions(t.Context(), nil)), "does not support the call GET /2015-03-31/functions")
}
