package sync_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/sfn"

	"skiff/internal/archive"
	"skiff/internal/awsclient"
	"skiff/internal/sandbox"
	"skiff/sync"
	"skiff/telemetry"
)

// A tree is a working tree with every kind of flow: the version of each part.
type tree map[string]int

var parts = []string{"plain", "aliased", "child", "layer", "machine", "opaque", "rest", "http", "timeout", "queue"}

func (v tree) files() map[string]string {
	machine := `{"Comment": "v%d", "StartAt": "Go", "States": {"Go": {"Type": "Task", "Resource": "${Target}", "End": true}}}`
	api := `{"openapi": "3.0.1", "info": {"title": "t"}, "paths": {"/v%d": {}}}`
	return map[string]string{
		"plain/app.py": fmt.Sprint("v", v["plain"]), "aliased/app.py": fmt.Sprint("v", v["aliased"]),
		"child/app.py": fmt.Sprint("v", v["child"]), "layer/lib.py": fmt.Sprint("v", v["layer"]),
		"machine.json": fmt.Sprintf(machine, v["machine"]), "opaque.json": fmt.Sprintf(machine, v["opaque"]),
		"rest.json": fmt.Sprintf(api, v["rest"]), "http.json": fmt.Sprintf(api, v["http"]),
		"child.yaml": `
Transform: AWS::Serverless-2016-10-31
Parameters: {Lib: {Type: String}}
Resources:
  Fn: {Type: AWS::Serverless::Function, Properties: {CodeUri: child, Handler: a.h, Runtime: python3.13, Layers: [!Ref Lib]}}`,
		"template.yaml": fmt.Sprintf(`
Transform: AWS::Serverless-2016-10-31
Description: café
Globals: {Function: {Handler: a.h, Runtime: python3.13}}
Resources:
  Queue: {Type: AWS::SQS::Queue, Properties: {DelaySeconds: %d}}
  Table: {Type: AWS::DynamoDB::Table}
  Lib: {Type: AWS::Serverless::LayerVersion, Properties: {ContentUri: layer}}
  Plain: {Type: AWS::Serverless::Function, Properties: {CodeUri: plain, Timeout: %d}}
  Aliased: {Type: AWS::Serverless::Function, Properties: {CodeUri: aliased, AutoPublishAlias: live, Layers: [!Ref Lib]}}
  Child: {Type: AWS::Serverless::Application, Properties: {Location: child.yaml, Parameters: {Lib: !Ref Lib}}}
  Machine: {Type: AWS::Serverless::StateMachine, Properties: {DefinitionUri: machine.json, DefinitionSubstitutions: {Target: !GetAtt Plain.Arn}}}
  Opaque: {Type: AWS::Serverless::StateMachine, Properties: {DefinitionUri: opaque.json, DefinitionSubstitutions: {Target: !GetAtt Table.StreamArn}}}
  Rest: {Type: AWS::Serverless::Api, Properties: {StageName: dev, DefinitionUri: rest.json}}
  Http: {Type: AWS::Serverless::HttpApi, Properties: {DefinitionUri: http.json}}`, v["queue"], v["timeout"]+1),
	}
}

// A checkout is one person's copy of the project.
type checkout struct {
	cloud  *sandbox.Cloud
	dir    string
	tree   tree
	events *telemetry.Stream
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

func (c *checkout) executor(hotswap bool) *sync.Executor {
	return sync.New(awsclient.Instrument(c.cloud.Config(""), c.events), sync.Options{
		Template: filepath.Join(c.dir, "template.yaml"), StackName: "app", Storage: sync.Storage{Bucket: "artifacts"},
		Capabilities: []string{"CAPABILITY_IAM", "CAPABILITY_AUTO_EXPAND"}, Policy: sync.Policy{Hotswap: hotswap}, Events: c.events,
	})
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
	_, err := c.executor(hotswap).Sync(ctx)
	return err
}

// checkLive compares what runs with the working tree, without skiff's help.
func (c *checkout) checkLive(ctx context.Context) (problems error) {
	expect := func(part, live string) {
		if !strings.Contains(live, fmt.Sprint("v", c.tree[part])) {
			problems = errors.Join(problems, fmt.Errorf("%s should be v%d, but %s is live", part, c.tree[part], live))
		}
	}
	id := func(path string) string { return c.cloud.Physical("app", path) }
	for _, f := range []struct{ part, path, qualifier string }{{"plain", "Plain", ""}, {"aliased", "Aliased", "live"}, {"child", "Child/Fn", ""}} {
		code, layers := c.cloud.FunctionFiles(id(f.path), f.qualifier)
		if expect(f.part, code["app.py"]); f.part != "plain" {
			expect("layer", fmt.Sprint(layers))
		}
	}
	expect("rest", c.cloud.Served(id("Rest"), "dev"))
	expect("http", c.cloud.Served(id("Http"), "$default"))
	for part, path := range map[string]string{"machine": "Machine", "opaque": "Opaque"} {
		machine, err := sfn.NewFromConfig(c.cloud.Config("")).DescribeStateMachine(ctx, &sfn.DescribeStateMachineInput{StateMachineArn: new(id(path))})
		if err != nil {
			return err
		}
		expect(part, (*machine.Definition)[:strings.Index(*machine.Definition, "StartAt")])
	}
	plain, err := lambda.NewFromConfig(c.cloud.Config("")).GetFunction(ctx, &lambda.GetFunctionInput{FunctionName: new(id("Plain"))})
	if err != nil {
		return err
	}
	expect("timeout", fmt.Sprint("v", *plain.Configuration.Timeout-1))
	return problems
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
		return err
	}
	for _, call := range c.cloud.Calls()[before:] {
		if call.Write {
			return fmt.Errorf("a second sync called %s on %s", call.Action, call.Target)
		}
	}
	return nil
}

func (v tree) with(changes tree) tree {
	edited := maps.Clone(v)
	maps.Copy(edited, changes)
	return edited
}
