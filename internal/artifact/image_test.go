package artifact_test

import (
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-containerregistry/pkg/crane"
	"github.com/google/go-containerregistry/pkg/registry"

	"skiff/internal/artifact"
	"skiff/internal/awsclient"
	"skiff/internal/blob"
)

func TestAPushTrustsTheCABundle(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	var pushed atomic.Bool
	images := registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-Amz-Target") != "" {
			const grant = `{"authorizationData": [{"authorizationToken": "QVdTOnRlc3Q=", "proxyEndpoint": "https://%s"}]}`
			fmt.Fprintf(w, grant, r.Host)
			return
		}
		if r.Method == http.MethodPut && strings.Contains(r.URL.Path, "/manifests/") {
			pushed.Store(true)
		}
		images.ServeHTTP(w, r)
	}))
	defer server.Close()

	dir := t.TempDir()
	bundle := filepath.Join(dir, "ca.pem")
	must(os.WriteFile(bundle, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o644))
	for name, value := range map[string]string{
		"AWS_CA_BUNDLE":               bundle,
		"AWS_ENDPOINT_URL":            server.URL,
		"AWS_ENDPOINT_URL_ECR":        server.URL,
		"AWS_ACCESS_KEY_ID":           "test",
		"AWS_SECRET_ACCESS_KEY":       "test",
		"AWS_PROFILE":                 "",
		"AWS_CONFIG_FILE":             filepath.Join(dir, "none"),
		"AWS_SHARED_CREDENTIALS_FILE": filepath.Join(dir, "none"),
		"AWS_EC2_METADATA_DISABLED":   "true",
	} {
		t.Setenv(name, value)
	}
	cfg, err := awsclient.Load(t.Context(), awsclient.Options{Region: "us-east-1"})
	must(err)

	image, err := crane.Image(map[string][]byte{"app": []byte("code")})
	must(err)
	file := filepath.Join(dir, "image.tar")
	must(crane.Save(image, "app:latest", file))
	must(artifact.NewStore(cfg, nil).Send(t.Context(), "", artifact.Upload{
		Blob:       blob.Blob{Digest: blob.Sum([]byte("image")), File: file},
		Repository: "123456789012.dkr.ecr.us-east-1.amazonaws.com/app",
	}))
	if !pushed.Load() {
		t.Error("the registry got no manifest")
	}
}
