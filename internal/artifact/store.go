package artifact

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/feature/s3/transfermanager"
	transfer "github.com/aws/aws-sdk-go-v2/feature/s3/transfermanager/types"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	awshttp "github.com/aws/smithy-go/transport/http"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/singleflight"

	"skiff/internal/archive"
	"skiff/internal/awsclient"
	"skiff/nested"
	"skiff/telemetry"
	"skiff/template"
)

// A Store sends artifacts to AWS.
type Store struct {
	S3       *s3.Client
	KMSKeyID string
	Metadata map[string]string
	Force    bool // upload even what is there

	cfg     aws.Config
	events  *telemetry.Stream
	uploads singleflight.Group
}

// NewStore returns a store for an account and region.
func NewStore(cfg aws.Config, events *telemetry.Stream) *Store {
	client := s3.NewFromConfig(cfg, func(o *s3.Options) {
		o.UsePathStyle = o.BaseEndpoint != nil // an emulator has no host for each bucket
		o.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired
	})
	return &Store{S3: client, cfg: cfg, events: events}
}

// Host returns S3's public host in the store's region, even on an emulator.
func (s *Store) Host(ctx context.Context) (string, error) {
	endpoint, err := s3.NewDefaultEndpointResolverV2().ResolveEndpoint(ctx, s3.EndpointParameters{Region: &s.cfg.Region})
	return endpoint.URI.Host, err
}

// Encryption returns the server-side encryption that every object gets.
func (s *Store) Encryption() (types.ServerSideEncryption, *string) {
	if s.KMSKeyID != "" {
		return types.ServerSideEncryptionAwsKms, &s.KMSKeyID
	}
	return types.ServerSideEncryptionAes256, nil
}

// An Upload is a blob and where it goes: a key in S3, or an ECR repository.
type Upload struct {
	Resource   string
	Blob       Blob
	Key        string
	Repository string
}

// Unbuilt is the error that lists the skipped blobs that are needed after all.
type Unbuilt []archive.Digest

func (Unbuilt) Error() string { return "an artifact that was not built is needed" }

// SendAll sends, in parallel, each upload that is not there yet.
func (s *Store) SendAll(ctx context.Context, bucket string, uploads []Upload) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(32)
	large := make(chan struct{}, 2) // each holds its parts in memory
	sent := map[string]bool{}
	var mu sync.Mutex
	var unbuilt Unbuilt
	for _, u := range uploads {
		if place := u.Key + u.Repository + u.Blob.Digest.String(); !sent[place] {
			sent[place] = true
			group.Go(func() error {
				if u.Blob.Size > 2<<20 {
					large <- struct{}{}
					defer func() { <-large }()
				}
				if err := s.Send(ctx, bucket, u); errors.As(err, new(Unbuilt)) {
					mu.Lock()
					defer mu.Unlock()
					unbuilt = append(unbuilt, u.Blob.Digest)
				} else if err != nil {
					return fmt.Errorf("%s: %w", u.Resource, err)
				}
				return nil
			})
		}
	}
	if err := group.Wait(); err != nil || unbuilt == nil {
		return err
	}
	return unbuilt
}

// Send sends one upload, unless it is there already.
func (s *Store) Send(ctx context.Context, bucket string, u Upload) error {
	_, err, _ := s.uploads.Do(u.Key+u.Repository+u.Blob.Digest.String(), func() (any, error) {
		if u.Repository != "" {
			return nil, s.pushImage(ctx, u)
		}
		// Without s3:ListBucket a missing key is a 403, so any refusal means upload.
		if !s.Force {
			if _, err := s.S3.HeadObject(ctx, &s3.HeadObjectInput{Bucket: &bucket, Key: &u.Key}); err == nil {
				return nil, nil
			}
		}
		return nil, s.upload(ctx, bucket, u)
	})
	return err
}

func (s *Store) upload(ctx context.Context, bucket string, u Upload) (err error) {
	if u.Blob.Skipped() {
		return Unbuilt{u.Blob.Digest}
	}
	end := s.events.Start(telemetry.Upload, u.Resource)
	defer func() { end(fmt.Sprintf("uploaded %d bytes", u.Blob.Size), err) }()
	content, err := u.Blob.open()
	if err != nil {
		return err
	}
	defer content.Close()
	encryption, key := s.Encryption()
	_, err = transfermanager.New(s.S3, func(o *transfermanager.Options) {
		o.MultipartUploadThreshold, o.Concurrency = 8<<20, 3
	}).UploadObject(ctx, &transfermanager.UploadObjectInput{
		Bucket: &bucket, Key: &u.Key, Body: content, Metadata: s.Metadata,
		ServerSideEncryption: transfer.ServerSideEncryption(encryption), SSEKMSKeyID: key,
	})
	if err != nil {
		return fmt.Errorf("upload to bucket %s: %w", bucket, err)
	}
	return nil
}

// Fetch reads a template from any bucket, in any region.
func (s *Store) Fetch(ctx context.Context, object nested.Object) ([]byte, error) {
	input := &s3.GetObjectInput{Bucket: &object.Bucket, Key: &object.Key}
	if object.Version != "" {
		input.VersionId = &object.Version
	}
	reply, err := s.S3.GetObject(ctx, input)
	var moved *awshttp.ResponseError
	if errors.As(err, &moved) && moved.Response.Response != nil {
		if region := moved.Response.Header.Get("x-amz-bucket-region"); region != "" && region != s.cfg.Region {
			reply, err = s.S3.GetObject(ctx, input, func(o *s3.Options) { o.Region = region })
		}
	}
	if err != nil {
		return nil, err
	}
	defer reply.Body.Close()
	return io.ReadAll(io.LimitReader(reply.Body, template.MaxSize+1))
}

// Clear deletes the artifacts in a folder. Its .json objects are state, and stay.
func (s *Store) Clear(ctx context.Context, folder Folder) error {
	pages := s3.NewListObjectsV2Paginator(s.S3, &s3.ListObjectsV2Input{Bucket: &folder.Bucket, Prefix: aws.String(folder.Prefix + "/")})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if awsclient.Is(err, "NoSuchBucket") {
			return nil
		} else if err != nil {
			return err
		}
		var objects []types.ObjectIdentifier
		for _, object := range page.Contents {
			if !strings.HasSuffix(aws.ToString(object.Key), ".json") {
				objects = append(objects, types.ObjectIdentifier{Key: object.Key})
			}
		}
		if len(objects) == 0 {
			continue
		}
		reply, err := s.S3.DeleteObjects(ctx, &s3.DeleteObjectsInput{Bucket: &folder.Bucket, Delete: &types.Delete{Objects: objects}})
		if err != nil {
			return err
		}
		if len(reply.Errors) > 0 {
			first := reply.Errors[0]
			return fmt.Errorf("delete %s: %s; check that s3:DeleteObject is allowed", aws.ToString(first.Key), aws.ToString(first.Message))
		}
	}
	return nil
}
