package deploy

import (
	"context"
	_ "embed"
	"errors"
	"fmt"

	"skiff/internal/awsclient"
)

// SAM CLI accepts the stack of this name if it has this tag and output.
const (
	managedStack  = "aws-sam-cli-managed-default"
	managedOutput = "SourceBucket"
)

//go:embed bucket.yaml
var managedTemplate string

// ManagedBucket returns the bucket that skiff shares with SAM CLI. If there is
// none yet, it makes one or returns "", as create says.
func (c *Client) ManagedBucket(ctx context.Context, create bool) (string, error) {
	stack, err := c.Describe(ctx, managedStack)
	if err == nil {
		stack, err = c.Settle(ctx, stack)
	}
	if err == nil && !stack.Created() {
		if !create {
			return "", nil
		}
		c.events.Noticef("Creating a bucket for artifacts, in stack %s", managedStack)
		stack, err = c.Deploy(ctx, stack, Request{
			Name: managedStack,
			Body: managedTemplate,
			Tags: map[string]string{"ManagedStackSource": "AwsSamCli"},
		})
		if errors.Is(err, awsclient.ErrChanged) { // another runner is making it
			return c.ManagedBucket(ctx, false)
		}
	}
	if err != nil {
		return "", fmt.Errorf("stack %s: %w; or pass --s3-bucket", managedStack, err)
	}
	for _, output := range stack.Outputs {
		if output.Key == managedOutput {
			return output.Value, nil
		}
	}
	return "", fmt.Errorf("stack %s is %s and has no output %s; delete it, or pass --s3-bucket",
		managedStack, stack.Status, managedOutput)
}
