package project

import (
	"cmp"
	"fmt"

	"skiff/internal/artifact"
	"skiff/internal/deploy"
	"skiff/nested"
	"skiff/sanitize"
	"skiff/template"
)

// A Packager rewrites an assembly's local paths to where their content goes.
// It uploads nothing: keys are content hashes, so they are known beforehand.
type Packager struct {
	Folder       artifact.Folder
	Repositories map[string]string // by resource path; the key "" serves all
	Deployed     *nested.Deployed
	// Keep names the resources whose code keeps its deployed location.
	Keep map[string]bool
	// Rewrite names those whose location must change although their content
	// did not, since only then does CloudFormation write it again.
	Rewrite map[string]bool
}

// Comparable returns a stack's template as it is compared with the deployed
// one: all but its code and its nested stacks is packaged.
func (p Packager) Comparable(a *Assembly, s *nested.Stack) *template.Template {
	t := s.Template
	for _, item := range a.Artifacts {
		if item.Stack == s && !item.IsCode() {
			t = t.With(p.Folder.Location(item.Form, p.Folder.Key(item.Blob.Digest.String())), item.Path...)
		}
	}
	return t
}

// Package returns the root template to deploy, and all that it names.
func (p Packager) Package(a *Assembly) (root *template.Template, uploads []artifact.Upload, err error) {
	root, err = p.stack(a, a.Root, &uploads)
	return root, uploads, err
}

func (p Packager) stack(a *Assembly, s *nested.Stack, uploads *[]artifact.Upload) (*template.Template, error) {
	t := s.Template
	for _, item := range a.Artifacts {
		if item.Stack != s {
			continue
		}
		deployed := p.Deployed.At(s.Path).Written(item.Path...)
		if item.IsCode() && p.Keep[item.ResourcePath] && sanitize.Packaged(deployed) {
			t = t.With(deployed, item.Path...)
			continue
		}
		upload, location, err := p.place(item, deployed)
		if err != nil {
			return nil, err
		}
		t, *uploads = t.With(location, item.Path...), append(*uploads, upload)
	}
	for _, site := range s.Template.Artifacts() {
		child := s.Child(site.Resource.ID)
		if site.Content != template.NestedTemplate || child == nil {
			continue
		}
		if child.Remote {
			// CloudFormation takes no s3:// URI here.
			if object, ok := nested.ParseURL(site.Value.Text); ok && site.Value.Text[:3] == "s3:" && object.Version == "" {
				t = t.With(artifact.Folder{Bucket: object.Bucket, Host: p.Folder.Host}.Location(template.URL, object.Key), site.Path...)
			}
			continue
		}
		packaged, err := p.stack(a, child, uploads)
		if err != nil {
			return nil, err
		}
		upload, err := p.Template(packaged, child.Path)
		if err != nil {
			return nil, err
		}
		t, *uploads = t.With(p.Folder.Location(site.Form, upload.Key), site.Path...), append(*uploads, upload)
	}
	return t, nil
}

func (p Packager) place(item *Artifact, deployed *template.Node) (artifact.Upload, *template.Node, error) {
	upload := artifact.Upload{Resource: item.ResourcePath, Blob: item.Blob}
	if item.Content == template.Image {
		upload.Repository = Repository(p.Repositories, item.ResourcePath, deployed.Scalar())
		if upload.Repository == "" {
			return upload, nil, fmt.Errorf("%s: %s: its image needs an ECR repository; pass --image-repository", item.Stack.Template.Position(item.Resource.Node), item.ResourcePath)
		}
		return upload, template.NewString(artifact.ImageURI(upload.Repository, item.Blob.Digest)), nil
	}
	// The same content has two keys, to have another to change to.
	key := p.Folder.Key(item.Blob.Digest.String())
	again, rewrite := key+".again", item.IsCode() && p.Rewrite[item.ResourcePath]
	if rewrite && deployed.Equal(p.Folder.Location(item.Form, key)) || !rewrite && deployed.Equal(p.Folder.Location(item.Form, again)) {
		key = again
	}
	upload.Key = key
	return upload, p.Folder.Location(item.Form, key), nil
}

// Repository returns where a function's image goes: the repository given for
// it, or else the one that its current image is in.
func Repository(given map[string]string, path, currentImage string) string {
	return cmp.Or(given[path], given[""], artifact.RepositoryOf(currentImage))
}

// Template returns the upload of a packaged template.
func (p Packager) Template(t *template.Template, resource string) (artifact.Upload, error) {
	body, err := t.YAML()
	if len(body) > deploy.MaxObject { // indentation can be most of it
		body = []byte(t.Root.String())
	}
	if len(body) > deploy.MaxObject {
		err = fmt.Errorf("%s: %d bytes when packaged, past CloudFormation's limit of 1 MB; move part of it to a nested stack", t.Name, len(body))
	}
	blob := artifact.NewBlob(body)
	return artifact.Upload{Resource: resource, Blob: blob, Key: p.Folder.Key(blob.Digest.String() + ".template")}, err
}
