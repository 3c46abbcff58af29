// Package sqs has the flows that swap a queue's attributes and its policy.
package sqs

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"skiff/internal/flow"
)

const delay = "SQS may take a minute to apply it"

type client struct{ api func() *sqs.Client }

func newClient(cfg aws.Config) client {
	return client{flow.Lazy(sqs.NewFromConfig, cfg)}
}

func (c client) attributes(ctx context.Context, url string) (map[string]string, error) {
	all := []types.QueueAttributeName{types.QueueAttributeNameAll}
	reply, err := c.api().GetQueueAttributes(ctx, &sqs.GetQueueAttributesInput{QueueUrl: &url, AttributeNames: all})
	if err != nil {
		return nil, err
	}
	return reply.Attributes, nil
}

func (c client) setAttributes(ctx context.Context, url string, attributes map[string]string) error {
	_, err := c.api().SetQueueAttributes(ctx, &sqs.SetQueueAttributesInput{QueueUrl: &url, Attributes: attributes})
	return err
}
