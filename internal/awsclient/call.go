package awsclient

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/smithy-go/logging"
	"github.com/aws/smithy-go/middleware"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"skiff/telemetry"
)

// Instrument gives a configuration skiff's retries and errors, and reports each call.
func Instrument(cfg aws.Config, events *telemetry.Stream) aws.Config {
	cfg.Logger = logging.Nop{}
	cfg.Retryer = newRetryer
	report := middleware.InitializeMiddlewareFunc("skiff.report", func(
		ctx context.Context, in middleware.InitializeInput, next middleware.InitializeHandler,
	) (middleware.InitializeOutput, middleware.Metadata, error) {
		action := Action(middleware.GetServiceID(ctx), middleware.GetOperationName(ctx))
		end := events.Start(telemetry.Call, action)
		out, metadata, err := next.HandleInitialize(ctx, in)
		end(code(err), nil) // only the code: a message may echo a secret
		return out, metadata, explain(action, err)
	})
	cfg.APIOptions = append(slices.Clip(cfg.APIOptions), func(stack *middleware.Stack) error {
		return stack.Initialize.Add(report, middleware.After)
	})
	return cfg
}

// KeepHost is for a client with an endpoint of the user's. For a few calls the
// SDK would put a word such as "sync-" before the host, which only AWS answers to.
func KeepHost(stack *middleware.Stack) error {
	return stack.Initialize.Add(middleware.InitializeMiddlewareFunc("skiff.host", func(
		ctx context.Context, in middleware.InitializeInput, next middleware.InitializeHandler,
	) (middleware.InitializeOutput, middleware.Metadata, error) {
		return next.HandleInitialize(smithyhttp.DisableEndpointHostPrefix(ctx, true), in)
	}), middleware.Before)
}

// newRetryer tries longer than the SDK's three attempts, and has no quota of retries.
func newRetryer() aws.Retryer {
	conflict := retry.RetryableErrorCode{ // API Gateway's answer to two changes at once
		Codes: map[string]struct{}{"ConflictException": {}},
	}
	return retry.NewStandard(func(o *retry.StandardOptions) {
		o.MaxAttempts = 10
		o.RateLimiter = ratelimit.None
		o.Retryables = append(o.Retryables, conflict)
		o.Backoff = retry.BackoffDelayerFunc(backoff)
	})
}

func backoff(attempt int, err error) (time.Duration, error) {
	if _, stalled := errors.AsType[stallError](err); stalled && attempt >= maxStalledAttempts {
		return 0, err
	}
	half := min(25*time.Millisecond<<min(attempt, 10), 3*time.Second)
	return half + rand.N(half), nil
}

// Action returns the IAM action that allows an operation of an SDK service.
func Action(service, operation string) string {
	prefix := strings.ToLower(strings.ReplaceAll(service, " ", "-"))
	switch service {
	case "SFN":
		prefix = "states"
	case "Secrets Manager":
		prefix = "secretsmanager"
	case "EventBridge":
		prefix = "events"
	case "CloudWatch Logs":
		prefix = "logs"
	case "API Gateway", "ApiGatewayV2":
		return "apigateway:" + gatewayMethod(operation)
	}
	switch operation {
	case "HeadObject":
		operation = "GetObject"
	case "CreateMultipartUpload", "UploadPart", "CompleteMultipartUpload":
		operation = "PutObject"
	case "DeleteObjects":
		operation = "DeleteObject"
	case "ListObjectsV2", "HeadBucket":
		operation = "ListBucket"
	case "GetLayerVersionByArn":
		operation = "GetLayerVersion"
	case "Invoke":
		operation = "InvokeFunction"
	}
	return prefix + ":" + operation
}

// gatewayMethod returns an operation's HTTP method, by which IAM allows it in API Gateway.
func gatewayMethod(operation string) string {
	methods := map[string]string{"Get": "GET", "Put": "PUT", "Reimport": "PUT", "Create": "POST", "Update": "PATCH"}
	for verb, method := range methods {
		if strings.HasPrefix(operation, verb) {
			return method
		}
	}
	return "DELETE"
}
