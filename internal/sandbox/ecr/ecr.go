// Package ecr is the sandbox's image registry. Images last only as long as the
// process.
package ecr

import (
	"encoding/base64"
	"io"
	"log"
	"net/http"
	"strings"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/service/ecr"
	"github.com/aws/aws-sdk-go-v2/service/ecr/schemas"
	"github.com/aws/aws-sdk-go-v2/service/ecr/types"
	"github.com/google/go-containerregistry/pkg/registry"

	"skiff/internal/sandbox/wire"
)

// Service returns the service's routes, which send clients to a registry at endpoint.
func Service(endpoint string) wire.Service {
	getToken := func(*wire.Region, *sdk.GetAuthorizationTokenInput) (*sdk.GetAuthorizationTokenOutput, error) {
		data := types.AuthorizationData{
			AuthorizationToken: new(base64.StdEncoding.EncodeToString([]byte("AWS:sandbox"))),
			ExpiresAt:          new(time.Now().Add(12 * time.Hour)),
			ProxyEndpoint:      &endpoint,
		}
		return &sdk.GetAuthorizationTokenOutput{AuthorizationData: []types.AuthorizationData{data}}, nil
	}
	return wire.Service{
		Name:     "ecr",
		Protocol: wire.RPCJSON,
		Router: wire.Operations{
			wire.On(schemas.GetAuthorizationToken, getToken),
			wire.On(schemas.DeleteRepository, deleteRepository),
		},
	}
}

// deleteRepository has nothing to do, since the registry takes any name.
func deleteRepository(*wire.Region, *sdk.DeleteRepositoryInput) (*wire.Empty, error) { return nil, nil }

// NewRegistry returns an empty registry.
func NewRegistry() http.Handler { return registry.New(registry.Logger(log.New(io.Discard, "", 0))) }

// RegistryOperation names a request to the registry after the IAM action that
// it needs. A client's first ping needs none.
func RegistryOperation(req *http.Request) (operation, repository string) {
	path := strings.TrimPrefix(req.URL.Path, "/v2/")
	repository, _, isManifest := strings.Cut(path, "/manifests/")
	repository, _, _ = strings.Cut(repository, "/blobs/")
	switch {
	case path == "":
		return "", ""
	case req.Method == http.MethodHead && !isManifest:
		return "BatchCheckLayerAvailability", repository
	case req.Method == http.MethodHead || req.Method == http.MethodGet:
		return "BatchGetImage", repository
	case isManifest:
		return "PutImage", repository
	case req.Method == http.MethodPost:
		return "InitiateLayerUpload", repository
	case req.Method == http.MethodPatch:
		return "UploadLayerPart", repository
	}
	return "CompleteLayerUpload", repository
}
