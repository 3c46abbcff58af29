package s3

import (
	"cmp"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"skiff/internal/sandbox/wire"
)

// A request is a call in path style.
type request struct {
	bucketName string
	key        string
	header     http.Header
	query      url.Values
	body       []byte
	bucket     *bucket
	blobs      *wire.Blobs
}

type operation struct {
	name   string
	handle func(request) (http.Handler, error)
}

// A router has the operations by routeOf. S3 puts too much in headers and raw
// bodies for wire.Operations.
type router map[string]operation

func newRouter() router {
	return router{
		"HEAD bucket":            {"HeadBucket", request.describeBucket},
		"PUT bucket":             {"CreateBucket", request.describeBucket},
		"GET bucket?list-type":   {"ListObjectsV2", request.list},
		"POST bucket?delete":     {"DeleteObjects", request.deleteMany},
		"HEAD object":            {"HeadObject", request.get},
		"GET object":             {"GetObject", request.get},
		"PUT object":             {"PutObject", request.put},
		"DELETE object":          {"DeleteObject", request.delete},
		"POST object?uploads":    {"CreateMultipartUpload", request.startUpload},
		"PUT object?uploadId":    {"UploadPart", request.uploadPart},
		"POST object?uploadId":   {"CompleteMultipartUpload", request.completeUpload},
		"DELETE object?uploadId": {"AbortMultipartUpload", request.abortUpload},
	}
}

func routeOf(method string, q request) string {
	route := method + " bucket"
	if q.key != "" {
		route = method + " object"
	}
	options := strings.Fields("x-id versionId partNumber prefix continuation-token start-after max-keys encoding-type")
	for _, name := range slices.Sorted(maps.Keys(q.query)) {
		if !slices.Contains(options, name) {
			route += "?" + name
		}
	}
	return route
}

func (operations router) Route(_ wire.Protocol, req *http.Request, body []byte) (wire.Request, error) {
	q := request{header: req.Header, query: req.URL.Query(), body: body}
	q.bucketName, q.key, _ = strings.Cut(strings.TrimPrefix(req.URL.Path, "/"), "/")
	route := routeOf(req.Method, q)
	op, ok := operations[route]
	if !ok || q.bucketName == "" || req.Header.Get("X-Amz-Copy-Source") != "" {
		return wire.Request{}, wire.Unsupported("the S3 call " + cmp.Or(q.query.Get("x-id"), route))
	}
	run := func(r *wire.Region) (http.Handler, error) {
		q.bucket = ensureBucket(r, q.bucketName)
		q.blobs = r.Account.Blobs
		return op.handle(q)
	}
	return wire.Request{Operation: op.name, Target: strings.TrimSuffix(q.bucketName+"/"+q.key, "/"), Run: run}, nil
}

func headerReply(name, value string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.Header().Set(name, value) })
}

func emptyReply() http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusNoContent) })
}
