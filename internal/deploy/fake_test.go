package deploy_test

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"

	"skiff/internal/deploy"
	"skiff/telemetry"
)

const stackID = "arn:aws:cloudformation:us-east-1:123456789012:stack/app/1"

// A fake is a CloudFormation that follows a timetable, on synctest's clock.
// Times count from the start of the test, which is when the operation begins.
type fake struct {
	before     read   // what DescribeStacks says until the first of reads
	reads      []read // and from then on
	events     []event
	denyEvents bool
	emulator   bool   // operations have no id, and events no token
	validation string // what early validation says of Queue
	refusal    string // the code and message that a write gets

	began  time.Time
	writes []url.Values
	shown  strings.Builder // the messages of the events that were reported
}

// A read is a reply of DescribeStacks. With no status, the stack "does not exist".
type read struct {
	from    time.Duration
	status  string
	changed int // the year of LastUpdatedTime, counted from 1990
	express bool
}

// An event is of the stack itself, unless it names a resource. Its token is that of the last write.
type event struct {
	at                       time.Duration
	status, reason, resource string
}

// start returns a client of the fake, and the stack as it is before the operation.
func (f *fake) start(t *testing.T) (*deploy.Client, *deploy.Stack) {
	t.Helper()
	cfg := aws.Config{Region: "us-east-1", BaseEndpoint: new("http://127.0.0.1:1"), HTTPClient: f}
	client := deploy.NewClient(cfg, telemetry.NewStream(func(e telemetry.Event) { fmt.Fprintln(&f.shown, e.Message) }))
	f.began = time.Now().Add(time.Hour)
	before, err := client.Describe(t.Context(), "app")
	if err != nil {
		t.Fatal(err)
	}
	f.began = time.Now()
	return client, before
}

func (f *fake) Do(r *http.Request) (*http.Response, error) {
	action := r.PostFormValue("Action")
	var result string
	switch action {
	case "DescribeStacks":
		result = f.describe()
		if result == "" {
			return refuse("ValidationError", "Stack with id app does not exist"), nil
		}
	case "DescribeStackEvents":
		if f.denyEvents {
			return refuse("AccessDenied", "no"), nil
		}
		result = element("StackEvents", f.stackEvents())
	case "DescribeEvents":
		result = element("OperationEvents", element("member",
			element("LogicalResourceId", "Queue"),
			element("ResourceType", "AWS::SQS::Queue"),
			element("ValidationStatusReason", f.validation),
			element("ValidationPath", "/Resources/Queue/Properties")))
	default:
		f.writes = append(f.writes, r.PostForm)
		if code, message, ok := strings.Cut(f.refusal, ": "); ok {
			return refuse(code, message), nil
		}
		result = element("StackId", stackID)
		if !f.emulator {
			result += element("OperationId", "op")
		}
	}
	return reply(http.StatusOK, element(action+"Response", element(action+"Result", result))), nil
}

func (f *fake) describe() string {
	current := f.before
	for _, next := range f.reads {
		if time.Since(f.began) >= next.from {
			current = next
		}
	}
	if current.status == "" {
		return ""
	}
	mode := "STANDARD"
	if current.express {
		mode = "EXPRESS"
	}
	return element("Stacks", element("member",
		element("StackId", stackID),
		element("StackName", "app"),
		element("StackStatus", current.status),
		element("DeploymentConfig", element("Mode", mode)),
		element("LastUpdatedTime", fmt.Sprintf("%d-01-01T00:00:00Z", 1990+current.changed))))
}

func (f *fake) stackEvents() (newestFirst string) {
	var token string
	if len(f.writes) > 0 && !f.emulator {
		token = f.writes[len(f.writes)-1].Get("ClientRequestToken")
	}
	for i, e := range f.events {
		if time.Since(f.began) < e.at {
			break
		}
		physicalID := stackID
		resourceType := "AWS::CloudFormation::Stack"
		if e.resource != "" {
			physicalID = e.resource
			resourceType = "AWS::SQS::Queue"
		}
		newestFirst = element("member",
			element("EventId", fmt.Sprint(i)),
			element("StackId", stackID),
			element("LogicalResourceId", cmp.Or(e.resource, "app")),
			element("PhysicalResourceId", physicalID),
			element("ResourceType", resourceType),
			element("ResourceStatus", e.status),
			element("ResourceStatusReason", e.reason),
			element("ClientRequestToken", token),
			element("Timestamp", f.began.Add(e.at).UTC().Format(time.RFC3339)),
		) + newestFirst
	}
	return newestFirst
}

func element(name string, content ...string) string {
	return "<" + name + ">" + strings.Join(content, "") + "</" + name + ">"
}

func refuse(code, message string) *http.Response {
	body := element("ErrorResponse", element("Error", element("Code", code), element("Message", message)))
	return reply(http.StatusBadRequest, body)
}

func reply(status int, body string) *http.Response {
	return &http.Response{StatusCode: status, Header: http.Header{}, Body: io.NopCloser(strings.NewReader(body))}
}
