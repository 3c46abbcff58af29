package lambda

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/service/lambda"

	"skiff/internal/flow"
	"skiff/template"
)

const reserved = "ReservedConcurrentExecutions"

// Concurrency is the flow that swaps a function's reserved concurrency.
func (c *Client) Concurrency() flow.Flow {
	claims := flow.Claims{Name: "Concurrency", Type: functionType, Hot: []string{reserved}}
	swaps := c.swapping(claims, func(f function, latest version, _ flow.Target) flow.Swap {
		swapper := flow.Swapper{Flatten: flattenConcurrency, Apply: f.applyConcurrency, IsOwn: flow.Always}
		return flow.Swap{Swapper: swapper, Live: flattenConcurrency(flow.Encode(latest.concurrency))}
	})
	return c.unlisted(swaps)
}

func flattenConcurrency(properties *template.Node) flow.Settings {
	return flow.Pick(properties, reserved)
}

func (f function) applyConcurrency(ctx context.Context, _ flow.Target, _, changes flow.Settings) error {
	if changes[reserved] == nil {
		_, err := f.api.DeleteFunctionConcurrency(ctx, &lambda.DeleteFunctionConcurrencyInput{FunctionName: &f.name})
		return err
	}
	input := &lambda.PutFunctionConcurrencyInput{FunctionName: &f.name}
	if err := flow.Decode(changes, input); err != nil {
		return err
	}
	_, err := f.api.PutFunctionConcurrency(ctx, input)
	return err
}
