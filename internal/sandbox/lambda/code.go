package lambda

import (
	"archive/zip"
	"bytes"
	"cmp"
	"context"
	"net/http"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/lambda/types"

	"skiff/internal/archive"
	"skiff/internal/blob"
	"skiff/internal/sandbox/s3"
	"skiff/internal/sandbox/wire"
)

const directZipLimit = 52_428_800

// code is what a function or a layer holds.
type code struct {
	Zip      blob.Digest
	Inline   []byte // the zip, if made from a template's text; that may hold secrets, so it is no blob
	Size     int64
	Unzipped uint64 `json:",omitempty"` // 0 if not measured yet
	Image    string
	KMSKey   *string `json:",omitempty"` // the SourceKMSKeyArn of the call that sent it
}

func (c code) sha256() string {
	if c.Image == "" {
		return c.Zip.Base64()
	}
	_, digest, _ := strings.Cut(c.Image, "@sha256:")
	return cmp.Or(digest, blob.Sum([]byte(c.Image)).String()) // a tag stands for an image that is made up
}

func (c code) location() *types.FunctionCodeLocation {
	if c.Image == "" {
		return &types.FunctionCodeLocation{RepositoryType: new("S3"), SourceKMSKeyArn: c.KMSKey}
	}
	repository, _, _ := strings.Cut(c.Image, "@")
	return &types.FunctionCodeLocation{
		RepositoryType:   new("ECR"),
		ImageUri:         &c.Image,
		ResolvedImageUri: new(repository + "@sha256:" + c.sha256()),
	}
}

// fetchCode checks and stores the code that a call names.
func fetchCode(a *wire.Account, source types.FunctionCode) (_ code, err error) {
	data := source.ZipFile
	switch {
	case source.ImageUri != nil:
		return code{Image: *source.ImageUri}, nil
	case len(data) >= directZipLimit:
		const message = "Request must be smaller than 70167211 bytes"
		return code{}, wire.Errorf(http.StatusRequestEntityTooLarge, "RequestEntityTooLargeException", message)
	case source.S3Bucket != nil:
		data, err = s3.Read(a, *source.S3Bucket, wire.Value(source.S3Key))
		if err != nil {
			return code{}, invalidValue("Error occurred while GetObject. %v", err)
		}
	}
	reader, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil || len(reader.File) == 0 {
		return code{}, invalidValue("Uploaded file must be a non-empty zip")
	}
	unzipped := unzippedSize(reader)
	if limit := unzippedLimit(a); unzipped >= limit {
		return code{}, invalidValue("Unzipped size must be smaller than %d bytes", limit)
	}
	digest, err := a.Blobs.Put(data)
	return code{Zip: digest, Size: int64(len(data)), Unzipped: unzipped}, err
}

// codeOf returns the code that a resource's property names. A bucket that nobody
// has used is one in the user's real account, so its content is made up.
func codeOf(c wire.Change, property string) (code, error) {
	source := c.Properties.Get(property)
	if inline := source.Get("ZipFile"); inline != nil {
		if strings.HasPrefix(c.Text("Runtime"), "python") {
			return inlineCode("index.py", inline.Text)
		}
		return inlineCode("index.js", inline.Text)
	}
	if bucket := source.Get("S3Bucket"); bucket != nil && !s3.HasBucket(c.Region.Account, bucket.Text) {
		return inlineCode(wire.Placeholder, source.String())
	}
	return fetchCode(c.Region.Account, wire.Decode[types.FunctionCode](source))
}

func inlineCode(name, content string) (code, error) {
	var zipped bytes.Buffer
	err := archive.Write(context.Background(), &zipped, []archive.Entry{archive.Literal(name, []byte(content))})
	return code{Zip: blob.Sum(zipped.Bytes()), Inline: zipped.Bytes(), Size: int64(zipped.Len())}, err
}

func (c code) open(blobs *wire.Blobs) (_ *zip.Reader, err error) {
	data := c.Inline
	if data == nil {
		data, err = blobs.Get(c.Zip)
		if err != nil {
			return nil, err
		}
	}
	return zip.NewReader(bytes.NewReader(data), int64(len(data)))
}

func (v *version) setCode(r *wire.Region, content code, architectures []types.Architecture) error {
	takesImage := v.Config.PackageType == types.PackageTypeImage
	isImage := content.Image != ""
	if isImage != takesImage {
		return invalidValue("The code does not suit a function with packageType %s.", v.Config.PackageType)
	}
	if err := checkTotalSize(r, content, v.Config.Layers); err != nil {
		return err
	}
	v.Code = content
	v.Config.CodeSha256 = new(content.sha256())
	v.Config.CodeSize = content.Size
	if len(architectures) > 0 {
		v.Config.Architectures = architectures
	}
	return nil
}

func (v *version) applyCode(c wire.Change) error {
	content, err := codeOf(c, "Code")
	if err != nil {
		return err
	}
	content.KMSKey = wire.Optional(c.Properties.Get("Code", "SourceKMSKeyArn").Scalar())
	architecture := cmp.Or(c.Properties.Get("Architectures", "0").Scalar(), "x86_64")
	return v.setCode(c.Region, content, []types.Architecture{types.Architecture(architecture)})
}
