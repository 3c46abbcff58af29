// Package s3 is the sandbox's S3, and how its other services read objects.
package s3

import (
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"skiff/internal/blob"
	"skiff/internal/sandbox/wire"
)

// Service returns the service's routes and providers.
func Service() wire.Service {
	return wire.Service{
		Name:       "s3",
		Protocol:   wire.RESTXML,
		Router:     newRouter(),
		Providers:  map[string]wire.Provider{"AWS::S3::Bucket": {Apply: applyBucket}},
		BlobsInUse: blobsInUse,
	}
}

type bucket struct {
	Region  string
	Objects wire.Table[*object]
	Uploads wire.Table[wire.Table[blob.Digest]] // by id, then part number
}

type object struct {
	Content  blob.Digest
	Size     int64
	Modified time.Time

	ContentType  string `json:",omitempty"`
	CacheControl string `json:",omitempty"`
}

func buckets(a *wire.Account) wire.Table[*bucket] { return wire.GlobalTable[*bucket](a, "Buckets") }

// ensureBucket makes a bucket when it is first used, so that any project's
// settings work.
func ensureBucket(r *wire.Region, name string) *bucket {
	all := buckets(r.Account)
	if all[name] == nil {
		all[name] = &bucket{Region: r.Name}
		r.Account.Changed = true
	}
	return all[name]
}

func applyBucket(c wire.Change) (wire.Resource, error) {
	name := strings.ToLower(c.Name("BucketName"))
	arn := "arn:aws:s3:::" + name
	ensureBucket(c.Region, name)
	attributes := wire.Table[string]{
		"Arn":                arn,
		"BucketArn":          arn,
		"Name":               name,
		"BucketName":         name,
		"DomainName":         name + ".s3.amazonaws.com",
		"RegionalDomainName": name + ".s3." + c.Region.Name + ".amazonaws.com",
	}
	return wire.Resource{PhysicalID: name, Attributes: attributes}, nil
}

func blobsInUse(a *wire.Account) (used []blob.Digest) {
	for _, b := range buckets(a) {
		for _, o := range b.Objects {
			used = append(used, o.Content)
		}
		for _, parts := range b.Uploads {
			used = slices.AppendSeq(used, maps.Values(parts))
		}
	}
	return used
}

// Age moves the time of every object into the past.
func Age(a *wire.Account, d time.Duration) {
	for _, b := range buckets(a) {
		for _, o := range b.Objects {
			o.Modified = o.Modified.Add(-d)
		}
	}
}

// HasBucket reports whether a bucket has been used.
func HasBucket(a *wire.Account, name string) bool { return buckets(a)[name] != nil }

// Read returns the content of an object.
func Read(a *wire.Account, bucket, key string) ([]byte, error) {
	o := wire.Value(buckets(a)[bucket]).Objects[key]
	if o == nil {
		const format = "s3://%s/%s: NoSuchKey: The specified key does not exist."
		return nil, wire.BadRequest("ValidationError", format, bucket, key)
	}
	return a.Blobs.Get(o.Content)
}

// Write puts an object in a bucket.
func Write(r *wire.Region, bucket, key string, data []byte) error {
	_, err := request{bucket: ensureBucket(r, bucket), key: key, blobs: r.Account.Blobs}.write(data)
	return err
}

// ReadURL returns the content of the object at a URL that SplitURL reads.
func ReadURL(a *wire.Account, location string) ([]byte, error) {
	bucket, key := SplitURL(location)
	return Read(a, bucket, key)
}

// Document returns a definition that a resource gives either inline or by its
// bucket and key. The arguments name those two properties.
func Document(c wire.Change, inline, location string) (string, error) {
	if place := c.Properties.Get(location); place != nil {
		data, err := Read(c.Region.Account, place.Get("Bucket").Scalar(), place.Get("Key").Scalar())
		return string(data), err
	}
	return wire.Document(c.Properties.Get(inline)), nil
}

// SplitURL reads s3://bucket/key, or a URL in virtual-host or path style. Any
// host will do, since the sandbox's port differs from run to run.
func SplitURL(location string) (bucket, key string) {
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
