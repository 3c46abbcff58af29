// Package publish puts a CDK stack's assets where their manifest says, through the bootstrap's roles.
package publish

import (
	"context"
	"fmt"
	"path"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	"golang.org/x/sync/errgroup"

	"skiff/internal/artifact"
	"skiff/internal/blob"
	"skiff/internal/cdk"
	"skiff/internal/deploy"
	"skiff/nested"
	"skiff/telemetry"
)

// A Publisher acts for one caller. It is safe for concurrent use.
type Publisher struct {
	cfg    aws.Config
	events *telemetry.Stream
	warn   func(string)
	roles  sync.Map // their credentials
	zips   sync.Map // what is published, by destination
}

// New returns a publisher. It does no I/O.
func New(cfg aws.Config, events *telemetry.Stream, warn func(string)) *Publisher {
	return &Publisher{cfg: cfg, events: events, warn: warn}
}

func (p *Publisher) store(d cdk.Destination) *artifact.Store {
	store := artifact.NewStore(p.Assume(d.Role, d.Region), p.events)
	store.BucketEncrypts = true
	return store
}

// Assets publishes some, side by side. It builds only those that are missing, and overwrites none.
func (p *Publisher) Assets(
	ctx context.Context, assets []*cdk.Asset, build func(context.Context, *cdk.Asset) (blob.Blob, error),
) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(8)
	for _, asset := range assets {
		content := sync.OnceValues(func() (blob.Blob, error) { return build(ctx, asset) })
		for _, d := range asset.Destinations {
			group.Go(func() error {
				if err := p.publish(ctx, asset.Name, d, content); err != nil {
					return fmt.Errorf("publish %s: %w", asset.Name, err)
				}
				return nil
			})
		}
	}
	return group.Wait()
}

func (p *Publisher) publish(
	ctx context.Context, name string, d cdk.Destination, content func() (blob.Blob, error),
) error {
	store := p.store(d)
	if d.RepositoryName != "" {
		return store.TagImage(ctx, name, d.RepositoryName+":"+d.ImageTag, content)
	}
	exists, err := store.Exists(ctx, nested.Object{Bucket: d.BucketName, Key: d.ObjectKey})
	if exists || err != nil {
		return err
	}
	built, err := content()
	if err != nil {
		return err
	}
	return store.Upload(ctx, d.BucketName, artifact.Upload{Resource: name, Blob: built, Key: d.ObjectKey})
}

// Template moves a request's template to the bootstrap's bucket if it is too large to
// send, since the deploy role reads no other. It may not be the assembly's, so it has its own key.
func (p *Publisher) Template(ctx context.Context, s *cdk.Stack, request *deploy.Request) error {
	if len(request.Body) <= deploy.MaxBody {
		return nil
	}
	body := blob.New([]byte(request.Body))
	d := s.TemplateAsset().First()
	d.ObjectKey = path.Join(path.Dir(d.ObjectKey), body.Digest.String()+".template")
	host, err := p.store(d).Host(ctx)
	if err != nil {
		return err
	}
	request.Body = ""
	request.URL = artifact.Folder{Bucket: d.BucketName, Host: host}.URL(d.ObjectKey)
	return p.publish(ctx, "the template", d, func() (blob.Blob, error) { return body, nil })
}
