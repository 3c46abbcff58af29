package sam

import (
	"fmt"
	"strings"
	"testing"

	"skiff/template"
)

const header = `
Parameters:
  Mode: {Type: String}
  Stored: {Type: "AWS::SSM::Parameter::Value<String>"}
Conditions:
  Prod: !Equals [a, a]
`

const (
	basic        = `!Sub "arn:${AWS::Partition}:iam::aws:policy/service-role/AWSLambdaBasicExecutionRole"`
	withMacros   = "Transform: [AWS::LanguageExtensions, AWS::Serverless-2016-10-31]"
	absent       = ""
	stateMachine = "StateMachine"
)

// An example is a SAM resource with the id Fn, and parts of its expansion.
type example struct {
	name       string
	kind       string // Function if empty
	properties string
	extra      string            // more of the resource, if indented, or of the template
	want       map[string]string // YAML by path; Id/Name is short for Resources/Id/Properties/Name
}

func parse(t testing.TB, source string) *template.Template {
	t.Helper()
	parsed, err := template.Parse("template.yaml", []byte(source))
	if err != nil {
		t.Fatal(err)
	}
	return parsed
}

func check(t *testing.T, examples []example) {
	t.Helper()
	for _, e := range examples {
		t.Run(e.name, func(t *testing.T) {
			if e.kind == "" {
				e.kind = "Function"
			}
			const layout = "%sResources:\n  Fn:\n    Type: AWS::Serverless::%s\n    Properties: {%s}\n%s"
			written := parse(t, fmt.Sprintf(layout, header, e.kind, e.properties, e.extra))
			before := written.Root.String()
			expanded := Expand(written)
			if written.Root.String() != before {
				t.Error("the written template changed")
			}
			for path, source := range e.want {
				got := expanded.Root.Get(fullPath(path)...)
				if want := value(t, source); !got.Equal(want) {
					t.Errorf("%s:\n got %v\nwant %v", path, got, want)
				}
			}
		})
	}
}

func fullPath(path string) []string {
	keys := strings.Split(path, "/")
	if keys[0] == "" {
		return keys[1:]
	}
	return append([]string{"Resources", keys[0], "Properties"}, keys[1:]...)
}

func value(t *testing.T, source string) *template.Node {
	t.Helper()
	if source == absent {
		return nil
	}
	n, err := template.ParseValue("want", []byte("value: "+source))
	if err != nil {
		t.Fatal(err)
	}
	return n.Get("value")
}

func TestResources(t *testing.T) {
	check(t, []example{{
		name:       "globals are applied and dropped",
		properties: "CodeUri: src, Role: arn, AutoPublishAlias: live, Timeout: null",
		extra:      "  Queue: {Type: AWS::SQS::Queue}\n  Fn::ForEach::X: [X, [a], {}]\nGlobals: {Function: {Runtime: go}}",
		want: map[string]string{
			"/Globals": absent,
			"/Resources": `{
			  Fn: {Type: AWS::Lambda::Function, Properties: {
			    Code: src, Role: arn, Runtime: go, AutoPublishAlias: live, Tags: [{Key: "lambda:createdBy", Value: SAM}]}},
			  Queue: {Type: AWS::SQS::Queue},
			  "Fn::ForEach::X": [X, [a], {}]}`,
		},
	}, {
		name:       "inline code wins over a global CodeUri",
		properties: "InlineCode: pass",
		extra:      "Globals: {Function: {CodeUri: src}}",
		want:       map[string]string{"Fn/Code": "{ZipFile: pass}", "Fn/CodeUri": "src"},
	}, {
		name:       "image",
		properties: "PackageType: Image, ImageUri: uri, CodeUri: src",
		want:       map[string]string{"Fn/Code": "{ImageUri: uri}"},
	}, {
		name:       "a zip ignores ImageUri",
		properties: "ImageUri: uri, CodeUri: src",
		want:       map[string]string{"Fn/Code": "src", "Fn/ImageUri": "uri"},
	}, {
		name:       "a name with another meaning is prefixed",
		kind:       "Api",
		properties: "DefinitionUri: api.yaml, StageName: v1, Tags: {a: b}",
		want: map[string]string{
			"/Resources/Fn/Type": "AWS::ApiGateway::RestApi",
			"Fn":                 "{BodyS3Location: api.yaml, StageName: v1, SAM.Tags: {a: b}}",
		},
	}, {
		name:  "another SAM type keeps its globals",
		kind:  "CapacityProvider",
		extra: "Globals: {CapacityProvider: {KmsKeyArn: key}}",
		want:  map[string]string{"/Resources/Fn/Type": "AWS::Serverless::CapacityProvider", "Fn/KmsKeyArn": "key"},
	}, {
		name:       "an implicit API keeps its globals",
		properties: "Events: {Get: {Type: Api}, Put: {Type: HttpApi, Properties: {ApiId: id}}}",
		extra:      "Globals: {Api: {Cors: all}, HttpApi: {Auth: none}}",
		want:       map[string]string{"Fn/SAM.Globals.Api": "{Cors: all}", "Fn/SAM.Globals.HttpApi": absent},
	}, {
		name:       "an include stops the expansion",
		properties: "Fn::Transform: include, Tracing: Active",
		want:       map[string]string{"Fn": "{Fn::Transform: include, Tracing: Active}", "FnRole": absent},
	}, {
		name:       "so does one in globals",
		properties: "Timeout: 1",
		extra:      "Globals: {Fn::Transform: include}",
		want:       map[string]string{"Fn/Fn::Transform/Fn::SAM/0": "{Fn::Transform: include}", "FnRole": absent},
	}, {
		name:  "attributes pass through",
		extra: "    Condition: Prod\n    DeletionPolicy: Retain\n    DependsOn: Other",
		want: map[string]string{
			"/Resources/Fn/DependsOn":          "Other",
			"/Resources/FnRole/Condition":      "Prod",
			"/Resources/FnRole/DeletionPolicy": "Retain",
			"/Resources/FnRole/DependsOn":      absent,
		},
	}, {
		name:  "a logical id in use is left alone",
		extra: "  FnRole: {Type: AWS::SQS::Queue}",
		want: map[string]string{
			"/Resources/FnRole":          "{Type: AWS::SQS::Queue}",
			"Fn/SAM.FnRole/Fn::SAM/Type": "AWS::IAM::Role",
		},
	}})
}

func TestFunctions(t *testing.T) {
	check(t, []example{{
		name: "settings reach the role",
		properties: `Tracing: Active, VpcConfig: {SubnetIds: [a]}, DeadLetterQueue: {Type: SNS, TargetArn: topic},
		  Tags: {team: null}, RolePath: /app/, PermissionsBoundary: boundary`,
		want: map[string]string{
			"Fn": `{TracingConfig: {Mode: Active}, VpcConfig: {SubnetIds: [a]}, DeadLetterConfig: {TargetArn: topic},
			  Role: !GetAtt FnRole.Arn, Tags: [{Key: "lambda:createdBy", Value: SAM}, {Key: team, Value: ""}]}`,
			"FnRole/AssumeRolePolicyDocument/Statement/0/Principal": "{Service: [lambda.amazonaws.com]}",
			"FnRole/ManagedPolicyArns/0":                            basic,
			"FnRole/ManagedPolicyArns/1":                            strings.Replace(basic, "BasicE", "VPCAccessE", 1),
			"FnRole/ManagedPolicyArns/2": `!If [SAM.AWS::Partition=aws,
			  !Sub "arn:${AWS::Partition}:iam::aws:policy/AWSXrayWriteOnlyAccess",
			  !Sub "arn:${AWS::Partition}:iam::aws:policy/AWSXRayDaemonWriteAccess"]`,
			"/Conditions/SAM.AWS::Partition=aws": "!Equals [!Ref AWS::Partition, aws]",
			"FnRole/Policies": `[{PolicyName: DeadLetterQueuePolicy, PolicyDocument: {Version: "2012-10-17",
			  Statement: [{Action: "sns:Publish", Effect: Allow, Resource: topic}]}}]`,
			"FnRole/Path":                "/app/",
			"FnRole/PermissionsBoundary": "boundary",
			"FnRole/Tags/1/Key":          "team",
		},
	}, {
		name:       "tracing disabled",
		properties: "Tracing: Disabled",
		want:       map[string]string{"Fn/TracingConfig": absent, "FnRole/ManagedPolicyArns": "[" + basic + "]"},
	}, {
		name:       "tracing from a parameter",
		properties: "Tracing: !Ref Mode",
		want: map[string]string{
			"Fn/TracingConfig":                    "!If [SAM.Mode=Disabled, !Ref AWS::NoValue, {Mode: !Ref Mode}]",
			"FnRole/ManagedPolicyArns/1/Fn::If/1": "!Ref AWS::NoValue",
			"/Conditions/SAM.Mode=Disabled":       "!Equals [!Ref Mode, Disabled]",
		},
	}, {
		name:       "tracing from SSM",
		properties: "Tracing: !Ref Stored",
		want: map[string]string{
			"Fn/TracingConfig":           "{Fn::SAM: !Ref Stored}",
			"FnRole/ManagedPolicyArns/1": "{Fn::SAM: !Ref Stored}",
		},
	}, {
		name: "inline policies are numbered among all",
		properties: `Policies: ["arn:one", {Statement: [a]}, ByName, {S3ReadPolicy: {BucketName: b}},
		  !If [Prod, {Statement: [c]}, !Ref AWS::NoValue], !Ref Managed]`,
		want: map[string]string{
			"FnRole/ManagedPolicyArns": "[" + basic + `, "arn:one", {Fn::SAM: ByName}, !Ref Managed]`,
			"FnRole/Policies": `[{PolicyName: FnRolePolicy1, PolicyDocument: {Statement: [a]}},
			  {PolicyName: FnRolePolicy3, PolicyDocument: {Fn::SAM: {S3ReadPolicy: {BucketName: b}}}},
			  !If [Prod, {PolicyName: FnRolePolicy4, PolicyDocument: {Statement: [c]}}, !Ref AWS::NoValue]]`,
		},
	}, {
		name: "a managed policy is attached once",
		properties: `Policies: [AWSLambdaBasicExecutionRole, "arn:one", "arn:one",
		  "arn:aws:iam::aws:policy/service-role/AWSLambdaBasicExecutionRole"]`,
		want: map[string]string{"FnRole/ManagedPolicyArns": "[" + basic + `, "arn:one"]`},
	}, {
		name:       "a single policy",
		properties: "Policies: {Statement: [a]}",
		want:       map[string]string{"FnRole/Policies/0/PolicyName": "FnRolePolicy0"},
	}, {
		name:       "another transform may renumber policies",
		properties: "Policies: [!Ref AWS::NoValue, {Statement: [a]}], VpcConfig: !If [Prod, {}, !Ref AWS::NoValue]",
		extra:      withMacros,
		want: map[string]string{
			"FnRole/Policies":            "[{Fn::SAM: [!Ref AWS::NoValue, {Statement: [a]}]}]",
			"FnRole/ManagedPolicyArns/1": "{Fn::SAM: !If [Prod, {}, !Ref AWS::NoValue]}",
		},
	}, {
		name:       "a role under a condition",
		properties: "Role: !If [Prod, arn, !Ref AWS::NoValue]",
		want: map[string]string{
			"Fn/Role":                     "!If [Prod, arn, !GetAtt FnRole.Arn]",
			"/Resources/FnRole/Condition": "NOTProd",
			"/Conditions/NOTProd":         "!Not [{Condition: Prod}]",
		},
	}, {
		name:       "the hash of the code ends the description",
		properties: `Description: text, AutoPublishAlias: live, AutoPublishCodeSha256: hash`,
		want:       map[string]string{"Fn/Description": "text hash"},
	}, {
		name: "what is left behind marks what it changes",
		properties: `EventInvokeConfig: {DestinationConfig: d}, PropagateTags: true, Tags: {a: b},
		  Description: text, AutoPublishCodeSha256: hash`,
		want: map[string]string{
			"Fn/EventInvokeConfig": "{DestinationConfig: d}",
			"Fn/Description":       "{Fn::SAM: [text, hash]}",
			"Fn/Tags":              "[{Fn::SAM: {a: b}}]",
			"FnRole/Policies":      "[{Fn::SAM: {DestinationConfig: d}}]",
		},
	}, {
		name:       "state machine",
		kind:       stateMachine,
		properties: "Name: flow, Type: EXPRESS, Definition: d, Tracing: {Enabled: true}, Policies: [{Statement: [a]}]",
		want: map[string]string{
			"Fn": `{StateMachineName: flow, StateMachineType: EXPRESS, Definition: d, RoleArn: !GetAtt FnRole.Arn,
			  TracingConfiguration: {Enabled: true}, Tags: [{Key: "stateMachine:createdBy", Value: SAM}]}`,
			"FnRole/ManagedPolicyArns/0/Fn::If/0": "SAM.AWS::Partition=aws",
			"FnRole/Policies/0/PolicyName":        "FnRolePolicy0",
		},
	}})
}

func TestProperty(t *testing.T) {
	for _, test := range []struct{ resourceType, written, want string }{
		{"AWS::Serverless::Function", "ImageUri", "Code"},
		{"AWS::Serverless::Function", "Tags", "Tags"},
		{"AWS::Serverless::LayerVersion", "ContentUri", "Content"},
		{"AWS::Serverless::HttpApi", "DefinitionBody", "Body"},
		{"AWS::Serverless::StateMachine", "DefinitionUri", "DefinitionS3Location"},
		{"AWS::Serverless::Application", "Location", "TemplateURL"},
		{"AWS::Lambda::Function", "CodeUri", "CodeUri"},
	} {
		if got := Property(test.resourceType, test.written); got != test.want {
			t.Errorf("Property(%s, %s) = %s, want %s", test.resourceType, test.written, got, test.want)
		}
	}
}

func BenchmarkExpand(b *testing.B) {
	var source strings.Builder
	source.WriteString("Globals: {Function: {Runtime: python3.13, Handler: app.handle, Tracing: Active}}\nResources:\n")
	for i := range 1000 {
		fmt.Fprintf(&source, `  Fn%d: {Type: AWS::Serverless::Function, Properties: {CodeUri: src,
      Policies: [{Statement: [a]}], Events: {Jobs: {Type: SQS, Properties: {Queue: arn}}}}}
`, i)
	}
	written := parse(b, source.String())
	b.ReportAllocs()
	for b.Loop() {
		Expand(written)
	}
}
