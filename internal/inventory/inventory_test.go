package inventory

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/google/go-cmp/cmp"

	"skiff/nested"
	"skiff/template"
)

func TestOnlySAMsAliasCounts(t *testing.T) {
	written, err := template.Parse("t", []byte("Resources: {ByHandAliasOld: {Type: AWS::Lambda::Alias}}"))
	if err != nil {
		t.Fatal(err)
	}
	const function = "arn:aws:lambda:r:1:function:"
	resources, err := flatten("", &nested.Deployed{Template: written, Resources: map[string]nested.Physical{
		"Fn":             {Type: Function, ID: "fn"},
		"FnAliasmyDlive": {Type: "AWS::Lambda::Alias", ID: function + "fn:my-live"},
		"ByHand":         {Type: Function, ID: "hand"},
		"ByHandAliasOld": {Type: "AWS::Lambda::Alias", ID: function + "hand:Old"},
		"Flow":           {Type: StateMachine, ID: "arn:aws:states:r:1:stateMachine:flow"},
		"FlowAliaslive":  {Type: "AWS::StepFunctions::StateMachineAlias", ID: "arn:aws:states:r:1:stateMachine:flow:live"},
	}})
	got := map[string]string{}
	for _, r := range OfType(resources, Function, StateMachine) {
		got[r.Path] = r.Alias
	}
	if diff := cmp.Diff(map[string]string{"Fn": "my-live", "ByHand": "", "Flow": "live"}, got); diff != "" {
		t.Errorf("aliases, with error %v (-want +got):\n%s", err, diff)
	}
}

// described returns an account in China that describes one resource of each type, and denies the rest.
func described(t *testing.T) (aws.Config, []Resource) {
	const logs = "arn:aws-cn:logs:cn-north-1:1:log-group:"
	replies := map[string]string{
		"/2015-03-31/functions/fn": `{"Configuration":
			{"LastModified": "2026-01-31T10:10:10.000+0000", "LoggingConfig": {"LogGroup": "own"}}}`,
		"/2021-10-31/functions/fn/url": `{"FunctionUrl": "https://fn.example/"}`,
		"/": `{"loggingConfiguration":
			{"destinations": [{"cloudWatchLogsLogGroup": {"logGroupArn": "` + logs + `/machine:*"}}]}}`,
		"/restapis/rest/stages": `{"item": [
			{"stageName": "Prod", "methodSettings": {"*/*": {"loggingLevel": "INFO"}},
				"accessLogSettings": {"destinationArn": "` + logs + `access"}},
			{"stageName": "Dev", "methodSettings": {"*/*": {"loggingLevel": "OFF"}},
				"accessLogSettings": {"destinationArn": "arn:aws-cn:firehose:cn-north-1:1:deliverystream/s"}}]}`,
		"/v2/apis/http":        `{"apiEndpoint": "https://http.example"}`,
		"/v2/apis/http/stages": `{"items": [{"stageName": "$default"}], "nextToken": "2"}`,
		"/v2/apis/http/stages?nextToken=2": `{"items":
			[{"stageName": "v2", "accessLogSettings": {"destinationArn": "` + logs + `v2"}}]}`,
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		reply, ok := replies[r.URL.RequestURI()]
		if !ok {
			w.WriteHeader(http.StatusForbidden)
		}
		fmt.Fprint(w, reply)
	}))
	t.Cleanup(server.Close)
	cfg := aws.Config{
		Region:       "cn-north-1",
		BaseEndpoint: &server.URL,
		Credentials:  credentials.NewStaticCredentialsProvider("test", "test", ""),
	}
	return cfg, []Resource{
		Outside(Function, "fn"), Outside(Function, "hidden"), Outside(functionURL, "fn"), Outside(StateMachine, "machine"),
		Outside(restAPI, "denied"), Outside(restAPI, "rest"), Outside(httpAPI, "http"), Outside(httpDomain, "example.com"),
	}
}

func wantDenied(t *testing.T, err error) {
	t.Helper()
	if text := fmt.Sprint(err); !strings.HasPrefix(text, "denied: ") || strings.Contains(text, "\n") {
		t.Errorf("got %v, want an error for one API only", err)
	}
}

func TestLogGroups(t *testing.T) {
	cfg, resources := described(t)
	got, err := LogGroups(t.Context(), cfg, resources)
	wantDenied(t, err)
	want := []LogGroup{
		{Path: "fn", Name: "own", Active: time.Date(2026, 1, 31, 10, 10, 10, 0, time.UTC)},
		{Path: "hidden", Name: "/aws/lambda/hidden"},
		{Path: "machine", Name: "/machine"},
		{Path: "rest", Name: "access"},
		{Path: "rest", Name: "API-Gateway-Execution-Logs_rest/Prod"},
		{Path: "http", Name: "v2"},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func TestEndpoints(t *testing.T) {
	cfg, resources := described(t)
	endpoints, err := Endpoints(t.Context(), cfg, resources)
	wantDenied(t, err)
	var got []string
	for _, e := range endpoints {
		got = append(got, e.URLs...)
	}
	want := []string{
		"https://fn.example/",
		"https://rest.execute-api.cn-north-1.amazonaws.com.cn/Dev",
		"https://rest.execute-api.cn-north-1.amazonaws.com.cn/Prod",
		"https://http.example",
		"https://http.example/v2",
		"https://example.com",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}
