package flow

import (
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
)

// Lazy returns a service's client, which is made at its first use: most syncs need few of them.
func Lazy[Client, Options any](
	newFromConfig func(aws.Config, ...func(*Options)) *Client, cfg aws.Config, options ...func(*Options),
) func() *Client {
	return sync.OnceValue(func() *Client { return newFromConfig(cfg, options...) })
}
