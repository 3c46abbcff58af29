// Package sync makes a stack run what is in a working tree, by the cheapest
// safe way: nothing, direct pushes of code, or a deploy. Doubt means deploy.
//
// Every command goes one way. The project is built while the stack is
// observed; a pure planner decides from both; and the plan is applied.
package sync

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"

	"skiff/internal/artifact"
	"skiff/internal/build"
	"skiff/internal/deploy"
	"skiff/internal/flow"
	"skiff/nested"
	"skiff/telemetry"
)

// An Executor acts on one stack. Its methods that plan or change the stack
// must not be called at the same time.
type Executor struct {
	options Options
	cfg     aws.Config
	events  *telemetry.Stream
	stacks  *deploy.Client
	store   *artifact.Store
	clients *flow.Clients
	builder *build.Builder

	approved bool
	said     onceEach
}

// New returns an executor. It does no I/O.
func New(cfg aws.Config, options Options) *Executor {
	options.Concurrency = cmp.Or(options.Concurrency, 10)
	options.LockTimeout = cmp.Or(options.LockTimeout, 30*time.Minute)
	store := artifact.NewStore(cfg, options.Events)
	store.KMSKeyID, store.Metadata = options.Storage.KMSKeyID, options.Storage.Metadata
	root, _ := filepath.Abs(filepath.Dir(options.Template)) // if this fails, so does reading the template
	b := options.Build
	return &Executor{
		options: options, cfg: cfg, events: options.Events, store: store,
		stacks:  deploy.NewClient(cfg, options.Events),
		clients: flow.NewClients(cfg, store, options.Storage.ImageRepositories, options.Events),
		builder: build.New(build.Options{
			Dir: filepath.Join(root, ".skiff"), Root: root, Own: absolute(b.Ignore), Events: options.Events,
			NoCache: b.NoCache, InSource: b.InSource, UseContainer: b.UseContainer, Debug: b.Debug,
		}),
	}
}

// Sync makes the working tree live. With a nil error it is, but for what the
// result says that a filter left.
func (e *Executor) Sync(ctx context.Context) (telemetry.Result, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	r, err := e.prepare(ctx, waitForStack)
	if err != nil {
		return telemetry.Result{}, err
	}
	return r.sync(ctx)
}

// A Plan is what a sync would do, and why.
type Plan struct {
	Deploy []telemetry.Reason // empty if the deploy would be skipped
	Flows  []telemetry.Reason // with a deploy, these go live through it or after it
	Left   []telemetry.Reason // held back by a filter
}

// Empty reports whether a sync would do nothing.
func (p Plan) Empty() bool { return len(p.Deploy) == 0 && len(p.Flows) == 0 }

// Plan builds the project and says what Sync would do. It changes nothing in AWS.
func (e *Executor) Plan(ctx context.Context) (Plan, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	r, err := e.prepare(ctx, takeAsItIs)
	if err != nil {
		return Plan{}, err
	}
	d, err := r.plan(ctx, nil)
	if err != nil {
		return Plan{}, err
	}
	e.tell(d)
	return d.public(), nil
}

// Refresh mends the record from what is live, under the lease, and returns how
// the stack differs from the working tree. It changes no resource.
func (e *Executor) Refresh(ctx context.Context) (Plan, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	r, err := e.prepare(ctx, waitForStack)
	if err != nil {
		return Plan{}, err
	}
	if !r.remote.stack.Created() {
		return Plan{}, e.errNoStack()
	}
	// A record makes a stack count as one that may be synced.
	if err := r.approve(ctx); err != nil {
		return Plan{}, err
	}
	defer r.release(ctx)
	if _, err := r.lock(ctx, cancel); err != nil {
		return Plan{}, err
	}
	d, err := r.plan(ctx, nil)
	if err != nil {
		return Plan{}, err
	}
	e.tell(d)
	return d.public(), r.remote.state.Update(ctx, d.remember)
}

// An Output is one of the stack's outputs.
type Output struct{ Key, Value, Description string }

// Outputs returns the stack's outputs. It needs no template.
func (e *Executor) Outputs(ctx context.Context) ([]Output, error) {
	stack, err := e.stacks.Describe(ctx, e.options.StackName)
	if err != nil || !stack.Created() {
		return nil, cmp.Or(err, e.errNoStack())
	}
	var outputs []Output
	for _, output := range stack.Outputs {
		outputs = append(outputs, Output(output))
	}
	return outputs, nil
}

// LogGroups returns the log group of each deployed function, by resource path.
// It needs no template.
func (e *Executor) LogGroups(ctx context.Context) (map[string]string, error) {
	deployed := nested.Read(ctx, e.stacks, e.options.StackName)
	if deployed.Resources == nil {
		return nil, fmt.Errorf("list the functions of stack %s: %w; check --stack-name and --region", e.options.StackName, deployed.Err)
	}
	return (&flow.Cloud{Clients: e.clients}).LogGroups(ctx, deployed), nil
}

func (e *Executor) errNoStack() error {
	return fmt.Errorf(`there is no stack %s in %s; check --stack-name and --region, or create it with a plain "skiff sync"`, e.options.StackName, e.cfg.Region)
}
