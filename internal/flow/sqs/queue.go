package sqs

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"golang.org/x/sync/errgroup"

	"skiff/internal/flow"
	"skiff/internal/policy"
	"skiff/template"
)

const (
	retention  = "MessageRetentionPeriod"
	kmsKey     = "KmsMasterKeyId"
	managedSSE = "SqsManagedSseEnabled"
)

// defaults has the attributes that can be set, with "" for those that are off by default.
func defaults() map[string]string {
	return map[string]string{
		"ContentBasedDeduplication":     "false",
		"DeduplicationScope":            "queue",
		"DelaySeconds":                  "0",
		"FifoThroughputLimit":           "perQueue",
		"KmsDataKeyReusePeriodSeconds":  "300",
		"MaximumMessageSize":            "1048576",
		"ReceiveMessageWaitTimeSeconds": "0",
		"RedriveAllowPolicy":            "",
		"RedrivePolicy":                 "",
		"VisibilityTimeout":             "30",
		kmsKey:                          "",
		managedSSE:                      "true",
		retention:                       "345600",
	}
}

// formerDefaults has the values that an older queue has where its template says nothing.
func formerDefaults() map[string]string {
	return map[string]string{"MaximumMessageSize": "262144", managedSSE: "false"}
}

// Queue is the flow that swaps a queue's attributes and tags.
func Queue(cfg aws.Config) flow.Flow {
	c := newClient(cfg)
	hot := append(slices.Sorted(maps.Keys(defaults())), "Tags")
	return flow.Swapper{
		Claims:      flow.Claims{Name: "Queue", Type: "AWS::SQS::Queue", Hot: hot},
		Flatten:     flattenQueue,
		Canonical:   flow.CanonicalPolicies,
		Read:        c.readQueue,
		Apply:       c.applyQueue,
		Obstacle:    losesMessages,
		ReadsRecord: true,
		Delay:       delay,
	}.Flow()
}

func flattenQueue(properties *template.Node) flow.Settings {
	all := flow.Settings{}
	for name, initial := range defaults() {
		if name == managedSSE && flow.Compact(properties.Get(kmsKey)) != nil { // a key turns it off
			initial = ""
		}
		if value := cmp.Or(flow.Compact(properties.Get(name)), flow.Compact(template.NewString(initial))); value != nil {
			all[name] = value
		}
	}
	all.AddTags(properties.Get("Tags"))
	return all
}

func losesMessages(name string, from, to *template.Node) string {
	before, _ := strconv.Atoi(from.Scalar())
	after, _ := strconv.Atoi(to.Scalar())
	if name == retention && after < before {
		return "a shorter " + retention + " deletes messages"
	}
	return ""
}

func (c client) readQueue(ctx context.Context, t flow.Target) (flow.Settings, error) {
	var tags *sqs.ListQueueTagsOutput
	var listing errgroup.Group
	listing.Go(func() (err error) {
		tags, err = c.api().ListQueueTags(ctx, &sqs.ListQueueTagsInput{QueueUrl: &t.PhysicalID})
		return err
	})
	attributes, err := c.attributes(ctx, t.PhysicalID)
	if err := cmp.Or(err, listing.Wait()); err != nil {
		return nil, err
	}
	for name, former := range formerDefaults() {
		isWritten := t.Deployed.Get(name) != nil || t.Wanted.Get(name) != nil
		if attributes[name] == former && !isWritten && !t.Marked(name) {
			delete(attributes, name)
		}
	}
	if attributes[kmsKey] != "" && t.Wanted.Get(managedSSE) == nil {
		delete(attributes, managedSSE)
	}
	live := flattenQueue(flow.Encode(attributes)).With(t.LiveTags(tags.Tags))
	if document := attributes["Policy"]; document != "" && mayHaveLostPolicy(t) { // which is only reported
		live["Policy"] = template.NewString(document)
	}
	return live, nil
}

func (c client) applyQueue(ctx context.Context, t flow.Target, _, changes flow.Settings) error {
	attributes := map[string]string{}
	for name := range defaults() {
		if value, changed := changes[name]; changed {
			attributes[name] = policy.JSON(value)
		}
	}
	if attributes[managedSSE] == "" {
		delete(attributes, managedSSE)
	}
	if len(attributes) > 0 {
		if err := c.setAttributes(ctx, t.PhysicalID, attributes); err != nil {
			return err
		}
	}
	set, removed := t.TagChanges(changes)
	if len(removed) > 0 {
		if _, err := c.api().UntagQueue(ctx, &sqs.UntagQueueInput{QueueUrl: &t.PhysicalID, TagKeys: removed}); err != nil {
			return err
		}
	}
	if len(set) == 0 {
		return nil
	}
	_, err := c.api().TagQueue(ctx, &sqs.TagQueueInput{QueueUrl: &t.PhysicalID, Tags: set})
	return err
}
