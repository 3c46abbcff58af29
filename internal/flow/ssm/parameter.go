// Package ssm has the flow that swaps an SSM parameter of the stack.
package ssm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/aws/aws-sdk-go-v2/service/ssm/types"
	"golang.org/x/sync/errgroup"

	"skiff/internal/awsclient"
	"skiff/internal/flow"
	"skiff/internal/stack"
	"skiff/template"
)

type client struct{ api func() *ssm.Client }

// hot lacks Tier, since Advanced never returns to Standard.
func hot() []string { return []string{"Value", "Description", "AllowedPattern"} }

// Parameter is the flow that swaps a parameter's value, description and pattern.
func Parameter(cfg aws.Config) flow.Flow {
	c := client{flow.Lazy(ssm.NewFromConfig, cfg)}
	return flow.Swapper{
		Claims:  flow.Claims{Name: "Parameter", Type: "AWS::SSM::Parameter", Hot: hot()},
		Flatten: flatten,
		Read:    c.read,
		Apply:   c.apply,
	}.Flow()
}

func flatten(properties *template.Node) flow.Settings {
	all := flow.Settings{}
	for _, name := range hot() {
		all[name] = cmp.Or(flow.Text(properties.Get(name)), template.NewString(""))
	}
	if value := properties.Get("Value"); flow.MayBeRespelled(value) {
		all["Value"] = flow.Unknown(value)
	}
	return all
}

func (c client) read(ctx context.Context, t flow.Target) (flow.Settings, error) {
	var metadata *template.Node
	var describing errgroup.Group
	describing.Go(func() (err error) {
		metadata, err = c.describe(ctx, t.PhysicalID)
		return err
	})
	live, err := c.get(ctx, t.PhysicalID)
	if err := cmp.Or(err, describing.Wait()); err != nil {
		return nil, err
	}
	if live.Type == types.ParameterTypeSecureString {
		return nil, errors.New("it was made a SecureString by hand")
	}
	return flatten(metadata.With(template.NewString(aws.ToString(live.Value)), "Value")), nil
}

func (c client) get(ctx context.Context, name string) (*types.Parameter, error) {
	reply, err := c.api().GetParameter(ctx, &ssm.GetParameterInput{Name: &name})
	if err != nil || reply.Parameter == nil {
		return nil, cmp.Or(err, flow.ErrGone)
	}
	return reply.Parameter, nil
}

func (c client) describe(ctx context.Context, name string) (*template.Node, error) {
	named := []types.ParameterStringFilter{{Key: new("Name"), Option: new("Equals"), Values: []string{name}}}
	pages := ssm.NewDescribeParametersPaginator(c.api(), &ssm.DescribeParametersInput{ParameterFilters: named})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		if len(page.Parameters) > 0 {
			return flow.Encode(page.Parameters[0]), nil
		}
	}
	return nil, nil // it lags behind a new parameter
}

// apply sends no Type, without which SSM refuses to create a parameter.
func (c client) apply(ctx context.Context, t flow.Target, live, changes flow.Settings) error {
	if changes["AllowedPattern"].Scalar() != "" && !stack.Known(t.Wanted.Get("Value")) {
		return fmt.Errorf("SSM may quote a secret value that misses the pattern: %w", flow.ErrUnswappable)
	}
	all := live.With(changes)
	for _, name := range []string{"Tier", "DataType"} {
		if value := t.Deployed.Get(name); stack.Known(value) {
			all[name] = value
		}
	}
	input := &ssm.PutParameterInput{Name: &t.PhysicalID, Overwrite: new(true)}
	if err := flow.Decode(all, input); err != nil {
		return err
	}
	put, err := c.api().PutParameter(ctx, input)
	if err != nil {
		return err
	}
	// SSM checks some data types only after it has accepted the value.
	return awsclient.Poll(ctx, "SSM to accept the value", time.Minute, func() (bool, error) {
		now, err := c.get(ctx, t.PhysicalID)
		return err == nil && now.Version >= put.Version, err
	})
}
