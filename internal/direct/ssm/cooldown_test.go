package ssm

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"

	"skiff/internal/direct"
	"skiff/telemetry"
	"skiff/template"
)

// A fakeSSM accepts every call in memory, and notes when a parameter is put.
type fakeSSM struct{ putAt time.Time }

func (f *fakeSSM) Do(request *http.Request) (*http.Response, error) {
	if request.Header.Get("X-Amz-Target") == "AmazonSSM.PutParameter" {
		f.putAt = time.Now()
	}
	body := strings.NewReader(`{"Version": 1, "Parameter": {"Version": 1}}`)
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(body)}, nil
}

// clientAfterDelete returns a client that has just deleted the parameter /old.
func clientAfterDelete(t *testing.T, api *fakeSSM, endpoint *string, events *telemetry.Stream) direct.Client {
	t.Helper()
	client := newClient(aws.Config{Region: "us-east-1", BaseEndpoint: endpoint, HTTPClient: api}, events)
	if err := client.Delete(t.Context(), &direct.Instance{ID: "/old"}, ""); err != nil {
		t.Fatal(err)
	}
	return client
}

func named(name string) *template.Node {
	return template.NewMap().With(template.NewString(name), "Name").With(template.NewString("x"), "Value")
}

func TestCreateWaitsAfterDelete(t *testing.T) {
	tests := map[string]struct {
		endpoint *string
		name     string
		wait     time.Duration
		notices  int
	}{
		"the same name":     {name: "/old", wait: 30 * time.Second, notices: 1},
		"another name":      {name: "/new"},
		"a custom endpoint": {name: "/old", endpoint: new("http://127.0.0.1:1")},
	}
	for title, test := range tests {
		t.Run(title, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				notices := 0
				events := telemetry.NewStream(func(telemetry.Event) { notices++ })
				api := &fakeSSM{}
				client := clientAfterDelete(t, api, test.endpoint, events)
				deletedAt := time.Now()

				if _, err := client.Create(t.Context(), named(test.name), ""); err != nil {
					t.Fatal(err)
				}
				if wait := api.putAt.Sub(deletedAt); wait != test.wait || notices != test.notices {
					t.Errorf("waited %s with %d notices, want %s with %d", wait, notices, test.wait, test.notices)
				}
			})
		})
	}
}

func TestRetryOfStoppedCreateWaitsOnlyForTheRest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		api := &fakeSSM{}
		client := clientAfterDelete(t, api, nil, nil)
		deletedAt := time.Now()

		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
		defer cancel()
		_, err := client.Create(ctx, named("/old"), "")
		if waited := time.Since(deletedAt); !errors.Is(err, context.DeadlineExceeded) || waited != 10*time.Second {
			t.Fatalf("got %v after %s, want the deadline's error after 10s", err, waited)
		}

		if _, err := client.Create(t.Context(), named("/old"), ""); err != nil {
			t.Fatal(err)
		}
		if wait := api.putAt.Sub(deletedAt); wait != 30*time.Second {
			t.Errorf("put it %s after the delete, want 30s", wait)
		}
	})
}
