package folder

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"golang.org/x/sync/errgroup"

	"skiff/internal/archive"
	"skiff/internal/awsclient"
	"skiff/internal/direct"
	"skiff/internal/state"
	"skiff/template"
)

const parallelCalls = 32

func (c client) Create(ctx context.Context, properties *template.Node, _ string) (*direct.Instance, error) {
	p := placeOf(properties)
	if err := c.withBucket(ctx, p.bucket, func(b *bucket) error { return c.write(ctx, b, p, properties) }); err != nil {
		return nil, err
	}
	return c.instance(p), nil
}

func (c client) Update(
	ctx context.Context, _ *direct.Instance, properties *template.Node, token string,
) (*direct.Instance, error) {
	return c.Create(ctx, properties, token)
}

func (c client) Delete(ctx context.Context, live *direct.Instance, _ string) error {
	p := parseID(live.ID)
	return c.withBucket(ctx, p.bucket, func(b *bucket) error { return c.write(ctx, b, p, nil) })
}

// write makes a place hold the files, or none if there are no properties.
//
// A key is in the manifest before it is touched, and counts as live only once
// it is invalidated too. So after a crash the next sync does all that is owed.
func (c client) write(ctx context.Context, b *bucket, p place, properties *template.Node) error {
	d, err := c.compare(ctx, b, p, properties)
	if err != nil {
		return err
	}
	m := b.manifest
	if properties != nil {
		m.Folders[p.prefix] = settingsOf(properties)
	}
	keys := d.keys()
	for _, key := range keys {
		m.Uploads[key] = b.intent(p, key)
	}
	if err := m.Save(ctx); err != nil {
		return err
	}
	etags, err := c.uploadAll(ctx, p, d.uploads)
	if err != nil {
		return err
	}
	if err := c.deleteAll(ctx, p, c.ours(b, p, d.stale)); err != nil {
		return err
	}
	err = c.invalidate(ctx, m.Folders[p.prefix], keys)
	wentFirst := properties == nil && awsclient.Is(err, "NoSuchDistribution")
	if err != nil && !wentFirst {
		return err
	}
	for i, f := range d.uploads {
		m.Uploads[f.key] = state.Upload{Prefix: p.prefix, Sum: f.sum, ETag: etags[i]}
		b.objects[f.key] = &object{etag: etags[i]}
	}
	for _, key := range d.stale {
		delete(m.Uploads, key)
		delete(b.objects, key)
	}
	if properties == nil {
		delete(m.Folders, p.prefix)
	}
	return m.Save(ctx)
}

// intent returns the manifest's entry for a key that is about to change.
func (b *bucket) intent(p place, key string) state.Upload {
	upload := state.Upload{Prefix: p.prefix}
	last, isListed := b.manifest.Uploads[key]
	live := b.objects[key]
	if live == nil {
		return upload
	}
	isOverwritten := last.ETag != "" && !b.isAsUploaded(key)
	if !isListed || isOverwritten || last.Foreign == live.etag {
		upload.Foreign = live.etag
	}
	return upload
}

// ours returns the keys whose objects are skiff's, once their intents are in the manifest. It tells of the others.
func (c client) ours(b *bucket, p place, keys []string) (ours []string) {
	var theirs []string
	for _, key := range keys {
		switch {
		case b.objects[key] == nil:
		case b.manifest.Uploads[key].Foreign == "":
			ours = append(ours, key)
		default:
			theirs = append(theirs, key)
		}
	}
	if theirs != nil {
		const warning = "%s: what someone else wrote is not deleted from s3://%s: %s"
		c.Events.Warnf(warning, c.Owner.Resource, p.bucket, direct.Summarize(theirs))
	}
	return ours
}

// uploadAll uploads files in waves, and returns their ETags.
func (c client) uploadAll(ctx context.Context, p place, files []file) ([]string, error) {
	etags := make([]string, len(files))
	for wave := range waves {
		group, ctx := errgroup.WithContext(ctx)
		group.SetLimit(parallelCalls)
		for i, f := range files {
			if f.wave() != wave {
				continue
			}
			group.Go(func() (err error) {
				etags[i], err = c.upload(ctx, p, f)
				return err
			})
		}
		if err := group.Wait(); err != nil {
			return nil, err
		}
	}
	return etags, nil
}

// upload has S3 check the digest, so that a file which was edited since it was hashed is refused.
func (c client) upload(ctx context.Context, p place, f file) (etag string, err error) {
	input := &s3.PutObjectInput{
		Bucket:         &p.bucket,
		Key:            &f.key,
		ContentType:    &f.contentType,
		ChecksumSHA256: aws.String(f.Digest.Base64()),
	}
	if f.cacheControl != "" {
		input.CacheControl = &f.cacheControl
	}
	var reply *s3.PutObjectOutput
	openErr := f.WithReaderAt(func(content io.ReaderAt) {
		input.Body = io.NewSectionReader(content, 0, f.Size)
		reply, err = c.Reads.Store.S3.PutObject(ctx, input)
	})
	if awsclient.Is(err, "BadDigest") {
		return "", fmt.Errorf("%s %w; sync again", f.Path, archive.ErrChanged)
	}
	if err := cmp.Or(openErr, err); err != nil {
		return "", fmt.Errorf("upload s3://%s/%s: %w", p.bucket, f.key, err)
	}
	return plainETag(reply.ETag), nil
}

func (c client) deleteAll(ctx context.Context, p place, keys []string) error {
	for some := range slices.Chunk(keys, pageSize) {
		batch := &types.Delete{Quiet: aws.Bool(true)}
		for _, key := range some {
			batch.Objects = append(batch.Objects, types.ObjectIdentifier{Key: &key})
		}
		reply, err := c.Reads.Store.S3.DeleteObjects(ctx, &s3.DeleteObjectsInput{Bucket: &p.bucket, Delete: batch})
		if err != nil {
			return fmt.Errorf("delete from %s: %w", p.id(), err)
		}
		if len(reply.Errors) > 0 {
			first := reply.Errors[0]
			const problem = "delete s3://%s/%s: %s; check that s3:DeleteObject is allowed"
			return fmt.Errorf(problem, p.bucket, aws.ToString(first.Key), aws.ToString(first.Message))
		}
	}
	return nil
}
