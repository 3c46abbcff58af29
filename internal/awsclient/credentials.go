package awsclient

import (
	"cmp"
	"errors"
	"time"

	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/processcreds"
	"github.com/aws/aws-sdk-go-v2/credentials/ssocreds"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/sso"
	ssotypes "github.com/aws/aws-sdk-go-v2/service/sso/types"
	"github.com/aws/aws-sdk-go-v2/service/ssooidc"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go"
)

// credentialOptions set up the providers that fetch credentials from AWS. Their
// clients get the endpoint, if there is one and their service has none of its own.
func credentialOptions(o Options, endpoint *string) []func(*config.LoadOptions) error {
	stsAtEndpoint := func(client *sts.Client) *sts.Client {
		options := client.Options()
		options.BaseEndpoint = cmp.Or(options.BaseEndpoint, endpoint)
		return sts.New(options)
	}
	// The SDK also calls these with no client, to see what they set.
	return []func(*config.LoadOptions) error{
		config.WithAssumeRoleCredentialOptions(func(role *stscreds.AssumeRoleOptions) {
			role.TokenProvider = o.MFAToken
			role.Duration = cmp.Or(role.Duration, time.Hour) // the SDK's 15 minutes would ask for a code too often
			if client, ok := role.Client.(*sts.Client); ok {
				role.Client = stsAtEndpoint(client)
			}
		}),
		config.WithWebIdentityRoleCredentialOptions(func(role *stscreds.WebIdentityRoleOptions) {
			if client, ok := role.Client.(*sts.Client); ok {
				role.Client = stsAtEndpoint(client)
			}
		}),
		config.WithSSOProviderOptions(func(provider *ssocreds.Options) {
			if client, ok := provider.Client.(*sso.Client); ok {
				options := client.Options()
				options.BaseEndpoint = cmp.Or(options.BaseEndpoint, endpoint)
				provider.Client = sso.New(options)
			}
		}),
		config.WithSSOTokenProviderOptions(func(provider *ssocreds.SSOTokenProviderOptions) {
			if client, ok := provider.Client.(*ssooidc.Client); ok {
				options := client.Options()
				options.BaseEndpoint = cmp.Or(options.BaseEndpoint, endpoint)
				provider.Client = ssooidc.New(options)
			}
		}),
	}
}

// A credentialsError is a failure to get credentials. An error code in its
// cause is of the call that fetched them, and says nothing of any other.
type credentialsError struct{ explained }

func newCredentialsError(err error) error {
	text := "no AWS credentials: " + withoutEcho(err.Error())
	if sessionEnded(err) {
		text = `the AWS SSO session has ended; run "aws sso login", with --profile if you use one`
	}
	return credentialsError{explained{text, err}}
}

// fromCredentials reports whether a call failed while it renewed its credentials.
// err is from inside the call, so any operation that it names is another one.
func fromCredentials(err error) bool {
	_, otherCall := errors.AsType[*smithy.OperationError](err)
	_, process := errors.AsType[*processcreds.ProviderError](err)
	return otherCall || process || sessionEnded(err)
}

// sessionEnded reports whether an SSO session has expired, was revoked or never began.
func sessionEnded(err error) bool {
	if expired, ok := errors.AsType[*ssocreds.TokenExpiredError](err); ok {
		// A refresh that got no reply may work once the network is back.
		return expired.Err == nil || code(expired.Err) != ""
	}
	_, invalid := errors.AsType[*ssocreds.InvalidTokenError](err)
	_, revoked := errors.AsType[*ssotypes.UnauthorizedException](err)
	return invalid || revoked
}
