package flow

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/lambda/types"
	"golang.org/x/sync/errgroup"
)

// An alias is an AutoPublishAlias. It is in sync when its version has the code
// and settings of $LATEST, and no step is about to change those.
type alias struct {
	*lambda.GetAliasOutput
	latest, served version
}

func observeAlias(ctx context.Context, c *Cloud, _ *World, t *Target) (live, error) {
	name, err := t.scope.Text(t.Properties.Get("AutoPublishAlias"))
	if name == "" {
		return nil, err
	}
	return once(c, "alias "+t.physical+":"+name, func() (live, error) {
		var a alias
		var reads errgroup.Group
		reads.Go(func() (err error) {
			a.latest, err = c.function(ctx, t.physical)
			return err
		})
		reads.Go(func() (err error) {
			if a.GetAliasOutput, err = c.lambda.GetAlias(ctx, &lambda.GetAliasInput{FunctionName: &t.physical, Name: &name}); err == nil {
				a.served, err = c.getVersion(ctx, t.physical, aws.ToString(a.FunctionVersion))
			}
			return err
		})
		err := reads.Wait()
		if isGone(err) && t.old.Get("AutoPublishAlias") == nil { // the next deploy adds it
			return nil, nil
		}
		return a, err
	})
}

func (a alias) diff(p *Plan, t *Target) verdict {
	var v verdict
	behind := p.stepped[t.path] || a.served.fingerprint() != a.latest.fingerprint() || !a.served.settled()
	if canary := a.canary(t); canary != "" {
		// Only a new code location makes SAM publish a version for CodeDeploy to shift to.
		if v.rewrite = behind || len(drift(t, a.latest)) > 0; behind {
			v.deploy = fmt.Sprintf("alias %s has to move, and %s", aws.ToString(a.Name), canary)
		}
		if v.rewrite {
			return v
		}
	} else if behind {
		v.steps = []Step{t.step("alias "+aws.ToString(a.Name)+" has to move", "move alias "+aws.ToString(a.Name), func(ctx context.Context, c *Cloud) (string, error) {
			return a.move(ctx, c, t.physical)
		})}
	}
	// CloudFormation fails a new Version that equals the newest one.
	if t.artifact != nil {
		v.keep = func(ctx context.Context, c *Cloud) (bool, error) {
			newest, err := c.newestVersion(ctx, t.physical)
			return err == nil && newest.holds(t.artifact.Blob.Digest), err
		}
	}
	return v
}

// canary says why the alias must not be moved at once, if it must not.
func (a alias) canary(t *Target) string {
	if a.RoutingConfig != nil && len(a.RoutingConfig.AdditionalVersionWeights) > 0 {
		return "it is shifting traffic"
	}
	preference, err := t.scope.Choose(t.Properties.Get("DeploymentPreference"))
	enabled, _ := t.scope.Text(preference.Get("Enabled"))
	if err != nil || preference != nil && preference.Get("Ref").Scalar() != "AWS::NoValue" && enabled != "false" && enabled != "False" {
		return "its DeploymentPreference leaves that to CodeDeploy"
	}
	return ""
}

func (a alias) move(ctx context.Context, c *Cloud, function string) (string, error) {
	latest, err := c.idleFunction(ctx, function)
	if err != nil {
		return "", err
	}
	if err := latest.failure(); err != nil {
		return "", err
	}
	published, err := c.lambda.PublishVersion(ctx, &lambda.PublishVersionInput{FunctionName: &function, CodeSha256: latest.CodeSha256, RevisionId: latest.RevisionId})
	if err != nil {
		return "", raced(err)
	}
	ready, err := c.awaitVersion(ctx, function, aws.ToString(published.Version)) // SnapStart takes a snapshot first
	if err != nil {
		return "", err
	}
	if err := ready.failure(); err != nil {
		return "", err
	}
	_, err = c.lambda.UpdateAlias(ctx, &lambda.UpdateAliasInput{FunctionName: &function, Name: a.Name, FunctionVersion: published.Version, RevisionId: a.RevisionId})
	return fmt.Sprintf("alias %s moved to version %s", aws.ToString(a.Name), aws.ToString(published.Version)), raced(err)
}

func (c *Cloud) newestVersion(ctx context.Context, function string) (version, error) {
	newest, highest := version{FunctionConfiguration: &types.FunctionConfiguration{}}, 0
	for pages := lambda.NewListVersionsByFunctionPaginator(c.lambda, &lambda.ListVersionsByFunctionInput{FunctionName: &function}); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return newest, err
		}
		for _, config := range page.Versions {
			if number, _ := strconv.Atoi(aws.ToString(config.Version)); number > highest {
				newest.FunctionConfiguration, highest = &config, number
			}
		}
	}
	return newest, nil
}

// fingerprint covers what a version freezes, but for its description, which is its own.
func (v version) fingerprint() string {
	frozen := types.FunctionConfiguration{
		CodeSha256: v.CodeSha256, Runtime: v.Runtime, Handler: v.Handler, Role: v.Role, Timeout: v.Timeout, MemorySize: v.MemorySize,
		Architectures: v.Architectures, EphemeralStorage: v.EphemeralStorage, DeadLetterConfig: v.DeadLetterConfig, KMSKeyArn: v.KMSKeyArn,
		TracingConfig: v.TracingConfig, FileSystemConfigs: v.FileSystemConfigs, LoggingConfig: v.LoggingConfig,
		ImageConfigResponse: v.ImageConfigResponse, DurableConfig: v.DurableConfig,
	}
	var network []string
	if v.VpcConfig != nil {
		network = slices.Sorted(slices.Values(slices.Concat(v.VpcConfig.SubnetIds, v.VpcConfig.SecurityGroupIds)))
	}
	snapStart := v.SnapStart != nil && v.SnapStart.ApplyOn == types.SnapStartApplyOnPublishedVersions
	text, _ := json.Marshal(frozen) // plain data always encodes
	return fmt.Sprintf("%s %q %q %q %t", text, v.variables(), v.layers(), network, snapStart)
}
