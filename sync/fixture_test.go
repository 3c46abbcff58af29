package sync_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/sfn"
	"github.com/aws/aws-sdk-go-v2/service/sqs"

	"skiff/internal/archive"
	"skiff/internal/awsclient"
	"skiff/internal/sandbox"
	"skiff/sync"
	"skiff/telemetry"
)

const (
	stackName = "app"
	bucket    = "artifacts"
)

func TestMain(m *testing.M) {
	debug.SetGCPercent(400) // each sync makes its clients anew, on a heap that stays small
	m.Run()
}

// A checkout is one person's copy of the project.
type checkout struct {
	cloud       *sandbox.Cloud
	dir         string
	tree        tree
	events      *telemetry.Stream
	codeOnly    bool
	lockTimeout time.Duration
}

func newCloud(t testing.TB) *sandbox.Cloud {
	cloud, err := sandbox.Open("")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := cloud.Close(); err != nil {
			t.Error(err)
		}
	})
	return cloud
}

func newCheckout(t testing.TB, cloud *sandbox.Cloud) *checkout {
	return &checkout{cloud: cloud, dir: t.TempDir(), tree: tree{}}
}

func (c *checkout) options(hotswap bool) sync.Options {
	return sync.Options{
		Template:     filepath.Join(c.dir, "template.yaml"),
		StackName:    stackName,
		Storage:      sync.Storage{Bucket: bucket},
		Capabilities: []string{"CAPABILITY_IAM", "CAPABILITY_AUTO_EXPAND"},
		Policy:       sync.Policy{Hotswap: hotswap},
		Filter:       sync.Filter{CodeOnly: c.codeOnly},
		LockTimeout:  c.lockTimeout,
		Events:       c.events,
	}
}

func (c *checkout) executor(options sync.Options) *sync.Executor {
	return sync.New(awsclient.Instrument(c.cloud.Config(""), c.events), options)
}

func (c *checkout) save() error {
	for name, text := range c.tree.files() {
		path := filepath.Join(c.dir, name)
		if old, _ := os.ReadFile(path); string(old) != text {
			if err := archive.WriteFile(path, []byte(text)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *checkout) sync(ctx context.Context, hotswap bool) error {
	if err := c.save(); err != nil {
		return err
	}
	_, err := c.executor(c.options(hotswap)).Sync(ctx)
	return err
}

func (c *checkout) physical(path string) *string { return new(c.cloud.Physical(stackName, path)) }

var versionMark = regexp.MustCompile(`['"/]v(\d)['"]`)

// live returns what runs, as a tree, without skiff's help. A part that shows no one version is -1.
func (c *checkout) live(ctx context.Context) (tree, error) {
	texts := map[string]string{
		"rest": c.cloud.Served(*c.physical("Rest"), "dev"),
		"http": c.cloud.Served(*c.physical("Http"), "$default"),
	}
	machines := sfn.NewFromConfig(c.cloud.Config(""))
	for part, path := range map[string]string{"machine": "Machine", "opaque": "Opaque"} {
		machine, err := machines.DescribeStateMachine(ctx, &sfn.DescribeStateMachineInput{StateMachineArn: c.physical(path)})
		if err != nil {
			return nil, err
		}
		texts[part] = *machine.Definition
	}
	live := tree{}
	functions := lambda.NewFromConfig(c.cloud.Config(""))
	for part, path := range map[string]string{"plain": "Plain", "aliased": "Aliased", "child": "Child/Fn"} {
		qualifier := "$LATEST"
		if part == "aliased" && c.cloud.Physical(stackName, "AliasedAliaslive") != "" {
			qualifier = "live"
		}
		code, layers := c.cloud.FunctionFiles(*c.physical(path), qualifier)
		texts[part] = code["app.py"]
		texts["layer"] += fmt.Sprint(layers)
		found, err := functions.GetFunction(
			ctx,
			&lambda.GetFunctionInput{FunctionName: c.physical(path), Qualifier: &qualifier},
		)
		if err != nil {
			return nil, err
		}
		switch config := found.Configuration; part {
		case "plain":
			live["timeout"] = int(*config.Timeout) - 10
		case "aliased":
			live["memory"] = int(*config.MemorySize) - 200
			live["unaliased"] = strings.Count(qualifier, "$")
		case "child":
			texts["variable"] = "'" + config.Environment.Variables["LEVEL"] + "'"
		}
	}
	queues := sqs.NewFromConfig(c.cloud.Config(""))
	queue, err := queues.GetQueueAttributes(ctx, &sqs.GetQueueAttributesInput{QueueUrl: c.physical("Queue")})
	if err != nil {
		return nil, err
	}
	texts["queue"] = "'v" + queue.Attributes["DelaySeconds"] + "'"
	for part, role := range map[string]string{"policy": "PlainRole", "shorthand": "Child/FnRole"} {
		policies, err := c.policies(ctx, role)
		if err != nil {
			return nil, err
		}
		texts[part] = cmp.Or(policies, "'v0'")
	}
	for part, text := range texts {
		live[part] = versionIn(text, part)
	}
	live["extra"] = 0
	for *c.physical(fmt.Sprint("Extra", live["extra"]+1)) != "" {
		live["extra"]++
	}
	return live, nil
}

// policies returns the documents of a role's inline policies.
func (c *checkout) policies(ctx context.Context, role string) (string, error) {
	client := iam.NewFromConfig(c.cloud.Config(""))
	listed, err := client.ListRolePolicies(ctx, &iam.ListRolePoliciesInput{RoleName: c.physical(role)})
	if err != nil {
		return "", err
	}
	var documents string
	for _, name := range listed.PolicyNames {
		policy, err := client.GetRolePolicy(ctx, &iam.GetRolePolicyInput{RoleName: c.physical(role), PolicyName: &name})
		if err != nil {
			return "", err
		}
		documents += *policy.PolicyDocument
	}
	return url.QueryUnescape(documents)
}

func versionIn(text, part string) int {
	users := 1
	if part == "layer" {
		users = 2
	}
	marks := versionMark.FindAllStringSubmatch(text, -1)
	if len(marks) != users || marks[0][1] != marks[users-1][1] {
		return -1
	}
	return int(marks[0][1][0] - '0')
}

// checkLive compares what runs with the working tree: in some parts, or else in all.
func (c *checkout) checkLive(ctx context.Context, parts ...string) error {
	live, err := c.live(ctx)
	if err != nil {
		return err
	}
	if parts == nil {
		parts = slices.Sorted(maps.Keys(live))
	}
	for _, part := range parts {
		if live[part] != c.tree[part] {
			err = errors.Join(err, fmt.Errorf("%s should be %d, but %d is live", part, c.tree[part], live[part]))
		}
	}
	return err
}

// converge checks that a sync makes the tree live, and that a second writes nothing.
func (c *checkout) converge(ctx context.Context, hotswap bool) error {
	if err := c.sync(ctx, hotswap); err != nil {
		return err
	}
	if err := c.checkLive(ctx); err != nil {
		return err
	}
	before := len(c.cloud.Calls())
	if err := c.sync(ctx, hotswap); err != nil {
		return fmt.Errorf("a second sync: %w", err)
	}
	for _, call := range c.cloud.Calls()[before:] {
		if call.Write {
			return fmt.Errorf("a second sync called %s on %s", call.Action, call.Target)
		}
	}
	return nil
}
