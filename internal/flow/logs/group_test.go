package logs

import (
	"testing"

	"skiff/internal/flow/flowtest"
)

func TestFlatten(t *testing.T) {
	flowtest.Flatten(t, flatten, []flowtest.Pair{
		{
			Name: "a number or text",
			A:    `{RetentionInDays: 7}`,
			B:    `{RetentionInDays: "7"}`,
		},
		{
			Name:   "for ever",
			A:      `{LogGroupName: g}`,
			B:      `{RetentionInDays: 7}`,
			Differ: "RetentionInDays",
		},
		{
			Name:    "unknown",
			A:       `{RetentionInDays: {Ref: P}}`,
			B:       `{}`,
			Differ:  "RetentionInDays",
			Unknown: "RetentionInDays",
		},
	})
}
