// Package sqs is the sandbox's SQS: the settings of queues, and no messages.
package sqs

import (
	"maps"

	sdk "github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/schemas"

	"skiff/internal/sandbox/wire"
)

// Service returns the service's routes and providers.
func Service() wire.Service {
	return wire.Service{
		Name:     "sqs",
		Protocol: wire.RPCJSON,
		Router: wire.Operations{
			wire.On(schemas.GetQueueAttributes, getAttributes),
			wire.On(schemas.SetQueueAttributes, setAttributes),
			wire.On(schemas.ListQueueTags, listTags),
			wire.On(schemas.TagQueue, tag),
			wire.On(schemas.UntagQueue, untag),
			wire.On(schemas.DeleteQueue, deleteQueue),
		},
		Providers: map[string]wire.Provider{
			"AWS::SQS::Queue":       {Apply: applyQueue, Delete: wire.DeleteFrom(queues), Adopts: true},
			"AWS::SQS::QueuePolicy": {Apply: applyPolicy, Delete: removePolicy, Adopts: true},
		},
	}
}

type queue struct {
	Attributes  wire.Table[string] // those that were set
	Tags        wire.Table[string]
	PolicyOwner string // the physical id of the resource that set its policy
}

// queues are by URL.
func queues(r *wire.Region) wire.Table[*queue] { return wire.RegionalTable[*queue](r, "Queues") }

// edit changes a queue, if it exists.
func edit(r *wire.Region, url *string, change func(*queue)) error {
	q := queues(r)[wire.Value(url)]
	if q == nil {
		return wire.BadRequest("QueueDoesNotExist", "The specified queue does not exist.")
	}
	change(q)
	return nil
}

func getAttributes(r *wire.Region, in *sdk.GetQueueAttributesInput) (*sdk.GetQueueAttributesOutput, error) {
	all := map[string]string{
		"DelaySeconds":                  "0",
		"MaximumMessageSize":            "1048576",
		"MessageRetentionPeriod":        "345600",
		"ReceiveMessageWaitTimeSeconds": "0",
		"SqsManagedSseEnabled":          "true",
		"VisibilityTimeout":             "30",
	}
	err := edit(r, in.QueueUrl, func(q *queue) { maps.Copy(all, q.Attributes) })
	maps.DeleteFunc(all, func(_, value string) bool { return value == "" })
	if all["KmsMasterKeyId"] != "" {
		all["SqsManagedSseEnabled"] = "false"
	}
	return &sdk.GetQueueAttributesOutput{Attributes: all}, err
}

func setAttributes(r *wire.Region, in *sdk.SetQueueAttributesInput) (*wire.Empty, error) {
	return nil, edit(r, in.QueueUrl, func(q *queue) { q.Attributes.PutAll(in.Attributes) })
}

func listTags(r *wire.Region, in *sdk.ListQueueTagsInput) (*sdk.ListQueueTagsOutput, error) {
	out := &sdk.ListQueueTagsOutput{}
	return out, edit(r, in.QueueUrl, func(q *queue) { out.Tags = q.Tags })
}

func tag(r *wire.Region, in *sdk.TagQueueInput) (*wire.Empty, error) {
	return nil, edit(r, in.QueueUrl, func(q *queue) { q.Tags.PutAll(in.Tags) })
}

func untag(r *wire.Region, in *sdk.UntagQueueInput) (*wire.Empty, error) {
	return nil, edit(r, in.QueueUrl, func(q *queue) { q.Tags.Delete(in.TagKeys...) })
}

func deleteQueue(r *wire.Region, in *sdk.DeleteQueueInput) (*wire.Empty, error) {
	return nil, edit(r, in.QueueUrl, func(*queue) { delete(queues(r), *in.QueueUrl) })
}
