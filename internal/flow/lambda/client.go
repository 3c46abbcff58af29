// Package lambda has the flows for functions, their settings, layers, aliases and event sources.
package lambda

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/lambda"

	"skiff/internal/artifact"
	"skiff/internal/awsclient"
	"skiff/internal/blob"
	"skiff/internal/flow"
)

const (
	functionType = "AWS::Lambda::Function"
	layerType    = "AWS::Lambda::LayerVersion"

	// longestUpdate bounds the wait for Lambda. A SnapStart version may take 15 minutes.
	longestUpdate = 20 * time.Minute
	// inlineLimit is the largest zip sent in the call itself. Lambda takes 50 MB,
	// but past this size base64 costs more than a detour through S3.
	inlineLimit = 4 << 20
)

// A Client lasts from round to round, to keep its connections warm.
type Client struct {
	api          *lambda.Client
	store        *artifact.Store
	repositories artifact.Repositories

	// layerHashes maps a layer version's ARN to its CodeSha256, which never changes.
	layerHashes sync.Map
}

// NewClient returns the client for an account and region.
func NewClient(cfg aws.Config, store *artifact.Store, repositories artifact.Repositories) *Client {
	return &Client{api: lambda.NewFromConfig(cfg), store: store, repositories: repositories}
}

// A function is one function, as one round sees it.
type function struct {
	*Client
	reads  *flow.Reads
	survey *flow.Survey
	name   string
	// settledRevision is the one, if any, at which the record has it as settled.
	settledRevision string
}

func (c *Client) function(reads *flow.Reads, t flow.Target) function {
	return function{Client: c, reads: reads, survey: t.Survey, name: t.PhysicalID, settledRevision: t.Entry.Settled}
}

type latestKey string

// latest returns $LATEST as it was observed, or as the last step left it.
func (f function) latest(ctx context.Context) (version, error) {
	return flow.Once(f.reads, latestKey(f.name), func() (version, error) { return f.glance(ctx) })
}

// whole is latest, with all that a listing leaves out.
func (f function) whole(ctx context.Context) (version, error) {
	observed, err := f.latest(ctx)
	if err != nil || !observed.listed {
		return observed, err
	}
	v, err := f.get(ctx, "")
	if err != nil {
		return v, err
	}
	flow.Replace(f.reads, latestKey(f.name), v)
	return v, nil
}

func (f function) get(ctx context.Context, qualifier string) (version, error) {
	input := &lambda.GetFunctionInput{FunctionName: &f.name}
	if qualifier != "" {
		input.Qualifier = &qualifier
	}
	reply, err := f.api.GetFunction(ctx, input)
	if err != nil {
		return version{}, err
	}
	if reply.Configuration == nil {
		return version{}, fmt.Errorf("function %s came back with no configuration", f.name)
	}
	v := version{
		FunctionConfiguration: reply.Configuration,
		concurrency:           reply.Concurrency,
		tags:                  reply.Tags,
		tagsError:             reply.TagsError,
	}
	if reply.Code != nil {
		v.location = *reply.Code
	}
	return v, nil
}

// await returns a version once no update of it is in progress.
func (f function) await(ctx context.Context, qualifier string) (v version, err error) {
	err = awsclient.Poll(ctx, "Lambda to update "+f.name, longestUpdate, func() (bool, error) {
		v, err = f.get(ctx, qualifier)
		return err == nil && !v.busy(), err
	})
	return v, err
}

// idle returns $LATEST once no update is in progress.
func (f function) idle(ctx context.Context) (version, error) {
	observed, err := f.latest(ctx)
	if err != nil {
		return observed, err
	}
	v, err := f.whole(ctx)
	switch {
	case err != nil:
		return v, err
	case aws.ToString(v.RevisionId) != aws.ToString(observed.RevisionId):
		return v, awsclient.ErrChanged
	case v.busy():
		return f.await(ctx, "")
	}
	return v, nil
}

// update makes one change to $LATEST and awaits it, unless done says that it is
// made already. The change must send the RevisionId that it is given.
func (f function) update(ctx context.Context, done func(version) bool, change func(version) error) error {
	v, err := f.idle(ctx)
	if err != nil {
		return err
	}
	if !done(v) || !v.settled() {
		// What it raced with may be its own first attempt, whose reply was lost.
		if err := change(v); err != nil && !raced(err) {
			return err
		}
		v, err = f.await(ctx, "")
		if err != nil {
			return err
		}
	}
	flow.Replace(f.reads, latestKey(f.name), v)
	if v.failure() == nil && !done(v) {
		return awsclient.ErrChanged
	}
	return v.failure()
}

// publish makes a version of $LATEST, unless the newest equals it, and returns it once it is ready.
func (f function) publish(ctx context.Context, input lambda.PublishVersionInput) (string, error) {
	latest, err := f.idle(ctx)
	if err != nil {
		return "", err
	}
	if err := latest.failure(); err != nil {
		return "", err
	}
	input.FunctionName = &f.name
	input.CodeSha256 = latest.CodeSha256
	published, err := f.api.PublishVersion(ctx, &input)
	if raced(err) {
		return "", awsclient.ErrChanged
	} else if err != nil {
		return "", err
	}
	number := aws.ToString(published.Version)
	ready, err := f.await(ctx, number) // SnapStart takes a snapshot first
	if err != nil {
		return "", err
	}
	return number, ready.failure()
}

// raced reports whether Lambda refused a change because another came first.
func raced(err error) bool {
	return awsclient.Is(err, "PreconditionFailedException", "ResourceConflictException")
}

// A zipSource is a zip as Lambda's calls take it: its bytes, or its place in S3.
type zipSource struct {
	bytes       []byte
	bucket, key *string
}

// stage returns a small zip's bytes, and puts a large one in S3.
func (c *Client) stage(ctx context.Context, t flow.Target, zip blob.Blob) (zipSource, error) {
	if zip.Size <= inlineLimit {
		data, err := zip.Bytes()
		return zipSource{bytes: data}, err
	}
	folder := t.Tree.Folder
	upload := artifact.Upload{Resource: t.Path, Blob: zip, Key: folder.Key(zip.Digest.String())}
	return zipSource{bucket: &folder.Bucket, key: &upload.Key}, c.store.Send(ctx, folder.Bucket, upload)
}
