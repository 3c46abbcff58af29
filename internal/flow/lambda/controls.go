package lambda

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/service/lambda"

	"skiff/internal/flow"
	"skiff/template"
)

// A control is a function's setting that GetFunction does not show. To look for
// a lost swap of one would take a call for every function, at 15 a second. So a
// control is swapped only where the deployed template has it, and a first one deploys.

const (
	recursiveLoop     = "RecursiveLoop"
	runtimeManagement = "RuntimeManagementConfig"
)

var controlDefaults = flow.Literal(`{
	"RecursiveLoop": "Terminate", "RuntimeManagementConfig": {"UpdateRuntimeOn": "Auto"}
}`)

type control struct {
	property string
	// versioned says that each version has its own, which a swap of $LATEST's does not reach.
	versioned bool
	get       func(ctx context.Context, function *string) (*template.Node, error)
	put       func(ctx context.Context, function *string, value *template.Node) error
}

// Recursion is the flow that swaps a function's RecursiveLoop.
func (c *Client) Recursion() flow.Flow {
	return c.controlling("Recursion", control{property: recursiveLoop, get: c.getRecursion, put: c.putRecursion})
}

// RuntimeUpdates is the flow that swaps a function's RuntimeManagementConfig.
func (c *Client) RuntimeUpdates() flow.Flow {
	updates := control{property: runtimeManagement, versioned: true, get: c.getUpdates, put: c.putUpdates}
	return c.controlling("RuntimeUpdates", updates)
}

func (c *Client) controlling(name string, setting control) flow.Flow {
	claims := flow.Claims{Name: name, Type: functionType, Hot: []string{setting.property}}
	observe := func(ctx context.Context, reads *flow.Reads, t flow.Target) (flow.Live, error) {
		if !setting.maySwap(t) && !t.Marked(setting.property) {
			return nil, nil
		}
		apply := func(ctx context.Context, _ flow.Target, _, changes flow.Settings) error {
			return setting.apply(ctx, c.function(reads, t), changes[setting.property])
		}
		swapper := flow.Swapper{Claims: claims, Flatten: setting.flatten, Read: setting.read, Apply: apply}
		return swapper.Flow().Observe(ctx, reads, t)
	}
	return flow.Flow{Claims: claims, Observe: observe}
}

func (s control) maySwap(t flow.Target) bool {
	if s.versioned && t.Wanted.Get("AutoPublishAlias") != nil {
		return false
	}
	return t.Deployed.Get(s.property) != nil
}

func (s control) flatten(properties *template.Node) flow.Settings {
	all := controlDefaults().Only(s.property).With(flow.Pick(properties, s.property))
	mode := all[s.property].Get("UpdateRuntimeOn").Scalar()
	if mode == "Auto" || mode == "FunctionUpdate" { // in which Lambda keeps no ARN
		all[s.property] = all[s.property].With(nil, "RuntimeVersionArn")
	}
	return all
}

func (s control) read(ctx context.Context, t flow.Target) (flow.Settings, error) {
	value, err := s.get(ctx, &t.PhysicalID)
	return s.flatten(template.NewMap().With(value, s.property)), err
}

// apply takes its turn like any update of the function.
func (s control) apply(ctx context.Context, f function, value *template.Node) error {
	var accepted bool
	return f.update(ctx, func(version) bool { return accepted }, func(version) error {
		err := s.put(ctx, &f.name, value)
		accepted = err == nil
		return err
	})
}

func (c *Client) getRecursion(ctx context.Context, function *string) (*template.Node, error) {
	reply, err := c.api.GetFunctionRecursionConfig(ctx, &lambda.GetFunctionRecursionConfigInput{FunctionName: function})
	return flow.Encode(reply).Get(recursiveLoop), err
}

func (c *Client) putRecursion(ctx context.Context, function *string, value *template.Node) error {
	input := &lambda.PutFunctionRecursionConfigInput{FunctionName: function}
	if err := flow.Decode(flow.Settings{recursiveLoop: value}, input); err != nil {
		return err
	}
	_, err := c.api.PutFunctionRecursionConfig(ctx, input)
	return err
}

func (c *Client) getUpdates(ctx context.Context, function *string) (*template.Node, error) {
	reply, err := c.api.GetRuntimeManagementConfig(ctx, &lambda.GetRuntimeManagementConfigInput{FunctionName: function})
	return flow.Encode(reply).With(nil, "FunctionArn"), err
}

func (c *Client) putUpdates(ctx context.Context, function *string, value *template.Node) error {
	input := &lambda.PutRuntimeManagementConfigInput{FunctionName: function}
	if err := flow.Decode(flow.Pick(value, "UpdateRuntimeOn", "RuntimeVersionArn"), input); err != nil {
		return err
	}
	_, err := c.api.PutRuntimeManagementConfig(ctx, input)
	return err
}
