// Package awsclient configures the AWS SDK: credentials, retries, AWS's rate
// limits, and errors that name the IAM action.
package awsclient

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"

	"skiff/telemetry"
)

// Options choose the account and region.
type Options struct {
	Region, Profile string
	MFAToken        func() (string, error)
	Events          *telemetry.Stream
}

const orSandbox = "; or try skiff without an account, with --sandbox"

// Load reads the usual AWS settings, and checks that they give a region and credentials.
func Load(ctx context.Context, o Options) (aws.Config, error) {
	client := awshttp.NewBuildableClient().WithTransportOptions(func(t *http.Transport) {
		t.MaxIdleConns, t.MaxIdleConnsPerHost = 64, 64
		t.IdleConnTimeout = 5 * time.Minute // stay warm between saves
		t.ResponseHeaderTimeout = time.Minute
	})
	cfg, err := config.LoadDefaultConfig(ctx,
		config.WithRegion(o.Region),
		config.WithSharedConfigProfile(o.Profile),
		config.WithHTTPClient(client),
		config.WithAssumeRoleCredentialOptions(func(role *stscreds.AssumeRoleOptions) {
			role.TokenProvider = o.MFAToken
			if role.Duration == 0 {
				role.Duration = time.Hour // the SDK's 15 minutes would ask for a code too often
			}
		}))
	if err != nil {
		return cfg, fmt.Errorf("read the AWS settings: %w; check --profile and ~/.aws/config%s", err, orSandbox)
	}
	if cfg.Region == "" {
		return cfg, errors.New("no AWS region is set; pass --region or set AWS_REGION" + orSandbox)
	}
	ctx, cancel := context.WithTimeout(ctx, 5*time.Minute) // time to type a code
	defer cancel()
	if _, err := cfg.Credentials.Retrieve(ctx); err != nil {
		return cfg, fmt.Errorf(`no AWS credentials: %w; run "aws configure" or "aws sso login", pass --profile, or set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY%s`, err, orSandbox)
	}
	return withRateLimits(Instrument(cfg, o.Events)), nil
}
