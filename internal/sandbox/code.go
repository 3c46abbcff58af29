package sandbox

import (
	"archive/zip"
	"bytes"
	"cmp"
	"context"
	"io/fs"
	"net/http"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/lambda/types"

	"skiff/internal/archive"
)

const (
	directZipLimit = 52_428_800
	unzippedLimit  = 262_144_000
)

// code is what a function or a layer holds.
type code struct {
	Zip    archive.Digest
	Inline []byte // the zip, if made from a template's text; that may hold secrets, so it is no blob
	Size   int64
	Image  string
}

func invalidValue(format string, args ...any) error {
	return refuse(http.StatusBadRequest, "InvalidParameterValueException", format, args...)
}

func (c code) sha256() string {
	if c.Image == "" {
		return c.Zip.Base64()
	}
	_, digest, _ := strings.Cut(c.Image, "@sha256:")
	return cmp.Or(digest, archive.Sum([]byte(c.Image)).String()) // a tag stands for an image that is made up
}

func (r *region) fetchCode(source types.FunctionCode) (_ code, err error) {
	data := source.ZipFile
	switch {
	case source.ImageUri != nil:
		return code{Image: *source.ImageUri}, nil
	case len(data) >= directZipLimit:
		return code{}, refuse(http.StatusRequestEntityTooLarge, "RequestEntityTooLargeException", "Request must be smaller than 70167211 bytes")
	case source.S3Bucket != nil:
		if data, err = r.readObject(*source.S3Bucket, value(source.S3Key)); err != nil {
			return code{}, invalidValue("Error occurred while GetObject. %v", err)
		}
	}
	reader, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil || len(reader.File) == 0 {
		return code{}, invalidValue("Uploaded file must be a non-empty zip")
	}
	var unzipped uint64
	for _, file := range reader.File {
		if unzipped += file.UncompressedSize64; unzipped >= unzippedLimit {
			return code{}, invalidValue("Unzipped size must be smaller than %d bytes", unzippedLimit)
		}
	}
	digest, err := r.account.blobs.put(data)
	return code{Zip: digest, Size: int64(len(data))}, err
}

// code returns the code that a resource's property names. A bucket that nobody
// has used is one in the user's real account, so its content is made up.
func (c change) code(property string) (code, error) {
	source := c.properties.Get(property)
	if inline := source.Get("ZipFile"); inline != nil {
		if strings.HasPrefix(c.text("Runtime"), "python") {
			return inlineCode("index.py", inline.Text)
		}
		return inlineCode("index.js", inline.Text)
	}
	if bucket := source.Get("S3Bucket"); bucket != nil && c.account.Buckets[bucket.Text] == nil {
		return inlineCode(placeholder, source.String())
	}
	return c.fetchCode(*decode[types.FunctionCode](source))
}

func inlineCode(name, content string) (code, error) {
	var zipped bytes.Buffer
	err := archive.Write(context.Background(), &zipped, []archive.Entry{archive.Literal(name, []byte(content))})
	return code{Zip: archive.Sum(zipped.Bytes()), Inline: zipped.Bytes(), Size: int64(zipped.Len())}, err
}

// files returns the content of each file by name.
func (c code) files(b *blobs) (_ map[string]string, err error) {
	data := c.Inline
	if c.Zip.IsZero() {
		return nil, nil
	} else if data == nil {
		if data, err = b.get(c.Zip); err != nil {
			return nil, err
		}
	}
	reader, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return nil, err
	}
	files := map[string]string{}
	return files, fs.WalkDir(reader, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(reader, name)
		files[name] = string(content)
		return err
	})
}
