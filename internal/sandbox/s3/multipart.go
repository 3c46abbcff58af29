package s3

import (
	"encoding/xml"
	"net/http"

	sdk "github.com/aws/aws-sdk-go-v2/service/s3"

	"skiff/internal/blob"
	"skiff/internal/sandbox/wire"
)

func noSuchUpload() error {
	return wire.NotFound("NoSuchUpload", "The specified upload or part does not exist.")
}

func (q request) uploadID() string { return q.query.Get("uploadId") }

func (q request) startUpload() (http.Handler, error) {
	id := wire.RandomID(20)
	q.bucket.Uploads.Put(id, wire.Table[blob.Digest]{})
	return wire.RESTXML.Reply("", &sdk.CreateMultipartUploadOutput{Bucket: &q.bucketName, Key: &q.key, UploadId: &id})
}

func (q request) uploadPart() (http.Handler, error) {
	parts := q.bucket.Uploads[q.uploadID()]
	if parts == nil {
		return nil, noSuchUpload()
	}
	content, err := q.blobs.Put(q.body)
	if err != nil {
		return nil, err
	}
	parts[q.query.Get("partNumber")] = content
	return headerReply("ETag", etag(content)), nil
}

func (q request) completeUpload() (http.Handler, error) {
	var in struct{ Part []struct{ PartNumber string } }
	if err := xml.Unmarshal(q.body, &in); err != nil {
		return nil, err
	}
	var data []byte
	for _, part := range in.Part {
		content, ok := q.bucket.Uploads[q.uploadID()][part.PartNumber]
		if !ok {
			return nil, noSuchUpload()
		}
		piece, err := q.blobs.Get(content)
		if err != nil {
			return nil, err
		}
		data = append(data, piece...)
	}
	tag, err := q.write(data)
	if err != nil {
		return nil, err
	}
	delete(q.bucket.Uploads, q.uploadID())
	return wire.RESTXML.Reply("", &sdk.CompleteMultipartUploadOutput{Bucket: &q.bucketName, Key: &q.key, ETag: &tag})
}

func (q request) abortUpload() (http.Handler, error) {
	delete(q.bucket.Uploads, q.uploadID())
	return emptyReply(), nil
}
