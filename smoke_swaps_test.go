package main_test

import (
	"encoding/json"
	"fmt"
	"path"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/apigateway"
	"github.com/aws/aws-sdk-go-v2/service/apigatewayv2"
	"github.com/aws/aws-sdk-go-v2/service/appsync"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatch"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs"
	"github.com/aws/aws-sdk-go-v2/service/eventbridge"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/scheduler"
	"github.com/aws/aws-sdk-go-v2/service/sfn"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	sqstypes "github.com/aws/aws-sdk-go-v2/service/sqs/types"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
)

// A swapKind is a row of docs/swaps.md. Its resources hold "alpha", which is edited to "bravo".
type swapKind struct {
	resources string
	from, to  string            // in place of those, for a number
	read      func(project) any // what is live, by calls of the test's own
}

func smokeSwaps(t *testing.T) {
	t.Parallel()
	for name, kind := range swapKinds() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if kind.from == "" {
				kind.from = "alpha"
				kind.to = "bravo"
			}
			kind.try(newProject(t, kind.resources))
		})
	}
}

func (k swapKind) try(p project) {
	k.awaitLive(p, k.from, k.to)
	step := func(name string, f func(project)) {
		passed := false
		p.Run(name, func(t *testing.T) {
			inStep := p
			inStep.T = t
			f(inStep)
			passed = true
		})
		if !passed {
			p.Skipf("the steps after %s depend on it", name)
		}
	}
	swap := func(p project) {
		p.edit("template.yaml", k.from, k.to)
		p.sync("Synced", "--hotswap")
		k.awaitLive(p, k.to, k.from)
	}
	step("swap", swap)
	step("undo", func(p project) {
		p.edit("template.yaml", k.to, k.from)
		p.sync("Synced")
		k.awaitLive(p, k.from, k.to)
	})
	step("catch-up", func(p project) {
		swap(p)
		p.sync("Deployed")
		k.awaitLive(p, k.to, k.from)
		p.sync("Up to date")
	})
}

func (k swapKind) awaitLive(p project, want, gone string) {
	p.Helper()
	p.await(fmt.Sprintf("%s to be live, and not %s", want, gone), func() bool {
		live, err := json.Marshal(k.read(p))
		p.check(err)
		return strings.Contains(string(live), want) && !strings.Contains(string(live), gone)
	})
}

const (
	queue     = "\nQueue: {Type: AWS::SQS::Queue}"
	statement = `{Version: "2012-10-17", Statement: [
      {Effect: Allow, Action: "s3:ListBucket", Resource: "arn:aws:s3:::alpha"}]}`
	machine = `
Machine:
  Type: AWS::Serverless::StateMachine
  Properties:
    Definition: {Comment: alpha, StartAt: Go, States: {Go: {Type: Succeed}}}`
	graphQL = `
Api: {Type: AWS::AppSync::GraphQLApi, Properties: {Name: !Ref AWS::StackName, AuthenticationType: AWS_IAM}}
Source: {Type: AWS::AppSync::DataSource, Properties: {ApiId: !GetAtt Api.ApiId, Name: none, Type: NONE}}`
	mappingTemplates = `
    ApiId: !GetAtt Api.ApiId
    DataSourceName: none
    RequestMappingTemplate: '{"version": "2018-05-29", "payload": "alpha"}'
    ResponseMappingTemplate: $util.toJson($ctx.result)`
)

// role returns a resource named Role, with more properties.
func role(properties string) string {
	return `
Role:
  Type: AWS::IAM::Role
  Properties:
    AssumeRolePolicyDocument:
      Version: "2012-10-17"
      Statement: [{Effect: Allow, Action: "sts:AssumeRole", Principal: {Service: lambda.amazonaws.com}}]
    ` + properties
}

func schema(field string) string {
	return `
Schema:
  Type: AWS::AppSync::GraphQLSchema
  Properties: {ApiId: !GetAtt Api.ApiId, Definition: "schema { query: Query } type Query { ` + field + `: String }"}`
}

func swapKinds() map[string]swapKind {
	return map[string]swapKind{
		"Function": {
			resources: samFunction("Environment: {Variables: {WORD: alpha}}"),
			read:      func(p project) any { return p.function().Environment },
		},
		"FunctionAlias": {
			resources: samFunction("AutoPublishAlias: live, Environment: {Variables: {WORD: alpha}}"),
			read: func(p project) any {
				input := &lambda.GetFunctionInput{FunctionName: p.id("Fn"), Qualifier: new("live")}
				return call(p, p.functions().GetFunction, input).Configuration.Environment
			},
		},
		"FunctionTags": {
			resources: samFunction("Tags: {alpha: one}"),
			read: func(p project) any {
				return call(p, p.functions().GetFunction, &lambda.GetFunctionInput{FunctionName: p.id("Fn")}).Tags
			},
		},
		"EventSourceMapping": {
			resources: samFunction(`Events: {Jobs: {Type: SQS, Properties: {Queue: !GetAtt Queue.Arn,
    FilterCriteria: {Filters: [{Pattern: '{"body": ["alpha"]}'}]}}}}`) + queue,
			read: func(p project) any {
				input := &lambda.GetEventSourceMappingInput{UUID: p.id("FnJobs")}
				return call(p, p.functions().GetEventSourceMapping, input).FilterCriteria
			},
		},
		"Alarm": {
			resources: `
Alarm:
  Type: AWS::CloudWatch::Alarm
  Properties: {Namespace: Smoke, MetricName: alpha, Statistic: Sum, Period: 60,
    EvaluationPeriods: 1, Threshold: 1, ComparisonOperator: GreaterThanThreshold}`,
			read: func(p project) any {
				input := &cloudwatch.DescribeAlarmsInput{AlarmNames: []string{*p.id("Alarm")}}
				return call(p, cloudwatch.NewFromConfig(p.cfg).DescribeAlarms, input).MetricAlarms
			},
		},
		"Dashboard": {
			resources: `
Board:
  Type: AWS::CloudWatch::Dashboard
  Properties:
    DashboardBody: '{"widgets": [{"type": "text", "properties": {"markdown": "alpha"}}]}'`,
			read: func(p project) any {
				input := &cloudwatch.GetDashboardInput{DashboardName: p.id("Board")}
				return call(p, cloudwatch.NewFromConfig(p.cfg).GetDashboard, input).DashboardBody
			},
		},
		"Rule": {
			resources: "Rule: {Type: AWS::Events::Rule, Properties: {EventPattern: {source: [alpha]}}}",
			read: func(p project) any {
				input := &eventbridge.DescribeRuleInput{Name: p.id("Rule")}
				return call(p, eventbridge.NewFromConfig(p.cfg).DescribeRule, input).EventPattern
			},
		},
		"RuleTarget": {resources: ruleWithTarget, read: readTargets},
		"Schedule": {
			resources: queue + strings.Replace(role(""), "lambda.", "scheduler.", 1) + `
Tick:
  Type: AWS::Scheduler::Schedule
  Properties:
    ScheduleExpression: rate(1 day)
    State: DISABLED
    FlexibleTimeWindow: {Mode: "OFF"}
    Target: {Arn: !GetAtt Queue.Arn, RoleArn: !GetAtt Role.Arn, Input: alpha}`,
			read: func(p project) any {
				input := &scheduler.GetScheduleInput{Name: p.id("Tick")}
				return call(p, scheduler.NewFromConfig(p.cfg).GetSchedule, input).Target.Input
			},
		},
		"RestApi": {resources: restAPI, read: readRESTStage},
		"HttpApi": {
			resources: `
Api:
  Type: AWS::Serverless::HttpApi
  Properties:
    DefinitionBody:
      openapi: 3.0.1
      info: {title: !Ref AWS::StackName, version: "1"}
      paths:
        /alpha:
          get:
            responses: {}
            x-amazon-apigateway-integration:
              {type: http_proxy, httpMethod: GET, uri: "https://example.com", payloadFormatVersion: "1.0"}`,
			read: readHTTPStage,
		},
		"StateMachine": {
			resources: machine,
			read:      func(p project) any { return describeMachine(p, *p.id("Machine")).Definition },
		},
		"StateMachineAlias": {
			resources: machine + "\n    AutoPublishAlias: live",
			read:      readMachineAlias,
		},
		"Role": {
			resources: role("Policies: [{PolicyName: read, PolicyDocument: " + statement + "}]"),
			read:      readPolicies("Role"),
		},
		"RoleFromSAM": {
			resources: samFunction("Policies: [{S3ReadPolicy: {BucketName: alpha}}]"),
			read:      readPolicies("FnRole"),
		},
		"Policy": {
			resources: role("") + `
Policy:
  Type: AWS::IAM::Policy
  Properties: {PolicyName: read, Roles: [!Ref Role], PolicyDocument: ` + statement + "}",
			read: readPolicies("Role"),
		},
		"ManagedPolicy": {
			resources: "Policy: {Type: AWS::IAM::ManagedPolicy, Properties: {PolicyDocument: " + statement + "}}",
			read: func(p project) any {
				client := iam.NewFromConfig(p.cfg)
				policy := call(p, client.GetPolicy, &iam.GetPolicyInput{PolicyArn: p.id("Policy")}).Policy
				input := &iam.GetPolicyVersionInput{PolicyArn: p.id("Policy"), VersionId: policy.DefaultVersionId}
				return call(p, client.GetPolicyVersion, input).PolicyVersion.Document
			},
		},
		"Queue": {
			resources: "Queue: {Type: AWS::SQS::Queue, Properties: {VisibilityTimeout: 45}}",
			from:      "45",
			to:        "90",
			read:      readQueue(sqstypes.QueueAttributeNameVisibilityTimeout),
		},
		"QueuePolicy": {
			resources: queue + `
Policy:
  Type: AWS::SQS::QueuePolicy
  Properties:
    Queues: [!Ref Queue]
    PolicyDocument:
      Version: "2012-10-17"
      Statement:
        - {Sid: alpha, Effect: Deny, Principal: "*", Action: "sqs:SendMessage", Resource: !GetAtt Queue.Arn}`,
			read: readQueue(sqstypes.QueueAttributeNamePolicy),
		},
		"LogGroup": {
			resources: "Logs: {Type: AWS::Logs::LogGroup, Properties: {RetentionInDays: 60}}",
			from:      "60",
			to:        "90",
			read: func(p project) any {
				input := &cloudwatchlogs.DescribeLogGroupsInput{LogGroupNamePrefix: p.id("Logs")}
				var days []*int32
				for _, group := range call(p, cloudwatchlogs.NewFromConfig(p.cfg).DescribeLogGroups, input).LogGroups {
					days = append(days, group.RetentionInDays)
				}
				return days
			},
		},
		"Parameter": {
			resources: "Word: {Type: AWS::SSM::Parameter, Properties: {Type: String, Value: alpha}}",
			read: func(p project) any {
				input := &ssm.GetParameterInput{Name: p.id("Word")}
				return call(p, ssm.NewFromConfig(p.cfg).GetParameter, input).Parameter.Value
			},
		},
		"GraphQLSchema": {
			resources: graphQL + schema("alpha"),
			read: func(p project) any {
				input := &appsync.GetIntrospectionSchemaInput{ApiId: graphQLID(p), Format: "SDL"}
				return string(call(p, appsync.NewFromConfig(p.cfg).GetIntrospectionSchema, input).Schema)
			},
		},
		"Resolver": {
			resources: graphQL + schema("word") + `
Resolver:
  Type: AWS::AppSync::Resolver
  DependsOn: [Schema, Source]
  Properties:
    TypeName: Query
    FieldName: word` + mappingTemplates,
			read: func(p project) any {
				input := &appsync.GetResolverInput{ApiId: graphQLID(p), TypeName: new("Query"), FieldName: new("word")}
				return call(p, appsync.NewFromConfig(p.cfg).GetResolver, input).Resolver.RequestMappingTemplate
			},
		},
		"FunctionConfiguration": {
			resources: pipelineStep,
			read:      func(p project) any { return readPipelineStep(p).FunctionConfiguration.RequestMappingTemplate },
		},
	}
}

const (
	ruleWithTarget = queue + `
Rule:
  Type: AWS::Events::Rule
  Properties:
    EventPattern: {source: [smoke]}
    Targets: [{Id: queue, Arn: !GetAtt Queue.Arn, Input: '"alpha"'}]`
	restAPI = `
Api:
  Type: AWS::Serverless::Api
  Properties:
    StageName: dev
    Variables: {kept: "yes"}
    DefinitionBody:
      openapi: 3.0.1
      info: {title: !Ref AWS::StackName, version: "1"}
      paths: {/alpha: {get: {responses: {}, x-amazon-apigateway-integration: {type: mock}}}}`
	pipelineStep = graphQL + `
Step:
  Type: AWS::AppSync::FunctionConfiguration
  DependsOn: Source
  Properties:
    Name: step
    Description: a step
    FunctionVersion: "2018-05-29"` + mappingTemplates
)

func graphQLID(p project) *string {
	arn := *p.id("Api")
	if !strings.Contains(arn, ":appsync:") {
		p.skipOnStandIn("it makes no AppSync API")
	}
	return new(path.Base(arn))
}

func readPipelineStep(p project) *appsync.GetFunctionOutput {
	input := &appsync.GetFunctionInput{ApiId: graphQLID(p), FunctionId: new(path.Base(*p.id("Step")))}
	return call(p, appsync.NewFromConfig(p.cfg).GetFunction, input)
}

func readTargets(p project) any {
	input := &eventbridge.ListTargetsByRuleInput{Rule: p.id("Rule")}
	return call(p, eventbridge.NewFromConfig(p.cfg).ListTargetsByRule, input).Targets
}

// readRESTStage returns what the stage serves, which is not always the API's newest body.
func readRESTStage(p project) any {
	if p.cloud != nil {
		return p.cloud.Served(*p.id("Api"), "dev")
	}
	input := &apigateway.GetExportInput{RestApiId: p.id("Api"), StageName: new("dev"), ExportType: new("oas30")}
	return string(call(p, apigateway.NewFromConfig(p.cfg).GetExport, input).Body)
}

func readHTTPStage(p project) any {
	if p.cloud != nil {
		return p.cloud.Served(*p.id("Api"), "$default")
	}
	input := &apigatewayv2.ExportApiInput{
		ApiId:         p.id("Api"),
		StageName:     new("$default"),
		Specification: new("OAS30"),
		OutputType:    new("JSON"),
	}
	return string(call(p, apigatewayv2.NewFromConfig(p.cfg).ExportApi, input).Body)
}

func describeMachine(p project, arn string) *sfn.DescribeStateMachineOutput {
	return call(p, sfn.NewFromConfig(p.cfg).DescribeStateMachine, &sfn.DescribeStateMachineInput{StateMachineArn: &arn})
}

func readMachineAlias(p project) any {
	input := &sfn.DescribeStateMachineAliasInput{StateMachineAliasArn: new(*p.id("Machine") + ":live")}
	alias := call(p, sfn.NewFromConfig(p.cfg).DescribeStateMachineAlias, input)
	return describeMachine(p, *alias.RoutingConfiguration[0].StateMachineVersionArn).Definition
}

// readPolicies reads a role's inline policies, by name.
func readPolicies(path string) func(project) any {
	return func(p project) any {
		client := iam.NewFromConfig(p.cfg)
		role := p.id(path)
		documents := map[string]string{}
		for _, name := range call(p, client.ListRolePolicies, &iam.ListRolePoliciesInput{RoleName: role}).PolicyNames {
			input := &iam.GetRolePolicyInput{RoleName: role, PolicyName: &name}
			documents[name] = *call(p, client.GetRolePolicy, input).PolicyDocument
		}
		return documents
	}
}

func readQueue(name sqstypes.QueueAttributeName) func(project) any {
	return func(p project) any {
		input := &sqs.GetQueueAttributesInput{QueueUrl: p.id("Queue"), AttributeNames: []sqstypes.QueueAttributeName{name}}
		return call(p, sqs.NewFromConfig(p.cfg).GetQueueAttributes, input).Attributes[string(name)]
	}
}
