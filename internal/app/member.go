package app

import (
	"slices"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"

	"skiff/internal/workspace"
)

// A Member ties the engine of one stack to the app around it.
type Member struct {
	Stack *Stack
	*Shared
	// Found is told the stack's outputs by each plan, and by each round that is about to end.
	Found func(map[string]Output)
	Watch *Watch // nil unless the app is watched
}

// Attach returns a configuration that carries the member to sync.New, whose public options cannot name it.
func (m *Member) Attach(cfg aws.Config) aws.Config {
	cfg.ConfigSources = append(slices.Clip(cfg.ConfigSources), m)
	return cfg
}

// MemberOf returns the member that is attached to a configuration, or nil.
func MemberOf(cfg aws.Config) *Member {
	for _, source := range cfg.ConfigSources {
		if m, ok := source.(*Member); ok {
			return m
		}
	}
	return nil
}

// A Watch ties the watch of one stack to those of the others.
type Watch struct {
	// Version changes whenever the stack's settings or parameters do.
	Version func() string
	// Reload asks the watch to look at Version, and to try again what has failed.
	Reload <-chan struct{}
	// Work is called when a round begins that may deploy, and what it returns when that ends.
	Work func() (done func())
	// Changed is called when a round has changed more than code with no deploy.
	Changed func()
	// MayDeploy waits for the work of the stacks that this one depends on. It
	// reports whether the deploy is still wanted, with the parameters that it has.
	MayDeploy func() bool
}

// Shared is what the engines of an app have in common.
type Shared struct {
	Workspace *workspace.Workspace
	// MakingBucket is held while the managed bucket is made, so that only one stack tries.
	MakingBucket sync.Mutex
}
