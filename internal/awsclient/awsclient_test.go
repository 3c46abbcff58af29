package awsclient_test

import (
	"crypto/sha1"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"runtime"
	"testing"

	"skiff/internal/archive"
	"skiff/internal/awsclient"
)

const profiles = `
[profile process]
region = eu-west-1
credential_process = echo '{"Version": 1, "AccessKeyId": "process", "SecretAccessKey": "s"}'

[profile mfa]
region = eu-west-1
source_profile = process
role_arn = arn:aws:iam::123456789012:role/dev
mfa_serial = arn:aws:iam::123456789012:mfa/me

[profile sso]
region = eu-west-1
sso_session = work
sso_account_id = 123456789012
sso_role_name = dev

[sso-session work]
sso_region = eu-west-1
sso_start_url = https://example.invalid/start
`

func TestProfiles(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the credential process is a Unix command")
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.FormValue("TokenCode") == "123456":
			fmt.Fprint(w, `<AssumeRoleResponse><AssumeRoleResult><Credentials><AccessKeyId>mfa</AccessKeyId><SecretAccessKey>s</SecretAccessKey>
				<SessionToken>t</SessionToken><Expiration>2999-01-01T00:00:00Z</Expiration></Credentials></AssumeRoleResult></AssumeRoleResponse>`)
		case r.Header.Get("x-amz-sso_bearer_token") == "signed-in":
			fmt.Fprint(w, `{"roleCredentials": {"accessKeyId": "sso", "secretAccessKey": "s", "sessionToken": "t", "expiration": 32472144000000}}`)
		default:
			w.WriteHeader(http.StatusForbidden)
		}
	}))
	defer server.Close()
	home := t.TempDir()
	for name, text := range map[string]string{
		"config": profiles,
		fmt.Sprintf("sso/cache/%x.json", sha1.Sum([]byte("work"))): `{"accessToken": "signed-in", "expiresAt": "2999-01-01T00:00:00Z"}`,
	} {
		if err := archive.WriteFile(filepath.Join(home, ".aws", name), []byte(text)); err != nil {
			t.Fatal(err)
		}
	}
	for name, value := range map[string]string{
		"HOME": home, "AWS_CONFIG_FILE": filepath.Join(home, ".aws/config"), "AWS_SHARED_CREDENTIALS_FILE": filepath.Join(home, "none"),
		// The clients that fetch credentials ignore AWS_ENDPOINT_URL. The proxy catches any other.
		"AWS_ENDPOINT_URL_STS": server.URL, "AWS_ENDPOINT_URL_SSO": server.URL, "AWS_ENDPOINT_URL_SSO_OIDC": server.URL,
		"HTTPS_PROXY": server.URL, "NO_PROXY": "", "no_proxy": "",
		"AWS_EC2_METADATA_DISABLED": "true", "AWS_REGION": "", "AWS_DEFAULT_REGION": "",
		"AWS_ACCESS_KEY_ID": "environment", "AWS_SECRET_ACCESS_KEY": "s",
	} {
		t.Setenv(name, value)
	}
	for _, profile := range []string{"process", "mfa", "sso"} {
		cfg, err := awsclient.Load(t.Context(), awsclient.Options{Profile: profile, MFAToken: func() (string, error) { return "123456", nil }})
		if err != nil {
			t.Fatalf("%s: %v", profile, err)
		}
		if got, err := cfg.Credentials.Retrieve(t.Context()); err != nil || got.AccessKeyID != profile || cfg.Region != "eu-west-1" {
			t.Errorf("%s: got key %q in %s, %v", profile, got.AccessKeyID, cfg.Region, err)
		}
	}
}
