package main_test

import (
	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatch"
	"github.com/aws/aws-sdk-go-v2/service/eventbridge"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/scheduler"
)

// eventOperations are those of the aws command on what invokes and watches functions.
func eventOperations(cfg aws.Config) map[string]jsonCall {
	functions := lambda.NewFromConfig(cfg)
	monitoring := cloudwatch.NewFromConfig(cfg)
	rules := eventbridge.NewFromConfig(cfg)
	schedules := scheduler.NewFromConfig(cfg)
	return map[string]jsonCall{
		"GetFunctionRecursionConfig": operation(functions.GetFunctionRecursionConfig),
		"GetRuntimeManagementConfig": operation(functions.GetRuntimeManagementConfig),
		"TagResource":                operation(functions.TagResource),
		"DeleteEventSourceMapping":   operation(functions.DeleteEventSourceMapping),
		"GetEventSourceMapping":      operation(functions.GetEventSourceMapping),
		"UpdateEventSourceMapping":   operation(functions.UpdateEventSourceMapping),
		"DeleteAlarms":               operation(monitoring.DeleteAlarms),
		"DeleteDashboards":           operation(monitoring.DeleteDashboards),
		"DescribeAlarms":             operation(monitoring.DescribeAlarms),
		"GetDashboard":               operation(monitoring.GetDashboard),
		"PutMetricAlarm":             operation(monitoring.PutMetricAlarm),
		"DeleteRule":                 operation(rules.DeleteRule),
		"DescribeRule":               operation(rules.DescribeRule),
		"ListTargetsByRule":          operation(rules.ListTargetsByRule),
		"PutTargets":                 operation(rules.PutTargets),
		"DeleteSchedule":             operation(schedules.DeleteSchedule),
		"GetSchedule":                operation(schedules.GetSchedule),
		"UpdateSchedule":             operation(schedules.UpdateSchedule),
	}
}
