// Package appsync has the flows for GraphQL schemas, resolvers and functions.
// Their text is a setting where the template holds it, and code where a file does.
package appsync

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/service/appsync"

	"skiff/internal/flow"
	"skiff/internal/state"
	"skiff/template"
)

// inFile ends the name of the property that has a text in a file.
const inFile = "S3Location"

type client struct{ api func() *appsync.Client }

func newClient(cfg aws.Config) client {
	waitsItsTurn := func(o *appsync.Options) { // an API takes one change at a time
		o.Retryer = retry.AddWithErrorCodes(o.Retryer, "ConcurrentModificationException")
	}
	return client{flow.Lazy(appsync.NewFromConfig, cfg, waitsItsTurn)}
}

// A Part is one of the types that make up an API.
type Part struct {
	name, resourceType string
	stage              flow.Stage
	// texts has the properties that may be in files, and settings the other hot ones, with their defaults.
	texts    []string
	settings map[string]string

	// isAddressable reports whether the calls can name the resource.
	isAddressable func(flow.Target) bool
	read          func(context.Context, flow.Target) (*template.Node, error)
	write         func(ctx context.Context, t flow.Target, changes flow.Settings) error
	// holds reports whether what was read has a text, and may return an edit that keeps the proof.
	holds func(t flow.Target, live *template.Node, name, text string) (bool, state.Edit)
}

// Settings is the flow that swaps what the template itself holds.
func (p Part) Settings() flow.Flow {
	hot := append(slices.Sorted(maps.Keys(p.settings)), p.texts...)
	swaps := flow.Swapper{
		Claims:  flow.Claims{Name: p.name, Type: p.resourceType, Hot: hot},
		Flatten: p.flatten,
		Read:    p.readSettings,
		Apply: func(ctx context.Context, t flow.Target, _, changes flow.Settings) error {
			return p.write(ctx, t, changes)
		},
		Stage:       func(string, *template.Node, *template.Node) flow.Stage { return p.stage },
		IsOwn:       flow.Always,
		ReadsRecord: true,
	}.Flow()
	observe := swaps.Observe
	swaps.Observe = func(ctx context.Context, reads *flow.Reads, t flow.Target) (flow.Live, error) {
		if !p.isAddressable(t) || len(p.flatten(t.Wanted)) == 0 {
			return nil, nil
		}
		return observe(ctx, reads, t)
	}
	return swaps
}

func (p Part) flatten(properties *template.Node) flow.Settings {
	all := flow.Settings{}
	for _, name := range append(slices.Collect(maps.Keys(p.settings)), p.texts...) {
		value := cmp.Or(properties.Get(name), template.NewString(p.settings[name]))
		if value = flow.Compact(flow.Text(value)); value != nil {
			all[name] = value
		}
	}
	return all
}

func (p Part) readSettings(ctx context.Context, t flow.Target) (flow.Settings, error) {
	live, err := p.read(ctx, t)
	if err != nil {
		return nil, err
	}
	all := p.flatten(live)
	for _, name := range p.texts {
		for _, side := range []*template.Node{t.Deployed, t.Wanted} {
			if holds, _ := p.holds(t, live, name, side.Get(name).Scalar()); holds {
				all[name] = p.flatten(side)[name]
			}
		}
		if t.Deployed.Get(name+inFile) != nil || t.Wanted.Get(name+inFile) != nil {
			delete(all, name)
		}
	}
	return all, nil
}
