package artifact

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ecr"
	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"skiff/internal/blob"
	"skiff/telemetry"
)

// ImageURI names an image by its digest, since Lambda resolves a tag only once.
func ImageURI(repository string, digest blob.Digest) string {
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

// A registry is ECR, after a login.
type registry struct {
	host       string
	isEmulator bool
	options    []remote.Option
}

func (s *Store) login(ctx context.Context) (registry, error) {
	client := ecr.NewFromConfig(s.cfg)
	reply, err := client.GetAuthorizationToken(ctx, &ecr.GetAuthorizationTokenInput{})
	if err != nil {
		return registry{}, err
	}
	if len(reply.AuthorizationData) == 0 {
		return registry{}, errors.New("ECR gave no authorization token; sync again")
	}
	grant := reply.AuthorizationData[0]
	proxy, err := url.Parse(aws.ToString(grant.ProxyEndpoint))
	if err != nil {
		return registry{}, err
	}
	auth := authn.FromConfig(authn.AuthConfig{Auth: aws.ToString(grant.AuthorizationToken)})
	transport := sdkTransport{client.Options().HTTPClient}
	options := []remote.Option{remote.WithContext(ctx), remote.WithAuth(auth), remote.WithTransport(transport)}
	return registry{proxy.Host, client.Options().BaseEndpoint != nil, options}, nil
}

func (r registry) write(tag name.Tag, content blob.Blob) error {
	image, err := tarball.ImageFromPath(content.File, nil)
	if err != nil {
		return err
	}
	if err := remote.Write(tag, image, r.options...); err != nil {
		return fmt.Errorf("push to %s: %w; check that the repository exists", tag.Repository, err)
	}
	return nil
}

func (s *Store) pushImage(ctx context.Context, u Upload) (err error) {
	end := s.events.Start(telemetry.Upload, u.Resource)
	defer func() { end("pushed to "+u.Repository, err) }()
	ctx, cancel := context.WithTimeout(ctx, time.Hour)
	defer cancel()
	r, err := s.login(ctx)
	if err != nil {
		return err
	}
	host, repository, _ := strings.Cut(u.Repository, "/")
	if r.isEmulator { // which serves its registry elsewhere
		host = r.host
	} else if !strings.Contains(host, ".dkr.ecr") && !strings.Contains(host, ".dkr-ecr") {
		return fmt.Errorf("%s is not an ECR repository; pass one with --image-repository", u.Repository)
	}
	// The tag keeps lifecycle rules for untagged images away.
	tag, err := name.NewTag(host + "/" + repository + ":skiff-" + u.Blob.Digest.String())
	if err != nil {
		return fmt.Errorf("%w; check --image-repository", err)
	}
	return r.write(tag, u.Blob)
}

// TagImage pushes an image as repository:tag in the account's registry. If that exists, it asks for no content.
func (s *Store) TagImage(ctx context.Context, resource, tagged string, content func() (blob.Blob, error)) error {
	ctx, cancel := context.WithTimeout(ctx, time.Hour)
	defer cancel()
	r, err := s.login(ctx)
	if err != nil {
		return err
	}
	tag, err := name.NewTag(r.host + "/" + tagged)
	if err != nil {
		return err
	}
	if _, err := remote.Head(tag, r.options...); err == nil {
		return nil
	}
	image, err := content()
	if err != nil {
		return err
	}
	end := s.events.Start(telemetry.Upload, resource)
	err = r.write(tag, image)
	end("pushed to "+tag.RepositoryStr(), err)
	return err
}

// An sdkTransport gives the registry client the SDK's trusted roots and its bounds on stalls.
type sdkTransport struct{ client aws.HTTPClient }

func (t sdkTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	return t.client.Do(request)
}
