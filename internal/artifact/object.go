package artifact

import (
	"context"
	"crypto/sha256"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"skiff/internal/blob"
	"skiff/nested"
)

// ETag returns the tag of an object in the store's region.
func (s *Store) ETag(ctx context.Context, o nested.Object) (string, error) {
	reply, err := s.S3.HeadObject(ctx, &s3.HeadObjectInput{Bucket: &o.Bucket, Key: &o.Key, VersionId: versionOf(o)})
	if err != nil {
		return "", fmt.Errorf("read s3://%s/%s: %w", o.Bucket, o.Key, err)
	}
	return aws.ToString(reply.ETag), nil
}

// Sum reads an object in the store's region, and returns the digest of its content.
func (s *Store) Sum(ctx context.Context, o nested.Object) (blob.Digest, error) {
	reply, err := s.S3.GetObject(ctx, &s3.GetObjectInput{Bucket: &o.Bucket, Key: &o.Key, VersionId: versionOf(o)})
	if err != nil {
		return blob.Digest{}, fmt.Errorf("read s3://%s/%s: %w", o.Bucket, o.Key, err)
	}
	defer reply.Body.Close()
	hash := sha256.New()
	_, err = blob.Copy(hash, reply.Body)
	return blob.Digest(hash.Sum(nil)), err
}

func versionOf(o nested.Object) *string {
	if o.Version == "" {
		return nil
	}
	return &o.Version
}
