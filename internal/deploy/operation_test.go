package deploy_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"

	"skiff/internal/deploy"
)

// A slowStack is an update that fails after a minute. All that time
// DescribeStacks gives the stale answer from before it.
type slowStack struct {
	token      string
	began      time.Time
	events     []string // "logical id|type|status|reason", oldest first, after the start
	validation string
}

const (
	stackID = "arn:aws:cloudformation:us-east-1:123456789012:stack/app/1"
	created = "1999-01-01T00:00:00Z"
)

func (s *slowStack) Do(r *http.Request) (*http.Response, error) {
	action, result := r.PostFormValue("Action"), ""
	over := s.token != "" && time.Since(s.began) > time.Minute
	switch action {
	case "UpdateStack":
		s.token, s.began, result = r.PostFormValue("ClientRequestToken"), time.Now(), "<OperationId>op</OperationId>"
	case "DescribeStacks":
		status := map[bool]string{false: "UPDATE_COMPLETE", true: "UPDATE_ROLLBACK_COMPLETE"}[over]
		result = fmt.Sprintf("<Stacks><member><StackId>%s</StackId><StackName>app</StackName><StackStatus>%s</StackStatus><CreationTime>%s</CreationTime></member></Stacks>", stackID, status, created)
	case "DescribeStackEvents":
		events := []string{"app|AWS::CloudFormation::Stack|UPDATE_IN_PROGRESS|User Initiated"}
		if over {
			events = append(events, s.events...)
		}
		for i, event := range events {
			f := strings.Split(event, "|")
			result = fmt.Sprintf(`<member><EventId>%d</EventId><StackId>%s</StackId><LogicalResourceId>%s</LogicalResourceId><PhysicalResourceId>%s</PhysicalResourceId>
				<ResourceType>%s</ResourceType><ResourceStatus>%s</ResourceStatus><ResourceStatusReason>%s</ResourceStatusReason><ClientRequestToken>%s</ClientRequestToken>
				<Timestamp>2000-01-01T00:00:0%[1]dZ</Timestamp></member>`, i, stackID, f[0], map[string]string{"app": stackID}[f[0]], f[1], f[2], f[3], s.token) + result
		}
		result = "<StackEvents>" + result + "</StackEvents>"
	case "DescribeEvents":
		result = "<OperationEvents>" + s.validation + "</OperationEvents>"
	}
	body := fmt.Sprintf("<%sResponse><%[1]sResult>%s</%[1]sResult></%[1]sResponse>", action, result)
	return &http.Response{StatusCode: http.StatusOK, Header: http.Header{}, Body: io.NopCloser(strings.NewReader(body))}, nil
}

func TestAFailureLeadsWithItsCause(t *testing.T) {
	const rollback = "app|AWS::CloudFormation::Stack|UPDATE_ROLLBACK_IN_PROGRESS|"
	for want, stack := range map[string]*slowStack{
		"Table (AWS::DynamoDB::Table): bad key ****\nstack app is UPDATE_ROLLBACK_COMPLETE": {events: []string{
			"Queue|AWS::SQS::Queue|CREATE_FAILED|Resource creation cancelled",
			"Table|AWS::DynamoDB::Table|CREATE_FAILED|bad key hunter2",
			rollback + "The following resource(s) failed to create: [Queue, Table].",
		}},
		"Queue (AWS::SQS::Queue): Unsupported property [Dleay] /Resources/Queue/Properties\n": {
			events: []string{rollback + "The following hook(s)/validation failed: [AWS::EarlyValidation::PropertyValidation]."},
			validation: `<member><LogicalResourceId>Queue</LogicalResourceId><ResourceType>AWS::SQS::Queue</ResourceType>
				<ValidationStatusReason>Unsupported property [Dleay]</ValidationStatusReason><ValidationPath>/Resources/Queue/Properties</ValidationPath></member>`,
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			client := deploy.NewClient(aws.Config{
				Region: "us-east-1", BaseEndpoint: aws.String("http://127.0.0.1:1"), HTTPClient: stack,
				Credentials: credentials.NewStaticCredentialsProvider("test", "test", ""),
			}, nil)
			before, err := client.Describe(context.Background(), "app")
			if err == nil {
				_, err = client.Deploy(context.Background(), before, deploy.Request{Name: "app", Body: "{}", Secrets: []string{"hunter2"}})
			}
			if err == nil || !strings.HasPrefix(err.Error(), want) {
				t.Errorf("got %v\nwant %s", err, want)
			}
		})
	}
}
