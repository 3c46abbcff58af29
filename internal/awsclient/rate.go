package awsclient

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awsmiddleware "github.com/aws/aws-sdk-go-v2/aws/middleware"
	"github.com/aws/smithy-go/middleware"
	"golang.org/x/time/rate"
)

// throttleMemory is how long CloudFormation stays limited after it throttled a call.
const throttleMemory = 10 * time.Second

// A limiter holds a call back until its turn.
type limiter interface {
	Wait(context.Context) error
}

// A throttleLimiter limits calls only for a while after one was throttled.
//
// The SDK's adaptive retry mode would not do: once throttled, it allows twice
// the recent rate for good, and the recent rate of an idle watch is next to nothing.
type throttleLimiter struct {
	limit     *rate.Limiter
	throttled atomic.Pointer[time.Time] // when that last happened
}

func (l *throttleLimiter) Wait(ctx context.Context) error {
	last := l.throttled.Load()
	if last == nil || time.Since(*last) > throttleMemory {
		return nil
	}
	return l.limit.Wait(ctx)
}

// newLimits returns the rates that AWS publishes for one region. CloudFormation
// publishes none, so it is limited only when it throttles.
func newLimits() map[string]limiter {
	gateway := rate.NewLimiter(10, 40)
	return map[string]limiter{
		"CloudFormation":               &throttleLimiter{limit: rate.NewLimiter(5, 5)},
		"Lambda.GetFunction":           rate.NewLimiter(100, 100),
		"Lambda.Invoke":                rate.NewLimiter(rate.Inf, 0),
		"Lambda":                       rate.NewLimiter(15, 15),
		"API Gateway.CreateDeployment": rate.NewLimiter(rate.Every(5100*time.Millisecond), 1),
		"API Gateway.PutRestApi":       rate.NewLimiter(1, 1),
		"API Gateway":                  gateway,
		"ApiGatewayV2":                 gateway,
		"SFN.UpdateStateMachine":       rate.NewLimiter(1, 100),
	}
}

// withRateLimits holds each attempt to its rate. Copies of the result share the limits of each region.
func withRateLimits(cfg aws.Config) aws.Config {
	var mu sync.Mutex
	regions := map[string]map[string]limiter{}
	limitsIn := func(region string) map[string]limiter {
		mu.Lock()
		defer mu.Unlock()
		if regions[region] == nil {
			regions[region] = newLimits()
		}
		return regions[region]
	}
	wait := middleware.FinalizeMiddlewareFunc("skiff.rate", func(
		ctx context.Context, in middleware.FinalizeInput, next middleware.FinalizeHandler,
	) (middleware.FinalizeOutput, middleware.Metadata, error) {
		limits := limitsIn(awsmiddleware.GetRegion(ctx))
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
		stacks, waitsForThrottle := limit.(*throttleLimiter)
		if waitsForThrottle && Is(err, "Throttling", "ThrottlingException", "TooManyRequestsException") {
			stacks.throttled.Store(new(time.Now()))
		}
		return out, metadata, err
	})
	cfg.APIOptions = append(slices.Clip(cfg.APIOptions), func(stack *middleware.Stack) error {
		return stack.Finalize.Insert(wait, "Retry", middleware.After)
	})
	return cfg
}
