package stack

import (
	"cmp"
	"path"
	"strings"

	"skiff/internal/workspace"
	"skiff/nested"
	"skiff/template"
)

// A Resource is one resource as CloudFormation sees it: SAM is expanded, and
// conditions, parameters and mappings are applied.
type Resource struct {
	Path       string
	Type       string
	PhysicalID string // "" if the stack lacks it
	Stack      *nested.Stack
	// Written is the entry in the local template, if it has one of its own.
	Written template.Resource

	// Deployed and Wanted are its properties, or nil on a side that lacks it.
	// What cannot be computed stays a call; see Known. What SAM would make more
	// of, such as AutoPublishAlias, stays under its own name.
	Deployed, Wanted *template.Node
	// Opaque says that a macro or an include may give it other properties.
	Opaque bool
	// Artifacts has its local files by property. Neither side shows their locations.
	Artifacts map[string]Artifact

	Layers []*Resource // of a function: those with local content
	Users  []*Resource // of such a layer: the functions in the stack that use it
}

// An Artifact is a local file or folder, and the location that is deployed in its place.
type Artifact struct {
	*workspace.Artifact
	Deployed *template.Node
}

// WrittenType returns the type that the user knows the resource by.
func (r *Resource) WrittenType() string { return cmp.Or(r.Written.Type, r.Type) }

// Edited reports whether a property is not as in the deployed template.
func (r *Resource) Edited(path ...string) bool {
	return !r.Deployed.Get(path...).Equal(r.Wanted.Get(path...))
}

// Built reports whether all its artifacts are.
func (r *Resource) Built() bool {
	for _, a := range r.Artifacts {
		if !a.Ready {
			return false
		}
	}
	return true
}

// Object returns the object in S3 that a resolved code property names, in any of its forms.
func Object(location *template.Node) (nested.Object, bool) {
	if !Known(location) {
		return nested.Object{}, false
	}
	if strings.HasPrefix(location.Scalar(), "s3://") {
		return nested.ParseURL(location.Text)
	}
	either := func(a, b string) string { return cmp.Or(location.Get(a), location.Get(b)).Scalar() }
	object := nested.Object{
		Bucket:  either("Bucket", "S3Bucket"),
		Key:     either("Key", "S3Key"),
		Version: either("Version", "S3ObjectVersion"),
	}
	return object, object.Bucket != "" && object.Key != ""
}

// HasDefinitionFile reports whether a local file defines it, as one may an API, a state machine or a resolver.
func (r *Resource) HasDefinitionFile() bool {
	for _, a := range r.Artifacts {
		if a.Content == template.Definition {
			return true
		}
	}
	return false
}

// ID returns its logical id.
func (r *Resource) ID() string { return path.Base(r.Path) }

// IsDeployed reports whether the deployed location names the artifact's content.
func (a Artifact) IsDeployed() bool {
	return strings.Contains(a.Deployed.String(), a.Blob.Digest.String())
}
