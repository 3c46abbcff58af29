package cli

import (
	"context"
	"path/filepath"
	"slices"
	"sync/atomic"

	"github.com/aws/aws-sdk-go-v2/aws"

	"skiff/internal/awsclient"
	"skiff/internal/sandbox"
	"skiff/sync"
)

// A connection is what a run keeps of the cloud from one connect to the next.
type connection struct {
	sandbox *sandbox.Cloud

	config          aws.Config
	region, profile string
	usedMFA         atomic.Bool
}

func (c *connection) close() error {
	if c.sandbox == nil {
		return nil
	}
	return c.sandbox.Close()
}

// connect makes r.cloud.config serve the account and region of s.
func (r *run) connect(ctx context.Context, s *settings) (err error) {
	c := &r.cloud
	// The first settings decide, so that no edit moves a watch out of the sandbox.
	if r.settings.sandbox {
		if c.sandbox == nil {
			if c.sandbox, err = sandbox.Open(filepath.Join(filepath.Dir(s.Template), ".skiff", "sandbox")); err != nil {
				return err
			}
		}
		c.config = awsclient.Instrument(c.sandbox.Config(s.region), r.events)
		return nil
	}
	// Credentials from an MFA code renew themselves. New ones would ask again.
	if c.usedMFA.Load() && c.region == s.region && c.profile == s.profile {
		return nil
	}
	c.region, c.profile = s.region, s.profile
	c.usedMFA.Store(false)
	c.config, err = awsclient.Load(ctx, awsclient.Options{
		Region:  s.region,
		Profile: s.profile,
		Events:  r.events,
		MFAToken: func() (string, error) {
			c.usedMFA.Store(true)
			return r.askMFA(ctx)
		},
	})
	if err != nil {
		c.usedMFA.Store(false) // the code may have been mistyped
	}
	return err
}

// executor connects, and returns the executor for the stack of s.
func (r *run) executor(ctx context.Context, s *settings) (*sync.Executor, error) {
	_ = s.findTemplate() // a command that needs it has asked already
	if err := r.connect(ctx, s); err != nil {
		return nil, err
	}
	s.Events = r.events
	s.Build.Ignore = slices.DeleteFunc([]string{s.trace, s.outputsFile}, func(path string) bool { return path == "" })
	// A round outlives Ctrl-C, and its question must not.
	s.Confirm = func(_ context.Context, why string) error { return r.confirm(ctx, s, why) }
	return sync.New(r.cloud.config, s.Options), nil
}
