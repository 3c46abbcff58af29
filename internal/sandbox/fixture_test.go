package sandbox_test

import (
	"archive/zip"
	"bytes"
	"errors"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	cfn "github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/aws/smithy-go"
	"github.com/google/go-cmp/cmp"

	"skiff/internal/sandbox"
)

// A fixture is a cloud with clients that do not retry. Its helpers act on the
// stack "app", the function "fn" and the bucket "b".
type fixture struct {
	*testing.T
	*sandbox.Cloud
	config aws.Config
	cfn    *cfn.Client
	lambda *lambda.Client
	s3     *s3.Client
	ssm    *ssm.Client
}

func open(t *testing.T, dir string) fixture { return connect(t, must(sandbox.Open(dir))) }

func connect(t *testing.T, cloud *sandbox.Cloud) fixture {
	t.Cleanup(func() {
		if err := cloud.Close(); err != nil {
			t.Error(err)
		}
	})
	config := cloud.Config("")
	config.RetryMaxAttempts = 1
	return fixture{
		T:      t,
		Cloud:  cloud,
		config: config,
		cfn:    cfn.NewFromConfig(config),
		lambda: lambda.NewFromConfig(config),
		s3:     s3.NewFromConfig(config, func(o *s3.Options) { o.UsePathStyle = true }),
		ssm:    ssm.NewFromConfig(config),
	}
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](v T, err error) T {
	check(err)
	return v
}

// refusal returns the code and message with which a call failed.
func refusal[T any](_ T, err error) string {
	if err == nil {
		return "accepted"
	}
	if refused, ok := errors.AsType[smithy.APIError](err); ok {
		return refused.ErrorCode() + ": " + refused.ErrorMessage()
	}
	return "no reply: " + err.Error()
}

func equal[T any](f fixture, got, want T) {
	f.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		f.Errorf("(-want +got)\n%s", diff)
	}
}

func (f fixture) contains(got, want string) {
	f.Helper()
	if !strings.Contains(got, want) {
		f.Errorf("got %q, want it to contain %q", got, want)
	}
}

// zipped returns a zip whose one file, app.py, has the content.
func zipped(content string) []byte {
	var data bytes.Buffer
	writer := zip.NewWriter(&data)
	file := must(writer.Create("app.py"))
	must(file.Write([]byte(content)))
	check(writer.Close())
	return data.Bytes()
}

func (f fixture) put(key string, data []byte) {
	must(f.s3.PutObject(f.Context(), &s3.PutObjectInput{Bucket: new("b"), Key: &key, Body: bytes.NewReader(data)}))
}

// code returns the app.py of the function at a resource path.
func (f fixture) code(path, qualifier string) string {
	files, _ := f.FunctionFiles(f.Physical("app", path), qualifier)
	return files["app.py"]
}

func capabilities() []types.Capability {
	return []types.Capability{types.CapabilityCapabilityNamedIam, types.CapabilityCapabilityAutoExpand}
}

func parameter(key, value string) types.Parameter {
	return types.Parameter{ParameterKey: &key, ParameterValue: &value}
}

func outputs(s types.Stack) map[string]string {
	all := map[string]string{}
	for _, o := range s.Outputs {
		all[*o.OutputKey] = *o.OutputValue
	}
	return all
}

func (f fixture) describe(stack string) types.Stack {
	return must(f.cfn.DescribeStacks(f.Context(), &cfn.DescribeStacksInput{StackName: &stack})).Stacks[0]
}

// await checks that the stack is seen in progress once, and then in a status.
func (f fixture) await(status types.StackStatus) types.Stack {
	f.Helper()
	f.contains(string(f.describe("app").StackStatus), "_IN_PROGRESS")
	s := f.describe("app")
	if s.StackStatus != status {
		f.Fatalf("the stack is %s, want %s: %q", s.StackStatus, status, f.failures("app"))
	}
	return s
}

func (f fixture) startCreate(stack, body string, parameters ...types.Parameter) {
	must(f.cfn.CreateStack(f.Context(), &cfn.CreateStackInput{
		StackName:    &stack,
		TemplateBody: &body,
		Parameters:   parameters,
		Capabilities: capabilities(),
	}))
}

func (f fixture) create(body string, parameters ...types.Parameter) types.Stack {
	f.Helper()
	f.startCreate("app", body, parameters...)
	return f.await("CREATE_COMPLETE")
}

func (f fixture) startUpdate(in cfn.UpdateStackInput) (*cfn.UpdateStackOutput, error) {
	if in.StackName == nil {
		in.StackName = new("app")
	}
	in.Capabilities = capabilities()
	return f.cfn.UpdateStack(f.Context(), &in)
}

// update deploys a template, and checks the status that it ends in.
func (f fixture) update(body string, status types.StackStatus) types.Stack {
	f.Helper()
	must(f.startUpdate(cfn.UpdateStackInput{TemplateBody: &body}))
	return f.await(status)
}

func (f fixture) events(stack string) (all []types.StackEvent) {
	pages := cfn.NewDescribeStackEventsPaginator(f.cfn, &cfn.DescribeStackEventsInput{StackName: &stack})
	for pages.HasMorePages() {
		all = append(all, must(pages.NextPage(f.Context())).StackEvents...)
	}
	return all
}

func (f fixture) failures(stack string) (reasons []string) {
	for _, e := range f.events(stack) {
		if strings.HasSuffix(string(e.ResourceStatus), "_FAILED") {
			reasons = append(reasons, *e.LogicalResourceId+": "+*e.ResourceStatusReason)
		}
	}
	return reasons
}

func (f fixture) logicalIDs() (ids []string) {
	pages := cfn.NewListStackResourcesPaginator(f.cfn, &cfn.ListStackResourcesInput{StackName: new("app")})
	for pages.HasMorePages() {
		for _, r := range must(pages.NextPage(f.Context())).StackResourceSummaries {
			ids = append(ids, *r.LogicalResourceId)
		}
	}
	return ids
}
