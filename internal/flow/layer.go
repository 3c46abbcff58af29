package flow

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/lambda/types"
	"golang.org/x/sync/errgroup"

	"skiff/template"
)

// A layer is in sync when each of its users has a version with its hash
// attached. Its newest version means nothing, since stacks share layer names.
type layer struct {
	own      string // the hash of the stack's own version; "" if that was deleted
	attached map[*Target]attachment
	spare    attachment // the version that was last published, attached or not
}

type attachment struct {
	arn, hash string // "" if the user has no version of the layer
	settled   bool
}

func observeLayer(ctx context.Context, c *Cloud, w *World, t *Target) (live, error) {
	if t.artifact == nil {
		return nil, nil
	}
	l := layer{attached: map[*Target]attachment{}}
	var mu sync.Mutex
	var reads errgroup.Group
	reads.Go(func() (err error) {
		l.own, err = c.layerHash(ctx, t.physical)
		return err
	})
	if tie := w.Record.Ties[t.path]; tie.Source == t.artifact.Blob.Digest && unversioned(tie.Revision) == unversioned(t.physical) {
		reads.Go(func() (err error) {
			l.spare.arn = tie.Revision
			l.spare.hash, err = c.layerHash(ctx, tie.Revision)
			return err
		})
	}
	for _, user := range t.users {
		reads.Go(func() error {
			latest, err := c.function(ctx, user.physical)
			if isGone(err) {
				return fmt.Errorf("its user %s is gone", user.path)
			} else if err != nil {
				return err
			}
			found := attachment{settled: latest.settled()}
			if i := indexOfLayer(latest.layers(), t.physical); i >= 0 {
				found.arn = latest.layers()[i]
				found.hash, err = c.layerHash(ctx, found.arn)
			}
			mu.Lock()
			defer mu.Unlock()
			l.attached[user] = found
			return err
		})
	}
	err := reads.Wait()
	return l, err
}

func (c *Cloud) layerHash(ctx context.Context, arn string) (string, error) {
	if hash, ok := c.layerHashes.Load(arn); ok {
		return hash.(string), nil
	}
	return once(c, "layer "+arn, func() (string, error) {
		reply, err := c.lambda.GetLayerVersionByArn(ctx, &lambda.GetLayerVersionByArnInput{Arn: &arn})
		if isGone(err) {
			return "", nil
		} else if err != nil || reply.Content == nil {
			return "", err
		}
		c.layerHashes.Store(arn, aws.ToString(reply.Content.CodeSha256))
		return aws.ToString(reply.Content.CodeSha256), nil
	})
}

func unversioned(arn string) string { return arn[:max(strings.LastIndex(arn, ":"), 0)] }

func indexOfLayer(arns []string, anyVersion string) int {
	return slices.IndexFunc(arns, func(arn string) bool { return unversioned(arn) == unversioned(anyVersion) })
}

func (l layer) diff(p *Plan, t *Target) verdict {
	v, zip := verdict{rewrite: l.own == ""}, t.artifact.Blob
	if l.own != zip.Digest.Base64() {
		if where := p.escape(t, ""); where != "" {
			v.deploy = "content changed, and " + where
		} else if hidden := p.hiddenFunction(); hidden != "" {
			v.deploy = "content changed, and " + hidden + ", which a transform made, may use it"
		}
	}
	// arn is the version with the wanted content. If there is none, publishing sets it.
	arn := new(l.holding(t, zip.Digest.Base64()))
	var moves []Step
	for _, user := range t.users {
		attached := l.attached[user]
		place, wanted := placeOf(user, t.physical)
		if attached.hash == zip.Digest.Base64() && attached.settled || !wanted && (place >= 0 || attached.arn == "") {
			continue
		}
		move := user.step("layer "+t.path+" changed", "attach layer "+t.path, func(ctx context.Context, c *Cloud) (string, error) {
			return "layer " + t.ID + " attached", c.attach(ctx, user.physical, *arn, max(place, 0))
		})
		move.after = []string{t.path}
		moves = append(moves, move)
	}
	switch input, err := layerSettings(t); {
	case v.deploy != "":
	case *arn != "":
		v.steps = moves
	case len(moves) == 0:
		v.deploy = "content changed, and no function uses it"
	case err != nil:
		v.deploy = "content changed, and " + err.Error()
	default:
		v.steps = append([]Step{publishStep(t, input, arn)}, moves...)
	}
	return v
}

// holding returns a version that has a hash, the stack's own if it can be, or "".
func (l layer) holding(t *Target, hash string) string {
	versions := []attachment{{arn: t.physical, hash: l.own}}
	for _, user := range t.users {
		versions = append(versions, l.attached[user])
	}
	for _, version := range append(versions, l.spare) {
		if version.hash == hash {
			return version.arn
		}
	}
	return ""
}

// placeOf returns where the template puts a layer in a function's list. If it
// is not found there, place is -1 when part of the list could not be computed.
func placeOf(user *Target, arn string) (place int, found bool) {
	list, err := user.scope.Choose(user.Properties.Get("Layers"))
	if !list.Is(template.List) && err == nil {
		list, err = user.scope.Evaluate(list)
	}
	for _, item := range list.Elements() {
		value, itemErr := user.scope.Evaluate(item)
		if value.Scalar() == arn {
			return place, true
		}
		if err = cmp.Or(err, itemErr); value != nil || itemErr != nil {
			place++
		}
	}
	if err != nil {
		return -1, false
	}
	return place, false
}

func publishStep(t *Target, input *lambda.PublishLayerVersionInput, published *string) Step {
	zip := t.artifact.Blob
	step := t.step("content changed", "publish", func(ctx context.Context, c *Cloud) (_ string, err error) {
		content := input.Content
		if content.ZipFile, content.S3Bucket, content.S3Key, err = c.stage(ctx, t.path, zip); err != nil {
			return "", err
		}
		reply, err := c.lambda.PublishLayerVersion(ctx, input)
		if err != nil {
			return "", err
		}
		*published = aws.ToString(reply.LayerVersionArn)
		c.layerHashes.Store(*published, zip.Digest.Base64())
		// So that if attaching it fails, the next try does not publish it again.
		return fmt.Sprintf("version %d published", reply.Version), c.State.Update(ctx, t.tie(zip.Digest, *published))
	})
	step.Uses = &zip
	return step
}

func layerSettings(t *Target) (*lambda.PublishLayerVersionInput, error) {
	settings, err := t.scope.Evaluate(t.Properties.With(nil, "LayerName").With(nil, "RetentionPolicy"))
	input := &lambda.PublishLayerVersionInput{LayerName: aws.String(unversioned(t.physical)), Content: &types.LayerVersionContentInput{}}
	if description := settings.Get("Description"); description != nil {
		input.Description = &description.Text
	}
	if license := settings.Get("LicenseInfo"); license != nil {
		input.LicenseInfo = &license.Text
	}
	for _, runtime := range settings.Get("CompatibleRuntimes").Elements() {
		input.CompatibleRuntimes = append(input.CompatibleRuntimes, types.Runtime(runtime.Text))
	}
	for _, architecture := range settings.Get("CompatibleArchitectures").Elements() {
		input.CompatibleArchitectures = append(input.CompatibleArchitectures, types.Architecture(architecture.Text))
	}
	return input, err
}

// attach puts a version of a layer in the place of the one that a function has.
func (c *Cloud) attach(ctx context.Context, function, arn string, place int) error {
	done := func(v version) bool { return slices.Contains(v.layers(), arn) }
	return c.updateFunction(ctx, function, done, func(v version) error {
		layers := v.layers()
		if i := indexOfLayer(layers, arn); i >= 0 {
			layers[i] = arn
		} else {
			layers = slices.Insert(layers, min(place, len(layers)), arn)
		}
		_, err := c.lambda.UpdateFunctionConfiguration(ctx, &lambda.UpdateFunctionConfigurationInput{FunctionName: &function, RevisionId: v.RevisionId, Layers: layers})
		return err
	})
}
