package main_test

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/rogpeppe/go-internal/testscript"

	"skiff/internal/artifact"
	"skiff/internal/cli"
	"skiff/internal/sandbox"
)

// Unless a script says otherwise, its samconfig.toml names this stack and bucket.
const (
	stack  = "app"
	bucket = "artifacts"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){
		"skiff": func() { os.Exit(cli.Main(context.Background(), os.Args, os.Stdin, os.Stdout, os.Stderr)) },
	})
}

// An account is the cloud of one script.
type account struct {
	*sandbox.Cloud
	callsShown int
}

func accountOf(ts *testscript.TestScript) *account { return ts.Value("account").(*account) }

func (a *account) cfg() aws.Config { return a.Config("") }

// physical returns the physical id of the resource at a path.
func (a *account) physical(path string) string { return a.Physical(stack, path) }

func (a *account) s3() *s3.Client { return artifact.NewStore(a.cfg(), nil).S3 }

type command = func(ts *testscript.TestScript, neg bool, args []string)

var update = flag.Bool("update", false, "rewrite the golden files in the scripts")

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata/script",
		Cmds:                commands(),
		RequireExplicitExec: true,
		UpdateScripts:       *update,
		Condition:           condition,
		Setup:               setUpAccount,
	})
}

// condition answers a script's [cdk], and its [ci], which is where nothing may be skipped.
func condition(name string) (bool, error) {
	switch name {
	case "cdk":
		return hasCDK(), nil
	case "ci":
		return os.Getenv("CI") != "", nil
	}
	return false, fmt.Errorf("unknown condition %s", name)
}

// setUpAccount gives a script a cloud of its own.
func setUpAccount(env *testscript.Env) error {
	cloud, err := sandbox.Open("")
	if err != nil {
		return err
	}
	env.Defer(func() {
		if err := cloud.Close(); err != nil {
			env.T().Fatal(err)
		}
	})
	env.Values["account"] = &account{Cloud: cloud}
	return setUp(env, cloud.URL())
}

func setUp(env *testscript.Env, endpoint string) error {
	repository, err := os.Getwd()
	if err != nil {
		return err
	}
	caches, _ := os.UserCacheDir() // without one, go test needs GOCACHE
	env.Vars = slices.Concat(env.Vars, offline(endpoint), []string{
		"GOCACHE=" + cmp.Or(os.Getenv("GOCACHE"), filepath.Join(caches, "go-build")),
		"HOME=" + env.WorkDir + "/.home",
		"REPOSITORY=" + repository,
		"NODE_PATH=" + os.Getenv("NODE_PATH"),
		"CDK_VALIDATION=false", // which takes most of a synthesis
		"CDK_DISABLE_CLI_TELEMETRY=true",
		"GORACE=atexit_sleep_ms=0",
	})
	config := env.WorkDir + "/samconfig.toml"
	if _, err := os.Stat(config); err == nil {
		return nil
	}
	const text = "version = 0.1\n[default.global.parameters]\nstack_name = %q\ns3_bucket = %q\n"
	return os.WriteFile(config, fmt.Appendf(nil, text, stack, bucket), 0o644)
}

// offline returns the environment in which a tool reaches only an endpoint.
func offline(endpoint string) []string {
	return []string{
		"AWS_ENDPOINT_URL=" + endpoint,
		"AWS_EC2_METADATA_DISABLED=true",
		"AWS_REGION=us-east-1",
		"AWS_DEFAULT_REGION=us-east-1",
		"AWS_ACCESS_KEY_ID=test",
		"AWS_SECRET_ACCESS_KEY=test",
	}
}

// commands returns what scripts can run, beside testscript's own.
func commands() map[string]command {
	return map[string]command{
		// The working tree.
		"replace": replaceText,
		"copy":    copyFolder,
		"random":  writeRandom,
		"zip":     writeZip,
		"image":   writeImage,
		"unzip":   unzip,
		"zeros":   writeZeros,

		// What is in the cloud.
		"calls":    printCalls,
		"live":     printLive,
		"await":    await,
		"physical": setPhysicalID,
		"served":   printServed,
		"graphql":  graphQLSchema,
		"resolver": printResolver,
		"object":   object,

		// Faults, and changes by others.
		"deny":       deny,
		"crashafter": crashAfter,
		"failnext":   failNextUpdate,
		"holdstacks": holdStacks,
		"failstack":  failNextStackUpdate,
		"stale":      setDescribeLag,
		"listas":     listTypeAs,
		"sizelimit":  setUnzippedLimit,
		"status":     setStatus,
		"age":        age,
		"addlog":     addLog,
		"loserecord": loseRecord,
		"aws":        callAWS,

		// The CDK.
		"cdkdeploy":     deployAssembly,
		"assynthesized": checkAsSynthesized,

		// Direct resources.
		"jobs":       printJobs,
		"newjob":     createJob,
		"param":      printParameter,
		"dropparam":  deleteParameter,
		"lag":        setListLag,
		"site":       site,
		"denytarget": denyTarget,
	}
}
