package sandbox_test

import (
	"fmt"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sfn"
	"github.com/aws/aws-sdk-go-v2/service/sfn/types"
)

// openWithMachine deploys a function that halves a number, and a state machine of a type.
func openWithMachine(t *testing.T, kind string) (fixture, *sfn.Client, *string) {
	f := openWithPython(t, "", "", "return event / 2")
	f.update(functionTemplate(pythonFunction)+fmt.Sprintf(`
  Flow:
    Type: AWS::Serverless::StateMachine
    Properties: {Type: %s, Definition: {StartAt: A, States: {A: {Type: Succeed}}}}`, kind), "UPDATE_COMPLETE")
	return f, sfn.NewFromConfig(f.config), new(f.Physical("app", "Flow"))
}

func (f fixture) pushStates(states string) {
	must(f.pushDefinition(`{"StartAt": "A", "States": {` + states + `}}`))
}

const (
	directTask = `"Type": "Task", "Resource": "arn:aws:lambda:us-east-1:123456789012:function:fn"`
	invokeTask = `"Type": "Task", "Resource": "arn:aws:states:::lambda:invoke"`
)

func TestExpressExecutions(t *testing.T) {
	f, client, arn := openWithMachine(t, "EXPRESS")
	const passInput = invokeTask + `, "Parameters": {"FunctionName": "fn", "Payload.$": "$"}`
	tests := []struct{ states, want string }{
		{`"A": {"Type": "Pass", "End": true}`, "SUCCEEDED 8"},
		{`"A": {"Type": "Pass", "Result": 1, "Next": "B"}, "B": {` + directTask + `, "End": true}`, "SUCCEEDED 0.5"},
		{`"A": {` + passInput + `, "OutputPath": "$.Payload", "End": true}`, "SUCCEEDED 4.0"},
		{`"A": {` + passInput + `, "End": true}`, `"Payload":4.0,`},
		{`"A": {` + invokeTask + `, "Parameters": {"FunctionName": "fn", "Payload": "x"}, "End": true}`, "FAILED TypeError"},
		{`"A": {"Type": "Fail", "Error": "Nope"}`, "FAILED Nope"},
		{`"A": {"Type": "Choice", "Choices": []}`, `the state "A" is of type "Choice"`},
		{`"A": {"Type": "Pass", "ResultPath": "$.x", "End": true}`, `has the field "ResultPath"`},
		{`"A": {"Type": "Pass", "OutputPath": "$.x", "End": true}`, `has an OutputPath`},
		{`"A": {"Type": "Pass", "Next": "A"}`, "is in a loop"},
		{`"A": {"Type": "Pass", "Next": "B"}`, `"B" does not exist`},
		{`"A": {"Type": "Task", "Resource": "arn:aws:states:::sns:publish"}`, "calls arn:aws:states:::sns:publish"},
	}
	for _, test := range tests {
		f.pushStates(test.states)
		out, err := client.StartSyncExecution(
			t.Context(),
			&sfn.StartSyncExecutionInput{StateMachineArn: arn, Input: new("8")},
		)
		got := refusal(out, err)
		if err == nil {
			got = fmt.Sprintf("%s %s%s", out.Status, aws.ToString(out.Output), aws.ToString(out.Error))
		}
		f.contains(got, test.want)
	}
}

func TestStandardExecution(t *testing.T) {
	f, client, arn := openWithMachine(t, "STANDARD")
	ctx := t.Context()
	f.contains(refusal(client.StartSyncExecution(ctx, &sfn.StartSyncExecutionInput{StateMachineArn: arn})), "NotSupported")
	f.pushStates(`"A": {"Type": "Pass", "Next": "Halve"}, "Halve": {` + directTask + `, "End": true}`)
	start := &sfn.StartExecutionInput{StateMachineArn: arn, Name: new("first")}
	describe := &sfn.DescribeExecutionInput{ExecutionArn: must(client.StartExecution(ctx, start)).ExecutionArn}
	d := must(client.DescribeExecution(ctx, describe))
	for d.Status == types.ExecutionStatusRunning {
		d = must(client.DescribeExecution(ctx, describe))
	}
	equal(f, d.Status, types.ExecutionStatusFailed)
	equal(f, *d.Error, "TypeError")
	f.contains(refusal(client.StartExecution(ctx, start)), "ExecutionAlreadyExists")

	newest := &sfn.GetExecutionHistoryInput{ExecutionArn: d.ExecutionArn, ReverseOrder: true, MaxResults: 2}
	events := must(client.GetExecutionHistory(ctx, newest)).Events
	equal(f, events[0].Type, types.HistoryEventTypeExecutionFailed)
	equal(f, *events[1].StateEnteredEventDetails.Name, "Halve")
}
