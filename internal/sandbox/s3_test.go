package sandbox_test

import (
	"bytes"
	"io"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/feature/s3/transfermanager"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
)

func TestConditionalWrites(t *testing.T) {
	f := open(t, "")
	ctx := t.Context()
	bucket := new("b")
	key := new("a b/lease")
	otherTag := new(`"1"`)
	put := func(match, noneMatch *string) (*s3.PutObjectOutput, error) {
		body := strings.NewReader("x")
		in := &s3.PutObjectInput{Bucket: bucket, Key: key, Body: body, IfMatch: match, IfNoneMatch: noneMatch}
		return f.s3.PutObject(ctx, in)
	}
	equal(f, *must(f.s3.HeadBucket(ctx, &s3.HeadBucketInput{Bucket: bucket})).BucketRegion, "us-east-1")
	f.contains(refusal(f.s3.HeadObject(ctx, &s3.HeadObjectInput{Bucket: bucket, Key: key})), "NotFound")
	f.contains(refusal(put(otherTag, nil)), "NoSuchKey")
	tag := must(put(nil, new("*"))).ETag
	f.contains(refusal(put(nil, new("*"))), "PreconditionFailed")
	f.contains(refusal(put(otherTag, nil)), "PreconditionFailed")
	f.contains(refusal(put(new("*"), nil)), "NotImplemented")
	remove := &s3.DeleteObjectInput{Bucket: bucket, Key: key, IfMatch: otherTag}
	f.contains(refusal(f.s3.DeleteObject(ctx, remove)), "PreconditionFailed")
	must(put(tag, nil))
}

func TestMultipartUpload(t *testing.T) {
	f := open(t, "")
	big := bytes.Repeat([]byte("0123456"), 1<<20)
	uploader := transfermanager.New(f.s3, func(o *transfermanager.Options) {
		o.MultipartUploadThreshold = 5 << 20
		o.PartSizeBytes = 5 << 20
	})
	in := &transfermanager.UploadObjectInput{Bucket: new("b"), Key: new("big"), Body: bytes.NewReader(big)}
	must(uploader.UploadObject(t.Context(), in))
	calls := f.Calls()
	equal(f, calls[len(calls)-1].Action, "s3:CompleteMultipartUpload")
	got := must(f.s3.GetObject(t.Context(), &s3.GetObjectInput{Bucket: in.Bucket, Key: in.Key}))
	equal(f, bytes.Equal(must(io.ReadAll(got.Body)), big), true)
	equal(f, got.LastModified != nil, true)
}

func TestDeletingWhileListing(t *testing.T) {
	f := open(t, "")
	ctx := t.Context()
	bucket := new("b")
	f.put("a b/one", nil)
	f.put("two", nil)
	var deleted []string
	pages := s3.NewListObjectsV2Paginator(f.s3, &s3.ListObjectsV2Input{Bucket: bucket, MaxKeys: new(int32(1))})
	for pages.HasMorePages() {
		objects := []types.ObjectIdentifier{{Key: must(pages.NextPage(ctx)).Contents[0].Key}}
		out := must(f.s3.DeleteObjects(ctx, &s3.DeleteObjectsInput{Bucket: bucket, Delete: &types.Delete{Objects: objects}}))
		deleted = append(deleted, *out.Deleted[0].Key)
	}
	equal(f, deleted, []string{"a b/one", "two"})
	f.contains(refusal(f.s3.GetObject(ctx, &s3.GetObjectInput{Bucket: bucket, Key: new("two")})), "NoSuchKey")
}
