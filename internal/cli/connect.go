package cli

import (
	"cmp"
	"context"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/aws/aws-sdk-go-v2/aws"

	"skiff/internal/awsclient"
	"skiff/internal/sandbox"
)

// A cloud has the connections that the stacks and the rounds of a run share.
type cloud struct {
	mu       sync.Mutex
	sandbox  *sandbox.Cloud
	profiles map[string]connection
}

// A connection serves every region with one set of credentials, and one set of rate limits for each.
type connection struct {
	config        aws.Config
	defaultRegion string // "" until a stack has needed it
	usedMFA       bool
}

func (c *cloud) close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.sandbox == nil {
		return nil
	}
	return c.sandbox.Close()
}

// connect returns the configuration for the account and region of s. With renew, it reads credentials again.
func (r *run) connect(ctx context.Context, s *settings, renew bool) (aws.Config, error) {
	r.cloud.mu.Lock()
	defer r.cloud.mu.Unlock()
	known, exists := r.cloud.profiles[s.profile]
	lacksRegion := s.region == "" && known.defaultRegion == ""
	mayRenew := renew && !known.usedMFA // credentials from an MFA code renew themselves; new ones would ask again
	if !exists || lacksRegion || mayRenew {
		fresh, err := r.dial(ctx, s)
		if err != nil {
			return aws.Config{}, err
		}
		if exists {
			fresh.config.APIOptions = known.config.APIOptions // which hold the rate limits
		}
		fresh.defaultRegion = known.defaultRegion
		if s.region == "" {
			fresh.defaultRegion = fresh.config.Region
		}
		known = fresh
	}
	if r.cloud.profiles == nil {
		r.cloud.profiles = map[string]connection{}
	}
	r.cloud.profiles[s.profile] = known
	cfg := known.config.Copy()
	cfg.Region = cmp.Or(s.region, known.defaultRegion)
	return cfg, nil
}

func (r *run) dial(ctx context.Context, s *settings) (connection, error) {
	// The first settings decide, so that no edit moves a watch out of the sandbox.
	if r.settings.sandbox {
		return r.dialSandbox(s)
	}
	var usedMFA atomic.Bool // the credentials ask again when they renew themselves
	cfg, err := awsclient.Load(ctx, awsclient.Options{
		Region:  s.region,
		Profile: s.profile,
		Events:  r.events,
		MFAToken: func() (string, error) {
			usedMFA.Store(true)
			return r.askMFA(ctx)
		},
	})
	return connection{config: cfg, usedMFA: usedMFA.Load()}, err
}

func (r *run) dialSandbox(s *settings) (connection, error) {
	if r.cloud.sandbox == nil {
		opened, err := sandbox.Open(filepath.Join(s.folder(), ".skiff", "sandbox"))
		if err != nil {
			return connection{}, err
		}
		opened.OnWarning(func(message string) { r.events.Warnf("%s", message) })
		r.cloud.sandbox = opened
	}
	return connection{config: awsclient.Instrument(r.cloud.sandbox.Config(s.region), r.events)}, nil
}
