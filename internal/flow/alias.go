package flow

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"

	"skiff/internal/awsclient"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/lambda/types"
	"golang.org/x/sync/errgroup"
)

// An alias is an AutoPublishAlias. It is in sync when its version has the
// wanted code and the settings of $LATEST, and no step is about to change those.
type alias struct {
	*lambda.GetAliasOutput // nil if there is none
	latest, served         version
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
			if a.GetAliasOutput, err = c.lambda.GetAlias(ctx, &lambda.GetAliasInput{FunctionName: &t.physical, Name: &name}); isGone(err) {
				return nil
			} else if err == nil {
				a.served, err = c.getVersion(ctx, t.physical, aws.ToString(a.FunctionVersion))
			}
			return err
		})
		err := reads.Wait()
		return a, err
	})
}

func (a alias) diff(p *Plan, t *Target) verdict {
	v := verdict{keep: keepIfNewest(t, func(version) bool { return true })}
	if a.GetAliasOutput == nil {
		v.deploy = "its alias does not exist"
		return v
	}
	name := aws.ToString(a.Name)
	newSettings := slices.ContainsFunc(p.stepped[t.path], func(kind string) bool { return kind != codeKind })
	newCode := aws.ToString(a.served.CodeSha256) != aws.ToString(a.latest.CodeSha256) || len(p.stepped[t.path]) > 0
	if t.artifact != nil && t.selected {
		newCode = !a.served.holds(t.artifact.Blob.Digest)
	}
	// What someone set on $LATEST by hand is no reason to publish it.
	byHand := len(drift(t, a.latest)) > 0 && len(drift(t, a.served)) == 0 && slices.Equal(a.served.layers(), a.latest.layers())
	behind := newCode || newSettings || !a.served.settled() || a.served.fingerprint() != a.latest.fingerprint() && !byHand

	why := a.canary(t)
	if where := p.escape(t, "Version"); where != "" {
		why = where
	}
	if why == "" {
		if behind {
			v.steps = []Step{t.step("alias "+name+" has to move", "move alias "+name, func(ctx context.Context, c *Cloud) (string, error) {
				return a.move(ctx, c, t.physical)
			})}
		}
		return v
	}
	switch {
	case behind && p.Before != nil:
		v.deploy = "no new version reached alias " + name + "; move it by hand if one has this code already, or edit the code"
	case behind:
		v.deploy = fmt.Sprintf("alias %s has to move, and %s", name, why)
	case a.weighted():
		v.notes = []string{"alias " + name + " sends part of its traffic to another version"}
	}
	// Only a new code location makes SAM publish a version, and that version must differ from the newest.
	newSettings = newSettings || len(drift(t, a.served)) > 0 || slices.ContainsFunc(versioned, func(property string) bool {
		return rewritten(t.old.Get(property), t.Properties.Get(property))
	})
	v.rewrite = behind || newSettings
	v.keep = keepIfNewest(t, func(newest version) bool { return !newSettings && newest.fingerprint() == a.latest.fingerprint() })
	return v
}

// versioned has the properties that a version freezes, but for those that drift compares by value.
var versioned = []string{
	"Architectures", "DeadLetterQueue", "DurableConfig", "EphemeralStorage", "FileSystemConfigs", "ImageConfig",
	"KmsKeyArn", "Layers", "LoggingConfig", "Role", "Runtime", "SnapStart", "Tracing", "VpcConfig",
}

// keepIfNewest keeps the code location if the newest version has the wanted
// code, since CloudFormation fails a new Version that equals it.
func keepIfNewest(t *Target, same func(version) bool) func(context.Context, *Cloud) (bool, error) {
	if t.artifact == nil {
		return nil
	}
	return func(ctx context.Context, c *Cloud) (bool, error) {
		newest, err := c.newestVersion(ctx, t.physical)
		return err == nil && newest.holds(t.artifact.Blob.Digest) && same(newest), err
	}
}

func (a alias) weighted() bool {
	return a.RoutingConfig != nil && len(a.RoutingConfig.AdditionalVersionWeights) > 0
}

// canary says why the alias must not be moved at once, if it must not.
func (a alias) canary(t *Target) string {
	if a.weighted() {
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
	published, err := c.lambda.PublishVersion(ctx, &lambda.PublishVersionInput{FunctionName: &function, CodeSha256: latest.CodeSha256})
	if raced(err) {
		return "", awsclient.ErrChanged
	} else if err != nil {
		return "", err
	}
	ready, err := c.awaitVersion(ctx, function, aws.ToString(published.Version)) // SnapStart takes a snapshot first
	if err != nil {
		return "", err
	}
	if err := ready.failure(); err != nil {
		return "", err
	}
	done := fmt.Sprintf("alias %s moved to version %s", aws.ToString(a.Name), aws.ToString(published.Version))
	moved, err := c.lambda.UpdateAlias(ctx, &lambda.UpdateAliasInput{FunctionName: &function, Name: a.Name, FunctionVersion: published.Version, RevisionId: a.RevisionId})
	if err != nil && !raced(err) || err == nil && moved.RoutingConfig == nil {
		return done, err
	}
	// Provisioned concurrency shifts by weights, and a race may be with our own lost reply.
	refused := err != nil
	return done, awsclient.Poll(ctx, "alias "+aws.ToString(a.Name), longestUpdate, func() (bool, error) {
		now, err := c.lambda.GetAlias(ctx, &lambda.GetAliasInput{FunctionName: &function, Name: a.Name})
		if err != nil || !refused && (alias{GetAliasOutput: now}).weighted() {
			return false, err
		}
		if aws.ToString(now.FunctionVersion) != aws.ToString(published.Version) {
			return false, awsclient.ErrChanged
		}
		return true, nil
	})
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

// fingerprint covers the settings that a version freezes. Its description is its own.
func (v version) fingerprint() string {
	frozen := types.FunctionConfiguration{
		Runtime: v.Runtime, Handler: v.Handler, Role: v.Role, Timeout: v.Timeout, MemorySize: v.MemorySize,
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
