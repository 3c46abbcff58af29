package sync

import (
	"github.com/aws/aws-sdk-go-v2/aws"

	"skiff/internal/flow"
	"skiff/internal/flow/apigateway"
	"skiff/internal/flow/appsync"
	"skiff/internal/flow/cloudwatch"
	"skiff/internal/flow/eventbridge"
	"skiff/internal/flow/iam"
	"skiff/internal/flow/lambda"
	"skiff/internal/flow/logs"
	"skiff/internal/flow/scheduler"
	"skiff/internal/flow/sqs"
	"skiff/internal/flow/ssm"
	"skiff/internal/flow/stepfunctions"
	"skiff/telemetry"
)

// flows is the table of flows. On one resource they run in this order, and each
// sees the steps that those before it planned.
func flows(cfg aws.Config, functions *lambda.Client, events *telemetry.Stream) []flow.Flow {
	return []flow.Flow{
		functions.Layer(),
		functions.Attach(),
		functions.Code(),
		functions.Settings(),
		functions.Alias(),
		functions.Published(),
		functions.Concurrency(),
		functions.Tags(),
		functions.Recursion(),
		functions.RuntimeUpdates(),
		functions.Revision(),
		functions.Mapping(),
		cloudwatch.Alarm(cfg),
		cloudwatch.Dashboard(cfg, events),
		eventbridge.Rule(cfg),
		scheduler.Schedule(cfg),
		stepfunctions.Definition(cfg),
		apigateway.REST(cfg, events),
		apigateway.HTTP(cfg, events),
		iam.Role(cfg),
		iam.Policy(cfg),
		iam.ManagedPolicy(cfg),
		sqs.Queue(cfg),
		sqs.QueuePolicy(cfg),
		logs.Group(cfg),
		ssm.Parameter(cfg),
		appsync.Schema(cfg).Settings(),
		appsync.Schema(cfg).Files(),
		appsync.Function(cfg).Settings(),
		appsync.Function(cfg).Files(),
		appsync.Resolver(cfg).Settings(),
		appsync.Resolver(cfg).Files(),
	}
}
