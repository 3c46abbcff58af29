package publish

import (
	"archive/zip"
	"bytes"
	"context"
	"io"
	"io/fs"
	"maps"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"skiff/internal/blob"
	"skiff/internal/build/cache"
	"skiff/internal/cdk"
)

// Twin returns the zip that is published for an asset if it has the same files as ours, and else ours.
func (p *Publisher) Twin(ctx context.Context, asset *cdk.Asset, ours blob.Blob) blob.Blob {
	d := asset.First()
	known, ok := p.zips.Load(d)
	if !ok {
		published, err := p.download(ctx, d, ours)
		if err != nil { // which costs a push
			return ours
		}
		known, _ = p.zips.LoadOrStore(d, published)
	}
	published := known.(blob.Blob)
	if published.Data == nil {
		return ours
	}
	files := checksums(published)
	if len(files) == 0 || !maps.Equal(files, checksums(ours)) {
		return ours
	}
	return published
}

// download returns an object, or no content if by its size skiff has published it.
func (p *Publisher) download(ctx context.Context, d cdk.Destination, ours blob.Blob) (blob.Blob, error) {
	client := p.store(d).S3
	head, err := client.HeadObject(ctx, &s3.HeadObjectInput{Bucket: &d.BucketName, Key: &d.ObjectKey})
	if err != nil || aws.ToInt64(head.ContentLength) == ours.Size {
		return blob.Blob{}, err
	}
	reply, err := client.GetObject(ctx, &s3.GetObjectInput{Bucket: &d.BucketName, Key: &d.ObjectKey})
	if err != nil {
		return blob.Blob{}, err
	}
	defer reply.Body.Close()
	data, err := io.ReadAll(io.LimitReader(reply.Body, cache.MaxCodeSize))
	return blob.New(data), err
}

type checksum struct {
	size       uint64
	crc        uint32
	executable fs.FileMode
}

// checksums returns those of a zip's files, or none if it cannot be read.
func checksums(content blob.Blob) map[string]checksum {
	data, _ := content.Bytes()
	reader, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return nil
	}
	all := map[string]checksum{}
	for _, file := range reader.File {
		if !file.Mode().IsDir() {
			all[file.Name] = checksum{file.UncompressedSize64, file.CRC32, file.Mode() & 0o100}
		}
	}
	return all
}
