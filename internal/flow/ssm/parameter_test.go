package ssm

import (
	"testing"

	"skiff/internal/flow/flowtest"
)

func TestFlatten(t *testing.T) {
	flowtest.Flatten(t, flatten, []flowtest.Pair{
		{
			Name: "defaults",
			A:    `{Value: 5, Description: "", Tier: Advanced}`,
			B:    `{Value: "5"}`,
		},
		{
			Name:   "a removed pattern",
			A:      `{Value: a, AllowedPattern: .+}`,
			B:      `{Value: a}`,
			Differ: "AllowedPattern",
		},
		{
			Name:    "a fraction",
			A:       `{Value: 1.10}`,
			B:       `{Value: "1.10"}`,
			Differ:  "Value",
			Unknown: "Value",
		},
		{
			Name:    "a secret",
			A:       `{Value: "{{resolve:secretsmanager:key}}"}`,
			B:       `{}`,
			Differ:  "Value",
			Unknown: "Value",
		},
	})
}
