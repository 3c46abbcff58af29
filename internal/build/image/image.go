// Package image builds container images, and takes in image archives.
package image

import (
	"context"
	"errors"
	"fmt"

	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"skiff/internal/archive"
	"skiff/internal/build"
	"skiff/internal/build/cache"
)

// maxArchiveSize is Lambda's limit of 10 GB for an image.
const maxArchiveSize = 10 << 30

// Build builds a Dockerfile with the container engine, or takes an image archive.
func Build(ctx context.Context, j *build.Job) (build.Contents, error) {
	meta := j.Spec.Metadata
	hasDockerfile := meta.Dockerfile != "" || meta.DockerContext != ""
	if hasDockerfile && !bool(meta.SkipBuild) {
		return buildDockerfile(ctx, j)
	}
	return loadArchive(j)
}

func loadArchive(j *build.Job) (build.Contents, error) {
	if j.Spec.Source == "" {
		const advice = "set Dockerfile and DockerContext in Metadata, or point ImageUri at an image archive"
		return build.Contents{}, errors.New("there is no image to use; " + advice)
	}
	entry, err := j.Trace.Entry(j.Spec.Source, maxArchiveSize)
	if err != nil {
		return build.Contents{}, fmt.Errorf("%w; point ImageUri at the output of docker save", err)
	}
	key := build.Key("image archive", entry.Digest.String(), j.Platform())
	record, err := j.Cached(j.Trace, key, func(*cache.Trace) (cache.Record, error) { return store(j, entry) })
	if err != nil {
		return build.Contents{}, err
	}
	return contents(j, record, "")
}

// store copies an image archive into the cache. The record's Text is its manifest's digest.
func store(j *build.Job, entry archive.Entry) (cache.Record, error) {
	stored, err := j.Store(entry)
	if err != nil {
		return cache.Record{}, err
	}
	image, err := tarball.ImageFromPath(j.Cache.Path(stored), nil)
	if err != nil {
		const advice = "make it with docker save, uncompressed"
		return cache.Record{}, fmt.Errorf("%s is not an archive of one image (%w); %s", entry.Path, err, advice)
	}
	config, err := image.ConfigFile()
	if err != nil {
		return cache.Record{}, fmt.Errorf("%s: %w; make it again with docker save", entry.Path, err)
	}
	if platform := config.OS + "/" + config.Architecture; config.Architecture != "" && platform != j.Platform() {
		const problem = "the image is for %s, not %s; build it for that, or correct Architectures"
		return cache.Record{}, fmt.Errorf(problem, platform, j.Platform())
	}
	digest, err := image.Digest()
	return cache.Record{Blob: stored, Text: []string{digest.Hex}}, err
}

// contents returns a stored image, which goes by its manifest's digest as in a registry.
func contents(j *build.Job, record cache.Record, buildKey string) (build.Contents, error) {
	image := j.Blob(record)
	image.BuildKey = buildKey
	err := image.Digest.UnmarshalText([]byte(record.Text[0]))
	return build.Contents{Finished: &build.Result{Code: image}}, err
}
