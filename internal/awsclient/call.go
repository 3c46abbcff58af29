package awsclient

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/logging"
	"github.com/aws/smithy-go/middleware"

	"skiff/telemetry"
)

// Instrument gives a configuration skiff's retries and errors, and reports each call.
func Instrument(cfg aws.Config, events *telemetry.Stream) aws.Config {
	cfg.Logger = logging.Nop{}
	cfg.Retryer = func() aws.Retryer {
		return retry.NewStandard(func(o *retry.StandardOptions) {
			o.MaxAttempts, o.RateLimiter = 10, ratelimit.None
			// API Gateway's answer to two changes at once.
			o.Retryables = append(o.Retryables, retry.RetryableErrorCode{Codes: map[string]struct{}{"ConflictException": {}}})
			o.Backoff = retry.BackoffDelayerFunc(func(attempt int, _ error) (time.Duration, error) {
				half := min(25*time.Millisecond<<min(attempt, 10), 3*time.Second)
				return half + rand.N(half), nil
			})
		})
	}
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

// Action returns the IAM action that allows an operation of an SDK service.
func Action(service, operation string) string {
	prefix := strings.ToLower(strings.ReplaceAll(service, " ", "-"))
	switch service {
	case "SFN":
		prefix = "states"
	case "CloudWatch Logs":
		prefix = "logs"
	case "API Gateway", "ApiGatewayV2": // allowed by HTTP method
		for verb, method := range map[string]string{"Get": "GET", "Put": "PUT", "Reimport": "PUT", "Create": "POST", "Update": "PATCH"} {
			if strings.HasPrefix(operation, verb) {
				return "apigateway:" + method
			}
		}
		return "apigateway:DELETE"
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
	}
	return prefix + ":" + operation
}

// A refusal is AWS's own words and the next step, without the SDK's request details.
type refusal struct {
	text  string
	cause error
}

func (r refusal) Error() string { return r.text }
func (r refusal) Unwrap() error { return r.cause }

func explain(action string, err error) error {
	var reply smithy.APIError
	if !errors.As(err, &reply) {
		return err
	}
	text := fmt.Sprintf("%s: %s", reply.ErrorCode(), strings.TrimSuffix(reply.ErrorMessage(), "."))
	switch {
	case Denied(err):
		text += "; allow " + action + " for these credentials"
	case expired(err):
		text += `; renew the credentials, for example with "aws sso login"`
	}
	return refusal{text, err}
}

// code returns the error code in AWS's reply, or "".
func code(err error) string {
	var reply smithy.APIError
	if errors.As(err, &reply) {
		return reply.ErrorCode()
	}
	return ""
}

// Is reports whether AWS replied with one of the error codes.
func Is(err error, codes ...string) bool { return slices.Contains(codes, code(err)) }

// Denied reports whether IAM refused a call.
func Denied(err error) bool { return Is(err, "AccessDenied", "AccessDeniedException", "Forbidden") }

func expired(err error) bool {
	return Is(err, "ExpiredToken", "ExpiredTokenException", "InvalidClientTokenId", "UnrecognizedClientException", "InvalidAccessKeyId")
}

// Unreachable reports whether a call failed for want of a network or of
// credentials, so that any other would fail too.
func Unreachable(err error) bool {
	return expired(err) || errors.As(err, new(*smithy.OperationError)) && code(err) == ""
}
