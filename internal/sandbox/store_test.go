package sandbox_test

import (
	"archive/zip"
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	cfn "github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	emr "github.com/aws/aws-sdk-go-v2/service/emrcontainers"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/ssm"

	"skiff/internal/sandbox"
	"skiff/template"
)

func TestStateIsSharedAndKeepsSecrets(t *testing.T) {
	const secret = "correct-horse-battery"
	dir := filepath.Join(t.TempDir(), "sandbox")
	first := open(t, dir)
	second := open(t, dir)
	first.put("a.zip", zipped("a"))
	first.create(`
Transform: AWS::Serverless-2016-10-31
Parameters: {Secret: {Type: String, NoEcho: true}}
Resources:
  Fn:
    Type: AWS::Serverless::Function
    Properties: {FunctionName: fn, CodeUri: s3://b/a.zip, Environment: {Variables: {KEY: !Ref Secret}}}
  Inline:
    Type: AWS::Serverless::Function
    Properties: {InlineCode: !Ref Secret}`, parameter("Secret", secret))
	equal(second, *second.describe("app").Parameters[0].ParameterValue, "****")
	equal(second, second.live("").Environment.Variables["KEY"], secret)

	var writers sync.WaitGroup
	for _, key := range []string{"k", "l", "m", "n"} {
		writers.Go(func() { first.put("first/"+key, []byte(key)) })
		writers.Go(func() { second.put("second/"+key, []byte(key)) })
	}
	writers.Wait()
	must(first.s3.DeleteObject(t.Context(), &s3.DeleteObjectInput{Bucket: new("b"), Key: new("a.zip")}))
	check(first.Close())

	third := open(t, dir)
	equal(third, third.code("Fn", ""), "a")
	equal(third, *must(third.s3.ListObjectsV2(t.Context(), &s3.ListObjectsV2Input{Bucket: new("b")})).KeyCount, 8)
	equal(third, string(must(os.ReadFile(filepath.Join(dir, ".gitignore")))), "*\n")
	check(filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && bytes.Contains(must(os.ReadFile(path)), []byte(secret)) {
			t.Errorf("%s holds the secret", path)
		}
		return err
	}))
}

func TestUnreadableStateIsRefusedAndKept(t *testing.T) {
	for state, want := range map[string]string{
		`{"version": 99, "sealed": {}}`:    "upgrade skiff",
		`{"version": 1, "sealed": "AAAA"}`: "is damaged",
		`{"version": 1, "sea`:              "delete that folder",
	} {
		dir := t.TempDir()
		check(must(sandbox.Open(dir)).Close())
		path := filepath.Join(dir, "state.json")
		check(os.WriteFile(path, []byte(state), 0o644))
		_, err := sandbox.Open(dir)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", state, err, want)
		}
		if got := string(must(os.ReadFile(path))); got != state {
			t.Errorf("%s was overwritten with %s", state, got)
		}
	}
}

// releasedSandbox unpacks what skiff d41f0e3 stored after it deployed a small
// project, and then pushed an edit of its function.
func releasedSandbox(t *testing.T) (dir string) {
	stored := must(zip.OpenReader("testdata/format1.zip"))
	defer stored.Close()
	dir = t.TempDir()
	check(os.CopyFS(dir, stored))
	return dir
}

func TestReleasedFormatOpensWhole(t *testing.T) {
	dir := releasedSandbox(t)
	version, before := readState(dir)
	f := open(t, dir)
	equal(f, version, 1)
	ctx := t.Context()

	equal(f, outputs(f.describe("app"))["Queue"], "jobs")
	f.contains(f.Physical("app", "Child/Queue"), "/jobs")
	code, layers := f.FunctionFiles("fn", "live")
	f.contains(code["app.py"], "pushed")
	f.contains(layers[0]["python/lib.py"], "shared")
	f.contains(f.code("Fn", "1"), "deployed")
	equal(f, f.live("").Environment.Variables["KEY"], "hush")
	f.contains(f.definition(), "Succeed")
	f.contains(f.Served(f.Physical("app", "Api"), "dev"), "/orders")
	jobID := must(f.ssm.GetParameter(ctx, &ssm.GetParameterInput{Name: new("/job")})).Parameter.Value
	job := must(emr.NewFromConfig(f.config).DescribeJobTemplate(ctx, &emr.DescribeJobTemplateInput{Id: jobID}))
	equal(f, *job.JobTemplate.JobTemplateData.ReleaseLabel, "emr-7.5.0-latest")

	f.put("new", nil) // saves every part, now that each has been decoded
	version, after := readState(dir)
	equal(f, version, 2)
	checkKept(t, "state", before, after)
	check(f.Forget())
	equal(f, len(must(os.ReadDir(filepath.Join(dir, "blobs")))), 7+1)
}

func TestReleasedStackUpdatesWithNoChange(t *testing.T) {
	f := open(t, releasedSandbox(t))
	ids := f.logicalIDs()
	must(f.startUpdate(cfn.UpdateStackInput{
		UsePreviousTemplate: new(true),
		Parameters:          []types.Parameter{{ParameterKey: new("Secret"), UsePreviousValue: new(true)}},
	}))
	f.await("UPDATE_COMPLETE")
	equal(f, f.logicalIDs(), ids)
	f.contains(f.code("Fn", "live"), "pushed")
}

func TestReleasedPlaceholdersGetTheirState(t *testing.T) {
	f := open(t, releasedSandbox(t))
	named := &sqs.GetQueueAttributesInput{QueueUrl: new(f.Physical("app", "Child/Queue"))}
	queue := must(sqs.NewFromConfig(f.config).GetQueueAttributes(t.Context(), named))
	equal(f, queue.Attributes["VisibilityTimeout"], "30")
	input := &iam.ListAttachedRolePoliciesInput{RoleName: new(f.Physical("app", "FnRole"))}
	attached := must(iam.NewFromConfig(f.config).ListAttachedRolePolicies(t.Context(), input)).AttachedPolicies
	f.contains(*attached[0].PolicyArn, "AWSLambdaBasicExecutionRole")
}

func readState(dir string) (version int, state *template.Node) {
	var file struct {
		Version int
		Sealed  []byte
	}
	check(json.Unmarshal(must(os.ReadFile(filepath.Join(dir, "state.json"))), &file))
	block := must(aes.NewCipher(must(os.ReadFile(filepath.Join(dir, "key")))))
	plain := must(must(cipher.NewGCMWithRandomNonce(block)).Open(nil, nil, file.Sealed, nil))
	return file.Version, must(template.ParseValue("state", plain))
}

// checkKept checks that each value in before is at the same place in after.
func checkKept(t *testing.T, path string, before, after *template.Node) {
	if before.Scalar() != after.Scalar() {
		t.Errorf("%s was %s, and is %s", path, before, after)
	}
	for _, field := range before.Entries() {
		checkKept(t, path+"."+field.Key, field.Value, after.Get(field.Key))
	}
	for i, item := range before.Elements() {
		checkKept(t, path+"."+strconv.Itoa(i), item, after.Get(strconv.Itoa(i)))
	}
}
