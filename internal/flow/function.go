package flow

import (
	"bytes"
	"cmp"
	"context"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/lambda/types"

	"skiff/internal/archive"
	"skiff/internal/artifact"
	"skiff/internal/project"
	"skiff/template"
)

const codeKind = "Function"

// A function is in sync when its code has the artifact's hash, and runs.
type function struct{ version }

func (f function) revision() string { return aws.ToString(f.CodeSha256) }

func observeFunction(ctx context.Context, c *Cloud, _ *World, t *Target) (live, error) {
	if t.artifact == nil && inlineCode(t.Properties) == nil {
		return nil, nil
	}
	latest, err := c.function(ctx, t.physical)
	return function{latest}, err
}

func (f function) diff(p *Plan, t *Target) verdict {
	if t.artifact != nil {
		return f.diffCode(p, t, t.artifact.Blob, t.artifact.Content == template.Image)
	}
	v, settled := inline(p, t, f, inlineCode(t.Properties), inlineCode(t.old))
	text, ok := computeCode(t, t.Properties)
	if settled || !ok {
		return v
	}
	zip, err := inlineZip(string(f.Runtime), text)
	if err != nil {
		return verdict{err: err}
	}
	return f.diffCode(p, t, zip, false)
}

func (f function) diffCode(p *Plan, t *Target, code artifact.Blob, isImage bool) verdict {
	what := "code changed"
	switch published := t.Properties.Get("PublishToLatestPublished"); {
	case f.holds(code.Digest) && f.settled():
		return verdict{}
	case f.holds(code.Digest):
		what = "its last update has not succeeded"
	case isImage != (f.PackageType == types.PackageTypeImage):
		return verdict{deploy: "its package type changed"}
	case published != nil && published.Text != "false":
		return verdict{deploy: "code changed, and only a deploy publishes $LATEST.PUBLISHED", rewrite: true}
	}
	step := t.step(what, "update code", func(ctx context.Context, c *Cloud) (string, error) {
		return "code updated", c.pushCode(ctx, t, code)
	})
	step.Uses = &code
	return verdict{steps: []Step{step}, notes: p.pinned(t, "AWS::Lambda::Version")}
}

func inlineCode(properties *template.Node) *template.Node {
	return cmp.Or(properties.Get("InlineCode"), properties.Get("Code", "ZipFile"))
}

// computeCode returns inline code, if it is known and may be pushed.
func computeCode(t *Target, properties *template.Node) (string, bool) {
	text, err := t.scope.Text(inlineCode(properties))
	// CloudFormation adds this module to inline code that uses it.
	needsModule := strings.Contains(text, "cfnresponse") || strings.Contains(text, "cfn-response")
	return text, err == nil && text != "" && !needsModule && t.Properties.Get("AutoPublishAlias") == nil
}

func codeSwappable(t *Target) bool {
	_, oldOK := computeCode(t, t.old)
	_, newOK := computeCode(t, t.Properties)
	return oldOK && newOK || !rewritten(inlineCode(t.old), inlineCode(t.Properties))
}

// inlineZip packs code as CloudFormation does.
func inlineZip(runtime, code string) (artifact.Blob, error) {
	name := "index.js"
	if strings.HasPrefix(runtime, "python") {
		name = "index.py"
	}
	var zip bytes.Buffer
	err := archive.Write(context.Background(), &zip, []archive.Entry{archive.Literal(name, []byte(code))}) // in memory, so it never waits
	return artifact.NewBlob(zip.Bytes()), err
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
