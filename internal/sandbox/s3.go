package sandbox

import (
	"bytes"
	"cmp"
	"encoding/xml"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"skiff/internal/archive"
)

// A bucket comes to be when it is first used, so that any project's settings work.
type bucket struct {
	Region  string
	Objects table[*s3Object]
	Uploads table[table[archive.Digest]] // by id, then part number
}

type s3Object struct {
	Content  archive.Digest
	Size     int64
	Modified time.Time
}

// etag is not an MD5, as in an encrypted bucket.
func etag(content archive.Digest) string { return `"` + content.String()[:32] + `"` }

func (r *region) bucket(name string) *bucket {
	b := obtain(&r.account.Buckets, name)
	if b.Region == "" {
		b.Region, r.account.changed = r.regionName, true
	}
	return b
}

func noSuchKey() error {
	return refuse(http.StatusNotFound, "NoSuchKey", "The specified key does not exist.")
}

// readObject reads an object for another service.
func (r *region) readObject(bucket, key string) ([]byte, error) {
	o := value(r.account.Buckets[bucket]).Objects[key]
	if o == nil {
		return nil, invalid("s3://%s/%s: NoSuchKey: The specified key does not exist.", bucket, key)
	}
	return r.account.blobs.get(o.Content)
}

// splitS3URL reads s3://bucket/key, or a URL in virtual-host or path style. Any
// host will do, since the sandbox's port differs from run to run.
func splitS3URL(location string) (bucket, key string) {
	if rest, ok := strings.CutPrefix(location, "s3://"); ok {
		rest, _, _ = strings.Cut(rest, "?versionId=")
		bucket, key, _ = strings.Cut(rest, "/")
		return bucket, key
	}
	u, err := url.Parse(location)
	if err != nil || u.Host == "" {
		return "", ""
	}
	path := strings.TrimPrefix(u.Path, "/")
	if virtual := regexp.MustCompile(`^(.+)\.s3[.-]`).FindStringSubmatch(u.Host); virtual != nil {
		return virtual[1], path
	}
	bucket, key, _ = strings.Cut(path, "/")
	return bucket, key
}

// An s3Request is a call in path style.
type s3Request struct {
	*region
	bucket      *bucket
	name, key   string
	header      http.Header
	query       url.Values
	requestBody []byte
}

func parseS3(req *http.Request, body []byte) (job, error) {
	q := s3Request{header: req.Header, query: req.URL.Query(), requestBody: body}
	q.name, q.key, _ = strings.Cut(strings.TrimPrefix(req.URL.Path, "/"), "/")
	route := req.Method + " bucket"
	if q.key != "" {
		route = req.Method + " object"
	}
	options := strings.Fields("x-id versionId partNumber prefix continuation-token max-keys encoding-type")
	for _, name := range table[[]string](q.query).keys() {
		if !slices.Contains(options, name) {
			route += "?" + name
		}
	}
	op, ok := map[string]struct {
		name   string
		handle func(s3Request) (http.Handler, error)
	}{
		"HEAD bucket":            {"HeadBucket", s3Request.describeBucket},
		"PUT bucket":             {"CreateBucket", s3Request.describeBucket},
		"GET bucket?list-type":   {"ListObjectsV2", s3Request.list},
		"POST bucket?delete":     {"DeleteObjects", s3Request.deleteMany},
		"HEAD object":            {"HeadObject", s3Request.get},
		"GET object":             {"GetObject", s3Request.get},
		"PUT object":             {"PutObject", s3Request.put},
		"DELETE object":          {"DeleteObject", s3Request.delete},
		"POST object?uploads":    {"CreateMultipartUpload", s3Request.startUpload},
		"PUT object?uploadId":    {"UploadPart", s3Request.uploadPart},
		"POST object?uploadId":   {"CompleteMultipartUpload", s3Request.completeUpload},
		"DELETE object?uploadId": {"AbortMultipartUpload", s3Request.abortUpload},
	}[route]
	if !ok || q.name == "" || req.Header.Get("X-Amz-Copy-Source") != "" {
		return job{}, unsupported("the S3 call " + cmp.Or(q.query.Get("x-id"), route))
	}
	return job{op.name, strings.TrimSuffix(q.name+"/"+q.key, "/"), func(r *region) (http.Handler, error) {
		q.region, q.bucket = r, r.bucket(q.name)
		return op.handle(q)
	}}, nil
}

func withHeader(name, value string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.Header().Set(name, value) })
}

func noContent(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusNoContent) }

func (q s3Request) describeBucket() (http.Handler, error) {
	return withHeader("X-Amz-Bucket-Region", q.bucket.Region), nil
}

func (q s3Request) list() (http.Handler, error) {
	var all []types.Object
	after := q.query.Get("continuation-token") // a key, so that deleting while listing skips nothing
	for _, key := range q.bucket.Objects.keys() {
		if o := q.bucket.Objects[key]; key > after && strings.HasPrefix(key, q.query.Get("prefix")) {
			all = append(all, types.Object{Key: &key, ETag: new(etag(o.Content)), Size: &o.Size, LastModified: &o.Modified})
		}
	}
	size, _ := strconv.Atoi(q.query.Get("max-keys"))
	listed, more := page(all, nil, cmp.Or(max(size, 0), 1000))
	out := &s3.ListObjectsV2Output{Name: &q.name, Contents: listed, KeyCount: new(int32(len(listed))), IsTruncated: new(more != nil)}
	if more != nil {
		out.NextContinuationToken = listed[len(listed)-1].Key
	}
	return restXML.encode("", out)
}

func (q s3Request) get() (http.Handler, error) {
	o := q.bucket.Objects[q.key]
	if o == nil {
		return nil, noSuchKey()
	}
	data, err := q.account.blobs.get(o.Content)
	tag, modified := etag(o.Content), o.Modified
	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		w.Header().Set("ETag", tag)
		http.ServeContent(w, req, "", modified, bytes.NewReader(data))
	}), cmp.Or(q.checkMatch(), err)
}

func preconditionFailed() error {
	return refuse(http.StatusPreconditionFailed, "PreconditionFailed", "At least one of the pre-conditions you specified did not hold")
}

func (q s3Request) checkMatch() error {
	switch o, match := q.bucket.Objects[q.key], q.header.Get("If-Match"); {
	case match == "":
	case o == nil:
		return noSuchKey()
	case match != "*" && `"`+strings.Trim(match, `"`)+`"` != etag(o.Content):
		return preconditionFailed()
	}
	return nil
}

func (q s3Request) write(data []byte) (tag string, err error) {
	match, noneMatch := q.header.Get("If-Match"), q.header.Get("If-None-Match")
	switch {
	case match == "*" || noneMatch != "" && (noneMatch != "*" || match != ""):
		return "", refuse(http.StatusNotImplemented, "NotImplemented", "A header you provided implies functionality that is not implemented")
	case noneMatch == "*" && q.bucket.Objects[q.key] != nil:
		return "", preconditionFailed()
	}
	if err := q.checkMatch(); err != nil {
		return "", err
	}
	content, err := q.account.blobs.put(data)
	if err == nil {
		q.bucket.Objects.put(q.key, &s3Object{content, int64(len(data)), time.Now()})
	}
	return etag(content), err
}

func (q s3Request) put() (http.Handler, error) {
	tag, err := q.write(q.requestBody)
	return withHeader("ETag", tag), err
}

func (q s3Request) delete() (http.Handler, error) {
	err := q.checkMatch()
	if err == nil {
		delete(q.bucket.Objects, q.key)
	}
	return http.HandlerFunc(noContent), err
}

func (q s3Request) deleteMany() (http.Handler, error) {
	var in struct{ Object []types.DeletedObject }
	if err := xml.Unmarshal(q.requestBody, &in); err != nil || len(in.Object) == 0 || len(in.Object) > 1000 {
		return nil, refuse(http.StatusBadRequest, "MalformedXML", "DeleteObjects takes from 1 to 1000 keys")
	}
	for _, o := range in.Object {
		delete(q.bucket.Objects, value(o.Key))
	}
	return restXML.encode("", &s3.DeleteObjectsOutput{Deleted: in.Object})
}

func (q s3Request) startUpload() (http.Handler, error) {
	id := randomID(20)
	q.bucket.Uploads.put(id, table[archive.Digest]{})
	return restXML.encode("", &s3.CreateMultipartUploadOutput{Bucket: &q.name, Key: &q.key, UploadId: &id})
}

func (q s3Request) uploadPart() (http.Handler, error) {
	parts := q.bucket.Uploads[q.query.Get("uploadId")]
	if parts == nil {
		return nil, noSuchUpload()
	}
	content, err := q.account.blobs.put(q.requestBody)
	if err == nil {
		parts[q.query.Get("partNumber")] = content
	}
	return withHeader("ETag", etag(content)), err
}

func noSuchUpload() error {
	return refuse(http.StatusNotFound, "NoSuchUpload", "The specified upload or part does not exist.")
}

func (q s3Request) completeUpload() (http.Handler, error) {
	var in struct{ Part []struct{ PartNumber string } }
	if err := xml.Unmarshal(q.requestBody, &in); err != nil {
		return nil, err
	}
	var data []byte
	for _, part := range in.Part {
		content, ok := q.bucket.Uploads[q.query.Get("uploadId")][part.PartNumber]
		if !ok {
			return nil, noSuchUpload()
		}
		piece, err := q.account.blobs.get(content)
		if err != nil {
			return nil, err
		}
		data = append(data, piece...)
	}
	tag, err := q.write(data)
	if err != nil {
		return nil, err
	}
	delete(q.bucket.Uploads, q.query.Get("uploadId"))
	return restXML.encode("", &s3.CompleteMultipartUploadOutput{Bucket: &q.name, Key: &q.key, ETag: &tag})
}

func (q s3Request) abortUpload() (http.Handler, error) {
	delete(q.bucket.Uploads, q.query.Get("uploadId"))
	return http.HandlerFunc(noContent), nil
}
