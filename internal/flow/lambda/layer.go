package lambda

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/lambda/types"
	"golang.org/x/sync/errgroup"

	"skiff/internal/flow"
	"skiff/internal/stack"
	"skiff/internal/state"
)

const layerFlow = "Layer"

// layerSettings has what a new version takes from the template, beside its content.
var layerSettings = []string{"Description", "LicenseInfo", "CompatibleRuntimes", "CompatibleArchitectures"}

// Layer is the flow that publishes a layer's content. Attach then gives it to the layer's users.
func (c *Client) Layer() flow.Flow {
	return flow.Flow{
		Claims: flow.Claims{Name: layerFlow, Type: layerType, Code: []string{"Content"}},
		Observe: func(ctx context.Context, reads *flow.Reads, t flow.Target) (flow.Live, error) {
			if _, isLocal := t.Artifacts["Content"]; !isLocal {
				return nil, nil
			}
			return c.observeLayer(ctx, reads, t)
		},
	}
}

// A layer is in sync when a version that the stack or its functions have holds
// its content. The newest version means nothing, since stacks share layer names.
type layer struct {
	*Client
	reads *flow.Reads
	// versions has the stack's own, then each user's, then the one that was last published.
	versions []layerVersion
}

type layerVersion struct {
	arn  string
	hash string // "" if it was deleted
}

func (c *Client) observeLayer(ctx context.Context, reads *flow.Reads, t flow.Target) (layer, error) {
	return flow.Once(reads, t.Resource, func() (layer, error) {
		l := layer{Client: c, reads: reads, versions: make([]layerVersion, len(t.Users)+2)}
		var group errgroup.Group
		read := func(i int, arn string) (err error) {
			l.versions[i].arn = arn
			l.versions[i].hash, err = c.layerHash(ctx, reads, arn)
			return err
		}
		group.Go(func() error { return read(0, t.PhysicalID) })
		for i, user := range t.Users {
			group.Go(func() error {
				latest, err := c.function(reads, t.Target(user)).latest(ctx)
				if flow.IsGone(err) {
					return fmt.Errorf("its user %s is gone", user.Path)
				} else if err != nil {
					return err
				}
				if at := indexOfLayer(latest.layers(), t.PhysicalID); at >= 0 {
					return read(1+i, latest.layers()[at])
				}
				return nil
			})
		}
		last := t.Entry.Receipt
		if last.Source == t.Artifacts["Content"].Blob.Digest && sameLayer(last.Revision, t.PhysicalID) {
			group.Go(func() error { return read(len(t.Users)+1, last.Revision) })
		}
		return l, group.Wait()
	})
}

type hashKey string

func (c *Client) layerHash(ctx context.Context, reads *flow.Reads, arn string) (string, error) {
	if hash, ok := c.layerHashes.Load(arn); ok {
		return hash.(string), nil
	}
	return flow.Once(reads, hashKey(arn), func() (string, error) {
		reply, err := c.api.GetLayerVersionByArn(ctx, &lambda.GetLayerVersionByArnInput{Arn: &arn})
		if flow.IsGone(err) {
			return "", nil
		} else if err != nil || reply.Content == nil {
			return "", err
		}
		hash := aws.ToString(reply.Content.CodeSha256)
		c.layerHashes.Store(arn, hash)
		return hash, nil
	})
}

// Revision implements flow.Live.
func (l layer) Revision() string { return fmt.Sprint(l.versions) }

// holding returns the first of the versions that has a hash, or "".
func (l layer) holding(hash string) string {
	if i := slices.IndexFunc(l.versions, func(v layerVersion) bool { return v.hash == hash }); i >= 0 {
		return l.versions[i].arn
	}
	return ""
}

// Diff implements flow.Live.
func (l layer) Diff(t flow.Target) flow.Verdict {
	v := l.diff(t)
	if l.versions[0].hash == "" {
		return v.Rotating()
	}
	return v
}

func (l layer) diff(t flow.Target) flow.Verdict {
	hash := t.Artifacts["Content"].Blob.Digest.Base64()
	if l.versions[0].hash == hash {
		return flow.InSync()
	}
	if where := untrackedUse(t, ""); where != "" {
		return flow.Deploy("content changed, and " + where)
	}
	if hidden := hiddenFunction(t.Tree); hidden != "" {
		return flow.Deploy("content changed, and " + hidden + ", which a transform made, may use it")
	}
	if l.holding(hash) != "" {
		return flow.InSync()
	}
	if t.Artifacts["Content"].Unsigned != nil {
		return flow.Deploy("content changed, and it is to be signed")
	}
	if len(t.Users) == 0 {
		return flow.Deploy("content changed, and no function uses it")
	}
	for _, name := range layerSettings {
		if !stack.Known(t.Wanted.Get(name)) {
			return flow.Deploy("content changed, and its " + name + " cannot be computed")
		}
	}
	step := t.Step("content changed", "publish", func(ctx context.Context, save flow.Save) (string, error) {
		return l.publish(ctx, t, save)
	})
	step.Sends = t.Artifacts["Content"].Artifact
	return flow.Push(step)
}

// A publishedKey is the path of a layer, under which a round's reads have the ARN that it published.
type publishedKey string

func (l layer) publish(ctx context.Context, t flow.Target, save flow.Save) (string, error) {
	content := t.Artifacts["Content"].Blob
	zip, err := l.stage(ctx, t, content)
	if err != nil {
		return "", err
	}
	input := &lambda.PublishLayerVersionInput{
		LayerName: aws.String(unversioned(t.PhysicalID)),
		Content:   &types.LayerVersionContentInput{ZipFile: zip.bytes, S3Bucket: zip.bucket, S3Key: zip.key},
	}
	if err := flow.Decode(flow.Pick(t.Wanted, layerSettings...), input); err != nil {
		return "", err
	}
	reply, err := l.api.PublishLayerVersion(ctx, input)
	if err != nil {
		return "", err
	}
	arn := aws.ToString(reply.LayerVersionArn)
	l.layerHashes.Store(arn, content.Digest.Base64())
	flow.Replace(l.reads, publishedKey(t.Path), arn)
	// So that if attaching it fails, the next try does not publish it again.
	receipt := state.Receipt{Source: content.Digest, Revision: arn}
	return fmt.Sprintf("version %d published", reply.Version), save(receipt.Save)
}

func unversioned(arn string) string { return arn[:max(strings.LastIndex(arn, ":"), 0)] }

func sameLayer(a, b string) bool { return unversioned(a) == unversioned(b) }

func indexOfLayer(arns []string, anyVersion string) int {
	return slices.IndexFunc(arns, func(arn string) bool { return sameLayer(arn, anyVersion) })
}
