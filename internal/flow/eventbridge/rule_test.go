package eventbridge

import (
	"testing"

	"skiff/internal/flow/flowtest"
)

func TestFlatten(t *testing.T) {
	const ecs = `Targets: [{Id: task, EcsParameters: {TaskCount: 1}}]`
	flowtest.Flatten(t, flatten, []flowtest.Pair{
		{Name: "defaults", A: `{Description: "", Targets: []}`, B: `{State: ENABLED}`},
		{Name: "a pattern as text", A: `EventPattern: {a: [1]}`, B: `EventPattern: '{"a": [1]}'`},
		{Name: "a pattern's types", A: `EventPattern: {a: [1]}`, B: `EventPattern: {a: ["1"]}`, Differ: "EventPattern"},
		{Name: "an empty text matches", A: `EventPattern: {a: [x, ""]}`, B: `EventPattern: {a: [x]}`, Differ: "EventPattern"},
		{
			Name:   "targets go by id",
			A:      `Targets: [{Id: a, RetryPolicy: {MaximumRetryAttempts: 2}}, {Id: b, Input: x}]`,
			B:      `Targets: [{Id: b}, {Id: a, RetryPolicy: {MaximumRetryAttempts: "2"}}]`,
			Differ: "Targets.b",
		},
		{Name: "a task", A: ecs, B: ecs, Unknown: "Targets.task"},
		{Name: "a computed id", A: `Targets: [{Id: {Ref: X}}]`, B: `{}`, Differ: "Targets", Unknown: "Targets"},
	})
}
