package scheduler

import (
	"testing"

	"skiff/internal/flow/flowtest"
)

func TestFlatten(t *testing.T) {
	const task = `Target: {EcsParameters: {TaskCount: 1}}`
	flowtest.Flatten(t, flowtest.Canonical(flatten, canonical), []flowtest.Pair{
		{
			Name: "defaults",
			A:    `Target: {Arn: a}`,
			B: `{State: ENABLED, ScheduleExpressionTimezone: UTC,
			  Target: {Arn: a, RetryPolicy: {MaximumEventAgeInSeconds: 86400, MaximumRetryAttempts: 185}}}`,
		},
		{Name: "a date's spelling", A: `EndDate: "2030-01-01T01:00:00.000+01:00"`, B: `EndDate: "2030-01-01T00:00:00Z"`},
		{Name: "no retries", A: `Target: {RetryPolicy: {MaximumRetryAttempts: 0}}`, B: `{}`, Differ: "Target"},
		{Name: "a removal", A: `{State: DISABLED, Description: x}`, B: `{}`, Differ: "Description State"},
		{Name: "a task", A: task, B: task, Unknown: "Target"},
	})
}
