package invoke

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	gocmp "github.com/google/go-cmp/cmp"

	"skiff/internal/awsclient"
	"skiff/internal/inventory"
	"skiff/nested"
	"skiff/telemetry"
)

func wantEqual[T any](t *testing.T, want, got T) {
	t.Helper()
	if diff := gocmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func serve(t *testing.T, handler http.HandlerFunc) aws.Config {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return awsclient.Instrument(aws.Config{
		Region:           "us-east-1",
		BaseEndpoint:     &server.URL,
		Credentials:      credentials.NewStaticCredentialsProvider("test", "test", ""),
		RetryMaxAttempts: 5, // as AWS_MAX_ATTEMPTS would
	}, nil)
}

func TestFunction(t *testing.T) {
	const tail = "START RequestId: 1 Version: 7\nhello\nEND RequestId: 1\n" +
		"REPORT RequestId: 1\tDuration: 1.52 ms\tBilled Duration: 2 ms\tMemory Size: 128 MB\t" +
		"Max Memory Used: 39 MB\tInit Duration: 90.10 ms\t\n"
	cfg := serve(t, func(w http.ResponseWriter, r *http.Request) {
		event, _ := io.ReadAll(r.Body)
		w.Header().Set("X-Amz-Executed-Version", "7")
		w.Header().Set("X-Amz-Log-Result", base64.StdEncoding.EncodeToString([]byte(tail)))
		fmt.Fprintln(w, string(event), r.URL.RawQuery, r.Header.Get("X-Amz-Log-Type"), r.Header.Get("X-Amz-Invocation-Type"))
	})
	target := inventory.Outside(inventory.Function, "fn")
	target.Alias = "live"
	run, err := Run(t.Context(), cfg, nil, target, Request{Event: "[1]"})
	wantEqual(t, nil, err)
	wantEqual(t, &telemetry.Invocation{
		Reply:        "[1] Qualifier=live Tail \n",
		Logs:         "hello\n",
		Version:      "7",
		Duration:     1520 * time.Microsecond,
		InitDuration: 90100 * time.Microsecond,
		MemoryUsedMB: 39,
		MemorySizeMB: 128,
	}, run)

	parameters := map[string]string{"qualifier": "3", "InvocationType": "Event"}
	run, err = Run(t.Context(), cfg, nil, target, Request{Event: "[2]", Parameters: parameters})
	wantEqual(t, nil, err)
	wantEqual(t, "[2] Qualifier=3  Event\n", run.Reply)

	_, err = Run(t.Context(), cfg, nil, target, Request{Parameters: map[string]string{"Qualifer": "3"}})
	wantEqual(t, true, strings.Contains(fmt.Sprint(err), "no parameter Qualifer (did you mean Qualifier?)"))
}

func TestLogsInJSONFormat(t *testing.T) {
	const own = `{"level":"INFO","message":"hello"}` + "\n"
	wantEqual(t, &telemetry.Invocation{Logs: own, Duration: 2 * time.Millisecond, MemoryUsedMB: 60, MemorySizeMB: 256},
		readTail(`{"type":"platform.start","record":{}}`+"\n"+own+
			`{"type":"platform.report","record":{"metrics":{"durationMs":2,"memorySizeMB":256,"maxMemoryUsedMB":60}}}`))
	wantEqual(t, true, readTail(strings.Repeat("x", tailSize)).LogsCut)
}

func TestFailuresAreReadable(t *testing.T) {
	for want, payload := range map[string]string{
		"KeyError: 'id'\n  File \"app.py\", line 2\n    event['id']": `{"errorType": "KeyError", "errorMessage": "'id'",
			"stackTrace": ["  File \"app.py\", line 2\n    event['id']\n"]}`,
		"Error: boom\n    at handler (app.js:1:2)": `{"errorType": "Error", "errorMessage": "boom",
			"trace": ["Error: boom", "    at handler (app.js:1:2)"]}`,
		"string: oops\n  handle (main.go:9)": `{"errorType": "string", "errorMessage": "oops",
			"stackTrace": [{"path": "main.go", "line": 9, "label": "handle"}]}`,
		"Task timed out after 3.00 seconds": `{"errorMessage": "Task timed out after 3.00 seconds"}`,
		"Unhandled: not JSON":               "not JSON",
	} {
		wantEqual(t, want, describeFailure("Unhandled", payload))
	}
}

func TestAnInterruptEndsOnlyTheWait(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	cfg := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		interrupt()
		<-r.Context().Done()
	})
	var last telemetry.Event
	events := telemetry.NewStream(func(e telemetry.Event) { last = e })
	_, err := Run(ctx, cfg, events, inventory.Outside(inventory.Function, "fn"), Request{})
	wantEqual(t, "interrupted; fn may still be running", fmt.Sprint(err))
	wantEqual(t, telemetry.Abandoned, last.Status)
}

func TestNothingIsRetried(t *testing.T) {
	for kind, resourceType := range map[string]string{
		"":         inventory.Function,
		"STANDARD": inventory.StateMachine,
		"EXPRESS":  inventory.StateMachine,
	} {
		calls := make(chan bool, 100)
		cfg := serve(t, func(w http.ResponseWriter, r *http.Request) {
			if strings.HasSuffix(r.Header.Get("X-Amz-Target"), ".DescribeStateMachine") {
				fmt.Fprintf(w, `{"type": %q}`, kind)
				return
			}
			calls <- true
			w.WriteHeader(http.StatusServiceUnavailable)
		})
		_, err := Run(t.Context(), cfg, nil, inventory.Outside(resourceType, "x"), Request{Event: "{}"})
		if err == nil || len(calls) != 1 {
			t.Errorf("%s %s: %d calls and error %v, want one call that fails", kind, resourceType, len(calls), err)
		}
	}
}

func TestStateMachines(t *testing.T) {
	const standard = `{"type": "STANDARD", "revisionId": "new"}`
	const express = `{"type": "EXPRESS"}`
	for want, replies := range map[string]map[string][]string{
		"[1]": {
			"DescribeStateMachine": {standard},
			"DescribeExecution": {
				`{"__type": "ExecutionDoesNotExist"}`,
				`{"status": "RUNNING"}`,
				`{"status": "SUCCEEDED", "output": "[1]"}`,
			},
		},
		"[2]m: Step Functions still ran the definition from before the last update; invoke it again": {
			"DescribeStateMachine":             {standard},
			"DescribeExecution":                {`{"status": "SUCCEEDED", "output": "[2]"}`},
			"DescribeStateMachineForExecution": {`{"revisionId": "old"}`},
		},
		"m: the execution failed in state Charge: KeyError: id": {
			"DescribeStateMachine": {standard},
			"DescribeExecution": {
				`{"status": "FAILED", "error": "KeyError", "cause": "{\"errorType\": \"KeyError\", \"errorMessage\": \"id\"}"}`,
			},
			"GetExecutionHistory": {`{"events": [{"id": 5, "previousEventId": 4}, {"id": 4, "previousEventId": 2},
				{"id": 3, "previousEventId": 1, "stateEnteredEventDetails": {"name": "OtherBranch"}},
				{"id": 2, "previousEventId": 1, "stateEnteredEventDetails": {"name": "Charge"}}]}`},
		},
		"[3]": {
			"DescribeStateMachine": {express},
			"StartSyncExecution":   {`{"status": "SUCCEEDED", "output": "[3]"}`},
		},
		"m: the execution timed out: States.Timeout": {
			"DescribeStateMachine": {express},
			"StartSyncExecution":   {`{"status": "TIMED_OUT", "error": "States.Timeout"}`},
		},
	} {
		cfg := serve(t, func(w http.ResponseWriter, r *http.Request) {
			_, operation, _ := strings.Cut(r.Header.Get("X-Amz-Target"), ".")
			reply := cmp.Or(cmp.Or(replies[operation]...), `{"executionArn": "run", "revisionId": "new"}`)
			if len(replies[operation]) > 1 {
				replies[operation] = replies[operation][1:]
			}
			if strings.Contains(reply, "__type") {
				w.WriteHeader(http.StatusBadRequest)
			}
			fmt.Fprint(w, reply)
		})
		var told string
		events := telemetry.NewStream(func(e telemetry.Event) { told += e.Message + e.Error })
		run, err := Run(t.Context(), cfg, events, inventory.Outside(inventory.StateMachine, "m"), Request{Event: "{}"})
		if run == nil {
			t.Fatal(err)
		}
		wantEqual(t, want, run.Reply+told)
		wantEqual(t, run.Reply == "", err != nil)
	}
}

func TestLeftWorkHoldsAnInvocationBack(t *testing.T) {
	resources := []inventory.Resource{
		{Path: "Child/Fn", Physical: nested.Physical{Type: inventory.Function}},
		{Path: "Child/Fn2", Physical: nested.Physical{Type: inventory.Function}},
		{Path: "Lib0123456789", Physical: nested.Physical{Type: inventory.Layer}},
		{Path: "Machine", Physical: nested.Physical{Type: inventory.StateMachine}},
	}
	_, err := ChooseLive(resources, "New", []telemetry.Reason{{Resource: "New", What: "needs a deploy"}})
	wantEqual(t, "New is not invoked, since work was left out: New: needs a deploy", fmt.Sprint(err))
	for work, want := range map[telemetry.Reason]string{
		{Resource: "Child/Fn"}:  "Child/Fn2",
		{Resource: "Child/Fn2"}: "Child/Fn",
		{Resource: "Child"}:     "",
		{Resource: "Lib"}:       "",
		{Resource: "Machine"}:   "Child/Fn Child/Fn2",
		{Resource: "Queue"}:     "Child/Fn Child/Fn2 Machine",
		{What: "not selected, so not checked: Child/Fn2, Other"}: "Child/Fn",
	} {
		var runs []string
		for _, path := range []string{"Child/Fn", "Child/Fn2", "Machine"} {
			if _, err := ChooseLive(resources, path, []telemetry.Reason{work}); err == nil {
				runs = append(runs, path)
			}
		}
		if got := strings.Join(runs, " "); got != want {
			t.Errorf("with %+v left, %q may run; want %q", work, got, want)
		}
	}
}
