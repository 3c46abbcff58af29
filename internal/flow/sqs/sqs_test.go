package sqs

import (
	"testing"

	"skiff/internal/flow/flowtest"
)

func TestFlattenQueue(t *testing.T) {
	flowtest.Flatten(t, flattenQueue, []flowtest.Pair{
		{
			Name: "defaults",
			A:    `{VisibilityTimeout: "30", KmsMasterKeyId: "", QueueName: q}`,
			B:    `{}`,
		},
		{
			Name:   "attributes and tags",
			A:      `{DelaySeconds: 5, Tags: [{Key: k, Value: v}]}`,
			B:      `{}`,
			Differ: "DelaySeconds Tags.k",
		},
		{
			Name:   "a key ends SQS's own encryption",
			A:      `{KmsMasterKeyId: key}`,
			B:      `{}`,
			Differ: "KmsMasterKeyId SqsManagedSseEnabled",
		},
		{
			Name:    "an unknown target",
			A:       `{RedrivePolicy: {deadLetterTargetArn: {Ref: Dead}}}`,
			B:       `{}`,
			Differ:  "RedrivePolicy",
			Unknown: "RedrivePolicy",
		},
	})
}

func TestFlattenPolicy(t *testing.T) {
	flowtest.Flatten(t, flattenPolicy, []flowtest.Pair{
		{
			Name:   "each queue has a copy",
			A:      `{Queues: [a.com/1, a.com/2], PolicyDocument: d}`,
			B:      `{Queues: [a.com/2], PolicyDocument: d}`,
			Differ: "Queues.a.com/1",
		},
		{
			Name:    "an unknown queue hides no edit",
			A:       `{Queues: [{Ref: Q}], PolicyDocument: d}`,
			B:       `{Queues: [{Ref: Q}], PolicyDocument: e}`,
			Differ:  "Queues",
			Unknown: "Queues",
		},
	})
}
