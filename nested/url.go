package nested

import (
	"net/url"
	"regexp"
	"strings"
)

// An Object is a place in S3. Version is set only if its URL names one.
type Object struct {
	Bucket, Key, Version string
}

// s3Host matches S3's hosts: [bucket.]s3[.dualstack][.region or -region].amazonaws.com[.cn].
var s3Host = regexp.MustCompile(`^(?:(.+)\.)?s3` + s3Variant + s3Region + `\.amazonaws\.com(?:\.cn)?$`)

const (
	s3Variant = `(?:-fips|-accelerate|-external-1)?(?:\.dualstack)?`
	s3Region  = `(?:[.-][a-z]+(?:-[a-z]+)+-\d+)?`
)

// ParseURL reads an s3:// URI, or an S3 URL in path or virtual-host style. A
// host that is not S3's own is taken for an emulator's, in path style.
func ParseURL(text string) (object Object, ok bool) {
	if rest, isURI := strings.CutPrefix(text, "s3://"); isURI { // a URI's key is not escaped
		rest, object.Version, _ = strings.Cut(rest, "?versionId=")
		object.Bucket, object.Key, _ = strings.Cut(rest, "/")
		return object, object.Bucket != "" && object.Key != ""
	}
	parsed, err := url.Parse(text)
	if err != nil {
		return Object{}, false
	}
	if parsed.Scheme != "https" && parsed.Scheme != "http" {
		return Object{}, false
	}
	object.Key = strings.TrimPrefix(parsed.Path, "/")
	object.Version = parsed.Query().Get("versionId")
	if match := s3Host.FindStringSubmatch(strings.ToLower(parsed.Hostname())); match != nil {
		object.Bucket = match[1]
	}
	if object.Bucket == "" {
		object.Bucket, object.Key, _ = strings.Cut(object.Key, "/")
	}
	return object, object.Bucket != "" && object.Key != ""
}
