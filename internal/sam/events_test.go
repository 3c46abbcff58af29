package sam

import (
	"strings"
	"testing"
)

func TestEvents(t *testing.T) {
	long := strings.Repeat("x", 60)
	check(t, []example{{
		name: "a queue, beside an event that is left",
		properties: `Events: {Jobs: {Type: SQS, Properties: {Queue: arn, BatchSize: 5}},
		  Get: {Type: Api, Properties: {Path: /}}}`,
		want: map[string]string{
			"FnJobs":                     "{FunctionName: !Ref Fn, EventSourceArn: arn, BatchSize: 5}",
			"Fn/Events":                  "{Get: {Type: Api, Properties: {Path: /}}}",
			"FnRole/ManagedPolicyArns/1": strings.Replace(basic, "BasicE", "SQSQueueE", 1),
			"FnRole/Policies":            absent,
		},
	}, {
		name: "a stream with a destination",
		properties: `AutoPublishAlias: a-b_c, Events: {Rows: {Type: DynamoDB, Properties: {Stream: arn,
		  DestinationConfig: {OnFailure: {Type: SQS, Destination: queue}}}}}`,
		want: map[string]string{
			"FnRows/FunctionName":      "!Ref FnAliasaDbUc",
			"FnRows/DestinationConfig": "{OnFailure: {Destination: queue}}",
			"FnRole/Policies":          "[{Fn::SAM: {OnFailure: {Type: SQS, Destination: queue}}}]",
		},
	}, {
		name:       "an alias from a parameter",
		properties: "AutoPublishAlias: !Ref Mode, Events: {Jobs: {Type: SQS, Properties: {Queue: arn}}}",
		want:       map[string]string{"FnJobs/FunctionName": "{Fn::SAM: !Ref Mode}"},
	}, {
		name:       "an event that is left may need policies",
		properties: "Events: {Topic: {Type: MSK}}",
		want: map[string]string{
			"FnRole/ManagedPolicyArns/1": "{Fn::SAM: {Type: MSK}}",
			"FnRole/Policies":            "[{Fn::SAM: {Type: MSK}}]",
		},
	}, {
		name:       "schedule",
		properties: "Events: {Tick: {Type: Schedule, Properties: {Schedule: daily, Enabled: false, Input: text}}}",
		want: map[string]string{
			"Fn/Events": absent,
			"FnTick": `{ScheduleExpression: daily, State: DISABLED,
			  Targets: [{Id: FnTickLambdaTarget, Arn: !GetAtt Fn.Arn, Input: text}]}`,
			"FnTickPermission": `{Action: "lambda:InvokeFunction", FunctionName: !Ref Fn,
			  Principal: events.amazonaws.com, SourceArn: !GetAtt FnTick.Arn}`,
		},
	}, {
		name:       "a target's id is cut",
		properties: "Events: {" + long + ": {Type: EventBridgeRule, Properties: {Pattern: p, RuleName: r}}}",
		want: map[string]string{
			"Fn" + long: "{EventPattern: p, Name: r, Targets: [{Arn: !GetAtt Fn.Arn, Id: Fn" + long[:50] + "LambdaTarget}]}",
		},
	}, {
		name: "an event that is not wholly understood is wholly left",
		properties: `Events: {A: {Type: Schedule, Properties: {Enabled: !Ref Mode}},
		  B: {Type: EventBridgeRule, Properties: {DeadLetterConfig: {Type: SQS}}}}`,
		want: map[string]string{
			"Fn/Events/A/Properties": "{Enabled: !Ref Mode}",
			"Fn/Events/B/Properties": "{DeadLetterConfig: {Type: SQS}}",
			"FnA":                    absent,
			"FnAPermission":          absent,
			"FnB":                    absent,
		},
	}, {
		name: "scheduler",
		properties: `Events: {Tick: {Type: ScheduleV2,
		  Properties: {ScheduleExpression: daily, DeadLetterConfig: {Arn: queue}}}}`,
		want: map[string]string{
			"FnTick": `{Name: FnTick, ScheduleExpression: daily, FlexibleTimeWindow: {Mode: "OFF"},
			  Target: {Arn: !GetAtt Fn.Arn, RoleArn: !GetAtt FnTickRole.Arn, DeadLetterConfig: {Arn: queue}}}`,
			"FnTickRole/Policies/0/PolicyName": "FnTickLambdaPolicy",
			"FnTickRole/Policies/1/PolicyName": "FnTickSQSPolicy",
		},
	}, {
		name:       "a state machine's rule",
		kind:       stateMachine,
		properties: "Role: arn, PermissionsBoundary: b, Events: {Go: {Type: EventBridgeRule, Properties: {Pattern: p}}}",
		want: map[string]string{
			"FnGo/Targets":                   "[{Id: FnGoStepFunctionsTarget, Arn: !Ref Fn, RoleArn: !GetAtt FnGoRole.Arn}]",
			"FnGoRole/Policies/0/PolicyName": "FnGoRoleStartExecutionPolicy",
			"FnGoRole/PermissionsBoundary":   "b",
			"FnRole":                         absent,
		},
	}})
}
