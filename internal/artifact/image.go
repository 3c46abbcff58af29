package artifact

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ecr"
	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"skiff/internal/archive"
	"skiff/telemetry"
)

// ImageURI names an image by its digest, since Lambda resolves a tag only once.
func ImageURI(repository string, digest archive.Digest) string {
	return repository + "@sha256:" + digest.String()
}

// RepositoryOf returns an image's URI without its tag or digest.
func RepositoryOf(uri string) string {
	uri, _, _ = strings.Cut(uri, "@")
	if colon := strings.LastIndex(uri, ":"); colon > strings.LastIndex(uri, "/") {
		return uri[:colon]
	}
	return uri
}

func (s *Store) pushImage(ctx context.Context, u Upload) (err error) {
	if u.Blob.Skipped() {
		return Unbuilt{u.Blob.Digest}
	}
	end := s.events.Start(telemetry.Upload, u.Resource)
	defer func() { end("pushed to "+u.Repository, err) }()
	ctx, cancel := context.WithTimeout(ctx, time.Hour)
	defer cancel()

	client := ecr.NewFromConfig(s.cfg)
	reply, err := client.GetAuthorizationToken(ctx, &ecr.GetAuthorizationTokenInput{})
	if err != nil {
		return err
	}
	if len(reply.AuthorizationData) == 0 {
		return errors.New("ECR gave no authorization token; sync again")
	}
	grant := reply.AuthorizationData[0]
	host, repository, _ := strings.Cut(u.Repository, "/")
	if client.Options().BaseEndpoint != nil { // an emulator serves its registry elsewhere
		proxy, err := url.Parse(aws.ToString(grant.ProxyEndpoint))
		if err != nil {
			return err
		}
		host = proxy.Host
	} else if !strings.Contains(host, ".dkr.ecr") && !strings.Contains(host, ".dkr-ecr") {
		return fmt.Errorf("%s is not an ECR repository; pass one with --image-repository", u.Repository)
	}
	// The tag keeps lifecycle rules for untagged images away.
	tag, err := name.NewTag(host + "/" + repository + ":skiff-" + u.Blob.Digest.String())
	if err != nil {
		return fmt.Errorf("%w; check --image-repository", err)
	}
	image, err := tarball.ImageFromPath(u.Blob.File, nil)
	if err != nil {
		return err
	}
	auth := authn.FromConfig(authn.AuthConfig{Auth: aws.ToString(grant.AuthorizationToken)})
	if err := remote.Write(tag, image, remote.WithContext(ctx), remote.WithAuth(auth)); err != nil {
		return fmt.Errorf("push to %s: %w; check that the repository exists", u.Repository, err)
	}
	return nil
}
