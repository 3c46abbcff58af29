package lambda

import (
	"testing"

	"skiff/internal/flow/flowtest"
)

func TestFlattenFunction(t *testing.T) {
	flowtest.Flatten(t, function{name: "fn"}.flatten, []flowtest.Pair{
		{
			Name: "defaults",
			A:    `{}`,
			B: `{MemorySize: 128, Timeout: "3", Description: "", EphemeralStorage: {Size: 512}, SnapStart: {ApplyOn: None},
			  TracingConfig: {Mode: PassThrough}, LoggingConfig: {LogFormat: Text, LogGroup: /aws/lambda/fn},
			  VpcConfig: {SubnetIds: [], SecurityGroupIds: [], VpcId: "", Ipv6AllowedForDualStack: false}}`,
		},
		{
			Name: "the levels of JSON logs",
			A:    `LoggingConfig: {LogFormat: JSON}`,
			B:    `LoggingConfig: {LogFormat: JSON, ApplicationLogLevel: INFO, SystemLogLevel: INFO}`,
		},
		{Name: "the order of subnets", A: `VpcConfig: {SubnetIds: [b, a]}`, B: `VpcConfig: {SubnetIds: [a, b], VpcId: v}`},
		{Name: "an empty variable", A: `Environment: {Variables: {A: ""}}`, B: `{}`, Differ: "Environment.A"},
		{
			Name:    "a fraction may lose a zero",
			A:       `Environment: {Variables: {A: 1.10, B: 2}}`,
			B:       `Environment: {Variables: {A: 1.10, B: "2"}}`,
			Unknown: "Environment.A",
		},
		{Name: "a plain fraction", A: `Environment: {Variables: {A: 0.1}}`, B: `Environment: {Variables: {A: "0.1"}}`},
		{
			Name:    "a small one may get an exponent",
			A:       `Environment: {Variables: {A: 0.0001}}`,
			B:       `Environment: {Variables: {A: 0.0001}}`,
			Unknown: "Environment.A",
		},
		{Name: "computed variables", A: `Environment: {Ref: X}`, B: `{}`, Differ: "Environment", Unknown: "Environment"},
		{
			Name:    "Managed Instances",
			A:       `CapacityProviderConfig: {}`,
			B:       `SAM.CapacityProviderConfig: {}`,
			Unknown: "LoggingConfig MemorySize",
		},
	})
}

func TestFlattenTags(t *testing.T) {
	flowtest.Flatten(t, flattenTags, []flowtest.Pair{
		{Name: "by key", A: `Tags: [{Key: a, Value: 1}, {Key: b}]`, B: `Tags: [{Key: a, Value: "1"}]`, Differ: "Tags.b"},
		{Name: "left to SAM", A: `SAM.Tags: {a: b}`, B: `SAM.Tags: {a: b}`, Unknown: "Tags"},
	})
}

func TestFlattenConcurrency(t *testing.T) {
	flowtest.Flatten(t, flattenConcurrency, []flowtest.Pair{
		{Name: "zero is not none", A: reserved + `: 0`, B: `{}`, Differ: reserved},
		{Name: "as text", A: reserved + `: 5`, B: reserved + `: "5"`},
	})
}

func TestFlattenMapping(t *testing.T) {
	flowtest.Flatten(t, flattenMapping, []flowtest.Pair{
		{Name: "a queue's defaults", A: `{}`, B: `{BatchSize: 10, Enabled: true, FunctionResponseTypes: []}`},
		{
			Name: "a stream's defaults",
			A:    `{StartingPosition: LATEST}`,
			B:    `{StartingPosition: LATEST, BatchSize: 100, MaximumRetryAttempts: -1, DestinationConfig: {OnFailure: {}}}`,
		},
		{
			Name: "a broker's defaults",
			A: `{Topics: [t], BisectBatchOnFunctionError: true, MaximumRecordAgeInSeconds: 60, MaximumRetryAttempts: 1,
			  ParallelizationFactor: 1, TumblingWindowInSeconds: 0}`,
			B: `{Topics: [t], BisectBatchOnFunctionError: true, MaximumRecordAgeInSeconds: 60, MaximumRetryAttempts: 1,
			  ParallelizationFactor: 1, TumblingWindowInSeconds: 0, BatchSize: 100, MaximumBatchingWindowInSeconds: 0}`,
			Differ:  "MaximumBatchingWindowInSeconds",
			Unknown: "MaximumBatchingWindowInSeconds",
		},
		{Name: "a function's ARN", A: `FunctionName: "fn:live"`, B: `FunctionName: "arn:aws:lambda:r:1:function:fn:live"`},
		{Name: "another alias", A: `FunctionName: "fn:live"`, B: `FunctionName: fn`, Differ: "FunctionName"},
	})
}
