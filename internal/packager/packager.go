// Package packager rewrites the local paths in templates to where their content
// goes. It does no I/O: keys are content hashes, so they are known beforehand.
package packager

import (
	"fmt"
	"strings"

	"skiff/internal/artifact"
	"skiff/internal/blob"
	"skiff/internal/workspace"
	"skiff/nested"
	"skiff/sanitize"
	"skiff/template"
)

// maxTemplate is CloudFormation's limit on a template in S3, in bytes.
const maxTemplate = 1_000_000

// A Packager packages for one stack.
type Packager struct {
	Folder       artifact.Folder
	Repositories artifact.Repositories
	Deployed     *nested.Deployed              // nil if there is no stack
	Keys         map[string]artifact.KeyChoice // by resource path, for its code
}

// Package returns the root template to deploy, and all that it names.
func (p Packager) Package(a *workspace.Assembly) (*template.Template, []artifact.Upload, error) {
	return p.stack(a, a.Root)
}

func (p Packager) stack(a *workspace.Assembly, s *nested.Stack) (*template.Template, []artifact.Upload, error) {
	t := s.Template
	var uploads []artifact.Upload
	for _, item := range a.In(s) {
		location, upload := p.Place(item)
		if item.Content == template.Image && upload != nil && upload.Repository == "" {
			return nil, nil, fmt.Errorf("%s: %s: its image needs an ECR repository; pass --image-repository",
				t.Position(item.Resource.Node), item.ResourcePath)
		}
		t = t.With(location, item.Path...)
		if upload != nil {
			uploads = append(uploads, *upload)
		}
	}
	for property, child := range workspace.Children(s) {
		if child.Remote {
			t = t.With(p.remoteURL(property.Value), property.Path...)
			continue
		}
		packaged, below, err := p.stack(a, child)
		if err != nil {
			return nil, nil, err
		}
		if packaged.Root.Equal(a.Synthesized(child)) { // so it is published with the assets
			t = t.With(a.Synthesized(s, property.Path...), property.Path...)
			continue
		}
		upload, err := p.Template(packaged, child.Path)
		if err != nil {
			return nil, nil, err
		}
		t = t.With(p.Folder.Location(property.Form, upload.Key), property.Path...)
		uploads = append(append(uploads, below...), upload)
	}
	return t, uploads, nil
}

// remoteURL turns an s3:// URI into the URL that CloudFormation wants for a nested template.
func (p Packager) remoteURL(location *template.Node) *template.Node {
	object, ok := nested.ParseURL(location.Text)
	if !ok || !strings.HasPrefix(location.Text, "s3:") || object.Version != "" {
		return location
	}
	return artifact.Folder{Bucket: object.Bucket, Host: p.Folder.Host}.Location(template.URL, object.Key)
}

// Place returns what a template says in place of an artifact's path, and the
// upload that this calls for, if any.
func (p Packager) Place(item *workspace.Artifact) (*template.Node, *artifact.Upload) {
	deployed := p.Deployed.At(item.Stack.Path).Written(item.Path...)
	choice := artifact.ByContent
	if item.IsCode() {
		choice = p.Keys[item.ResourcePath]
	}
	// An asset's key is for what the CDK has hashed. The artifact may be newer, so it goes only under skiff's keys.
	mustMove := choice == artifact.Rotate && deployed.Equal(item.Published) && item.Content != template.Image
	if item.Asset != nil && !mustMove {
		return item.Published, nil
	}
	if choice == artifact.Keep && sanitize.Packaged(deployed) {
		return deployed, nil
	}
	upload := &artifact.Upload{Resource: item.ResourcePath, Blob: item.Blob}
	if item.Content == template.Image {
		upload.Repository = p.Repositories.For(item.ResourcePath, deployed.Scalar())
		return template.NewString(artifact.ImageURI(upload.Repository, item.Blob.Digest)), upload
	}
	// The same content has a spare key, so that there is always one to change to.
	usual := p.Folder.Key(item.Blob.Digest.String())
	spare := usual + ".again"
	useSpare := deployed.Equal(p.Folder.Location(item.Form, spare))
	if choice == artifact.Rotate {
		useSpare = deployed.Equal(p.Folder.Location(item.Form, usual))
	}
	upload.Key = usual
	if useSpare {
		upload.Key = spare
	}
	return p.Folder.Location(item.Form, upload.Key), upload
}

// Template returns the upload of a packaged template.
func (p Packager) Template(t *template.Template, resource string) (artifact.Upload, error) {
	body, err := t.YAML()
	if err != nil {
		return artifact.Upload{}, err
	}
	if len(body) > maxTemplate { // indentation can be most of it
		body = []byte(t.Root.String())
	}
	if len(body) > maxTemplate {
		return artifact.Upload{}, fmt.Errorf(
			"%s: %d bytes when packaged, past CloudFormation's limit of 1,000,000; move part of it to a nested stack",
			t.Name, len(body))
	}
	content := blob.New(body)
	key := p.Folder.Key(content.Digest.String() + ".template")
	return artifact.Upload{Resource: resource, Blob: content, Key: key}, nil
}
