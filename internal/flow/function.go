package flow

import (
	"context"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/lambda/types"

	"skiff/internal/artifact"
	"skiff/internal/project"
	"skiff/template"
)

// A function is in sync when its code has the artifact's hash, and runs.
type function struct{ version }

func observeFunction(ctx context.Context, c *Cloud, _ *World, t *Target) (live, error) {
	if t.artifact == nil {
		return nil, nil
	}
	latest, err := c.function(ctx, t.physical)
	return function{latest}, err
}

func (f function) diff(p *Plan, t *Target) verdict {
	code, what := t.artifact.Blob, "code changed"
	isImage := t.artifact.Content == template.Image
	switch {
	case f.holds(code.Digest) && f.settled():
		return verdict{}
	case f.holds(code.Digest):
		what = "its last update has not succeeded"
	case isImage != (f.PackageType == types.PackageTypeImage):
		return verdict{deploy: "its package type changed"}
	case t.Properties.Get("PublishToLatestPublished") != nil && t.Properties.Get("PublishToLatestPublished").Text != "false":
		return verdict{deploy: "code changed, and only a deploy publishes $LATEST.PUBLISHED", rewrite: true}
	}
	step := t.step(what, "update code", func(ctx context.Context, c *Cloud) (string, error) {
		return "code updated", c.pushCode(ctx, t, code)
	})
	step.Uses = &code
	v := verdict{steps: []Step{step}}
	for _, r := range t.stack.Template.Resources() {
		if r.Type == "AWS::Lambda::Version" && slices.Contains(t.stack.Sources(p.Lookup, r.Properties.Get("FunctionName")), t.path) {
			v.notes = append(v.notes, "version "+r.ID+", and any alias of it, stays on the old code; AutoPublishAlias would follow")
		}
	}
	return v
}

func (c *Cloud) pushCode(ctx context.Context, t *Target, code artifact.Blob) error {
	done := func(v version) bool { return v.holds(code.Digest) }
	return c.updateFunction(ctx, t.physical, done, func(v version) (err error) {
		// An omitted architecture is documented to mean x86_64.
		input := &lambda.UpdateFunctionCodeInput{FunctionName: &t.physical, RevisionId: v.RevisionId, Architectures: v.Architectures}
		if built, _ := t.scope.Evaluate(t.Properties.Get("Architectures")); built.Get("0") != nil {
			input.Architectures = []types.Architecture{types.Architecture(built.Get("0").Text)}
		}
		if v.PackageType == types.PackageTypeImage {
			repository := project.Repository(c.Repositories, t.path, v.image)
			input.ImageUri = aws.String(artifact.ImageURI(repository, code.Digest))
			err = c.Store.Send(ctx, "", artifact.Upload{Resource: t.path, Blob: code, Repository: repository})
		} else {
			input.ZipFile, input.S3Bucket, input.S3Key, err = c.stage(ctx, t.path, code)
		}
		if err == nil {
			_, err = c.lambda.UpdateFunctionCode(ctx, input)
		}
		return err
	})
}
