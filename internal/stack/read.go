package stack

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
	"skiff/internal/async"
	"skiff/internal/deploy"
	"skiff/nested"
)

// A Reader reads one stack. It is safe for concurrent use.
type Reader struct {
	Config aws.Config
	Stacks *deploy.Client
	Store  *artifact.Store

	Name           string
	Bucket, Prefix string // of the artifacts; the bucket is SAM's managed one when empty
	// Located is told the account as soon as that is known.
	Located func(deploy.Account)

	mu     sync.Mutex
	newest *deploy.Stack
	seenAt time.Time
}

var stackName = regexp.MustCompile(`^[A-Za-z][-A-Za-z0-9]*$`)

// Read returns the stack as it is now, without its record, in one round trip
// for each level of nesting. It calls described as soon as all but the nested
// stacks is known, so that the caller can start to read the record.
func (r *Reader) Read(ctx context.Context, waitIfBusy bool, described func(Snapshot)) (Snapshot, error) {
	if !stackName.MatchString(r.Name) || len(r.Name) > 128 {
		const rule = "start with a letter, and use at most 128 letters, digits and hyphens"
		return Snapshot{}, fmt.Errorf("%q is not a stack's name; %s", r.Name, rule)
	}
	early, cancel := context.WithCancel(ctx)
	defer cancel()
	tree := async.Start(ctx, func() (Snapshot, error) { return r.WithTree(early, Snapshot{}, r.Name), nil })
	s, err := r.Find(ctx)
	if err != nil {
		return s, err
	}
	if s.Stack.Busy() && waitIfBusy {
		settled, err := r.Stacks.Settle(ctx, s.Stack)
		if err != nil {
			return s, err
		}
		r.Saw(settled)
		return r.readAfterWait(ctx, described)
	}
	described(s)
	if s.Stack.Created() {
		below, _ := tree()
		s.Deployed = below.Deployed
		s.Nested = below.Nested
	}
	for _, child := range s.Nested {
		if child.Stack.Busy() && waitIfBusy { // someone is updating it directly
			if _, err := r.Stacks.Settle(ctx, child.Stack); err != nil {
				return s, err
			}
			return r.readAfterWait(ctx, described)
		}
	}
	return s, ctx.Err()
}

// Find returns a snapshot with only the stack's description, its account and its folder.
func (r *Reader) Find(ctx context.Context) (s Snapshot, err error) {
	bucket := async.Start(ctx, func() (string, error) { return r.findBucket(ctx) })
	s = Snapshot{Name: r.Name, comparisons: new(sync.Map)}
	s.Stack, err = r.Describe(ctx)
	if err != nil {
		return s, fmt.Errorf("read stack %s: %w", r.Name, err)
	}
	s.Account, s.Folder.Host, err = r.locate(ctx, s.Stack)
	if err != nil {
		return s, err
	}
	r.Located(s.Account)
	// Each stack has a folder of its own, so that deleting one harms no other.
	s.Folder.Prefix = path.Join(strings.Trim(r.Prefix, "/"), "skiff", s.Account.ID, s.Account.Region, r.Name)
	s.Folder.Bucket, err = bucket()
	return s, err
}

func (r *Reader) readAfterWait(ctx context.Context, described func(Snapshot)) (Snapshot, error) {
	s, err := r.Read(ctx, true, described)
	s.Waited = true
	return s, err
}

// Describe returns the root stack's description. DescribeStacks may show an
// older one than it already has, so this returns the newest that was seen.
func (r *Reader) Describe(ctx context.Context) (*deploy.Stack, error) {
	found, err := r.Stacks.Describe(ctx, r.Name)
	if err != nil {
		return nil, err
	}
	return r.Saw(found), nil
}

// Saw takes note of a description, and returns the newest so far.
func (r *Reader) Saw(found *deploy.Stack) *deploy.Stack {
	r.mu.Lock()
	defer r.mu.Unlock()
	const longestLag = time.Minute
	if !found.OlderThan(r.newest) || time.Since(r.seenAt) > longestLag {
		r.newest = found
		r.seenAt = time.Now()
	}
	return r.newest
}

// WithTree returns a snapshot with the templates and resources that are
// deployed now in the stack of a name or id, at every depth.
func (r *Reader) WithTree(ctx context.Context, s Snapshot, root string) Snapshot {
	reader := &treeReader{Client: r.Stacks, root: root, nested: map[string]Description{}}
	s.Deployed = nested.Read(ctx, reader, root)
	s.Nested = reader.nested
	return s
}

// A treeReader describes each nested stack while it lists its resources.
type treeReader struct {
	*deploy.Client
	root string

	mu     sync.Mutex
	nested map[string]Description
}

func (t *treeReader) Resources(ctx context.Context, id string) (map[string]nested.Physical, error) {
	var describing sync.WaitGroup
	defer describing.Wait()
	if id != t.root {
		describing.Go(func() {
			found, err := t.Describe(ctx, id)
			t.mu.Lock()
			defer t.mu.Unlock()
			t.nested[id] = Description{found, err}
		})
	}
	return t.Client.Resources(ctx, id)
}

func (r *Reader) findBucket(ctx context.Context) (string, error) {
	if r.Bucket != "" {
		return r.Bucket, nil
	}
	return r.Stacks.ManagedBucket(ctx, false)
}

// locate finds the account, in the stack's ARN if there is a stack.
func (r *Reader) locate(ctx context.Context, found *deploy.Stack) (_ deploy.Account, s3Host string, _ error) {
	var owned string
	if found != nil {
		owned = found.ID
	} else {
		caller, err := sts.NewFromConfig(r.Config).GetCallerIdentity(ctx, &sts.GetCallerIdentityInput{})
		if err != nil {
			return deploy.Account{}, "", fmt.Errorf("find the account: %w", err)
		}
		owned = aws.ToString(caller.Arn)
	}
	owner, arnErr := arn.Parse(owned)
	s3Host, hostErr := r.Store.Host(ctx)
	_, suffix, _ := strings.Cut(s3Host, r.Config.Region+".")
	account := deploy.Account{Partition: owner.Partition, Region: r.Config.Region, ID: owner.AccountID, URLSuffix: suffix}
	return account, s3Host, cmp.Or(arnErr, hostErr)
}
