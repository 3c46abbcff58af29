package lambda

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/service/lambda"

	"skiff/internal/flow"
	"skiff/template"
)

// Tags is the flow that swaps a function's tags.
func (c *Client) Tags() flow.Flow {
	claims := flow.Claims{Name: "Tags", Type: functionType, Hot: []string{"Tags"}}
	swaps := c.swapping(claims, func(f function, latest version, t flow.Target) flow.Swap {
		swapper := flow.Swapper{Flatten: flattenTags, Apply: f.applyTags}
		return flow.Swap{Swapper: swapper, Live: liveTags(t, latest)}
	})
	return c.unlisted(swaps)
}

func flattenTags(properties *template.Node) flow.Settings {
	all := flow.Settings{}
	all.AddTags(properties.Get("Tags"))
	if tags := properties.Get("SAM.Tags"); tags != nil { // which only SAM can expand
		all["Tags"] = flow.Unknown(tags)
	}
	return all
}

// liveTags leaves out the tags that no template names. Many tools add their
// own, so one is worth a warning only if a lost record may have had it as swapped.
func liveTags(t flow.Target, latest version) flow.Settings {
	if latest.tagsError != nil {
		return flow.Settings{"Tags": flow.Unknown(flow.Encode(latest.tagsError))}
	}
	live := t.LiveTags(latest.tags)
	if t.Tree.Record.Incomplete {
		return live
	}
	return live.Only(t.Named(flattenTags)...)
}

func (f function) applyTags(ctx context.Context, t flow.Target, _, changes flow.Settings) error {
	latest, err := f.idle(ctx)
	if err != nil {
		return err
	}
	set, removed := t.TagChanges(changes)
	if len(removed) > 0 {
		_, err = f.api.UntagResource(ctx, &lambda.UntagResourceInput{Resource: latest.FunctionArn, TagKeys: removed})
	}
	if err == nil && len(set) > 0 {
		_, err = f.api.TagResource(ctx, &lambda.TagResourceInput{Resource: latest.FunctionArn, Tags: set})
	}
	return err
}
