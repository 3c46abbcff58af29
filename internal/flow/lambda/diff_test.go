package lambda

import (
	"cmp"
	"slices"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/lambda/types"

	"skiff/internal/blob"
	"skiff/internal/flow"
	"skiff/internal/flow/flowtest"
	"skiff/internal/stack"
	"skiff/internal/stack/stacktest"
	"skiff/internal/state"
)

const (
	libARN   = "arn:aws:lambda:us-east-1:123456789012:layer:lib:"
	toolsARN = "arn:aws:lambda:us-east-1:111111111111:layer:tools:"
	agentARN = "arn:aws:lambda:us-east-1:222222222222:layer:agent:"
)

// project returns a template whose function has some properties. A local path's content is that path.
func project(properties string) string {
	return `Transform: AWS::Serverless-2016-10-31
Parameters: {Secret: {Type: String, NoEcho: true, Default: s}}
Resources:
  Lib: {Type: AWS::Serverless::LayerVersion, Properties: {ContentUri: <lib>}}
  Fn: {Type: AWS::Serverless::Function, Properties: {Role: role, ` + properties + `}}`
}

// A diffCase is a function's deployed and local properties, what is live, and the verdict.
type diffCase struct {
	name            string
	deployed, local string
	path            string // if not the function's
	swap, lost      bool
	entry           state.Entry
	edit            func(flow.Target) flow.Target
	live            flow.Live
	want            string
}

func check(t *testing.T, cases []diffCase) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			tree := stacktest.Case{
				Deployed:   project(c.deployed),
				Local:      project(cmp.Or(c.local, c.deployed)),
				Parameters: map[string]string{"Secret": stack.Mask},
				Edit: func(s *stack.Snapshot) {
					s.Record.Incomplete = c.lost
					lib := s.Deployed.Resources["Lib"]
					lib.ID = libARN + "1"
					s.Deployed.Resources["Lib"] = lib
				},
			}.Tree(t)
			target := flowtest.Target(tree, cmp.Or(c.path, "Fn"))
			target.Swap = c.swap
			target.Entry = c.entry
			if c.edit != nil {
				target = c.edit(target)
			}
			if got := flowtest.Summary(c.live.Diff(target)); got != c.want {
				t.Errorf("got  %s\nwant %s", got, c.want)
			}
		})
	}
}

func hashOf(content string) string { return blob.Sum([]byte(content)).Base64() }

// running returns a version with some code and layers, and with the default settings.
func running(content string, layers ...string) version {
	config := &types.FunctionConfiguration{CodeSha256: new(hashOf(content)), Role: new("role"), Version: new("$LATEST")}
	for _, arn := range layers {
		config.Layers = append(config.Layers, types.Layer{Arn: &arn})
	}
	return version{FunctionConfiguration: config}
}

func (v version) with(edit func(*types.FunctionConfiguration)) version {
	v.FunctionConfiguration = new(*v.FunctionConfiguration)
	edit(v.FunctionConfiguration)
	return v
}

func (v version) enlarged() version {
	return v.with(func(c *types.FunctionConfiguration) { c.MemorySize = new(int32(256)) })
}

func after(flows ...string) func(flow.Target) flow.Target {
	return func(t flow.Target) flow.Target {
		for _, name := range flows {
			t.Earlier = append(t.Earlier, flow.Step{Name: name})
		}
		return t
	}
}

func duringDeploy(writes bool) func(flow.Target) flow.Target {
	return func(t flow.Target) flow.Target { return flowtest.During(t, writes) }
}

const local = "CodeUri: <one>"

func TestLocalCodeDiff(t *testing.T) {
	on := func(v version) flow.Live { return localCode{code: code{version: v}} }
	failed := running("one").with(func(c *types.FunctionConfiguration) { c.LastUpdateStatus = "Failed" })
	image := running("one").with(func(c *types.FunctionConfiguration) { c.PackageType = "Image" })
	check(t, []diffCase{
		{name: "same", deployed: local, live: on(running("one")), want: "in sync"},
		{name: "undone", deployed: local, live: on(running("two")), want: "push; code changed"},
		{name: "failed", deployed: local, live: on(failed), want: "push; its last update has not succeeded"},
		{name: "an image", deployed: local, live: on(image), want: "deploy; its package type changed"},
	})
}

func TestInlineCodeDiff(t *testing.T) {
	const one, two = "InlineCode: one", "InlineCode: two"
	live := inlineCode{code{version: running("anything")}}
	check(t, []diffCase{
		{name: "an edit awaits a deploy", deployed: one, local: two, live: live, want: "in sync"},
		{name: "swapped", deployed: one, local: two, swap: true, live: live, want: "push; code changed"},
		{
			name: "a secret", deployed: one, local: "InlineCode: !Ref Secret", swap: true, live: live,
			want: "deploy; its inline code cannot be pushed",
		},
		{
			name: "undone before it becomes unknown", deployed: one, local: "InlineCode: !Ref Secret", live: live,
			want: "in sync; first update code",
		},
	})
}

func TestRemoteCodeDiff(t *testing.T) {
	const remote = "CodeUri: s3://bucket/key"
	pushed := code{version: running("pushed")}
	pushed.location.ImageUri = new("repo:pushed")
	byReceipt := remoteZip{code: pushed, receipt: state.Receipt{Revision: hashOf("pushed")}}
	byDigest := remoteZip{code: pushed, digest: blob.Sum([]byte("object"))}
	check(t, []diffCase{
		{name: "a receipt vouches", deployed: remote, live: byReceipt, want: "in sync"},
		{name: "another zip", deployed: remote, live: byDigest, want: "push; code changed"},
		{name: "the same image", deployed: remote, live: remoteImage{pushed, "repo:pushed"}, want: "in sync"},
		{name: "another image", deployed: remote, live: remoteImage{pushed, "repo:1"}, want: "push; code changed"},
	})
}

func TestLayerDiff(t *testing.T) {
	const user = local + ", Layers: [!Ref Lib]"
	holding := func(contents ...string) (l layer) {
		for _, content := range contents {
			l.versions = append(l.versions, layerVersion{libARN + content, hashOf(content)})
		}
		return l
	}
	check(t, []diffCase{
		{name: "the stack's own", path: "Lib", deployed: user, live: holding("lib"), want: "in sync"},
		{name: "a user's", path: "Lib", deployed: user, live: holding("old", "lib"), want: "in sync"},
		{name: "new", path: "Lib", deployed: user, live: holding("old"), want: "push; content changed"},
		{
			name: "unused", path: "Lib", deployed: local, live: holding("old"),
			want: "deploy; content changed, and no function uses it",
		},
	})
}

func TestAttachedDiff(t *testing.T) {
	list := func(layers string) string { return local + ", Layers: [" + layers + "]" }
	has := func(layers ...string) flow.Live { return attached{version: running("one", layers...)} }
	const tools1, tools2 = `"` + toolsARN + `1"`, `"` + toolsARN + `2"`
	marked := state.Entry{Swapped: []string{layerMark + unversioned(toolsARN)}}
	check(t, []diffCase{
		{name: "a pushed version", deployed: list("!Ref Lib"), live: has(libARN + "2"), want: "in sync"},
		{
			name: "an edit awaits a deploy", deployed: list(tools1), local: list(tools2), live: has(toolsARN + "1"),
			want: "in sync",
		},
		{
			name: "another version", deployed: list(tools1), local: list(tools2), swap: true, live: has(toolsARN + "1"),
			want: "push; layer " + toolsARN + "2 changed",
		},
		{
			name: "another order", deployed: list("!Ref Lib, " + tools1), local: list(tools1 + ", !Ref Lib"), swap: true,
			live: has(libARN+"2", agentARN+"1", toolsARN+"1"), want: "push; layer order changed",
		},
		{
			name: "undone", deployed: local, entry: marked, live: has(toolsARN+"1", agentARN+"1"),
			want: "push; layer " + toolsARN + "1 changed",
		},
		{name: "by hand", deployed: list(tools1), live: has(toolsARN + "2"), want: "in sync; " + layersDrifted},
		{
			name: "the record is lost", deployed: list(tools1), lost: true, live: has(toolsARN+"2", agentARN+"1"),
			want: "push; layer " + toolsARN + "1 changed; " + layersDrifted,
		},
		{
			name: "a secret", deployed: local, local: list("!Ref Secret"), swap: true, live: has(),
			want: "deploy; Layers cannot be computed",
		},
	})
}

func TestInOrder(t *testing.T) {
	got := inOrder([]string{"a:1", "x:1", "b:2"}, []string{"b", "gone", "a"})
	if want := []string{"b:2", "x:1", "a:1"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAliasDiff(t *testing.T) {
	const plain = local + ", AutoPublishAlias: live"
	const larger = plain + ", MemorySize: 256"
	const gradual = ", DeploymentPreference: {Type: AllAtOnce}"
	const moves = "push; alias live has to move"
	one := running("one")
	serving := func(current, served version) alias {
		served = served.with(func(c *types.FunctionConfiguration) { c.Version = new("1") })
		return alias{found: &lambda.GetAliasOutput{Name: new("live")}, current: current, served: served}
	}
	deploying := func(v version) alias {
		a := serving(v, v)
		a.newest = &a.served
		return a
	}
	weighted := serving(one, running("old"))
	weighted.found.RoutingConfig = &types.AliasRoutingConfiguration{AdditionalVersionWeights: map[string]float64{"2": 1}}
	check(t, []diffCase{
		{name: "same", deployed: plain, live: serving(one, one), want: "in sync"},
		{name: "missing", deployed: plain, live: alias{}, want: "deploy; its alias does not exist"},
		{name: "old code", deployed: plain, live: serving(one, running("old")), want: moves},
		{name: "a swap", deployed: plain, local: larger, edit: after(settingsFlow), live: serving(one, one), want: moves},
		{name: "a swap that stopped", deployed: plain, local: larger, live: serving(one.enlarged(), one), want: moves},
		{name: "by hand", deployed: plain, live: serving(one.enlarged(), one), want: "in sync"},
		{
			name: "a description", deployed: plain, local: plain + ", Description: new", edit: after(settingsFlow),
			live: serving(one, one), want: "in sync",
		},
		{
			name: "weights", deployed: plain, live: weighted,
			want: "deploy; alias live has to move, and it is shifting traffic",
		},
		{
			name: "gradual", deployed: plain + gradual, local: larger + gradual, edit: after(settingsFlow),
			live: serving(one, one),
			want: "deploy; alias live has to move, and its DeploymentPreference leaves that to CodeDeploy",
		},
		{
			name: "beside a deploy", deployed: plain, edit: duringDeploy(false), live: serving(one, running("old")),
			want: moves,
		},
		{
			name: "in a deploy", deployed: plain, edit: duringDeploy(true), live: serving(one, running("old")),
			want: "wait; " + deployMayPublish,
		},
		{name: "a deploy of an edit", deployed: plain, local: larger, live: deploying(one), want: "in sync"},
		{
			name: "a deploy of a swap", deployed: plain, local: larger, live: deploying(one.enlarged()),
			want: "in sync; first publish a spacer version",
		},
		{
			name: "a deploy of swapped layers", deployed: plain, local: larger + `, Layers: ["` + toolsARN + `1"]`,
			live: deploying(running("one", toolsARN+"1").enlarged()), want: "in sync; first publish a spacer version",
		},
	})
}

func TestPublishedDiff(t *testing.T) {
	const follows = "push; $LATEST.PUBLISHED has to follow"
	one := running("one")
	behind := published{current: one, served: running("old")}
	check(t, []diffCase{
		{name: "same", deployed: local, live: published{current: one, served: one}, want: "in sync"},
		{name: "none", deployed: local, live: published{current: one}, want: follows},
		{name: "behind", deployed: local, live: behind, want: follows},
		{name: "not wanted", deployed: local + ", PublishToLatestPublished: false", live: behind, want: "in sync"},
		{name: "in a deploy", deployed: local, edit: duringDeploy(true), live: behind, want: "wait; " + deployMayPublish},
	})
}
