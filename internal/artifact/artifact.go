// Package artifact stores artifacts by content: zips and files in S3, images in ECR.
package artifact

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash"
	"io"
	"net/url"
	"os"
	"path"

	"skiff/internal/archive"
	"skiff/template"
)

// A Blob is an artifact's content, in File or in Data. With neither, its build
// was skipped because the digest is already live.
type Blob struct {
	Digest   archive.Digest
	Size     int64
	File     string
	Data     []byte
	BuildKey string // identifies the inputs of a costly build
}

// NewBlob returns the blob that holds data.
func NewBlob(data []byte) Blob {
	return Blob{Digest: archive.Sum(data), Size: int64(len(data)), Data: append([]byte{}, data...)}
}

// Skipped reports whether only the digest is at hand.
func (b Blob) Skipped() bool { return b.File == "" && b.Data == nil }

// Bytes returns the content, checked against the digest.
func (b Blob) Bytes() ([]byte, error) {
	content, err := b.open()
	if err != nil {
		return nil, err
	}
	defer content.Close()
	return io.ReadAll(content)
}

func (b Blob) open() (io.ReadCloser, error) {
	if b.File == "" {
		return &checked{io.NopCloser(bytes.NewReader(b.Data)), sha256.New(), b}, nil
	}
	file, err := os.Open(b.File)
	return &checked{file, sha256.New(), b}, err
}

// A checked reader fails at its end unless it read the blob, so that no key
// ever holds other content than its hash says.
type checked struct {
	io.ReadCloser
	hash hash.Hash
	blob Blob
}

func (c *checked) Read(p []byte) (int, error) {
	n, err := c.ReadCloser.Read(p)
	c.hash.Write(p[:n])
	if errors.Is(err, io.EOF) && archive.Digest(c.hash.Sum(nil)) != c.blob.Digest {
		return n, fmt.Errorf("%s changed after it was hashed; sync again", c.blob.File)
	}
	return n, err
}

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
