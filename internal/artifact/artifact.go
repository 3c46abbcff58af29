// Package artifact stores artifacts by content: zips and files in S3, images in ECR.
package artifact

import (
	"net/url"
	"path"

	"skiff/template"
)

// A Folder is where in S3 artifacts go.
type Folder struct {
	Bucket, Prefix string
	Host           string // S3's, in the bucket's region
}

// Key returns the key of a name in the folder.
func (f Folder) Key(name string) string { return path.Join(f.Prefix, name) }

// URL returns the path-style URL of a key, as CloudFormation wants it.
func (f Folder) URL(key string) string {
	return (&url.URL{Scheme: "https", Host: f.Host, Path: path.Join("/", f.Bucket, key)}).String()
}

// Location returns what a template says to name a key.
func (f Folder) Location(form template.Form, key string) *template.Node {
	pair := func(prefix string) *template.Node {
		return template.NewMap(
			template.Field{Key: prefix + "Bucket", Value: template.NewString(f.Bucket)},
			template.Field{Key: prefix + "Key", Value: template.NewString(key)})
	}
	switch form {
	case template.BucketKey:
		return pair("")
	case template.S3BucketKey:
		return pair("S3")
	case template.URL:
		return template.NewString(f.URL(key))
	}
	return template.NewString("s3://" + f.Bucket + "/" + key)
}
