package lambda

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/lambda"

	"skiff/internal/awsclient"
	"skiff/internal/flow"
	"skiff/template"
)

var mappingSettings = []string{
	"BatchSize", "BisectBatchOnFunctionError", "DestinationConfig", "Enabled", "FilterCriteria", "FunctionName",
	"FunctionResponseTypes", "KmsKeyArn", "MaximumBatchingWindowInSeconds", "MaximumRecordAgeInSeconds",
	"MaximumRetryAttempts", "MetricsConfig", "ParallelizationFactor", "ProvisionedPollerConfig", "ScalingConfig",
	"TumblingWindowInSeconds",
}

var queueDefaults = flow.Literal(`{"BatchSize": 10, "Enabled": true, "MaximumBatchingWindowInSeconds": 0}`)

var streamDefaults = flow.Literal(`{
	"BatchSize": 100, "BisectBatchOnFunctionError": false, "Enabled": true, "MaximumBatchingWindowInSeconds": 0,
	"MaximumRecordAgeInSeconds": -1, "MaximumRetryAttempts": -1, "ParallelizationFactor": 1,
	"TumblingWindowInSeconds": 0
}`)

// brokerDefaults are for Kafka, MQ and DocumentDB. No call restores those that are marked unknown.
var brokerDefaults = flow.Literal(`{
	"BatchSize": 100, "Enabled": true,
	"BisectBatchOnFunctionError": {"Fn::Unknown": "default"},
	"MaximumBatchingWindowInSeconds": {"Fn::Unknown": "default"},
	"MaximumRecordAgeInSeconds": {"Fn::Unknown": "default"},
	"MaximumRetryAttempts": {"Fn::Unknown": "default"},
	"ParallelizationFactor": {"Fn::Unknown": "default"},
	"TumblingWindowInSeconds": {"Fn::Unknown": "default"}
}`)

var mappingResets = flow.Literal(`{
	"DestinationConfig": {}, "FilterCriteria": {}, "FunctionResponseTypes": [], "KmsKeyArn": "",
	"MetricsConfig": {"Metrics": []}, "ProvisionedPollerConfig": {}, "ScalingConfig": {}
}`)

// Mapping is the flow that swaps an event source mapping's settings.
func (c *Client) Mapping() flow.Flow {
	return flow.Swapper{
		Claims:  flow.Claims{Name: "EventSource", Type: "AWS::Lambda::EventSourceMapping", Hot: mappingSettings},
		Flatten: flattenMapping,
		Read:    c.readMapping,
		Apply:   c.applyMapping,
		IsOwn:   flow.Always,
	}.Flow()
}

// flattenMapping tells the kind of source by what it needs, since a stream's ARN cannot be computed.
func flattenMapping(properties *template.Node) flow.Settings {
	has := func(property string) bool { return properties.Get(property) != nil }
	defaults := queueDefaults
	switch {
	case has("Topics") || has("Queues") || has("DocumentDBEventSourceConfig"):
		defaults = brokerDefaults
	case has("StartingPosition"):
		defaults = streamDefaults
	}
	all := defaults().With(flow.Pick(properties, mappingSettings...))
	if _, name, isARN := strings.Cut(all["FunctionName"].Scalar(), ":function:"); isARN {
		all["FunctionName"] = template.NewString(name)
	}
	return all
}

// readMapping returns the settings once no change is under way, as only then does State say if it is enabled.
func (c *Client) readMapping(ctx context.Context, t flow.Target) (flow.Settings, error) {
	var reply *lambda.GetEventSourceMappingOutput
	err := awsclient.Poll(ctx, "Lambda to update "+t.Path, longestUpdate, func() (_ bool, err error) {
		reply, err = c.api.GetEventSourceMapping(ctx, &lambda.GetEventSourceMappingInput{UUID: &t.PhysicalID})
		busy := []string{"Creating", "Disabling", "Enabling", "Updating"}
		return err == nil && !slices.Contains(busy, aws.ToString(reply.State)), err
	})
	switch {
	case err != nil:
		return nil, err
	case aws.ToString(reply.State) == "Deleting":
		return nil, flow.ErrGone
	case reply.FilterCriteriaError != nil:
		return nil, errors.New("its filters cannot be read: " + aws.ToString(reply.FilterCriteriaError.Message))
	}
	live := flow.Encode(reply)
	live = live.With(live.Get("FunctionArn"), "FunctionName")
	live = live.With(live.Get("KMSKeyArn"), "KmsKeyArn")
	enabled := strconv.FormatBool(aws.ToString(reply.State) == "Enabled")
	return flattenMapping(live.With(template.NewString(enabled), "Enabled")), nil
}

func (c *Client) applyMapping(ctx context.Context, t flow.Target, _, changes flow.Settings) error {
	input := &lambda.UpdateEventSourceMappingInput{UUID: &t.PhysicalID}
	if err := flow.Decode(changes.Resetting(mappingResets()), input); err != nil {
		return err
	}
	err := awaitRole(ctx, func() error {
		_, err := c.api.UpdateEventSourceMapping(ctx, input)
		return err
	})
	if awsclient.Is(err, "ResourceInUseException") { // the next plan waits for the other update
		return awsclient.ErrChanged
	} else if err != nil {
		return err
	}
	_, err = c.readMapping(ctx, t)
	return err
}
