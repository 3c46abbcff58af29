package cli

import (
	"context"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"
	"time"

	"skiff/internal/config"
	"skiff/sync"
)

func settingsOf(t *testing.T, cmd command, args ...string) (s *settings, u *user) {
	t.Helper()
	u = newUser("")
	code := u.with(t, cmd, args, func(_ context.Context, r *run) error {
		s = r.settings
		return nil
	})
	if code != exitOK {
		t.Fatalf("exit %d: %s", code, &u.err)
	}
	return s, u
}

func TestDefaults(t *testing.T) {
	inProject(t, nil)
	s, _ := settingsOf(t, syncCommand(), "--stack-name", "app")
	wantEqual(t, sync.Options{
		StackName:    "app",
		Capabilities: []string{"CAPABILITY_NAMED_IAM", "CAPABILITY_AUTO_EXPAND"},
		Build:        sync.BuildOptions{DependencyLayer: true},
		Policy:       sync.Policy{MaxFlows: 50, AutoSyncDays: 7},
		Concurrency:  10,
		LockTimeout:  30 * time.Minute,
	}, s.Options)
}

// Every flag reaches the executor, and does so again from where --save-params put it.
func TestFlagsAndTheirSavedForms(t *testing.T) {
	want := sync.Options{
		Template:         "t.yaml",
		StackName:        "app",
		RoleARN:          "role",
		Express:          true,
		Concurrency:      3,
		LockTimeout:      90 * time.Second,
		Parameters:       map[string]string{"Stage": "a b"},
		Tags:             map[string]string{"team": "north west", "cost": "7"},
		NotificationARNs: []string{},
		Capabilities:     []string{"A", "B"},
		Storage: sync.Storage{
			Bucket:            "bucket",
			Prefix:            "012",
			KMSKeyID:          "key",
			Metadata:          map[string]string{"k": "v"},
			ImageRepositories: map[string]string{"": "all", "Fn": "one"},
		},
		Build: sync.BuildOptions{
			BaseDir:      "base",
			NoCache:      true,
			UseContainer: true,
			Images:       map[string]string{"": "all", "Fn": "one"},
			ContainerEnv: map[string]map[string]string{"Fn": {"A": "1"}},
		},
		Policy: sync.Policy{AutoSyncDays: 1, AlwaysDeploy: true, Hotswap: true},
		Filter: sync.Filter{
			CodeOnly:  true,
			Resources: []string{"A", "Child/B"},
			Types:     []string{"AWS::Lambda::Function"},
			Stacks:    []string{"Child"},
		},
	}
	flags := []string{
		"--save-params", "--yes", "--template", "t.yaml", "--stack-name=app", "--region", "eu-west-1",
		"--role-arn", "role", "--express", "--concurrency", "3", "--lock-timeout", "90",
		"--parameter-overrides", "Stage=first", `Stage="a b"`,
		"--tags", "team=north west", "cost=7", "--notification-arns", "", "--capabilities", "A", "B",
		"--s3-bucket", "bucket", "--s3-prefix", "012", "--kms-key-id", "key", "--metadata", "k=v",
		"--image-repository", "all", "--image-repositories", "Fn=one",
		"-s", "base", "--no-cache", "-u", "-bi", "all", "-bi", "Fn=one", "-ef", "env.json", "--no-dependency-layer",
		"--max-flows", "0", "--auto-sync-days", "1", "--no-skip-deploy-sync", "--no-hotswap", "--hotswap",
		"--code", "--resource-id", "A", "--resource-id", "Child/B", "--resource", "AWS::Lambda::Function",
		"--stack-filter", "Child", "--watch-exclude", "Fn=a", "--watch-exclude", "Fn=b", "--no-beta-features",
	}
	for _, file := range []string{"samconfig.toml", "other.yaml"} {
		inProject(t, files{"t.yaml": queueTemplate, "env.json": `{"Fn": {"A": 1}}`})
		typed, _ := settingsOf(t, syncCommand(), append([]string{"--config-file", file}, flags...)...)
		saved, u := settingsOf(t, syncCommand(), "--config-file", file)
		for _, s := range []*settings{typed, saved} {
			wantEqual(t, want, s.Options)
			wantEqual(t, map[string][]string{"Fn": {"a", "b"}}, s.watch.Exclude)
			wantEqual(t, "eu-west-1", s.region)
		}
		wantEqual(t, false, saved.yes)
		wantEqual(t, "", u.err.String())
	}
}

func TestSaveParamsKeepsSecretsOut(t *testing.T) {
	inProject(t, files{"app/template.yaml": queueTemplate, "app/samconfig.toml": ""})
	if err := os.Chmod("app/samconfig.toml", 0o600); err != nil {
		t.Fatal(err)
	}
	_, u := settingsOf(t, syncCommand(), "-t", "app/template.yaml", "--stack-name", "app", "--save-params",
		"--parameter-overrides", "Stage=dev", "Password=hunter2", "Pasword=hunter2")
	wantText(t, &u.out, "NoEcho or undeclared: Password, Pasword")
	wantEqual(t, `version = 0.1

[default.sync.parameters]
parameter_overrides = ['Stage="dev"']
stack_name = 'app'
template_file = 'template.yaml'
`, contents(t, "app/samconfig.toml"))
	info, err := os.Stat("app/samconfig.toml")
	if err != nil {
		t.Fatal(err)
	}
	if runtime.GOOS != "windows" {
		wantEqual(t, 0o600, info.Mode())
	}
}

func TestPrecedence(t *testing.T) {
	inProject(t, files{"p.yaml": "A: file\nB: file", "samconfig.toml": `
[default.sync.parameters]
template = "config.yaml"
debug = false
parameter_overrides = "file://p.yaml"
yes = true
stakc_name = "typo"
[default.deploy.parameters]
stack_name = "prod"
capabilities = "CAPABILITY_IAM CAPABILITY_NAMED_IAM"
resolve_image_repos = true
`})
	t.Setenv("SAM_DEBUG", "1")
	t.Setenv("SAM_TEMPLATE_FILE", filepath.Join("elsewhere", "variable.yaml"))
	s, u := settingsOf(t, syncCommand(), "--parameter-overrides", "B=flag")
	wantEqual(t, map[string]string{"A": "file", "B": "flag"}, s.Parameters)
	wantEqual(t, "variable.yaml", filepath.Base(s.Template))
	wantEqual(t, []bool{true, true, false}, []bool{s.debug, s.MaybeProduction, s.yes})
	wantEqual(t, []string{"CAPABILITY_NAMED_IAM", "CAPABILITY_AUTO_EXPAND", "CAPABILITY_IAM"}, s.Capabilities)
	watched := slices.Concat(config.Candidates(".", ""), config.Candidates("elsewhere", ""), []string{"p.yaml"})
	wantEqual(t, watched, s.watch.Settings)
	wantText(t, &u.err, "samconfig.toml:7: stakc_name: ignored; skiff sync reads no such key (did you mean stack_name?)")

	s, _ = settingsOf(t, planCommand(), "-t", "flag.yaml", "--stack-name", "prod")
	wantEqual(t, "flag.yaml", s.Template)
	wantEqual(t, "file", s.Parameters["B"])
	wantEqual(t, false, s.MaybeProduction)

	// An unset shell variable must not fall through to production.
	skiff(t, exitUsage, "sync --stack-name=")
}

func TestBuildTakesItsArgumentAnywhere(t *testing.T) {
	inProject(t, nil)
	args := []string{"-u", "Fn", "-e", "A=1", "-e", "Fn.B=2.0", "-cd", "cache"}
	code := newUser("").with(t, buildCommand(), args, func(_ context.Context, r *run) error {
		wantEqual(t, []string{"Fn", "cache"}, []string{r.line.argument, r.settings.cacheDir})
		wantEqual(t, map[string]map[string]string{"": {"A": "1"}, "Fn": {"B": "2.0"}}, r.settings.Build.ContainerEnv)
		return nil
	})
	wantEqual(t, exitOK, code)
}

func TestDeleteDoesNotGuessTheStack(t *testing.T) {
	inProject(t, files{"samconfig.toml": `
[default.sync.parameters]
stack_name = "dev"
[default.deploy.parameters]
stack_name = "prod"
`})
	wantText(t, &skiff(t, exitUsage, "delete --yes").err, "names two stacks, dev and prod")
}
