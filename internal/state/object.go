package state

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/middleware"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"skiff/internal/artifact"
	"skiff/internal/awsclient"
)

// An object is a versioned JSON document in S3, written only conditionally.
type object struct {
	store       *artifact.Store
	bucket, key string
	version     int // the newest that can be read
}

// A snapshot is an object as it was read. Its etag is "" if there was none.
type snapshot struct {
	data []byte
	etag string
	age  time.Duration // by S3's own clock

	modified time.Time
}

const maxObjectSize = 16 << 20

var errRaced = errors.New("another writer came between")

func (o object) String() string { return "s3://" + o.bucket + "/" + o.key }

func (o object) read(ctx context.Context) (snapshot, error) {
	reply, err := o.store.S3.GetObject(ctx, &s3.GetObjectInput{Bucket: &o.bucket, Key: &o.key})
	switch {
	case awsclient.Is(err, "NoSuchKey"):
		return snapshot{}, nil
	case awsclient.Is(err, "NoSuchBucket", "PermanentRedirect"):
		const next = "create it, or leave out --s3-bucket to use SAM's managed one"
		return snapshot{}, fmt.Errorf("there is no bucket %s in this region; %s", o.bucket, next)
	case err != nil:
		return snapshot{}, fmt.Errorf("read %s: %w", o, err)
	}
	defer reply.Body.Close()
	found := snapshot{etag: aws.ToString(reply.ETag), modified: aws.ToTime(reply.LastModified)}
	if now, ok := middleware.GetServerTime(reply.ResultMetadata); ok && reply.LastModified != nil {
		found.age = now.Sub(*reply.LastModified)
	}
	if found.data, err = io.ReadAll(io.LimitReader(reply.Body, maxObjectSize)); err != nil {
		return snapshot{}, fmt.Errorf("read %s: %w", o, err)
	}
	var format struct{ Version int }
	if json.Unmarshal(found.data, &format) == nil && format.Version > o.version {
		return snapshot{}, fmt.Errorf("%s has format %d, from a newer skiff; upgrade skiff", o, format.Version)
	}
	return found, nil
}

// write replaces the object if its tag is still etag, and returns the new tag.
func (o object) write(ctx context.Context, data []byte, etag string) (string, error) {
	input := &s3.PutObjectInput{Bucket: &o.bucket, Key: &o.key, Body: bytes.NewReader(data), IfMatch: &etag}
	if etag == "" {
		input.IfMatch = nil
		input.IfNoneMatch = aws.String("*")
	}
	input.ServerSideEncryption, input.SSEKMSKeyId = o.store.Encryption()
	reply, err := o.store.S3.PutObject(ctx, input)
	if raced(err) {
		return "", errRaced
	} else if err != nil {
		return "", fmt.Errorf("write %s: %w", o, err)
	}
	return aws.ToString(reply.ETag), nil
}

// remove deletes the object if its tag is still etag.
func (o object) remove(ctx context.Context, etag string) error {
	_, err := o.store.S3.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: &o.bucket, Key: &o.key, IfMatch: &etag})
	if err != nil && !raced(err) {
		return fmt.Errorf("delete %s: %w", o, err)
	}
	return nil
}

func raced(err error) bool {
	return awsclient.Is(err, "PreconditionFailed", "ConditionalRequestConflict", "NoSuchKey")
}
