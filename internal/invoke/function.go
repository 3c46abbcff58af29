package invoke

import (
	"context"
	"encoding/base64"
	"errors"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/lambda/types"

	"skiff/internal/inventory"
	"skiff/telemetry"
)

func runFunction(
	ctx context.Context,
	cfg aws.Config,
	target inventory.Resource,
	r Request,
) (*telemetry.Invocation, error) {
	input, err := functionInput(target, r)
	if err != nil {
		return nil, err
	}
	reply, err := lambda.NewFromConfig(cfg).Invoke(ctx, input, func(o *lambda.Options) { o.Retryer = aws.NopRetryer{} })
	if err != nil {
		return nil, err
	}
	tail, _ := base64.StdEncoding.DecodeString(aws.ToString(reply.LogResult)) // the reply counts, even without logs
	run := readTail(string(tail))
	run.Reply = string(reply.Payload)
	run.Version = aws.ToString(reply.ExecutedVersion)
	run.Execution = aws.ToString(reply.DurableExecutionArn)
	if reply.FunctionError != nil {
		return run, errors.New(describeFailure(*reply.FunctionError, run.Reply))
	}
	return run, nil
}

func functionInput(target inventory.Resource, r Request) (*lambda.InvokeInput, error) {
	input := &lambda.InvokeInput{FunctionName: &target.ID, Payload: []byte(r.Event)}
	if target.Alias != "" {
		input.Qualifier = &target.Alias
	}
	var invocationType, logType *string
	err := r.fill(map[string]**string{
		"ClientContext":        &input.ClientContext,
		"DurableExecutionName": &input.DurableExecutionName,
		"InvocationType":       &invocationType,
		"LogType":              &logType,
		"Qualifier":            &input.Qualifier,
		"TenantId":             &input.TenantId,
	})
	input.InvocationType = types.InvocationType(aws.ToString(invocationType))
	input.LogType = types.LogType(aws.ToString(logType))
	waits := input.InvocationType == "" || input.InvocationType == types.InvocationTypeRequestResponse
	if waits && logType == nil {
		input.LogType = types.LogTypeTail
	}
	if input.DurableExecutionName != nil && input.Qualifier == nil { // a durable function takes no call without one
		input.Qualifier = aws.String("$LATEST")
	}
	return input, err
}
