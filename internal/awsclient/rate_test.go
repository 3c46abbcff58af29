package awsclient

import (
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	smithyhttp "github.com/aws/smithy-go/transport/http"
)

func reply(status int, body string) *http.Response {
	return &http.Response{StatusCode: status, Header: http.Header{}, Body: io.NopCloser(strings.NewReader(body))}
}

const noStacks = "<DescribeStacksResponse><DescribeStacksResult></DescribeStacksResult></DescribeStacksResponse>"

func TestCloudFormationRecoversFromAThrottle(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		throttle := false
		cloud := smithyhttp.ClientDoFunc(func(*http.Request) (*http.Response, error) {
			if throttle {
				throttle = false
				return reply(400, "<ErrorResponse><Error><Code>Throttling</Code></Error></ErrorResponse>"), nil
			}
			return reply(200, noStacks), nil
		})
		cfg := aws.Config{Region: "us-east-1", BaseEndpoint: new("http://127.0.0.1:1"), HTTPClient: cloud}
		client := cloudformation.NewFromConfig(withRateLimits(Instrument(cfg, nil)))
		thirtyCalls := func() time.Duration {
			start := time.Now()
			for range 30 {
				if _, err := client.DescribeStacks(t.Context(), nil); err != nil {
					t.Fatal(err)
				}
			}
			return time.Since(start)
		}

		if took := thirtyCalls(); took != 0 {
			t.Errorf("before a throttle, calls waited %v", took)
		}
		throttle = true
		if took := thirtyCalls(); took < 5*time.Second {
			t.Errorf("after a throttle, 30 calls took %v; want 5 a second", took)
		}
		<-time.After(throttleMemory)
		if took := thirtyCalls(); took != 0 {
			t.Errorf("long after a throttle, calls waited %v", took)
		}
	})
}
