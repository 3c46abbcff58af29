package lambda

import (
	"context"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/lambda/types"

	"skiff/internal/flow"
)

const latestPublished = "$LATEST.PUBLISHED"

// Published is the flow of a function on Managed Instances, where an
// unqualified invoke runs $LATEST.PUBLISHED, and so a push alone is not live.
func (c *Client) Published() flow.Flow {
	claims := flow.Claims{Name: "Version", Type: functionType, FollowsLayers: true}
	return flow.Flow{Claims: claims, Observe: c.observePublished}
}

// published is in sync when it has the wanted code and the settings of $LATEST.
type published struct {
	function
	current, served version // the second has no configuration if there is none
}

type publishedVersionKey string

func (c *Client) observePublished(ctx context.Context, reads *flow.Reads, t flow.Target) (flow.Live, error) {
	f := c.function(reads, t)
	latest, err := f.latest(ctx)
	if err != nil || latest.CapacityProviderConfig == nil {
		return nil, err
	}
	get := func() (version, error) { return f.get(ctx, latestPublished) }
	served, err := flow.Once(reads, publishedVersionKey(f.name), get)
	if flow.IsGone(err) {
		err = nil
	}
	return published{f, latest, served}, err
}

// Revision implements flow.Live.
func (p published) Revision() string {
	if p.served.FunctionConfiguration == nil {
		return ""
	}
	return p.served.hash() + p.served.fingerprint()
}

// Diff implements flow.Live.
func (p published) Diff(t flow.Target) flow.Verdict {
	if p.served.FunctionConfiguration != nil && !p.isBehind(t, p.served, p.current) {
		return flow.InSync()
	}
	if strings.EqualFold(t.Wanted.Get("PublishToLatestPublished").Scalar(), "false") {
		return flow.InSync().Noting("an unqualified invoke does not run this code, as PublishToLatestPublished is false")
	}
	if isBeingDeployed(t) {
		return flow.Wait(deployMayPublish)
	}
	return flow.Push(t.Step(latestPublished+" has to follow", "publish", p.follow))
}

func (p published) follow(ctx context.Context, _ flow.Save) (string, error) {
	_, err := p.publish(ctx, lambda.PublishVersionInput{PublishTo: types.FunctionVersionLatestPublishedLatestPublished})
	return latestPublished + " updated", err
}
