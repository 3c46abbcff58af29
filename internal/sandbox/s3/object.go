package s3

import (
	"bytes"
	"cmp"
	"encoding/xml"
	"net/http"
	"strconv"
	"strings"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"skiff/internal/blob"
	"skiff/internal/sandbox/wire"
)

// etag is not an MD5, as in an encrypted bucket.
func etag(content blob.Digest) string { return `"` + content.String()[:32] + `"` }

func noSuchKey() error {
	return wire.NotFound("NoSuchKey", "The specified key does not exist.")
}

func preconditionFailed() error {
	const message = "At least one of the pre-conditions you specified did not hold"
	return wire.Errorf(http.StatusPreconditionFailed, "PreconditionFailed", message)
}

func (q request) describeBucket() (http.Handler, error) {
	return headerReply("X-Amz-Bucket-Region", q.bucket.Region), nil
}

func (q request) list() (http.Handler, error) {
	var all []types.Object
	// The token is a key, so that deleting while listing skips nothing.
	after := cmp.Or(q.query.Get("continuation-token"), q.query.Get("start-after"))
	for _, key := range q.bucket.Objects.Keys() {
		if key > after && strings.HasPrefix(key, q.query.Get("prefix")) {
			o := q.bucket.Objects[key]
			all = append(all, types.Object{Key: &key, ETag: new(etag(o.Content)), Size: &o.Size, LastModified: &o.Modified})
		}
	}
	size, _ := strconv.Atoi(q.query.Get("max-keys"))
	listed, more := wire.Page(all, nil, cmp.Or(max(size, 0), 1000))
	out := &sdk.ListObjectsV2Output{
		Name:        &q.bucketName,
		Contents:    listed,
		KeyCount:    new(int32(len(listed))),
		IsTruncated: new(more != nil),
	}
	if more != nil {
		out.NextContinuationToken = listed[len(listed)-1].Key
	}
	return wire.RESTXML.Reply("", out)
}

func (q request) get() (http.Handler, error) {
	stored := q.bucket.Objects[q.key]
	if stored == nil {
		return nil, noSuchKey()
	}
	if err := q.checkIfMatch(); err != nil {
		return nil, err
	}
	o := *stored
	data, err := q.blobs.Get(o.Content)
	if err != nil {
		return nil, err
	}
	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		w.Header().Set("ETag", etag(o.Content))
		w.Header().Set("X-Amz-Version-Id", o.Content.String()[:32]) // but only the newest is kept
		w.Header().Set("Content-Type", cmp.Or(o.ContentType, "binary/octet-stream"))
		if o.CacheControl != "" {
			w.Header().Set("Cache-Control", o.CacheControl)
		}
		http.ServeContent(w, req, "", o.Modified, bytes.NewReader(data))
	}), nil
}

func (q request) checkIfMatch() error {
	match := q.header.Get("If-Match")
	o := q.bucket.Objects[q.key]
	switch {
	case match == "":
		return nil
	case o == nil:
		return noSuchKey()
	case match != "*" && `"`+strings.Trim(match, `"`)+`"` != etag(o.Content):
		return preconditionFailed()
	}
	return nil
}

// checkWrite allows one condition: If-Match with an ETag, or If-None-Match with *.
func (q request) checkWrite() error {
	match := q.header.Get("If-Match")
	noneMatch := q.header.Get("If-None-Match")
	hasBoth := match != "" && noneMatch != ""
	excludesETag := noneMatch != "" && noneMatch != "*"
	if match == "*" || hasBoth || excludesETag {
		const message = "A header you provided implies functionality that is not implemented"
		return wire.Errorf(http.StatusNotImplemented, "NotImplemented", message)
	}
	if noneMatch == "*" && q.bucket.Objects[q.key] != nil {
		return preconditionFailed()
	}
	return q.checkIfMatch()
}

func (q request) write(data []byte) (tag string, err error) {
	if err := q.checkWrite(); err != nil {
		return "", err
	}
	content, err := q.blobs.Put(data)
	if err != nil {
		return "", err
	}
	q.bucket.Objects.Put(q.key, &object{Content: content, Size: int64(len(data)), Modified: time.Now()})
	return etag(content), nil
}

func (q request) put() (http.Handler, error) {
	if sum := q.header.Get("X-Amz-Checksum-Sha256"); sum != "" && sum != blob.Sum(q.body).Base64() {
		return nil, wire.BadRequest("BadDigest", "The SHA256 you specified did not match the calculated checksum.")
	}
	tag, err := q.write(q.body)
	if err != nil {
		return nil, err
	}
	o := q.bucket.Objects[q.key]
	o.ContentType = q.header.Get("Content-Type")
	o.CacheControl = q.header.Get("Cache-Control")
	return headerReply("ETag", tag), nil
}

func (q request) delete() (http.Handler, error) {
	if err := q.checkIfMatch(); err != nil {
		return nil, err
	}
	delete(q.bucket.Objects, q.key)
	return emptyReply(), nil
}

func (q request) deleteMany() (http.Handler, error) {
	var in struct{ Object []types.DeletedObject }
	err := xml.Unmarshal(q.body, &in)
	if err != nil || len(in.Object) == 0 || len(in.Object) > 1000 {
		return nil, wire.BadRequest("MalformedXML", "DeleteObjects takes from 1 to 1000 keys")
	}
	for _, o := range in.Object {
		delete(q.bucket.Objects, wire.Value(o.Key))
	}
	return wire.RESTXML.Reply("", &sdk.DeleteObjectsOutput{Deleted: in.Object})
}
