package apigateway

import (
	"cmp"
	"testing"

	"skiff/internal/blob"
	"skiff/internal/flow"
	"skiff/internal/flow/flowtest"
	"skiff/internal/stack"
	"skiff/internal/stack/stacktest"
	"skiff/internal/state"
)

const (
	one = "{openapi: 3.0.1, paths: {/one: {}}}"
	two = "{openapi: 3.0.1, paths: {/two: {}}}"
)

func plain(properties string) string {
	return `Resources:
  Table: {Type: AWS::DynamoDB::Table}
  Deployment: {Type: AWS::ApiGateway::Deployment, Properties: {RestApiId: !Ref Api}}
  Api: {Type: AWS::ApiGateway::RestApi, Properties: {` + properties + `}}`
}

func serverless(body string) string {
	return `Transform: AWS::Serverless-2016-10-31
Resources:
  Api: {Type: AWS::Serverless::Api, Properties: {StageName: dev, DefinitionBody: ` + body + `}}`
}

func TestDiff(t *testing.T) {
	const imports = "push; definition changed"
	const releases = "push; a stage serves an old deployment"
	const stacks = "id-Deployment"
	const pinned = "\n  Other: {Type: AWS::ApiGateway::Deployment, Properties: {RestApiId: !Ref Api}}"
	const route = "\n  Get: {Type: AWS::ApiGateway::Method, Properties: {RestApiId: !Ref Api}}"
	first := plain("Body: " + one)
	second := plain("Body: " + two)
	unknown := plain("Body: {info: !GetAtt Table.StreamArn}")
	replaced := bodyProperty + "." + digest(flowtest.Value(t, one)).String()[:16]
	swapped := state.Entry{
		Swapped: []string{bodyProperty, replaced},
		Receipt: state.Receipt{Source: digest(flowtest.Value(t, two)), Revision: "dev=pushed"},
	}
	halfway := state.Entry{Swapped: swapped.Swapped}
	file := &flow.File{Blob: blob.New([]byte(one)), Name: "api.yaml", Local: true}
	pushed := state.Entry{Receipt: state.Receipt{Source: file.Digest, Revision: "dev=pushed"}}
	for _, c := range []struct {
		name, deployed, local string
		swap, lost            bool
		entry                 state.Entry
		file                  *flow.File
		serves                string // "pushed" if empty
		want                  string
	}{
		{name: "a file on record", deployed: plain("BodyS3Location: <a>"), file: file, entry: pushed, want: "in sync"},
		{name: "a new file", deployed: plain("BodyS3Location: <a>"), file: file, want: imports},
		{
			name: "a file beside a policy", deployed: plain("BodyS3Location: <a>, Policy: p"), file: file,
			want: "deploy; definition may have changed, and an import would undo its Policy",
		},
		{
			name: "a regional endpoint", file: file, want: imports,
			deployed: plain("BodyS3Location: <a>, EndpointConfiguration: {Types: [REGIONAL]}, " +
				"Parameters: {endpointConfigurationTypes: REGIONAL}"),
		},
		{
			name: "SAM's word for that", deployed: plain("BodyS3Location: <a>, SAM.EndpointConfiguration: REGIONAL"),
			file: file, want: imports,
		},
		{
			name: "a VPC endpoint", file: file,
			deployed: plain("BodyS3Location: <a>, EndpointConfiguration: {Types: [PRIVATE], VpcEndpointIds: [v]}"),
			want:     "deploy; definition may have changed, and an import would undo its EndpointConfiguration",
		},
		{name: "a stage that lags", deployed: first, serves: stacks, want: releases},
		{name: "a swap", deployed: first, local: second, swap: true, want: imports},
		{name: "swapped already", deployed: first, local: second, swap: true, entry: swapped, want: "in sync"},
		{name: "halfway", deployed: first, local: second, entry: halfway, want: imports},
		{name: "undone", deployed: first, entry: swapped, want: imports},
		{name: "caught up", deployed: second, entry: swapped, want: "in sync"},
		{name: "deployed after a refusal", deployed: second, entry: halfway, want: releases},
		{name: "lost", deployed: first, lost: true, want: imports},
		{name: "lost, with no swap served", deployed: first, lost: true, serves: stacks, want: releases},
		{name: "to unknown", deployed: first, local: unknown, swap: true, want: "deploy; its Body cannot be computed"},
		{name: "from unknown", deployed: unknown, local: first, swap: true, want: "deploy; its Body cannot be computed"},
		{
			name: "undone before unknown", deployed: first, local: unknown, entry: swapped,
			want: "in sync; first import definition",
		},
		{
			name: "pinned", deployed: first + pinned, local: second + pinned, swap: true,
			want: "deploy; its stages are pinned to deployments of their own",
		},
		{
			name: "added to", deployed: first + route, local: second + route, swap: true,
			want: "deploy; an import would undo its AWS::ApiGateway::Method Get",
		},
		{
			name: "SAM's", deployed: serverless(one), local: serverless(two), swap: true,
			want: "deploy; only SAM can complete its Body; expand",
		},
		{name: "SAM's, undone", deployed: serverless(one), entry: swapped, want: "in sync; expand"},
	} {
		t.Run(c.name, func(t *testing.T) {
			lose := func(s *stack.Snapshot) { s.Record.Incomplete = c.lost }
			target := flowtest.Target(stacktest.Case{Deployed: c.deployed, Local: c.local, Edit: lose}.Tree(t), "Api")
			target.Swap = c.swap
			target.Entry = c.entry
			served := stages{"dev": {deployment: cmp.Or(c.serves, "pushed")}}
			live := api{dropped: []string{"EndpointConfiguration", "Parameters", "Policy"}, served: served, file: c.file}
			if got := flowtest.Summary(live.Diff(target)); got != c.want {
				t.Errorf("got  %s\nwant %s", got, c.want)
			}
		})
	}
}

func TestDigestMindsEveryDigitAndNoOrder(t *testing.T) {
	of := func(body string) blob.Digest { return digest(flowtest.Value(t, body)) }
	if of("{a: [{x: 1, y: 2}], b: 2}") != of("{b: 2, a: [{y: 2, x: 1}]}") {
		t.Error("the order of keys counts")
	}
	if of("{maximum: 9223372036854775807}") == of("{maximum: 9223372036854775806}") {
		t.Error("the last digit of a long number does not count")
	}
}
