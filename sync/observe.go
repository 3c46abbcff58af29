package sync

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/service/sts"

	"skiff/internal/artifact"
	"skiff/internal/awsclient"
	"skiff/internal/deploy"
	"skiff/internal/state"
	"skiff/nested"
	"skiff/telemetry"
)

// A remote is the stack as one observation found it.
type remote struct {
	stack    *deploy.Stack    // nil if there is none
	deployed *nested.Deployed // nil unless the stack was created
	account  deploy.Account
	folder   artifact.Folder // its bucket is "" until the managed one is made
	at       time.Time
	state    *state.Store

	// secrets caches the slow comparisons of a value with its hash.
	secrets sync.Map
}

var stackName = regexp.MustCompile(`^[A-Za-z][-A-Za-z0-9]{0,127}$`)

// patience says what an observation does about an operation in progress.
type patience bool

const (
	waitForStack patience = true
	takeAsItIs   patience = false
)

// observe reads the stack and its tree, in one round trip for each level of
// nesting, and starts to read its record.
func (e *Executor) observe(ctx context.Context, wait patience) (_ *remote, err error) {
	if !stackName.MatchString(e.options.StackName) {
		return nil, fmt.Errorf("%q is not a stack's name; start with a letter, and use at most 128 letters, digits and hyphens", e.options.StackName)
	}
	end := e.events.Start(telemetry.Observe, "")
	defer func() { end("", err) }()
	name, r := e.options.StackName, &remote{at: time.Now()}
	treeCtx, cancel := context.WithCancel(ctx)
	defer cancel()
	tree := start(func() (*nested.Deployed, error) { return nested.Read(treeCtx, e.stacks, name), nil })
	bucket := start(func() (string, error) {
		if e.options.Storage.Bucket != "" {
			return e.options.Storage.Bucket, nil
		}
		return e.stacks.ManagedBucket(ctx, false)
	})
	if r.stack, err = e.stacks.Describe(ctx, name); err != nil {
		return nil, fmt.Errorf("read stack %s: %w", name, err)
	}
	if r.account, r.folder.Host, err = e.locate(ctx, r.stack); err != nil {
		return nil, err
	}
	e.announce(telemetry.Target{Stack: name, Account: r.account.ID, Region: r.account.Region})
	if r.stack.Busy() && wait == waitForStack {
		if _, err := e.stacks.Settle(ctx, r.stack); err != nil {
			return nil, err
		}
		return e.observe(ctx, wait)
	}
	// Each stack has a folder of its own, so that deleting one harms no other.
	r.folder.Prefix = path.Join(strings.Trim(e.options.Storage.Prefix, "/"), "skiff", r.account.ID, r.account.Region, name)
	if r.folder.Bucket, err = bucket(); err != nil {
		return nil, err
	}
	bound := cmp.Or(r.stack, &deploy.Stack{})
	r.state = state.Open(ctx, e.store, r.folder, bound.ID, bound.Changed)
	if r.stack.Created() {
		r.deployed, _ = tree()
	}
	return r, ctx.Err()
}

// unusable returns why nothing may be done with the stack's record. A refusal
// is only doubt: without s3:ListBucket a missing record is refused too, and a
// deploy writes one.
func (r *remote) unusable() error {
	if err := r.state.Err(); !awsclient.Denied(err) {
		return err
	}
	return nil
}

// recordLost reports whether a stack with no record names artifacts that skiff put in its folder.
func (r *remote) recordLost() bool {
	return !r.state.Synced() && strings.Contains(r.deployed.Written().String(), r.folder.Prefix+"/")
}

// locate finds the account, in the stack's ARN if there is a stack.
func (e *Executor) locate(ctx context.Context, stack *deploy.Stack) (account deploy.Account, s3Host string, err error) {
	var owned string
	if stack != nil {
		owned = stack.ID
	} else {
		caller, err := sts.NewFromConfig(e.cfg).GetCallerIdentity(ctx, &sts.GetCallerIdentityInput{})
		if err != nil {
			return account, "", fmt.Errorf("find the account: %w", err)
		}
		owned = aws.ToString(caller.Arn)
	}
	owner, arnErr := arn.Parse(owned)
	s3Host, err = e.store.Host(ctx)
	_, suffix, _ := strings.Cut(s3Host, e.cfg.Region+".")
	return deploy.Account{Partition: owner.Partition, Region: e.cfg.Region, ID: owner.AccountID, URLSuffix: suffix}, s3Host, cmp.Or(arnErr, err)
}

// start runs work in the background, and returns a function that waits for it.
func start[T any](work func() (T, error)) func() (T, error) {
	result := sync.OnceValues(work)
	go result() //nolint:errcheck // whoever needs it calls it again
	return result
}
