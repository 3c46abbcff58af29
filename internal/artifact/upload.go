package artifact

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/feature/s3/transfermanager"
	transfer "github.com/aws/aws-sdk-go-v2/feature/s3/transfermanager/types"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"golang.org/x/sync/errgroup"

	"skiff/internal/archive"
	"skiff/telemetry"
)

// An Upload is a blob and where it goes: a key in S3, or an ECR repository.
type Upload struct {
	Resource   string
	Blob       Blob
	Key        string
	Repository string
}

func (u Upload) place() string { return cmp.Or(u.Key, ImageURI(u.Repository, u.Blob.Digest)) }

// Unbuilt is the error that lists the skipped blobs that are needed after all.
type Unbuilt []archive.Digest

func (Unbuilt) Error() string { return "an artifact that was not built is needed" }

// SendAll sends, in parallel, each upload that is not in a listed folder yet.
func (s *Store) SendAll(ctx context.Context, folder Listing, uploads []Upload) error {
	there := maps.Clone(folder.keys)
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(32)
	large := make(chan struct{}, 2) // each holds its parts in memory
	var mu sync.Mutex
	var unbuilt Unbuilt
	for _, u := range uploads {
		if there[u.place()] {
			continue
		}
		there[u.place()] = true
		group.Go(func() error {
			if u.Blob.Size > 2<<20 {
				large <- struct{}{}
				defer func() { <-large }()
			}
			if err := s.send(ctx, folder.bucket, u, folder.whole); errors.As(err, new(Unbuilt)) {
				mu.Lock()
				defer mu.Unlock()
				unbuilt = append(unbuilt, u.Blob.Digest)
			} else if err != nil {
				return fmt.Errorf("%s: %w", u.Resource, err)
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil || unbuilt == nil {
		return err
	}
	return unbuilt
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
	if page, err := s.S3.ListObjectsV2(ctx, &s3.ListObjectsV2Input{Bucket: &folder.Bucket, Prefix: &folder.Prefix}); err == nil {
		for _, object := range page.Contents {
			found.keys[aws.ToString(object.Key)] = true
		}
		found.whole = !aws.ToBool(page.IsTruncated)
	}
	return found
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
