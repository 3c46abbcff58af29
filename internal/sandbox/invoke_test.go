package sandbox_test

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs"
	logtypes "github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs/types"
	"github.com/aws/aws-sdk-go-v2/service/lambda"

	"skiff/internal/awsclient"
)

const pythonFunction = "CodeUri: s3://b/a.zip, Runtime: python3.13, Handler: app.handle, Timeout: 60"

// openWithPython deploys a function whose handler has the body.
func openWithPython(t *testing.T, dir, properties, body string) fixture {
	if _, err := exec.LookPath("python3"); err != nil && os.Getenv("CI") == "" {
		t.Skip(err)
	}
	f := open(t, dir)
	f.put("a.zip", zipped(handler(body)))
	f.create(functionTemplate(pythonFunction + properties))
	return f
}

func handler(body string) string {
	return "import os, urllib.request as http\ndef handle(event, context):\n " + body
}

func (f fixture) invoke(in lambda.InvokeInput) (*lambda.InvokeOutput, error) {
	in.FunctionName = new("fn")
	return f.lambda.Invoke(f.Context(), &in)
}

func (f fixture) reply(qualifier string) string {
	return string(must(f.invoke(lambda.InvokeInput{Qualifier: &qualifier})).Payload)
}

func (f fixture) logged(in cloudwatchlogs.FilterLogEventsInput) []logtypes.FilteredLogEvent {
	in.LogGroupName = new("/aws/lambda/fn")
	return must(cloudwatchlogs.NewFromConfig(f.config).FilterLogEvents(f.Context(), &in)).Events
}

func TestInvokeRepliesAndLogs(t *testing.T) {
	dir := t.TempDir()
	f := openWithPython(t, dir, "", `print("got", event["n"]); return 10 // event["n"]`)
	out := must(f.invoke(lambda.InvokeInput{Payload: []byte(`{"n": 5}`), LogType: "Tail"}))
	equal(f, string(out.Payload), "2")
	equal(f, out.FunctionError, nil)
	equal(f, *out.ExecutedVersion, "$LATEST")
	tail := must(base64.StdEncoding.DecodeString(*out.LogResult))
	const want = `^START RequestId: \S+ Version: \$LATEST\ngot 5\nEND RequestId: \S+\nREPORT .*\tDuration: .*\n$`
	if !regexp.MustCompile(want).Match(tail) {
		t.Errorf("the log is %q", tail)
	}

	out = must(f.invoke(lambda.InvokeInput{Payload: []byte(`{"n": 0}`)}))
	equal(f, *out.FunctionError, "Unhandled")
	equal(f, out.LogResult, nil)
	f.contains(string(out.Payload), "ZeroDivisionError")

	later := open(t, dir)
	events := later.logged(cloudwatchlogs.FilterLogEventsInput{FilterPattern: new("got")})
	equal(f, []string{*events[0].Message, *events[1].Message}, []string{"got 5\n", "got 0\n"})
	equal(f, *events[0].EventId == *events[1].EventId, false)
	equal(f, len(later.logged(cloudwatchlogs.FilterLogEventsInput{EndTime: new(int64(1))})), 0)
}

func TestInvokeRunsWhatTheQualifierNames(t *testing.T) {
	f := openWithPython(t, "", ", AutoPublishAlias: live", `return [1, context.invoked_function_arn[-7:]]`)
	equal(f, f.reply(""), `[1, "tion:fn"]`)
	must(f.push(handler("return 2"), nil))
	equal(f, f.reply(""), "2")
	equal(f, f.reply("live"), `[1, "fn:live"]`)
	equal(f, *must(f.invoke(lambda.InvokeInput{Qualifier: new("live")})).ExecutedVersion, "1")
	f.contains(refusal(f.invoke(lambda.InvokeInput{Qualifier: new("9")})), "ResourceNotFoundException")
}

func TestFunctionMayCallTheSandbox(t *testing.T) {
	f := openWithPython(t, t.TempDir(), "", `
 if event: return event
 url = os.environ["AWS_ENDPOINT_URL"] + "/2015-03-31/functions/fn/invocations"
 scope = {"Authorization": "Credential=sandbox/20260101/us-east-1/lambda/aws4_request"}
 return http.urlopen(http.Request(url, b"7", scope)).read()`)
	equal(f, f.reply(""), `"7"`)
}

func (f fixture) eventually(what string, holds func() bool) {
	check(awsclient.Poll(f.Context(), what, time.Minute, func() (bool, error) { return holds(), nil }))
}

func TestAsynchronousInvocation(t *testing.T) {
	f := openWithPython(t, "", "", `print("got", event)`)
	f.AddLog("/aws/lambda/fn", "earlier")
	out := must(f.invoke(lambda.InvokeInput{Payload: []byte("7"), InvocationType: "Event"}))
	equal(f, out.StatusCode, 202)
	equal(f, len(out.Payload), 0)
	filter := cloudwatchlogs.FilterLogEventsInput{FilterPattern: new(`"got 7"`)}
	f.eventually("the function's log", func() bool { return len(f.logged(filter)) == 1 })
}

func TestOnlyNewCodeEndsTheProcess(t *testing.T) {
	f := openWithPython(t, "", "", "return os.getcwd()")
	first := f.reply("")
	f.put("unrelated", nil)
	equal(f, f.reply(""), first)
	must(f.push(handler("pass"), nil))
	f.eventually("the process's folder to go", func() bool {
		_, err := os.Stat(must(strconv.Unquote(first)))
		return err != nil
	})
}

func TestLogsAreBounded(t *testing.T) {
	f := openWithPython(t, "", "", `[print(i, "x" * 1000) for i in range(200)]`)
	for range 4 {
		out := must(f.invoke(lambda.InvokeInput{LogType: "Tail"}))
		equal(f, len(must(base64.StdEncoding.DecodeString(*out.LogResult))), 4096)
	}
	events := f.logged(cloudwatchlogs.FilterLogEventsInput{})
	if len(events) < 400 || len(events) > 512 {
		t.Errorf("%d events of 1 KB are kept, want about 450", len(events))
	}
	f.contains(*events[len(events)-1].Message, "REPORT")
}

func TestInvokeRefusals(t *testing.T) {
	text := func(size int) []byte { return fmt.Appendf(nil, `"%s"`, bytes.Repeat([]byte("x"), size)) }
	tests := []struct {
		properties string
		in         lambda.InvokeInput
		want       string
	}{
		{pythonFunction, lambda.InvokeInput{Payload: []byte("{")}, "InvalidRequestContentException"},
		{pythonFunction, lambda.InvokeInput{Payload: text(6 << 20)}, "RequestTooLargeException"},
		{pythonFunction, lambda.InvokeInput{Payload: text(1 << 20), InvocationType: "Event"}, "RequestTooLargeException"},
		{pythonFunction, lambda.InvokeInput{InvocationType: "Soon"}, "InvalidParameterValueException"},
		{pythonFunction, lambda.InvokeInput{InvocationType: "DryRun"}, "accepted"},
		{"CodeUri: s3://b/a.zip, Runtime: java21", lambda.InvokeInput{}, `not "java21"`},
		{"CodeUri: s3://elsewhere/a.zip, Runtime: python3.13", lambda.InvokeInput{}, "a bucket outside the sandbox"},
		{"PackageType: Image, ImageUri: 'app:1'", lambda.InvokeInput{}, "no container image"},
	}
	for _, test := range tests {
		f := open(t, "")
		f.put("a.zip", zipped("a"))
		f.create(functionTemplate(test.properties))
		f.contains(refusal(f.invoke(test.in)), test.want)
	}
}

func TestFilterPatterns(t *testing.T) {
	f := open(t, "")
	for _, message := range []string{"red fox", "fox red", "grey wolf"} {
		f.AddLog("/aws/lambda/fn", message)
	}
	for pattern, want := range map[string]string{
		`red fox`:     "red fox,fox red",
		`"red fox"`:   "red fox",
		`?wolf ?cat`:  "grey wolf",
		`-"red fox"`:  "fox red,grey wolf",
		`Red`:         "",
		`?wolf "x r"`: "fox red",
	} {
		var got []string
		for _, e := range f.logged(cloudwatchlogs.FilterLogEventsInput{FilterPattern: &pattern}) {
			got = append(got, *e.Message)
		}
		equal(f, strings.Join(got, ","), want)
	}
	in := &cloudwatchlogs.FilterLogEventsInput{LogGroupName: new("/aws/lambda/fn"), FilterPattern: new(`{ $.a = 1 }`)}
	f.contains(refusal(cloudwatchlogs.NewFromConfig(f.config).FilterLogEvents(t.Context(), in)), "SandboxUnsupported")
}
