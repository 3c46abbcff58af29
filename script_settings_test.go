package main_test

import (
	"context"
	"fmt"
	"path"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/appsync"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/rogpeppe/go-internal/testscript"
)

// settingsOperations returns what the aws command can call on roles, queues, log groups and GraphQL APIs.
func settingsOperations(cfg aws.Config) map[string]jsonCall {
	roles := iam.NewFromConfig(cfg)
	queues := sqs.NewFromConfig(cfg)
	logs := cloudwatchlogs.NewFromConfig(cfg)
	graphs := appsync.NewFromConfig(cfg)
	return map[string]jsonCall{
		"GetRole":                  operation(roles.GetRole),
		"DeleteRole":               operation(roles.DeleteRole),
		"ListRolePolicies":         operation(roles.ListRolePolicies),
		"GetRolePolicy":            operation(roles.GetRolePolicy),
		"PutRolePolicy":            operation(roles.PutRolePolicy),
		"DeleteRolePolicy":         operation(roles.DeleteRolePolicy),
		"ListAttachedRolePolicies": operation(roles.ListAttachedRolePolicies),
		"AttachRolePolicy":         operation(roles.AttachRolePolicy),
		"ListPolicyVersions":       operation(roles.ListPolicyVersions),
		"GetQueueAttributes":       operation(queues.GetQueueAttributes),
		"SetQueueAttributes":       operation(queues.SetQueueAttributes),
		"ListQueueTags":            operation(queues.ListQueueTags),
		"TagQueue":                 operation(queues.TagQueue),
		"DeleteQueue":              operation(queues.DeleteQueue),
		"DescribeLogGroups":        operation(logs.DescribeLogGroups),
		"PutRetentionPolicy":       operation(logs.PutRetentionPolicy),
		"DeleteLogGroup":           operation(logs.DeleteLogGroup),
		"DescribeParameters":       operation(ssm.NewFromConfig(cfg).DescribeParameters),
		"DeleteResolver":           operation(graphs.DeleteResolver),
	}
}

// graphql PATH [FILE] prints an API's schema, or gives it another as someone else would.
func graphQLSchema(ts *testscript.TestScript, _ bool, args []string) {
	ctx := context.Background()
	client := appsync.NewFromConfig(accountOf(ts).cfg())
	id := path.Base(accountOf(ts).physical(args[0]))
	if len(args) == 2 {
		input := &appsync.StartSchemaCreationInput{ApiId: &id, Definition: []byte(ts.ReadFile(args[1]))}
		_, err := client.StartSchemaCreation(ctx, input)
		ts.Check(err)
		return
	}
	reply, err := client.GetIntrospectionSchema(ctx, &appsync.GetIntrospectionSchemaInput{ApiId: &id, Format: "SDL"})
	ts.Check(err)
	fmt.Fprintf(ts.Stdout(), "%s\n", reply.Schema)
}

// resolver PATH prints a resolver, or a function of a pipeline.
func printResolver(ts *testscript.TestScript, _ bool, args []string) {
	client := appsync.NewFromConfig(accountOf(ts).cfg())
	arn := strings.Split(accountOf(ts).physical(args[0]), "/")
	if arn[2] == "functions" {
		operation(client.GetFunction)(ts, fmt.Sprintf(`{"ApiId": %q, "FunctionId": %q}`, arn[1], arn[3]))
		return
	}
	input := fmt.Sprintf(`{"ApiId": %q, "TypeName": %q, "FieldName": %q}`, arn[1], arn[3], arn[5])
	operation(client.GetResolver)(ts, input)
}
