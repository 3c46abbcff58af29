package flow

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/lambda/types"

	"skiff/internal/archive"
	"skiff/internal/awsclient"
)

// longestUpdate bounds the wait for Lambda. A SnapStart version may take 15 minutes.
const longestUpdate = 20 * time.Minute

// A version is a function's $LATEST, or one of its published versions.
type version struct {
	*types.FunctionConfiguration
	image string // resolved to a digest
}

func (v version) busy() bool {
	return v.LastUpdateStatus == types.LastUpdateStatusInProgress || v.State == types.StatePending
}

// failure returns why the version's configuration is not what it runs.
func (v version) failure() error {
	switch {
	case v.LastUpdateStatus == types.LastUpdateStatusFailed:
		return fmt.Errorf("the update failed: %s; fix the cause and sync again", aws.ToString(v.LastUpdateStatusReason))
	case v.State == types.StateFailed:
		return fmt.Errorf("the function is in state Failed: %s; fix the cause and sync again", aws.ToString(v.StateReason))
	}
	return nil
}

// settled reports whether the version runs what it shows. A new hash shows
// while an update is in progress, and after it has failed.
func (v version) settled() bool { return !v.busy() && v.failure() == nil }

func (v version) holds(code archive.Digest) bool {
	hash := aws.ToString(v.CodeSha256)
	return hash == code.Base64() || hash == code.String() || strings.HasSuffix(v.image, "@sha256:"+code.String())
}

func (v version) layers() []string {
	arns := []string{}
	for _, layer := range v.Layers {
		arns = append(arns, aws.ToString(layer.Arn))
	}
	return arns
}

func (c *Cloud) getVersion(ctx context.Context, function, qualifier string) (version, error) {
	input := &lambda.GetFunctionInput{FunctionName: &function}
	if qualifier != "" {
		input.Qualifier = &qualifier
	}
	reply, err := c.lambda.GetFunction(ctx, input)
	if err != nil {
		return version{}, err
	}
	if reply.Configuration == nil {
		return version{}, fmt.Errorf("function %s came back with no configuration", function)
	}
	v := version{FunctionConfiguration: reply.Configuration}
	if reply.Code != nil {
		v.image = aws.ToString(reply.Code.ResolvedImageUri)
	}
	return v, nil
}

// function returns $LATEST as it was observed, or as the last step left it.
func (c *Cloud) function(ctx context.Context, name string) (version, error) {
	return once(c, "function "+name, func() (version, error) { return c.getVersion(ctx, name, "") })
}

func (c *Cloud) awaitVersion(ctx context.Context, function, qualifier string) (v version, err error) {
	err = awsclient.Poll(ctx, "Lambda to update "+function, longestUpdate, func() (bool, error) {
		v, err = c.getVersion(ctx, function, qualifier)
		return err == nil && !v.busy(), err
	})
	return v, err
}

// idleFunction returns $LATEST once no update is in progress.
func (c *Cloud) idleFunction(ctx context.Context, name string) (version, error) {
	v, err := c.function(ctx, name)
	if err == nil && v.busy() {
		return c.awaitVersion(ctx, name, "")
	}
	return v, err
}

// updateFunction makes one change to $LATEST and awaits it, unless done says
// that it is made already. The change must send the RevisionId that it is given.
func (c *Cloud) updateFunction(ctx context.Context, name string, done func(version) bool, change func(version) error) error {
	v, err := c.idleFunction(ctx, name)
	if err == nil && (!done(v) || !v.settled()) {
		// What it raced with may be its own first attempt, whose reply was lost.
		if err = change(v); err == nil || raced(err) {
			v, err = c.awaitVersion(ctx, name, "")
		}
	}
	if err != nil {
		return err
	}
	c.reads.Store("function "+name, func() (version, error) { return v, nil })
	if v.failure() == nil && !done(v) {
		return awsclient.ErrChanged
	}
	return v.failure()
}

// raced reports whether Lambda refused a change because another came first.
func raced(err error) bool {
	return awsclient.Is(err, "PreconditionFailedException", "ResourceConflictException")
}
