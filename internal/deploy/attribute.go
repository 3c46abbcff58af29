package deploy

import (
	"fmt"
	"strings"

	"skiff/nested"
)

// An Account is where a stack lives.
type Account struct{ Partition, Region, ID, URLSuffix string }

// attributes derives the common Fn::GetAtt values, since CloudFormation has no
// call that evaluates them. {id} is the physical id, and {name} its last part.
var attributes = map[string]string{
	"AWS::ApiGateway::RestApi.RestApiId":             "{id}",
	"AWS::ApiGatewayV2::Api.ApiId":                   "{id}",
	"AWS::AppSync::DataSource.DataSourceArn":         "{id}",
	"AWS::AppSync::DataSource.Name":                  "{name}",
	"AWS::AppSync::FunctionConfiguration.FunctionId": "{name}",
	"AWS::AppSync::GraphQLApi.ApiId":                 "{name}",
	"AWS::AppSync::GraphQLApi.Arn":                   "{id}",
	"AWS::Cognito::UserPool.Arn":                     "arn:{partition}:cognito-idp:{region}:{account}:userpool/{id}",
	"AWS::DynamoDB::GlobalTable.Arn":                 "arn:{partition}:dynamodb:{region}:{account}:table/{id}",
	"AWS::DynamoDB::Table.Arn":                       "arn:{partition}:dynamodb:{region}:{account}:table/{id}",
	"AWS::ECS::Cluster.Arn":                          "arn:{partition}:ecs:{region}:{account}:cluster/{id}",
	"AWS::Events::EventBus.Arn":                      "arn:{partition}:events:{region}:{account}:event-bus/{id}",
	"AWS::Events::EventBus.Name":                     "{id}",
	"AWS::IAM::Role.Arn":                             "arn:{partition}:iam::{account}:role{path}{id}",
	"AWS::KMS::Key.Arn":                              "arn:{partition}:kms:{region}:{account}:key/{id}",
	"AWS::KMS::Key.KeyId":                            "{id}",
	"AWS::Kinesis::Stream.Arn":                       "arn:{partition}:kinesis:{region}:{account}:stream/{id}",
	"AWS::Lambda::Alias.AliasArn":                    "{id}",
	"AWS::Lambda::Function.Arn":                      "arn:{partition}:lambda:{region}:{account}:function:{id}",
	"AWS::Lambda::LayerVersion.LayerVersionArn":      "{id}",
	"AWS::Logs::LogGroup.Arn":                        "arn:{partition}:logs:{region}:{account}:log-group:{id}:*",
	"AWS::S3::Bucket.Arn":                            "arn:{partition}:s3:::{id}",
	"AWS::S3::Bucket.RegionalDomainName":             "{id}.s3.{region}.{suffix}",
	"AWS::SNS::Topic.TopicArn":                       "{id}",
	"AWS::SNS::Topic.TopicName":                      "{name}",
	"AWS::SQS::Queue.Arn":                            "arn:{partition}:sqs:{region}:{account}:{name}",
	"AWS::SQS::Queue.QueueName":                      "{name}",
	"AWS::SQS::Queue.QueueUrl":                       "{id}",
	"AWS::StepFunctions::StateMachine.Arn":           "{id}",
	"AWS::StepFunctions::StateMachine.Name":          "{name}",
}

// Attribute returns a resource's Ref, or its Fn::GetAtt if name is not empty.
// rolePath is the Path of an IAM role.
func (a Account) Attribute(resource nested.Physical, name, rolePath string) (string, error) {
	pattern, known := attributes[resource.Type+"."+name]
	if name == "" { // a compound id is not what Ref gives
		pattern = "{id}"
		known = !strings.Contains(resource.ID, "|")
	}
	if !known {
		return "", fmt.Errorf("only CloudFormation knows that attribute of an %s", resource.Type)
	}
	lastPart := resource.ID[strings.LastIndexAny(resource.ID, ":/")+1:]
	return strings.NewReplacer(
		"{id}", resource.ID,
		"{name}", lastPart,
		"{path}", rolePath,
		"{partition}", a.Partition,
		"{region}", a.Region,
		"{account}", a.ID,
		"{suffix}", a.URLSuffix,
	).Replace(pattern), nil
}
