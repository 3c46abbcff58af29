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

	"skiff/telemetry"
)

// Options choose the account and region.
type Options struct {
	Region, Profile string
	MFAToken        func() (string, error)
	Events          *telemetry.Stream
}

// Next steps.
const (
	orSandbox      = "; or try skiff without an account, with --sandbox"
	getCredentials = `run "aws configure" or "aws sso login", pass --profile, ` +
		"or set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
)

// Load reads the usual AWS settings, and checks that they give a region and credentials.
func Load(ctx context.Context, o Options) (aws.Config, error) {
	client := awshttp.NewBuildableClient().WithTransportOptions(func(t *http.Transport) {
		t.MaxIdleConns = 64
		t.MaxIdleConnsPerHost = 64
		t.IdleConnTimeout = 5 * time.Minute // stay warm between saves
	})
	// The clients that fetch credentials keep this bound. It counts only bytes
	// that come in, so it would cut a long upload off.
	cfg, err := resolve(ctx, o, client.WithReadTimeout(readStallLimit))
	if err != nil {
		return cfg, err
	}
	if resolved, ok := cfg.HTTPClient.(*awshttp.BuildableClient); ok { // now with any CA bundle
		client = resolved.WithReadTimeout(0)
	}
	cfg.HTTPClient = stallGuard{client}
	return withRateLimits(Instrument(cfg, o.Events)), nil
}

func resolve(ctx context.Context, o Options, client aws.HTTPClient) (aws.Config, error) {
	read := func(endpoint *string) (aws.Config, error) {
		options := append(credentialOptions(o, endpoint),
			config.WithRegion(o.Region),
			config.WithSharedConfigProfile(o.Profile),
			config.WithHTTPClient(client))
		return config.LoadDefaultConfig(ctx, options...)
	}
	cfg, err := read(nil)
	// The SDK makes the clients that fetch credentials before it reads the endpoint.
	if err == nil && cfg.BaseEndpoint != nil {
		cfg, err = read(cfg.BaseEndpoint)
	}
	if err != nil {
		return cfg, fmt.Errorf("read the AWS settings: %w; check --profile and ~/.aws/config%s", err, orSandbox)
	}
	if cfg.Region == "" {
		return cfg, errors.New("no AWS region is set; pass --region or set AWS_REGION" + orSandbox)
	}
	ctx, cancel := context.WithTimeout(ctx, 5*time.Minute) // time to type a code
	defer cancel()
	_, err = cfg.Credentials.Retrieve(ctx)
	switch {
	case sessionEnded(err):
		return cfg, newCredentialsError(err)
	case err != nil:
		return cfg, fmt.Errorf("%w; %s%s", newCredentialsError(err), getCredentials, orSandbox)
	}
	return cfg, nil
}
