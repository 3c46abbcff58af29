package signing

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/signer"
	"github.com/aws/aws-sdk-go-v2/service/signer/types"

	"skiff/internal/artifact"
	"skiff/internal/awsclient"
	"skiff/internal/blob"
)

const longestJob = 10 * time.Minute

// runJob returns a zip as Signer signs it.
func (s *Signer) runJob(
	ctx context.Context, folder artifact.Folder, zip artifact.Upload, profile string,
) (blob.Blob, error) {
	source, err := s.stage(ctx, folder, zip)
	if err != nil {
		return blob.Blob{}, err
	}
	name, owner, hasOwner := strings.Cut(profile, ":")
	destination := &types.S3Destination{BucketName: &folder.Bucket, Prefix: new(folder.Key("signed_"))}
	input := &signer.StartSigningJobInput{
		ProfileName: &name,
		Source:      &types.Source{S3: source},
		Destination: &types.Destination{S3: destination},
	}
	if hasOwner && owner != "" {
		input.ProfileOwner = &owner
	}
	api := signer.NewFromConfig(s.Config)
	started, err := api.StartSigningJob(ctx, input)
	if err != nil {
		return blob.Blob{}, err
	}
	var job *signer.DescribeSigningJobOutput
	err = awsclient.Poll(ctx, "the signing job", longestJob, func() (bool, error) {
		job, err = api.DescribeSigningJob(ctx, &signer.DescribeSigningJobInput{JobId: started.JobId})
		return err == nil && job.Status != types.SigningStatusInProgress, err
	})
	switch {
	case err != nil:
		return blob.Blob{}, err
	case job.Status != types.SigningStatusSucceeded || job.SignedObject == nil || job.SignedObject.S3 == nil:
		return blob.Blob{}, errors.New("the job failed: " + aws.ToString(job.StatusReason))
	}
	reply, err := s.Store.S3.GetObject(ctx, &s3.GetObjectInput{Bucket: &folder.Bucket, Key: job.SignedObject.S3.Key})
	if err != nil {
		return blob.Blob{}, err
	}
	defer reply.Body.Close()
	data, err := io.ReadAll(reply.Body)
	return blob.New(data), err
}

// stage uploads a zip as Signer takes it: named .zip, and with a version.
func (s *Signer) stage(ctx context.Context, folder artifact.Folder, zip artifact.Upload) (*types.S3Source, error) {
	zip.Key = folder.Key(zip.Blob.Digest.String() + ".zip")
	if err := s.Store.Send(ctx, folder.Bucket, zip); err != nil {
		return nil, err
	}
	object, err := s.Store.S3.HeadObject(ctx, &s3.HeadObjectInput{Bucket: &folder.Bucket, Key: &zip.Key})
	if err != nil {
		return nil, err
	}
	if object.VersionId == nil {
		return nil, fmt.Errorf("bucket %s has no versioning, which Signer needs; turn that on", folder.Bucket)
	}
	return &types.S3Source{BucketName: &folder.Bucket, Key: &zip.Key, Version: object.VersionId}, nil
}
