// Package signer is the sandbox's AWS Signer. Every profile exists, and a
// signature is only a file in the zip that names the profile and the job.
package signer

import (
	"archive/zip"
	"bytes"
	"context"

	sdk "github.com/aws/aws-sdk-go-v2/service/signer"
	"github.com/aws/aws-sdk-go-v2/service/signer/schemas"
	"github.com/aws/aws-sdk-go-v2/service/signer/types"

	"skiff/internal/archive"
	"skiff/internal/sandbox/s3"
	"skiff/internal/sandbox/wire"
)

// Service returns the service's routes.
func Service() wire.Service {
	return wire.Service{
		Name:     "signer",
		Protocol: wire.RESTJSON,
		Router: wire.Operations{
			wire.On(schemas.StartSigningJob, startJob),
			wire.On(schemas.DescribeSigningJob, describeJob),
		},
	}
}

// jobs has the result of each job, by its id.
func jobs(r *wire.Region) wire.Table[*types.S3SignedObject] {
	return wire.RegionalTable[*types.S3SignedObject](r, "SigningJobs")
}

func startJob(r *wire.Region, in *sdk.StartSigningJobInput) (*sdk.StartSigningJobOutput, error) {
	source := wire.Value(wire.Value(in.Source).S3)
	destination := wire.Value(wire.Value(in.Destination).S3)
	code, err := s3.Read(r.Account, wire.Value(source.BucketName), wire.Value(source.Key))
	if err != nil {
		return nil, err
	}
	id := wire.Value(in.ClientRequestToken)
	signed, err := withSignature(code, wire.Value(in.ProfileName)+" "+id)
	if err != nil {
		return nil, wire.BadRequest("ValidationException", "%s: %v", wire.Value(source.Key), err)
	}
	key := wire.Value(destination.Prefix) + id + ".zip"
	jobs(r)[id] = &types.S3SignedObject{BucketName: destination.BucketName, Key: &key}
	return &sdk.StartSigningJobOutput{JobId: &id}, s3.Write(r, wire.Value(destination.BucketName), key, signed)
}

func withSignature(code []byte, signature string) ([]byte, error) {
	unsigned, err := zip.NewReader(bytes.NewReader(code), int64(len(code)))
	if err != nil {
		return nil, err
	}
	file := archive.Literal("META_INF/aws_signer_signature_v1.0.SF", []byte(signature+"\n"))
	var signed bytes.Buffer
	err = archive.Write(context.Background(), &signed, append(archive.EntriesOf(unsigned), file))
	return signed.Bytes(), err
}

func describeJob(r *wire.Region, in *sdk.DescribeSigningJobInput) (*sdk.DescribeSigningJobOutput, error) {
	result := jobs(r)[*in.JobId]
	if result == nil {
		return nil, wire.NotFound("ResourceNotFoundException", "There is no job %s", *in.JobId)
	}
	return &sdk.DescribeSigningJobOutput{
		JobId:        in.JobId,
		Status:       types.SigningStatusSucceeded,
		SignedObject: &types.SignedObject{S3: result},
	}, nil
}
