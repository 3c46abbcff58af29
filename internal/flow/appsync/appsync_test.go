package appsync

import (
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"

	"skiff/internal/flow/flowtest"
)

func TestFlatten(t *testing.T) {
	flowtest.Flatten(t, Schema(aws.Config{}).flatten, []flowtest.Pair{
		{
			Name:   "a file is no setting",
			A:      `{DefinitionS3Location: file}`,
			B:      `{Definition: text}`,
			Differ: "Definition",
		},
	})
	flowtest.Flatten(t, Resolver(aws.Config{}).flatten, []flowtest.Pair{
		{
			Name: "defaults",
			A:    `{Kind: UNIT, MaxBatchSize: 0, PipelineConfig: {Functions: []}}`,
			B:    `{}`,
		},
		{
			Name:   "code",
			A:      `{CachingConfig: {Ttl: 60}, Code: a}`,
			B:      `{CachingConfig: {Ttl: "60"}, Code: b}`,
			Differ: "Code",
		},
		{
			Name:    "an unknown function",
			A:       `{PipelineConfig: {Functions: [a, {Ref: F}]}}`,
			B:       `{}`,
			Differ:  "PipelineConfig",
			Unknown: "PipelineConfig",
		},
	})
	flowtest.Flatten(t, Function(aws.Config{}).flatten, []flowtest.Pair{
		{
			Name:   "a function",
			A:      `{Name: n, Description: d, RequestMappingTemplate: text}`,
			B:      `{}`,
			Differ: "Description RequestMappingTemplate",
		},
	})
}
