package artifact

import (
	"cmp"
	"context"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/feature/s3/transfermanager"
	transfer "github.com/aws/aws-sdk-go-v2/feature/s3/transfermanager/types"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"golang.org/x/sync/errgroup"

	"skiff/internal/blob"
	"skiff/telemetry"
)

// An Upload is a blob and where it goes: a key in S3, or an ECR repository.
type Upload struct {
	Resource   string
	Blob       blob.Blob
	Key        string
	Repository string
}

func (u Upload) place() string { return cmp.Or(u.Key, ImageURI(u.Repository, u.Blob.Digest)) }

// SendAll sends, in parallel, each upload that is not in a listed folder yet.
func (s *Store) SendAll(ctx context.Context, folder Listing, uploads []Upload) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(32)
	large := make(chan struct{}, 2) // each holds its parts in memory
	for _, u := range folder.Missing(uploads) {
		group.Go(func() error {
			if u.Blob.Size > 2<<20 {
				large <- struct{}{}
				defer func() { <-large }()
			}
			if err := s.send(ctx, folder.bucket, u, folder.whole); err != nil {
				return fmt.Errorf("%s: %w", u.Resource, err)
			}
			return nil
		})
	}
	return group.Wait()
}

// A Listing is what one call found in a folder.
type Listing struct {
	bucket string
	keys   map[string]bool
	whole  bool // nothing else is there
}

// List looks into a folder. What it cannot see is asked for object by object.
func (s *Store) List(ctx context.Context, folder Folder) Listing {
	found := Listing{folder.Bucket, map[string]bool{}, s.Force}
	if s.Force {
		return found
	}
	page, err := s.S3.ListObjectsV2(ctx, &s3.ListObjectsV2Input{Bucket: &folder.Bucket, Prefix: &folder.Prefix})
	if err != nil {
		return found
	}
	for _, object := range page.Contents {
		found.keys[aws.ToString(object.Key)] = true
	}
	found.whole = !aws.ToBool(page.IsTruncated)
	return found
}

// Missing returns the uploads that the listing does not show, each place once.
func (l Listing) Missing(uploads []Upload) []Upload {
	var missing []Upload
	seen := map[string]bool{}
	for _, u := range uploads {
		if !l.keys[u.place()] && !seen[u.place()] {
			seen[u.place()] = true
			missing = append(missing, u)
		}
	}
	return missing
}

// Send sends one upload, unless it is there already.
func (s *Store) Send(ctx context.Context, bucket string, u Upload) error {
	return s.send(ctx, bucket, u, false)
}

func (s *Store) send(ctx context.Context, bucket string, u Upload, knownMissing bool) error {
	_, err, _ := s.uploads.Do(u.place(), func() (any, error) {
		if u.Repository != "" {
			return nil, s.pushImage(ctx, u)
		}
		// Without s3:ListBucket a missing key is a 403, so any refusal means upload.
		if !knownMissing {
			if _, err := s.S3.HeadObject(ctx, &s3.HeadObjectInput{Bucket: &bucket, Key: &u.Key}); err == nil {
				return nil, nil
			}
		}
		return nil, s.Upload(ctx, bucket, u)
	})
	return err
}

// Upload writes an object, whatever is there.
func (s *Store) Upload(ctx context.Context, bucket string, u Upload) (err error) {
	end := s.events.Start(telemetry.Upload, u.Resource)
	defer func() { end(fmt.Sprintf("uploaded %d bytes", u.Blob.Size), err) }()
	content, err := u.Blob.Open()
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
