package awsclient

import (
	"context"
	"crypto/sha1"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/smithy-go"
	"github.com/google/go-cmp/cmp"

	"skiff/internal/archive"
)

const profiles = `
[profile process]
credential_process = echo '{"Version": 1, "AccessKeyId": "process", "SecretAccessKey": "s"}'

[profile noisy]
credential_process = echo 'Hello {"Version": 1, "AccessKeyId": "process", "SecretAccessKey": "hunter2"}'

[profile keys]
aws_access_key_id = keys
aws_secret_access_key = s

[profile mfa]
source_profile = keys
role_arn = arn:aws:iam::123456789012:role/dev
mfa_serial = arn:aws:iam::123456789012:mfa/me

[profile forbidden]
source_profile = keys
role_arn = arn:aws:iam::123456789012:role/admin
endpoint_url = http://127.0.0.1:3

[profile web]
role_arn = arn:aws:iam::123456789012:role/dev
web_identity_token_file = token

[profile sso]
sso_session = work
sso_account_id = 123456789012
sso_role_name = dev

[profile legacy]
sso_start_url = work
sso_region = eu-west-1
sso_account_id = 123456789012
sso_role_name = dev

[sso-session work]
sso_region = eu-west-1
sso_start_url = https://example.invalid/start
`

// Cached SSO tokens.
const (
	validToken   = `{"accessToken": "signed-in", "expiresAt": "2999-01-01T00:00:00Z"}`
	revokedToken = `{"accessToken": "revoked", "expiresAt": "2999-01-01T00:00:00Z"}`
	expiredToken = `{"accessToken": "old", "expiresAt": "2001-01-01T00:00:00Z"}`
	staleToken   = `{"accessToken": "old", "expiresAt": "2001-01-01T00:00:00Z",
		"clientId": "id", "clientSecret": "s", "refreshToken": "again"}`
)

// inHome gives the test the profiles, a cached SSO token if there is one, and no other AWS settings.
func inHome(t *testing.T, token string) {
	t.Helper()
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") {
			t.Setenv(name, "") // so that it is put back
			_ = os.Unsetenv(name)
		}
	}
	home := t.TempDir()
	t.Chdir(home)
	for name, value := range map[string]string{
		"HOME":                        home,
		"USERPROFILE":                 home,
		"AWS_CONFIG_FILE":             "config",
		"AWS_SHARED_CREDENTIALS_FILE": "none",
		"AWS_EC2_METADATA_DISABLED":   "true",
		"AWS_REGION":                  "eu-west-1",
		"AWS_ENDPOINT_URL":            "http://127.0.0.1:1",
		"AWS_MAX_ATTEMPTS":            "1",
	} {
		t.Setenv(name, value)
	}
	files := map[string]string{"config": profiles, "token": "web-token"}
	if token != "" {
		files[fmt.Sprintf(".aws/sso/cache/%x.json", sha1.Sum([]byte("work")))] = token
	}
	for name, text := range files {
		if err := archive.WriteFile(filepath.Join(home, name), []byte(text)); err != nil {
			t.Fatal(err)
		}
	}
}

// An issuer is STS, SSO and SSO OIDC at any address. It dials nothing.
type issuer struct {
	hosts         []string // of the requests
	refuseRefresh bool
	offline       bool
}

func (i *issuer) Do(r *http.Request) (*http.Response, error) {
	i.hosts = append(i.hosts, r.URL.Host)
	switch {
	case i.offline:
		return nil, errors.New("no network")
	case r.URL.Path == "/token" && i.refuseRefresh:
		return reply(400, `{"__type": "InvalidGrantException"}`), nil
	case r.URL.Path == "/token":
		return reply(200, `{"accessToken": "signed-in", "expiresIn": 3600}`), nil
	case r.Header.Get("x-amz-sso_bearer_token") == "signed-in":
		return reply(200, `{"roleCredentials": {"accessKeyId": "sso", "secretAccessKey": "s", "sessionToken": "t"}}`), nil
	case r.Header.Get("x-amz-sso_bearer_token") != "":
		return reply(401, `{"__type": "UnauthorizedException", "message": "Session token not found or invalid"}`), nil
	case r.FormValue("TokenCode") == "123456":
		return assumed("AssumeRole", "mfa"), nil
	case r.FormValue("WebIdentityToken") == "web-token":
		return assumed("AssumeRoleWithWebIdentity", "web"), nil
	}
	return reply(403, "<ErrorResponse><Error><Code>AccessDenied</Code></Error></ErrorResponse>"), nil
}

func assumed(action, key string) *http.Response {
	return reply(200, fmt.Sprintf(`<%sResponse><%[1]sResult><Credentials>
		<AccessKeyId>%s</AccessKeyId><SecretAccessKey>s</SecretAccessKey><SessionToken>t</SessionToken>
		<Expiration>2999-01-01T00:00:00Z</Expiration>
	</Credentials></%[1]sResult></%[1]sResponse>`, action, key))
}

func (i *issuer) resolve(ctx context.Context, profile string) (aws.Config, error) {
	code := func() (string, error) { return "123456", nil }
	return resolve(ctx, Options{Profile: profile, MFAToken: code}, i)
}

// callWith makes a call that has to fetch its credentials, as one does late in a watch.
func (i *issuer) callWith(t *testing.T, profile string) error {
	t.Helper()
	options := credentialOptions(Options{}, new("http://127.0.0.1:1"))
	options = append(options, config.WithSharedConfigProfile(profile), config.WithHTTPClient(i))
	cfg, err := config.LoadDefaultConfig(t.Context(), options...)
	if err != nil {
		t.Fatal(err)
	}
	_, err = cloudformation.NewFromConfig(Instrument(cfg, nil)).DescribeStacks(t.Context(), nil)
	return err
}

func TestCredentialsComeFromTheEndpoint(t *testing.T) {
	for _, test := range []struct {
		profile, token string
		own            string // a variable that gives one service an endpoint of its own
		hosts          []string
	}{
		{profile: "keys"},
		{profile: "mfa", hosts: []string{"127.0.0.1:1"}},
		{profile: "web", hosts: []string{"127.0.0.1:1"}},
		{profile: "sso", token: validToken, hosts: []string{"127.0.0.1:1"}},
		{profile: "sso", token: staleToken, hosts: []string{"127.0.0.1:1", "127.0.0.1:1"}},
		{profile: "mfa", own: "AWS_ENDPOINT_URL_STS", hosts: []string{"127.0.0.1:2"}},
		{profile: "sso", token: staleToken, own: "AWS_ENDPOINT_URL_SSO", hosts: []string{"127.0.0.1:1", "127.0.0.1:2"}},
	} {
		t.Run(test.profile, func(t *testing.T) {
			inHome(t, test.token)
			if test.own != "" {
				t.Setenv(test.own, "http://127.0.0.1:2")
			}
			cloud := new(issuer)
			cfg, err := cloud.resolve(t.Context(), test.profile)
			if err != nil {
				t.Fatal(err)
			}
			if got, err := cfg.Credentials.Retrieve(t.Context()); err != nil || got.AccessKeyID != test.profile {
				t.Errorf("got key %q, %v", got.AccessKeyID, err)
			}
			if diff := cmp.Diff(test.hosts, cloud.hosts); diff != "" {
				t.Errorf("hosts (-want +got):\n%s", diff)
			}
		})
	}
}

func TestCredentialsComeFromTheProfilesEndpoint(t *testing.T) {
	inHome(t, "")
	_ = os.Unsetenv("AWS_ENDPOINT_URL")
	cloud := new(issuer)
	if _, err := cloud.resolve(t.Context(), "forbidden"); !slices.Equal(cloud.hosts, []string{"127.0.0.1:3"}) {
		t.Errorf("asked %q, and got %v", cloud.hosts, err)
	}
}

func TestAnEndedSSOSession(t *testing.T) {
	for name, test := range map[string]struct{ profile, token string }{
		"refresh refused":  {"sso", staleToken},
		"no refresh token": {"sso", expiredToken},
		"no token":         {"sso", ""},
		"legacy profile":   {"legacy", expiredToken},
		"token revoked":    {"sso", revokedToken},
	} {
		t.Run(name, func(t *testing.T) {
			inHome(t, test.token)
			cloud := &issuer{refuseRefresh: true}
			_, atStart := cloud.resolve(t.Context(), test.profile)
			for _, err := range []error{atStart, cloud.callWith(t, test.profile)} {
				if !Unreachable(err) || !strings.Contains(err.Error(), `SSO session has ended; run "aws sso login"`) {
					t.Errorf("got %v, unreachable: %v", err, Unreachable(err))
				}
			}
		})
	}
}

func TestALostNetworkEndsNoSession(t *testing.T) {
	inHome(t, staleToken)
	cloud := &issuer{offline: true}
	_, err := cloud.resolve(t.Context(), "sso")
	if got := fmt.Sprint(err); !strings.Contains(got, "no network") || strings.Contains(got, "has ended") {
		t.Errorf("got %v", err)
	}
}

// A denied call can be worked around; a denied role leaves no call to make.
func TestADeniedRoleIsNoDeniedCall(t *testing.T) {
	inHome(t, "")
	err := new(issuer).callWith(t, "forbidden")
	if Denied(err) || !Unreachable(err) || strings.Contains(err.Error(), "allow cloudformation") {
		t.Errorf("got %v, denied: %v, unreachable: %v", err, Denied(err), Unreachable(err))
	}
}

func TestCredentialProcess(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the credential process is a Unix command")
	}
	inHome(t, "")
	cloud := new(issuer)
	if _, err := cloud.resolve(t.Context(), "process"); err != nil {
		t.Error(err)
	}
	_, atStart := cloud.resolve(t.Context(), "noisy")
	for _, err := range []error{atStart, cloud.callWith(t, "noisy")} {
		if got := fmt.Sprint(err); !strings.Contains(got, "process output") || strings.Contains(got, "hunter2") {
			t.Errorf("got %v, want the cause and no secret", err)
		}
	}
}

func TestARefusalEchoesNoSecret(t *testing.T) {
	for _, message := range []string{
		`The variables exceeded the 4KB limit. String measured: {"PASSWORD":"hunter2"}`,
		"The signature does not match.\n\nThe Canonical String for this request: x-amz-security-token:hunter2",
	} {
		got := explain("lambda:Any", &smithy.GenericAPIError{Code: "Refused", Message: message}).Error()
		if !strings.Contains(got, message[:20]) || strings.Contains(got, "hunter2") {
			t.Errorf("got %q, want the cause and no secret", got)
		}
	}
}
