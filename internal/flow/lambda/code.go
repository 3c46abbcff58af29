package lambda

import (
	"context"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/lambda/types"

	"skiff/internal/artifact"
	"skiff/internal/blob"
	"skiff/internal/flow"
	"skiff/internal/state"
	"skiff/template"
)

const codeFlow = "Function"

// Code is the flow of a function's code, wherever the template has that.
func (c *Client) Code() flow.Flow {
	hot := []string{"Code.ZipFile", architectures}
	claims := flow.Claims{Name: codeFlow, Type: functionType, Code: []string{"Code"}, Hot: hot}
	return flow.Flow{Claims: claims, Observe: c.observeCode}
}

func (c *Client) observeCode(ctx context.Context, reads *flow.Reads, t flow.Target) (flow.Live, error) {
	f := c.function(reads, t)
	latest, err := f.latest(ctx)
	if err != nil {
		return nil, err
	}
	live := code{f, latest}
	switch local, isLocal := t.Artifacts["Code"]; {
	case isLocal:
		return localCode{live, shrinksFirst(t, latest, local)}, nil
	case t.Wanted.Get("Code", "ZipFile") != nil:
		return inlineCode{live}, nil
	}
	return live.observeRemote(ctx, t)
}

// A code is a function's $LATEST, as far as its code goes.
type code struct {
	function
	version
}

// Revision implements flow.Live.
func (c code) Revision() string { return c.hash() }

// localCode is in sync when the function has the artifact's hash, and runs.
type localCode struct {
	code
	shrinksFirst bool
}

// Diff implements flow.Live.
func (c localCode) Diff(t flow.Target) flow.Verdict {
	local := t.Artifacts["Code"]
	if (local.Content == template.Image) != (c.PackageType == types.PackageTypeImage) {
		return flow.Deploy("its package type changed")
	}
	v := c.diff(t, local.Blob)
	if local.Unsigned != nil && v.Outcome == flow.NeedsPush {
		return flow.Deploy("code changed, and it is to be signed").Rotating()
	}
	for i := range v.Steps {
		v.Steps[i].Sends = local.Artifact
	}
	if c.shrinksFirst {
		v.Prepare = v.Steps
	}
	return v
}

// diff returns the verdict that puts a zip or an image in the function.
func (c code) diff(t flow.Target, wanted blob.Blob) flow.Verdict {
	return c.diffWith(t, holding(wanted), c.sending(t, wanted))
}

func holding(code blob.Blob) func(version) bool {
	return func(v version) bool { return v.holds(code.Digest) }
}

// A sender puts code where Lambda can get it, and names it in a call's input.
type sender func(context.Context, version, *lambda.UpdateFunctionCodeInput) error

func (c code) diffWith(t flow.Target, hasCode func(version) bool, send sender) flow.Verdict {
	what, did := "code changed", "code updated"
	if hasCode(c.version) && lacksArchitecture(t, c.version) {
		what, did = architectures+" changed", architectures+" updated"
	}
	holds := func(v version) bool { return hasCode(v) && !lacksArchitecture(t, v) }
	isSwapping := t.Swap && t.Edited(architectures)
	publishes := t.Wanted.Get("PublishToLatestPublished")
	switch {
	case isSwapping && (architecture(t.Wanted) == "" || architecture(t.Deployed) == ""):
		return flow.Deploy(architectures + " cannot be computed")
	case holds(c.version) && c.settled():
		v := flow.InSync()
		v.Repair = settleArchitecture(t)
		return v
	case holds(c.version):
		what = "its last update has not succeeded"
	case publishes != nil && publishes.Text != "false" && c.CapacityProviderConfig == nil:
		return flow.Deploy("code changed, and only a deploy publishes $LATEST.PUBLISHED").Rotating()
	}
	step := t.Step(what, "update code", func(ctx context.Context, _ flow.Save) (string, error) {
		return did, c.push(ctx, t, holds, send)
	})
	step.Guarded = true
	step.Swaps = isSwapping
	if t.Deployed != nil && t.Edited(architectures) {
		step.Intent = state.Mark([]string{architectures}, nil)
	}
	for _, layer := range t.Layers {
		step.After = append(step.After, layer.Path)
	}
	return flow.Push(step).Remembering(settleArchitecture(t)).Noting(flow.StaleVersionNotes(t, "AWS::Lambda::Version")...)
}

func (f function) push(ctx context.Context, t flow.Target, holds func(version) bool, send sender) error {
	return f.update(ctx, holds, func(v version) error {
		// Each of these goes back to its default unless it is sent again.
		input := &lambda.UpdateFunctionCodeInput{
			FunctionName:    &f.name,
			RevisionId:      v.RevisionId,
			Architectures:   v.Architectures,
			SourceKMSKeyArn: v.location.SourceKMSKeyArn,
		}
		isGiven := t.Wanted.Get(architectures) != nil || followsArchitecture(t)
		if built := architecture(t.Wanted); built != "" && isGiven {
			input.Architectures = []types.Architecture{built}
		}
		if err := send(ctx, v, input); err != nil {
			return err
		}
		_, err := f.api.UpdateFunctionCode(ctx, input)
		return err
	})
}

// sending returns the sender of a zip or an image that is at hand.
func (c *Client) sending(t flow.Target, code blob.Blob) sender {
	return func(ctx context.Context, v version, input *lambda.UpdateFunctionCodeInput) error {
		if v.PackageType == types.PackageTypeImage {
			repository := c.repositories.For(t.Path, aws.ToString(v.location.ResolvedImageUri))
			input.ImageUri = aws.String(artifact.ImageURI(repository, code.Digest))
			return c.store.Send(ctx, "", artifact.Upload{Resource: t.Path, Blob: code, Repository: repository})
		}
		zip, err := c.stage(ctx, t, code)
		input.ZipFile = zip.bytes
		input.S3Bucket = zip.bucket
		input.S3Key = zip.key
		return err
	}
}

// tooLarge reports whether Lambda refused a change because code and layers together pass its limit.
func tooLarge(err error) bool {
	return err != nil && strings.Contains(err.Error(), "exceeds the maximum allowed size")
}
