package main_test

import (
	"context"
	"crypto/rand"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
	lambdatypes "github.com/aws/aws-sdk-go-v2/service/lambda/types"
	"github.com/rogpeppe/go-internal/testscript"

	"skiff/internal/awsclient"
	"skiff/internal/sandbox"
)

var onAWS = flag.Bool("aws", false, "run TestSmoke in the account that the environment names, and not on the sandbox")

// TestSmoke checks skiff, and what it assumes of AWS, on a real account. Without
// -aws it runs on the sandbox, which shows only that the test itself works.
func TestSmoke(t *testing.T) {
	t.Parallel()
	// This goes first, so that one stack alone creates SAM's managed bucket.
	if *onAWS && !t.Run("Example", smokeExample) {
		return
	}
	t.Run("Swap", smokeSwaps)
	t.Run("PushDuringDeploy", smokePushDuringDeploy)
	t.Run("Fact", smokeFacts)
}

func smokeExample(t *testing.T) {
	suffix := randomSuffix()
	t.Logf("if this fails, run: skiff delete --stack-name skiff-smoke%s", suffix)
	testscript.Run(t, testscript.Params{
		Files:               []string{"testdata/script/smoke.txtar"},
		Cmds:                commands(),
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			repository, err := os.Getwd()
			env.Vars = append(os.Environ(), "WORK="+env.WorkDir, "REPOSITORY="+repository, "SUFFIX="+suffix)
			return err
		},
	})
}

func smokePushDuringDeploy(t *testing.T) {
	t.Parallel()
	const slow = "\n#Slow: {Type: AWS::IAM::InstanceProfile, Properties: {Roles: [!Ref FnRole]}}"
	p := newProject(t, samFunction("")+slow)
	before := *p.function().CodeSha256
	terminal, err := os.Create(filepath.Join(t.TempDir(), "terminal"))
	p.check(err)
	defer terminal.Close()
	printed := func(text string) {
		p.await("the watch to print "+text, func() bool {
			output, err := os.ReadFile(terminal.Name())
			p.check(err)
			return strings.Contains(string(output), text)
		})
	}
	watch := p.command(t.Context(), "sync", "--watch")
	watch.Stdout = terminal
	watch.Stderr = terminal
	p.check(watch.Start())
	t.Cleanup(func() { _ = watch.Wait() }) // which the test's end has killed
	printed("Watching")

	// CloudFormation is slow to make an instance profile. The sandbox has to be held.
	if p.cloud != nil {
		p.cloud.HoldStacks()
	}
	p.edit("template.yaml", "#Slow", "Slow")
	p.await("the deploy to begin", func() bool { return p.describe().LastUpdatedTime != nil })
	p.edit("fn/app.py", "alpha", "bravo")
	printed("Fn: code updated")
	pushed := *p.function().CodeSha256
	if status := p.describe().StackStatus; status != types.StackStatusUpdateInProgress {
		p.skipOnStandIn("its deploy was over before the push")
		t.Fatalf("the stack was %s by the end of the push", status)
	}
	if p.cloud != nil {
		p.cloud.ReleaseStacks()
	}
	printed("Deployed")
	if live := *p.function().CodeSha256; live != pushed || live == before {
		t.Errorf("the code was %s, then %s, and is %s after the deploy", before, pushed, live)
	}
}

// A project is a folder with a stack of its own, which is deleted when the test ends.
type project struct {
	*testing.T
	dir   string
	stack string
	env   []string
	cfg   aws.Config
	cloud *sandbox.Cloud // nil with -aws
}

// samFunction returns a resource named Fn, with more properties.
func samFunction(properties string) string {
	return "Fn: {Type: AWS::Serverless::Function, Properties: " +
		"{CodeUri: fn, Handler: app.handle, Runtime: python3.13, " + properties + "}}"
}

func randomSuffix() string { return "-" + strings.ToLower(rand.Text()[:8]) }

// emptyProject returns a project that has code, and no template yet.
func emptyProject(t *testing.T) project {
	p := project{T: t, dir: t.TempDir(), stack: "skiff-smoke" + randomSuffix(), env: os.Environ()}
	var err error
	if *onAWS {
		p.cfg, err = config.LoadDefaultConfig(t.Context())
		p.check(err)
	} else {
		p.cloud, err = sandbox.Open("")
		p.check(err)
		t.Cleanup(func() { p.check(p.cloud.Close()) })
		p.cfg = p.cloud.Config("")
		p.env = append(offline(p.cloud.URL()), "HOME="+t.TempDir(), "GORACE=atexit_sleep_ms=0")
	}
	p.write("fn/app.py", "def handle(event: object, context: object) -> str:\n    return 'alpha'\n")
	t.Cleanup(func() {
		if output, err := p.command(context.Background(), "delete", "--yes").CombinedOutput(); err != nil {
			t.Errorf("%s is left behind: %s", p.stack, output)
		}
	})
	return p
}

// newProject returns a project whose resources are deployed.
func newProject(t *testing.T, resources string) project {
	p := emptyProject(t)
	p.write("template.yaml", samTemplate(resources))
	p.skiff("sync")
	return p
}

func samTemplate(resources string) string {
	return "Transform: AWS::Serverless-2016-10-31\nResources:\n  " + strings.ReplaceAll(resources, "\n", "\n  ") + "\n"
}

func (p project) write(name, text string) {
	path := filepath.Join(p.dir, name)
	p.check(os.MkdirAll(filepath.Dir(path), 0o755))
	p.check(os.WriteFile(path, []byte(text), 0o644))
}

func (p project) edit(name, from, to string) {
	text, err := os.ReadFile(filepath.Join(p.dir, name))
	p.check(err)
	if !strings.Contains(string(text), from) {
		p.Fatalf("%s has no %q", name, from)
	}
	p.write(name, strings.ReplaceAll(string(text), from, to))
}

func (p project) command(ctx context.Context, args ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, "skiff", append(args, "--stack-name", p.stack)...)
	command.Dir = p.dir
	command.Env = p.env
	return command
}

// skiff runs a command that must succeed, and returns what it printed.
func (p project) skiff(args ...string) string {
	p.Helper()
	output, err := p.command(p.Context(), args...).CombinedOutput()
	if err != nil {
		p.check(errors.New(string(output)))
	}
	return string(output)
}

// sync fails unless a sync ends as wanted: "Deployed", "Synced" or "Up to date".
func (p project) sync(want string, flags ...string) {
	p.Helper()
	output := p.skiff(append([]string{"sync"}, flags...)...)
	if !strings.Contains(output, "\n"+want) || strings.Contains(output, "changed outside") {
		p.check(fmt.Errorf("want %q and no drift, but got:\n%s", want, output))
	}
}

// unsupported matches a stand-in's answer to a call that it does not serve.
var unsupported = regexp.MustCompile(`.*\b[A-Z]\w+Unsupported\b.*`)

func (p project) check(err error) {
	p.Helper()
	if err == nil {
		return
	}
	if answer := unsupported.FindString(err.Error()); answer != "" {
		p.skipOnStandIn(answer)
	}
	p.Fatal(err)
}

// skipOnStandIn skips the test, unless it runs on AWS itself, where nothing is skipped.
func (p project) skipOnStandIn(reason string) {
	p.Helper()
	if p.cfg.BaseEndpoint != nil {
		p.Skip("the stand-in cannot show this: " + reason)
	}
}

// await waits out AWS's eventual consistency, or a deploy.
func (p project) await(what string, done func() bool) {
	p.Helper()
	limit := 10 * time.Minute
	if p.cfg.BaseEndpoint != nil {
		limit = time.Minute
	}
	p.check(awsclient.Poll(p.Context(), what, limit, func() (bool, error) { return done(), nil }))
}

// call makes a call to AWS that must succeed.
func call[In, Out, Options any](p project, f func(context.Context, In, ...func(*Options)) (Out, error), input In) Out {
	p.Helper()
	reply, err := f(p.Context(), input)
	p.check(err)
	return reply
}

func (p project) stacks() *cloudformation.Client { return cloudformation.NewFromConfig(p.cfg) }

func (p project) functions() *lambda.Client { return lambda.NewFromConfig(p.cfg) }

func (p project) describe() types.Stack {
	return call(p, p.stacks().DescribeStacks, &cloudformation.DescribeStacksInput{StackName: &p.stack}).Stacks[0]
}

// id returns the physical id of the resource at a path.
func (p project) id(path string) *string {
	p.Helper()
	logical, rest, isNested := strings.Cut(path, "/")
	input := &cloudformation.ListStackResourcesInput{StackName: &p.stack}
	for _, resource := range call(p, p.stacks().ListStackResources, input).StackResourceSummaries {
		switch {
		case *resource.LogicalResourceId != logical:
		case isNested:
			p.stack = *resource.PhysicalResourceId
			return p.id(rest)
		default:
			return resource.PhysicalResourceId
		}
	}
	p.Fatalf("%s has no %s", p.stack, logical)
	return nil
}

// function returns the configuration of Fn.
func (p project) function() *lambdatypes.FunctionConfiguration {
	return call(p, p.functions().GetFunction, &lambda.GetFunctionInput{FunctionName: p.id("Fn")}).Configuration
}
