package artifact

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	awshttp "github.com/aws/smithy-go/transport/http"
	"golang.org/x/sync/singleflight"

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
	// BucketEncrypts leaves encryption to the bucket's own setting.
	BucketEncrypts bool
	Force          bool // upload even what is there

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
	resolver := s3.NewDefaultEndpointResolverV2()
	endpoint, err := resolver.ResolveEndpoint(ctx, s3.EndpointParameters{Region: &s.cfg.Region})
	return endpoint.URI.Host, err
}

// Encryption returns the server-side encryption that every object gets.
func (s *Store) Encryption() (types.ServerSideEncryption, *string) {
	if s.BucketEncrypts {
		return "", nil
	}
	if s.KMSKeyID != "" {
		return types.ServerSideEncryptionAwsKms, &s.KMSKeyID
	}
	return types.ServerSideEncryptionAes256, nil
}

// Fetch reads a template from any bucket, in any region.
func (s *Store) Fetch(ctx context.Context, object nested.Object) ([]byte, error) {
	input := &s3.GetObjectInput{Bucket: &object.Bucket, Key: &object.Key, VersionId: versionOf(object)}
	reply, err := s.S3.GetObject(ctx, input)
	if region := bucketRegion(err); region != "" && region != s.cfg.Region {
		reply, err = s.S3.GetObject(ctx, input, func(o *s3.Options) { o.Region = region })
	}
	if err != nil {
		return nil, err
	}
	defer reply.Body.Close()
	return io.ReadAll(io.LimitReader(reply.Body, template.MaxSize+1))
}

// bucketRegion returns the region that S3 names in a refusal, or "".
func bucketRegion(err error) string {
	refusal, ok := errors.AsType[*awshttp.ResponseError](err)
	if !ok || refusal.Response.Response == nil {
		return ""
	}
	return refusal.Response.Header.Get("x-amz-bucket-region")
}

// Exists reports whether there is an object.
func (s *Store) Exists(ctx context.Context, object nested.Object) (bool, error) {
	_, err := s.S3.HeadObject(ctx, &s3.HeadObjectInput{Bucket: &object.Bucket, Key: &object.Key})
	if awsclient.Is(err, "NotFound") {
		return false, nil
	}
	return err == nil, err
}

// Clear deletes the artifacts in a folder. Its .json objects are state, and stay.
func (s *Store) Clear(ctx context.Context, folder Folder) error {
	pages := s3.NewListObjectsV2Paginator(s.S3, &s3.ListObjectsV2Input{
		Bucket: &folder.Bucket,
		Prefix: aws.String(folder.Prefix + "/"),
	})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if awsclient.Is(err, "NoSuchBucket") {
			return nil
		}
		if err != nil {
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
		reply, err := s.S3.DeleteObjects(ctx, &s3.DeleteObjectsInput{
			Bucket: &folder.Bucket,
			Delete: &types.Delete{Objects: objects},
		})
		if err != nil {
			return err
		}
		if len(reply.Errors) > 0 {
			first := reply.Errors[0]
			return fmt.Errorf("delete %s: %s; check that s3:DeleteObject is allowed",
				aws.ToString(first.Key), aws.ToString(first.Message))
		}
	}
	return nil
}
