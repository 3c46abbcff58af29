package sync

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"

	"skiff/internal/app"
	"skiff/internal/artifact"
	"skiff/internal/awsclient"
	"skiff/internal/change"
	"skiff/internal/companion"
	"skiff/internal/deploy"
	"skiff/internal/direct"
	"skiff/internal/flow"
	"skiff/internal/flow/lambda"
	"skiff/internal/plan"
	"skiff/internal/publish"
	"skiff/internal/signing"
	"skiff/internal/stack"
	"skiff/internal/state"
	"skiff/internal/workspace"
	"skiff/telemetry"
)

// An engine takes projects to one stack. It outlives their rounds, and owns the
// lease, the record and the deploy. It runs one round at a time; loads and
// builds, which use none of the fields below the gap, may run beside that.
type engine struct {
	options   Options
	member    *app.Member // nil unless the stack is one of an app
	filter    plan.Filter
	events    *telemetry.Stream
	workspace *workspace.Workspace
	reader    *stack.Reader
	stacks    *deploy.Client
	store     *artifact.Store
	signer    *signing.Signer
	publisher *publish.Publisher
	flows     []flow.Flow
	functions *lambda.Client
	direct    *direct.Manager
	said      sync.Map // what no later round or attempt should repeat

	view          *view // nil to read the stack anew
	lease         *state.Lease
	approved      bool
	running       *plan.Running // what a round of a watch is waiting for, while others run
	lastExpansion cachedExpansion
	schemas       map[string]*change.Schema
}

// A view is the stack as one read found it, with its record.
type view struct {
	stack.Snapshot
	record *state.Store
}

func newEngine(cfg aws.Config, o Options) *engine {
	o.Concurrency = cmp.Or(o.Concurrency, 10)
	o.LockTimeout = cmp.Or(o.LockTimeout, 30*time.Minute)
	e := &engine{
		options: o,
		member:  app.MemberOf(cfg),
		filter:  plan.Filter(o.Filter),
		events:  o.Events,
		store:   artifact.NewStore(cfg, o.Events),
		direct:  &direct.Manager{Types: o.directTypes, Config: cfg, Events: o.Events},
		schemas: map[string]*change.Schema{},
	}
	e.publisher = publish.New(cfg, o.Events, e.warn)
	e.stacks = e.deployer(cfg)
	e.store.KMSKeyID = o.Storage.KMSKeyID
	e.store.Metadata = o.Storage.Metadata
	e.store.Force = o.Storage.ForceUpload
	e.signer = &signing.Signer{Profiles: o.Storage.SigningProfiles, Config: cfg, Store: e.store, Events: o.Events}
	e.functions = lambda.NewClient(cfg, e.store, o.Storage.ImageRepositories)
	e.flows = flows(cfg, e.functions, o.Events)
	e.workspace = e.newWorkspace()
	e.reader = &stack.Reader{
		Config:  cfg,
		Stacks:  deploy.NewClient(cfg, o.Events),
		Store:   e.store,
		Name:    o.StackName,
		Bucket:  o.Storage.Bucket,
		Prefix:  o.Storage.Prefix,
		Located: e.announce,
	}
	return e
}

// read reads the stack, and starts to read its record.
func (e *engine) read(ctx context.Context, waitIfBusy bool) (*view, error) {
	return e.readWith(ctx, waitIfBusy, func(*state.Store) {})
}

// readWith is read, and hands out the record before the nested stacks are read.
func (e *engine) readWith(ctx context.Context, waitIfBusy bool, opened func(*state.Store)) (*view, error) {
	end := e.events.Start(telemetry.Observe, "")
	v := &view{}
	var err error
	v.Snapshot, err = e.reader.Read(ctx, waitIfBusy, func(s stack.Snapshot) {
		v.record = state.Open(ctx, e.store, s.Folder, s.Binding())
		v.record.ByDeploy = e.options.Policy.DeployCode
		opened(v.record)
	})
	end("", err)
	if err != nil {
		return nil, err
	}
	return v, nil
}

// unusable returns why nothing may be done with the stack's record. A refusal
// is only doubt: without s3:ListBucket a missing record is refused too, and a
// deploy writes one.
func (v *view) unusable() error {
	if err := v.record.Err(); !awsclient.Denied(err) {
		return err
	}
	return nil
}

// isCurrent reports whether no operation has begun on the stack since a view of it was read.
func (e *engine) isCurrent(ctx context.Context, v *view) (bool, error) {
	now, err := e.reader.Describe(ctx)
	return now.Same(v.Stack), err
}

// remember saves what is safe to lose: its absence only costs a push or a deploy.
func (e *engine) remember(ctx context.Context, edit func(*state.Record)) {
	if err := e.view.record.Update(ctx, edit); err != nil {
		e.events.Warnf("the next sync may do more than it needs to: %v", err)
	}
}

func (e *engine) companion(account deploy.Account) companion.Stack {
	return companion.Stack{
		Parent:  e.options.StackName,
		Account: account,
		Config:  e.reader.Config,
		Stacks:  e.reader.Stacks,
		Store:   e.store,
	}
}

func (e *engine) runner() flow.Runner {
	return flow.Runner{Record: e.view.record, Events: e.events, Limit: e.options.Concurrency}
}

func (e *engine) saveCache() {
	if err := e.workspace.SaveCache(); err != nil {
		e.warn("the build cache was not saved: " + err.Error())
	}
}

func (e *engine) isNews(text string) bool {
	_, repeated := e.said.LoadOrStore(text, true)
	return !repeated
}

func (e *engine) warn(message string) {
	if e.isNews(message) {
		e.events.Warnf("%s", message)
	}
}

// tell passes on what a plan noticed, beside its work.
func (e *engine) tell(p *plan.Plan) {
	for _, note := range p.Notes {
		e.warn(note.String())
	}
}

func (e *engine) announce(account deploy.Account) {
	if e.isNews(string(telemetry.TargetKnown)) {
		target := &telemetry.Target{Stack: e.options.StackName, Account: account.ID, Region: account.Region}
		e.events.Emit(telemetry.Event{Type: telemetry.TargetKnown, Target: target})
	}
}

func (e *engine) errNoStack() error {
	const next = `check --stack-name and --region, or create it with a plain "skiff sync"`
	return fmt.Errorf("there is no stack %s in %s; %s", e.options.StackName, e.reader.Config.Region, next)
}
