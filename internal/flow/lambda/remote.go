package lambda

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/lambda"

	"skiff/internal/blob"
	"skiff/internal/flow"
	"skiff/internal/stack"
	"skiff/internal/state"
	"skiff/nested"
)

// observeRemote observes code that the template names in S3 or ECR. Local code
// may have been pushed over it, and CloudFormation would not put it back.
func (c code) observeRemote(ctx context.Context, t flow.Target) (flow.Live, error) {
	location := t.Wanted.Get("Code")
	if t.Edited("Code") || !stack.Known(location) || t.Opaque {
		return nil, nil
	}
	if uri := location.Get("ImageUri").Scalar(); uri != "" {
		return remoteImage{c, uri}, nil
	}
	object, ok := stack.Object(location)
	if !ok {
		return nil, nil
	}
	zip := remoteZip{code: c, object: object}
	etag, err := flow.Once(c.reads, etagKey(object), func() (string, error) { return c.store.ETag(ctx, object) })
	if err != nil {
		return nil, flow.Optional(err)
	}
	zip.receipt = state.Receipt{Source: blob.Sum([]byte(location.String() + etag)), Revision: c.hash()}
	if zip.receipt != t.Entry.Receipt && t.Tree.HasRecord() {
		sum := func() (blob.Digest, error) { return c.store.Sum(ctx, object) }
		zip.digest, err = flow.Once(c.reads, digestKey(object), sum)
	}
	return zip, flow.Optional(err)
}

type (
	etagKey   nested.Object
	digestKey nested.Object
)

// A remoteZip is in sync when the function has the object's hash. A receipt spares reading the object again.
type remoteZip struct {
	code
	object  nested.Object
	receipt state.Receipt
	digest  blob.Digest // zero if the receipt is on record
}

// Diff implements flow.Live.
func (z remoteZip) Diff(t flow.Target) flow.Verdict {
	holds := func(v version) bool {
		if z.digest.IsZero() {
			return v.hash() == z.receipt.Revision
		}
		return v.holds(z.digest)
	}
	v := z.diffWith(t, holds, func(_ context.Context, _ version, input *lambda.UpdateFunctionCodeInput) error {
		input.S3Bucket = &z.object.Bucket
		input.S3Key = &z.object.Key
		if z.object.Version != "" {
			input.S3ObjectVersion = &z.object.Version
		}
		return nil
	})
	if v.Outcome == flow.IsInSync {
		return v.Remembering(z.receipt.Save)
	}
	if v.Outcome == flow.NeedsPush && !z.digest.IsZero() {
		return v.Remembering(state.Receipt{Source: z.receipt.Source, Revision: z.digest.Base64()}.Save)
	}
	return v
}

// A remoteImage is in sync when the function was last given the template's URI.
type remoteImage struct {
	code
	uri string
}

// Diff implements flow.Live.
func (i remoteImage) Diff(t flow.Target) flow.Verdict {
	holds := func(v version) bool { return aws.ToString(v.location.ImageUri) == i.uri }
	return i.diffWith(t, holds, func(_ context.Context, _ version, input *lambda.UpdateFunctionCodeInput) error {
		input.ImageUri = &i.uri
		return nil
	})
}
