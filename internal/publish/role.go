package publish

import (
	"context"
	"fmt"
	"path"
	"strconv"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/aws/aws-sdk-go-v2/service/sts"

	"skiff/internal/awsclient"
	"skiff/internal/cdk"
)

// Assume returns the configuration for one of the bootstrap's roles. It is assumed at its first use.
func (p *Publisher) Assume(role cdk.Role, region string) aws.Config {
	cfg := p.cfg.Copy()
	cfg.Region = region
	if role.ARN != "" {
		assume := func(ctx context.Context) (aws.Credentials, error) { return p.assume(ctx, role) }
		cached, _ := p.roles.LoadOrStore(role, aws.NewCredentialsCache(aws.CredentialsProviderFunc(assume)))
		cfg.Credentials = cached.(aws.CredentialsProvider)
	}
	return cfg
}

// assume does as the CDK does: a caller who may not assume a role goes on with its own rights.
func (p *Publisher) assume(ctx context.Context, role cdk.Role) (aws.Credentials, error) {
	input := &sts.AssumeRoleInput{RoleArn: &role.ARN, RoleSessionName: new("skiff")}
	if role.ExternalID != "" {
		input.ExternalId = &role.ExternalID
	}
	reply, err := sts.NewFromConfig(p.cfg).AssumeRole(ctx, input)
	if awsclient.Denied(err) {
		p.warn("role " + role.ARN + " may not be assumed, so your own credentials are used")
		return p.cfg.Credentials.Retrieve(ctx)
	}
	if err != nil {
		return aws.Credentials{}, fmt.Errorf("assume %s: %w", role.ARN, err)
	}
	given := reply.Credentials
	return aws.Credentials{
		AccessKeyID:     aws.ToString(given.AccessKeyId),
		SecretAccessKey: aws.ToString(given.SecretAccessKey),
		SessionToken:    aws.ToString(given.SessionToken),
		CanExpire:       true,
		Expires:         aws.ToTime(given.Expiration).Add(-5 * time.Minute),
	}, nil
}

// CheckBootstrap returns an error unless the account is bootstrapped as a stack needs. Nil needs nothing.
func (p *Publisher) CheckBootstrap(ctx context.Context, s *cdk.Stack) error {
	if s == nil || s.VersionParameter == "" {
		return nil
	}
	place := "aws://" + s.Account + "/" + s.Region
	command := "cdk bootstrap " + place
	if qualifier := path.Base(path.Dir(s.VersionParameter)); qualifier != "hnb659fds" {
		command += " --qualifier " + qualifier
	}
	client := ssm.NewFromConfig(p.Assume(s.Role, s.Region))
	reply, err := client.GetParameter(ctx, &ssm.GetParameterInput{Name: &s.VersionParameter})
	switch {
	case awsclient.Is(err, "ParameterNotFound"):
		return fmt.Errorf("%s is not bootstrapped for the CDK; run %q", place, command)
	case awsclient.Denied(err): // the template has a rule that checks it too
		return nil
	case err != nil:
		return fmt.Errorf("read %s: %w", s.VersionParameter, err)
	}
	version, err := strconv.Atoi(aws.ToString(reply.Parameter.Value))
	if err == nil && version < s.BootstrapVersion {
		return fmt.Errorf("%s has version %d of the CDK's bootstrap, and the stack needs %d; run %q",
			place, version, s.BootstrapVersion, command)
	}
	return nil
}
