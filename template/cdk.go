package template

import (
	"cmp"
	"slices"
	"strings"
)

// WithAssets returns the template with the aws:asset metadata that the CDK
// writes turned into the local paths and build settings that SAM uses.
func (t *Template) WithAssets() *Template {
	for _, r := range t.Resources() {
		metadata := r.Node.Get("Metadata")
		path := metadata.Get("aws:asset:path")
		property := metadata.Get("aws:asset:property").Scalar()
		if path == nil || !holdsArtifact(r.Type, property) || metadata.Get("SamNormalized") != nil {
			continue
		}
		// The path holds a hash of the code, so left in it would make each edit a deploy.
		metadata = metadata.With(nil, "aws:asset:path")
		if property == "Code.ImageUri" {
			metadata = metadata.
				With(cmp.Or(metadata.Get("aws:asset:dockerfile-path"), NewString("Dockerfile")), "Dockerfile").
				With(metadata.Get("aws:asset:docker-build-args"), "DockerBuildArgs").
				With(metadata.Get("aws:asset:docker-build-target"), "DockerBuildTarget")
		} else if metadata.Get("aws:asset:is-bundled").Scalar() == "true" {
			metadata = metadata.With(&Node{Kind: Bool, Text: "true"}, "SkipBuild")
		}
		node := r.Node.With(metadata, "Metadata").With(path, strings.Split("Properties."+property, ".")...)
		t = t.With(node, "Resources", r.ID)
	}
	return t
}

// holdsArtifact reports whether a path in a property such as Code.ImageUri would be packaged.
func holdsArtifact(resourceType, property string) bool {
	return slices.ContainsFunc(artifactRows, func(row artifactRow) bool {
		return row.resourceType == resourceType && row.property == property
	})
}

// Nickname returns the id that SAM's flags know the resource by: its
// SamResourceId, else its CDK construct id, else its logical id.
func (r Resource) Nickname() string {
	if given := r.Node.Get("Metadata", "SamResourceId").Scalar(); given != "" {
		return given
	}
	parts := strings.Split(r.Node.Get("Metadata", "aws:cdk:path").Scalar(), "/")
	if len(parts) > 2 {
		return strings.TrimSuffix(parts[len(parts)-2], ".NestedStack")
	}
	return r.ID
}
