package sandbox

import (
	"encoding/base64"
	"net/http"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ecr"
	"github.com/aws/aws-sdk-go-v2/service/ecr/schemas"
	"github.com/aws/aws-sdk-go-v2/service/ecr/types"
)

func registryService(endpoint string) service {
	return newService(rpcJSON, on(schemas.GetAuthorizationToken, func(*region, *ecr.GetAuthorizationTokenInput) (*ecr.GetAuthorizationTokenOutput, error) {
		return &ecr.GetAuthorizationTokenOutput{AuthorizationData: []types.AuthorizationData{{
			AuthorizationToken: new(base64.StdEncoding.EncodeToString([]byte("AWS:sandbox"))),
			ExpiresAt:          new(time.Now().Add(12 * time.Hour)),
			ProxyEndpoint:      &endpoint,
		}}}, nil
	}))
}

// serveRegistry serves images, which last only as long as the process. Its
// calls go by the names of the IAM actions that they need.
func (c *Cloud) serveRegistry(w http.ResponseWriter, req *http.Request) {
	path := strings.TrimPrefix(req.URL.Path, "/v2/")
	repository, _, manifest := strings.Cut(path, "/manifests/")
	repository, _, _ = strings.Cut(repository, "/blobs/")
	call := Call{Target: repository, Bytes: int(max(req.ContentLength, 0)), Write: true}
	switch {
	case path == "": // a client's greeting
		c.registry.ServeHTTP(w, req)
		return
	case req.Method == http.MethodHead && !manifest:
		call.Action, call.Write = "ecr:BatchCheckLayerAvailability", false
	case req.Method == http.MethodHead || req.Method == http.MethodGet:
		call.Action, call.Write = "ecr:BatchGetImage", false
	case manifest:
		call.Action = "ecr:PutImage"
	case req.Method == http.MethodPost:
		call.Action = "ecr:InitiateLayerUpload"
	case req.Method == http.MethodPatch:
		call.Action = "ecr:UploadLayerPart"
	default:
		call.Action = "ecr:CompleteLayerUpload"
	}
	c.carryOut(w, call, restJSON, func(w http.ResponseWriter) error {
		c.registry.ServeHTTP(w, req)
		return nil
	})
}
