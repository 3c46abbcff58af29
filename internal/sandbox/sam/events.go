package sam

import (
	"cmp"
	"fmt"

	"skiff/template"
)

const mappingProperties = `BatchSize BisectBatchOnFunctionError DestinationConfig Enabled FilterCriteria
	FunctionResponseTypes KmsKeyArn MaximumBatchingWindowInSeconds MaximumRecordAgeInSeconds MaximumRetryAttempts
	MetricsConfig ParallelizationFactor ProvisionedPollerConfig ScalingConfig StartingPosition TumblingWindowInSeconds`

// events adds the mappings, rules and schedules of a function's events, without their permissions.
func (t *transform) events(function template.Resource, alias string) {
	arn := getAtt(function.ID, "Arn")
	if alias != "" {
		arn = ref(t.nameAlias(function, alias))
	}
	for _, entry := range function.Properties.Get("Events").Entries() {
		event := template.Resource{ID: function.ID + entry.Key, Properties: entry.Value.Get("Properties")}
		switch entry.Value.Get("Type").Scalar() {
		case "SQS", "DynamoDB", "Kinesis":
			mapping := pick(event, mappingProperties)
			mapping["EventSourceArn"] = cmp.Or(event.Properties.Get("Queue"), event.Properties.Get("Stream"))
			mapping["FunctionName"] = arn
			t.add(function, event.ID, "AWS::Lambda::EventSourceMapping", mapping.node())
		case "Schedule", "EventBridgeRule", "CloudWatchEvent":
			t.add(function, event.ID, "AWS::Events::Rule", rule(event, arn))
		case "ScheduleV2":
			role := event.Properties.Get("RoleArn")
			if role == nil {
				role = t.addRole(function, event.ID+"Role")
			}
			t.add(function, event.ID, "AWS::Scheduler::Schedule", schedule(event, arn, role))
		}
	}
}

func rule(event template.Resource, arn *template.Node) *template.Node {
	given := event.Properties
	target := pick(event, "DeadLetterConfig Input InputPath InputTransformer RetryPolicy")
	target["Arn"] = arn
	target["Id"] = cmp.Or(given.Get("Target", "Id"), text(fmt.Sprintf("%.52sLambdaTarget", event.ID)))
	rule := pick(event, "Description EventBusName State")
	rule["Name"] = cmp.Or(given.Get("Name"), given.Get("RuleName"))
	rule["EventPattern"] = given.Get("Pattern")
	rule["ScheduleExpression"] = given.Get("Schedule")
	rule["Targets"] = template.NewList(target.node())
	if given.Get("Enabled").Scalar() == "false" {
		rule["State"] = text("DISABLED")
	}
	return rule.node()
}

func schedule(event template.Resource, arn, role *template.Node) *template.Node {
	given := event.Properties
	target := pick(event, "DeadLetterConfig Input RetryPolicy")
	target["Arn"] = arn
	target["RoleArn"] = role
	schedule := pick(event, `Description EndDate GroupName KmsKeyArn Name ScheduleExpression ScheduleExpressionTimezone
		StartDate State`)
	if given.Get("OmitName").Scalar() != "true" {
		schedule["Name"] = cmp.Or(schedule["Name"], text(event.ID))
	}
	schedule["FlexibleTimeWindow"] = cmp.Or(given.Get("FlexibleTimeWindow"), object{"Mode": text("OFF")}.node())
	schedule["Target"] = target.node()
	return schedule.node()
}
