package awsclient

import (
	"context"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/smithy-go/middleware"
	"golang.org/x/time/rate"
)

// withRateLimits holds each attempt to the rate that AWS publishes for it.
// CloudFormation publishes none, so it gets a limit once it has throttled a call.
func withRateLimits(cfg aws.Config) aws.Config {
	gateway := rate.NewLimiter(10, 40)
	limits := map[string]*rate.Limiter{
		"CloudFormation":               rate.NewLimiter(rate.Inf, 5),
		"Lambda.GetFunction":           rate.NewLimiter(100, 100),
		"Lambda":                       rate.NewLimiter(15, 15),
		"API Gateway.CreateDeployment": rate.NewLimiter(rate.Every(5100*time.Millisecond), 1),
		"API Gateway.PutRestApi":       rate.NewLimiter(1, 1),
		"API Gateway":                  gateway,
		"ApiGatewayV2":                 gateway,
		"SFN.UpdateStateMachine":       rate.NewLimiter(1, 100),
	}
	wait := middleware.FinalizeMiddlewareFunc("skiff.rate", func(
		ctx context.Context, in middleware.FinalizeInput, next middleware.FinalizeHandler,
	) (middleware.FinalizeOutput, middleware.Metadata, error) {
		service := middleware.GetServiceID(ctx)
		limit := limits[service+"."+middleware.GetOperationName(ctx)]
		if limit == nil {
			limit = limits[service]
		}
		if limit != nil {
			if err := limit.Wait(ctx); err != nil {
				return middleware.FinalizeOutput{}, middleware.Metadata{}, err
			}
		}
		out, metadata, err := next.HandleFinalize(ctx, in)
		if service == "CloudFormation" && Is(err, "Throttling", "ThrottlingException", "TooManyRequestsException") {
			limit.SetLimit(5)
		}
		return out, metadata, err
	})
	cfg.APIOptions = append(slices.Clip(cfg.APIOptions), func(stack *middleware.Stack) error {
		return stack.Finalize.Insert(wait, "Retry", middleware.After)
	})
	return cfg
}
