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

	"skiff/nested"
	"skiff/template"
)

// A layer is in sync when each of its users has a version with its hash
// attached. Its newest version means nothing, since stacks share layer names.
type layer struct {
	own      string // the hash of the stack's own version; "" if that was deleted
	attached map[*Target]attachment
}

type attachment struct {
	arn, hash string // "" if the user has no version of the layer
	settled   bool
}

func observeLayer(ctx context.Context, c *Cloud, _ *World, t *Target) (live, error) {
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
	for _, user := range t.users {
		reads.Go(func() error {
			latest, err := c.function(ctx, user.physical)
			if err != nil {
				return fmt.Errorf("its user %s: %s", user.path, err.Error()) // not wrapped: the layer is not what is gone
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
	v := verdict{rewrite: l.own == ""}
	zip, arn := t.artifact.Blob, ""
	if l.own == zip.Digest.Base64() {
		arn = t.physical
	} else if where := p.escape(t); where != "" {
		v.deploy = "content changed, and " + where
		return v
	}
	var moves []Step
	for _, user := range t.users {
		attached := l.attached[user]
		if attached.hash == zip.Digest.Base64() {
			if arn = cmp.Or(arn, attached.arn); attached.settled {
				continue
			}
		}
		// If the list cannot be computed, neither can whether the user is one.
		wanted, err := user.scope.Evaluate(user.Properties.Get("Layers"))
		place := slices.IndexFunc(wanted.Elements(), func(n *template.Node) bool { return n.Text == t.physical })
		if place < 0 && (err == nil || attached.arn == "") {
			continue
		}
		move := user.step("layer "+t.path+" changed", "attach layer "+t.path, func(ctx context.Context, c *Cloud) (string, error) {
			return "layer " + t.ID + " attached", c.attach(ctx, user.physical, arn, max(place, 0))
		})
		move.after = []string{t.path}
		moves = append(moves, move)
	}
	if arn != "" {
		v.steps = moves
		return v
	}
	input, err := layerSettings(t)
	switch {
	case len(moves) == 0:
		v.deploy = "content changed, and no function uses it"
	case err != nil:
		v.deploy = "content changed, and " + err.Error()
	default:
		publish := t.step("content changed", "publish", func(ctx context.Context, c *Cloud) (_ string, err error) {
			content := input.Content
			if content.ZipFile, content.S3Bucket, content.S3Key, err = c.stage(ctx, t.path, zip); err != nil {
				return "", err
			}
			reply, err := c.lambda.PublishLayerVersion(ctx, input)
			if err != nil {
				return "", err
			}
			arn = aws.ToString(reply.LayerVersionArn)
			c.layerHashes.Store(arn, zip.Digest.Base64())
			return fmt.Sprintf("version %d published", reply.Version), nil
		})
		publish.Uses = &zip
		v.steps = append([]Step{publish}, moves...)
	}
	return v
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

// escape says where a layer's ARN goes that no flow can follow, if it does.
func (w *World) escape(t *Target) string {
	for s := range w.Root.All() {
		if s.Template == nil {
			continue
		}
		uses := func(n *template.Node) bool { return slices.Contains(s.Sources(w.Lookup, n), t.path) }
		for _, field := range s.Template.Root.Get("Resources").Entries() {
			r, _ := s.Template.Resource(field.Key)
			rest := cmp.Or(r.Properties, field.Value)
			if r.Type == serverlessFunction || r.Type == lambdaFunction {
				rest = rest.With(nil, "Layers")
			} else if child := s.Child(r.ID); child != nil && child.Template != nil {
				rest = rest.With(nil, "Parameters")
			}
			if uses(rest) {
				return nested.Join(s.Path, r.ID) + " holds its ARN"
			}
		}
		for _, output := range s.Template.Root.Get("Outputs").Entries() {
			if output.Value.Get("Export") != nil && uses(output.Value) {
				return "output " + nested.Join(s.Path, output.Key) + " exports its ARN"
			}
		}
	}
	if slices.Contains(w.Root.Sources(w.Lookup, w.Direct), t.path) {
		return "a direct resource holds its ARN"
	}
	return ""
}
