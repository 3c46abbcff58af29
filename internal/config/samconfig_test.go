package config

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

const samconfigTOML = `version = 0.1

[default.global.parameters]
region = "eu-west-1"
s3_prefix = "global"

[default.sync.parameters]
s3_prefix = "sync"
parameter_overrides = "Size=2 Stage=sync"

[default.deploy.parameters]
stack_name = "prod"
region = "us-east-1"
role_arn = "prod-role"
capabilities = "CAPABILITY_IAM"
template = ".aws-sam/build/template.yaml"
parameter_overrides = { Stage = "prod", Domain = "café.example" }
`

const samconfigYAML = `version: 0.1
base: &base {region: eu-west-1, s3_prefix: base}
default:
  global:
    parameters: {<<: *base, s3_prefix: global}
  sync:
    parameters:
      s3_prefix: sync
      parameter_overrides: [Size=2, Stage: sync]
      role_arn:
  deploy:
    parameters:
      stack_name: prod
      region: us-east-1
      role_arn: prod-role
      capabilities: [CAPABILITY_IAM]
      parameter_overrides: Stage=prod Domain=café.example
`

func open(t *testing.T, name, text, env string) *File {
	t.Helper()
	inFolder(t, pairs{name: text})
	f, err := Open(Candidates(".", ""), env)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

// resolved returns sync's settings, with each parameter under its own name.
func resolved(t *testing.T, f *File, given Table) (pairs, bool) {
	t.Helper()
	table, byDeploy := f.Resolve(given, Table{capabilitiesKey: Text("", "DEFAULT")}, "sync", Deploy)
	got, _, err := table[overridesKey].Parameters()
	if err != nil {
		t.Fatal(err)
	}
	delete(table, overridesKey)
	for key, v := range table {
		texts, _ := v.Strings()
		got[key] = strings.Join(texts, " ")
	}
	return got, byDeploy
}

func TestOneMeaningHoweverSaved(t *testing.T) {
	want := pairs{
		"stack_name": "prod", "region": "eu-west-1", "s3_prefix": "sync", "role_arn": "prod-role",
		"capabilities": "DEFAULT CAPABILITY_IAM", "Size": "2", "Stage": "sync", "Domain": "café.example",
	}
	for name, clean := range (pairs{"samconfig.toml": samconfigTOML, "samconfig.yml": samconfigYAML}) {
		utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
		respelled := strings.NewReplacer("default", "Default", "sync.", "SYNC.", "stack_name", "Stack-Name").Replace(clean)
		spaced := strings.ReplaceAll(clean, "\n", "\r\n\r\n")
		for _, text := range []string{clean, "\uFEFF" + clean, spaced, utf16, respelled} {
			got, byDeploy := resolved(t, open(t, name, text, DefaultEnv), nil)
			wantEqual(t, want, got, nil)
			wantEqual(t, true, byDeploy, nil)
		}
	}
}

func TestDeployTableServesOnlyItsStack(t *testing.T) {
	f := open(t, "samconfig.toml", samconfigTOML, DefaultEnv)
	got, byDeploy := resolved(t, f, Table{stackKey: Text("", "mine"), overridesKey: typed("Size=3")})
	wantEqual(t, pairs{
		"stack_name": "mine", "region": "eu-west-1", "s3_prefix": "sync",
		"capabilities": "DEFAULT", "Size": "3", "Stage": "sync",
	}, got, nil)
	wantEqual(t, false, byDeploy, nil)

	got, byDeploy = resolved(t, f, Table{stackKey: Text("", "prod"), capabilitiesKey: typed("MINE")})
	wantEqual(t, []string{"prod-role", "MINE"}, []string{got["role_arn"], got["capabilities"]}, nil)
	wantEqual(t, false, byDeploy, nil)

	const unnamed = "[default.deploy.parameters]\nrole_arn = 'role'\n"
	got, _ = resolved(t, open(t, "samconfig.toml", unnamed, DefaultEnv), Table{stackKey: Text("", "mine")})
	wantEqual(t, "", got["role_arn"], nil)
	const namedGlobally = unnamed + "[default.global.parameters]\nstack_name = 'app'"
	got, _ = resolved(t, open(t, "samconfig.toml", namedGlobally, DefaultEnv), nil)
	wantEqual(t, "role", got["role_arn"], nil)
}

func TestEnvironmentsDoNotInherit(t *testing.T) {
	f := open(t, "samconfig.toml", samconfigTOML, "staging")
	got, _ := resolved(t, f, nil)
	wantEqual(t, pairs{"capabilities": "DEFAULT"}, got, nil)
	const warning = `samconfig.toml has no environment "staging"; check --config-env`
	wantEqual(t, []string{warning}, f.Ignored("sync", nil), nil)
}

func TestIgnored(t *testing.T) {
	f := open(t, "samconfig.toml", "[default.sync]\nwatch = true\nparameters = {region = 'r', odd = 1}", DefaultEnv)
	wantEqual(t, []string{
		"samconfig.toml:2: watch: ignored; settings go in the table default.sync.parameters",
		"samconfig.toml:3: odd: ignored; it is odd",
	}, f.Ignored("sync", func(key string) string { return pairs{"odd": "it is odd"}[key] }), nil)
}

func TestTOMLComesFirst(t *testing.T) {
	inFolder(t, pairs{"samconfig.yaml": samconfigYAML, "samconfig.toml": ""})
	f, err := Open(Candidates(".", ""), DefaultEnv)
	wantEqual(t, "samconfig.toml", f.Path, err)
}
