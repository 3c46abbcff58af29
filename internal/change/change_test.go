package change_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"skiff/internal/change"
	"skiff/internal/deploy"
	"skiff/internal/plan"
	"skiff/internal/stack"
	"skiff/internal/stack/stacktest"
	"skiff/nested"
	"skiff/telemetry"
)

func input(t testing.TB, c stacktest.Case) change.Input {
	t.Helper()
	deploys := &plan.Plan{Deploy: []telemetry.Reason{{Resource: "Other", What: "edited"}}, Edited: true}
	return change.Input{Tree: c.Tree(t), Plan: deploys}
}

// brief spells each change as "may replace Table", with a ! if it puts data at risk.
func brief(in change.Input) string {
	changes, _ := change.List(in)
	var all []string
	for _, c := range changes {
		text := c.Action + " " + c.Resource
		if c.Uncertain {
			text = "may " + text
		}
		if c.DataLoss != "" {
			text += "!"
		}
		all = append(all, text)
	}
	return strings.Join(all, ", ")
}

// edited returns a case in which a template has each «before|after» edited.
func edited(text string) stacktest.Case {
	var c stacktest.Case
	for {
		same, rest, found := strings.Cut(text, "«")
		c.Deployed += same
		c.Local += same
		if !found {
			return c
		}
		edit, after, _ := strings.Cut(rest, "»")
		old, now, _ := strings.Cut(edit, "|")
		c.Deployed += old
		c.Local += now
		text = after
	}
}

const (
	table    = "Type: AWS::DynamoDB::Table"
	queue    = "Type: AWS::SQS::Queue"
	group    = "Type: AWS::Logs::LogGroup"
	function = "Type: AWS::Lambda::Function"
	bucket   = "A: {Type: AWS::S3::Bucket, Properties: {LifecycleConfiguration: {Rules: "
	child    = "Child: {Type: AWS::CloudFormation::Stack, Properties: {TemplateURL: <child>"
)

func TestActionsAndData(t *testing.T) {
	for _, c := range []struct{ resources, want string }{
		{"«A|B»: {" + table + "}", "create B, delete A!"},
		{"«A|B»: {Type: AWS::Serverless::SimpleTable}", "create B, delete A!"},
		{"«A|B»: {" + table + ", DeletionPolicy: Retain}", "create B, delete A"},
		{"«A|B»: {" + table + ", UpdateReplacePolicy: Retain}", "create B, delete A!"},
		{"«A|B»: {Type: AWS::RDS::DBCluster, DeletionPolicy: Snapshot}", "create B, delete A!"},
		{"A: {" + table + "«|, Condition: Off, DeletionPolicy: Retain»}", "delete A!"},
		{"A: {" + table + "«|, Condition: Unknown»}", "may delete A!"},
		{"A: {" + table + ", Condition: Unknown}", ""},
		{"A: {" + table + ", Condition: «Never|On»}", "create A"},
		{"A: {" + table + "«|, DeletionPolicy: Retain»}", "update A"},

		{"A: {" + table + ", Properties: {TableName: «a|b»}}", "replace A!"},
		{"A: {" + table + ", Properties: {TableName: «1|'1'»}}", ""},
		{"A: {" + table + ", Properties: {TableName: «a|!ImportValue b»}}", "may replace A!"},
		{"A: {" + table + ", DeletionPolicy: Retain, Properties: {TableName: «a|b»}}", "replace A!"},
		{"A: {" + table + ", UpdateReplacePolicy: Retain, Properties: {TableName: «a|b»}}", "replace A"},
		{"A: {" + table + "«|, UpdateReplacePolicy: Retain», Properties: {TableName: «a|b»}}", "replace A!"},
		{"A: {" + table + "«, UpdateReplacePolicy: Retain|», Properties: {TableName: «a|b»}}", "replace A!"},
		{"A: {" + table + ", Properties: {AttributeDefinitions: [{AttributeType: S}«|, {AttributeType: N}»]}}", "update A"},
		{"A: {" + table + ", Properties: {AttributeDefinitions: [{AttributeType: «S|N»}]}}", "may replace A!"},
		{"A: {Type: AWS::Serverless::SimpleTable, Properties: {PrimaryKey: {Name: «a|b»}}}", "replace A!"},
		{"A: {«" + queue + "|" + table + "»}", "replace A!"},
		{"A: {«" + function + "|" + table + "», Properties: {«Role: a|TableName: b»}}", "replace A"},
		{"A: {Type: AWS::«Serverless::SimpleTable|S3::Bucket»}", "replace A!"},
		{"A: {Type: AWS::«S3::Bucket|Serverless::SimpleTable»}", "replace A!"},
		{"A: {Type: Custom::Thing, Properties: {Size: «1|2»}}", "may replace A"},

		{ // through two users, and to an attribute that only CloudFormation knows
			"A: {" + function + ", Properties: {FunctionName: «a|b»}}, " +
				"B: {" + group + ", Properties: {LogGroupName: !Sub '/aws/lambda/${A}'}}, " +
				"C: {" + function + ", Properties: {Description: !GetAtt B.Other}}",
			"replace A, replace B!, update C",
		}, {
			"A: {Type: Custom::Thing, Properties: {Size: «1|2»}}, " +
				"B: {" + queue + ", Properties: {QueueName: !Ref A}}, C: {" + function + ", Properties: {Description: !Ref A}}",
			"may replace A, may replace B!, may update C",
		},

		{"A: {" + group + ", Properties: {RetentionInDays: «30|7»}}", "update A!"},
		{"A: {" + group + ", Properties: {RetentionInDays: «7|30»}}", "update A"},
		{"A: {" + group + ", DeletionPolicy: Retain, Properties: {«|RetentionInDays: 7»}}", "update A!"},
		{"A: {" + group + ", Properties: {«RetentionInDays: 7|»}}", "update A"},
		{"A: {" + group + ", Properties: {RetentionInDays: «7|!ImportValue days»}}", "update A!"},
		{"A: {" + queue + ", Properties: {«MessageRetentionPeriod: 1209600|»}}", "update A!"},
		{"A: {" + queue + ", Properties: {«MessageRetentionPeriod: 60|»}}", "update A"},
		{"A: {" + table + ", Properties: {TimeToLiveSpecification: {Enabled: «false|true»}}}", "update A!"},
		{"A: {" + table + ", Properties: {TimeToLiveSpecification: {Enabled: «true|false»}}}", "update A"},
		{"A: {Type: AWS::DynamoDB::GlobalTable, Properties: {Replicas: [{Region: a}«, {Region: b}|»]}}", "update A!"},
		{bucket + "[{ExpirationInDays: «9|1»}]}}}", "update A!"},
		{bucket + "[{ExpirationInDays: «1|9»}]}}}", "update A"},
		{bucket + "[{NoncurrentVersionExpiration: {NewerNoncurrentVersions: «9|1»}}]}}}", "update A!"},
		{bucket + "[!If [Unknown, {ExpirationInDays: «9|1»}, {}]]}}}", "update A!"},
		{"A: {Type: AWS::ECR::Repository, Properties: {«|LifecyclePolicy: {LifecyclePolicyText: a}»}}", "update A!"},
		{"A: {Type: AWS::ECR::Repository, Properties: {«LifecyclePolicy: {LifecyclePolicyText: a}|»}}", "update A"},
		{"A: {Type: AWS::SecretsManager::Secret, Properties: {GenerateSecretString: {PasswordLength: «8|9»}}}", "update A!"},
		{
			"A: {Type: AWS::Serverless::Api, Properties: {StageName: «a|b»}}, " +
				"B: {" + group + ", Properties: {LogGroupName: !Sub 'api/${A.Stage}'}}, " +
				"C: {" + group + ", Properties: {LogGroupName: !Ref A}}",
			"update A, replace B!",
		},
		{"A: {Type: AWS::KinesisFirehose::DeliveryStream, Properties: {DeliveryStreamName: «a|b»}}", "replace A!"},
	} {
		const conditions = "Conditions: {'Off': !Equals [a, b], Never: !Equals [a, b], 'On': !Equals [a, a], " +
			"Unknown: !Equals [a, !ImportValue b]}\n"
		resources := strings.NewReplacer(": Off", ": 'Off'", "|On", "|'On'").Replace(c.resources)
		if got := brief(input(t, edited(conditions+"Resources: {"+resources+"}"))); got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", c.resources, got, c.want)
		}
	}
}

func TestNestedStacks(t *testing.T) {
	const inside = "Parameters: {Name: {Type: String, Default: a}}\n" +
		"Resources: {A: {" + queue + ", Properties: {QueueName: !Ref Name}}, B: {" + queue + ", DeletionPolicy: Retain}}"
	const other = "Conditions: {Gone: !Equals [a, b]}\nResources: {F: {" + function + ", Properties: {FunctionName: "
	for _, c := range []struct{ root, want string }{
		{other + "f}}«, " + child + "}}|»}", "delete Child, delete Child/A!, delete Child/B"},
		{other + "f}}, " + child + "}«|, Condition: Gone»}}", "delete Child, delete Child/A!, delete Child/B"},
		{other + "f}}«, " + child + "}, DeletionPolicy: Retain}|»}", "delete Child, delete Child/A, delete Child/B"},
		{other + "f}}, " + child + ", Parameters: {Name: «a|b»}}}}", "replace Child/A!"},
		{other + "f}}, «" + child + "}|Child: {" + function + "»}}", "replace Child, delete Child/A!, delete Child/B!"},
		{
			other + "f}}, " + strings.ReplaceAll(child, "<child>", "«<child>|'https://unread'»") + "}}}",
			"update Child, may delete Child/A!, may delete Child/B!",
		},
		{other + "«f|g»}}, " + child + ", Parameters: {Name: !Ref F}}}}", "replace F, replace Child/A!"},
		{other + "«f|g»}}, " + child + ", Parameters: {Name: !Sub 'q-${F}'}}}}", "replace F, replace Child/A!"},
	} {
		with := edited(c.root)
		with.DeployedChild = inside
		in := input(t, with)
		if !strings.Contains(with.Local, "<child>") {
			in.Tree.Root.Children = nil
		}
		if got := brief(in); got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", c.root, got, c.want)
		}
	}
}

func TestQueuesThatNoTemplateNames(t *testing.T) {
	const serverless = "{Type: AWS::Serverless::Function, Properties: {Role: r"
	const fn = "Fn: " + serverless + ", Timeout: «1|2», Events: {"
	const event = "News: {Type: SNS, Properties: {SqsSubscription: true}}"
	const tick = "Tick: {Type: Schedule, Properties: {Schedule: «a|b», DeadLetterConfig: {Type: SQS"
	const failed = "Fn: " + serverless + ", EventInvokeConfig: {MaximumRetryAttempts: «1|2», DestinationConfig: {"
	const loop = "'Fn::ForEach::All': [N, [NewsQueue«, Old|»], {'Fn${N}': {" + queue + "}}]"
	const news, failures = "FnNewsQueue", "FnEventInvokeConfigOnFailureQueue"
	for _, c := range []struct{ queue, resources, want string }{
		{news, fn + event + "}}}", "update Fn"},
		{news, fn + "«" + event + "|»}}}", "update Fn, delete FnNewsQueue!"},
		{news, fn + "«" + event + "|»}}, DeletionPolicy: Retain}", "update Fn"},
		{news, fn + strings.ReplaceAll(event, "true", "«true|false»") + "}}}", "update Fn, may delete FnNewsQueue!"},
		{news, fn + strings.ReplaceAll(event, "true", "true, FilterPolicy: «a|b»") + "}}}", "update Fn"},
		{news, "«Fn|To»: " + serverless + ", Events: {" + event + "}}}", "create To, delete Fn, delete FnNewsQueue!"},
		{news, fn + strings.ReplaceAll(event, "true", "true, Topic: «a|b»") + "}}}", "update Fn"},
		{
			news, fn + strings.ReplaceAll(event, "true", "true, Topic: «a|!Ref T»") + "}}}, " +
				"T: {Type: AWS::SNS::Topic, Properties: {FifoTopic: true}}",
			"update Fn, may delete FnNewsQueue!",
		},
		{news, "«Fn|To»: " + serverless + "}}", "create To, delete Fn, may delete FnNewsQueue!"},
		{news, fn + event + "}}}«, F: " + serverless + "}}|»", "update Fn, delete F"},
		{"FnTickQueue", fn + tick + "}}}}}}", "update Fn"},
		{"Old", fn + tick + ", QueueLogicalId: «Old|New»}}}}}}", "update Fn, delete Old!"},
		{failures, failed + "OnFailure: {Type: SQS}}}}}", "update Fn"},
		{failures, failed + "«OnFailure: {Type: SQS}|»}}}}", "update Fn, delete " + failures + "!"},
		{news, loop, "may delete FnNewsQueue!"},
		{news, strings.ReplaceAll(loop, "«, Old|»", ""), ""},
		{
			news, "A: {" + function + ", Properties: {FunctionName: «a|b»}}, " +
				"'Fn::ForEach::All': [N, [NewsQueue], {'Fn${N}': {" + queue + ", Properties: {QueueName: !Ref A}}}]",
			"replace A, may delete FnNewsQueue!",
		},
	} {
		with := edited("Resources: {" + c.resources + "}")
		with.Edit = func(s *stack.Snapshot) {
			s.Deployed.Resources[c.queue] = nested.Physical{Type: "AWS::SQS::Queue", ID: "q"}
		}
		if got := brief(input(t, with)); got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", c.resources, got, c.want)
		}
	}
}

func TestATypeThatAMacroRewrites(t *testing.T) {
	c := edited("Transform: Mine\nResources: {A: {Type: My::Short::Table}}")
	c.Edit = func(s *stack.Snapshot) {
		s.Deployed.Resources["A"] = nested.Physical{Type: "AWS::DynamoDB::Table", ID: "t"}
	}
	if got := brief(input(t, c)); got != "" {
		t.Errorf("got %s, want no change", got)
	}
}

func TestAnEventIsNoManagedPolicy(t *testing.T) {
	const event = "«|News: {Type: SNS, Properties: {SqsSubscription: true}}»"
	changes, _ := change.List(input(t, edited(
		"Resources: {Fn: {Type: AWS::Serverless::Function, Properties: {Events: {"+event+"}}}}")))
	role := changes[len(changes)-1]
	if len(role.Edits) != 1 || role.Edits[0].Property != "Policies" {
		t.Errorf("the edits to %s are %+v, want only Policies", role.Resource, role.Edits)
	}
}

func TestValuesFromSSM(t *testing.T) {
	c := stacktest.Case{
		Deployed: "Parameters: {Name: {Type: 'AWS::SSM::Parameter::Value«String»'}}\n" +
			"Resources: {A: {" + queue + ", Properties: {QueueName: !Ref Name}}}",
		Parameters: map[string]string{"Name": "/name"},
	}
	c.Deployed = strings.NewReplacer("'", `"`, "«", `\x3c`, "»", `\x3e`).Replace(c.Deployed)
	for now, want := range map[string]string{"old": "", "new": "may replace A!"} {
		c.Edit = func(s *stack.Snapshot) {
			s.Stack.Resolved = map[string]string{"Name": "old"}
			s.Values = map[stack.Reference]stack.Value{"ssm:/name": {Text: now}}
		}
		if got := brief(input(t, c)); got != want {
			t.Errorf("with the value %s: got %q, want %q", now, got, want)
		}
	}
}

func TestSchemasAndChangeSets(t *testing.T) {
	const topic = "AWS::SNS::Topic"
	in := input(t, edited("Resources: {A: {Type: "+topic+", Properties: {Deep: {«|Name: a»}}}}"))
	if _, unread := change.List(in); !cmp.Equal(unread, []string{topic}) {
		t.Errorf("it asks for the schemas of %v", unread)
	}
	for _, c := range []struct {
		schema, replacement string
		immutable           bool
		want                string
	}{
		{schema: `{"createOnlyProperties": ["/properties/Deep/Name"]}`, want: "replace A"},
		{schema: `{"createOnlyProperties": ["/properties/Deep/Other"]}`, want: "update A"},
		{schema: `{"conditionalCreateOnlyProperties": ["/properties/Deep"]}`, want: "may replace A"},
		{schema: `{}`, immutable: true, want: "replace A"},
		{schema: `broken`, want: "may replace A"},
		{schema: `broken`, replacement: "False", want: "update A"},
		{schema: `{}`, replacement: "True", want: "replace A"},
	} {
		schema, _ := change.ParseSchema(c.schema, c.immutable)
		in.Schemas = map[string]*change.Schema{topic: schema}
		in.Preview = nil
		if c.replacement != "" {
			in.Preview = []deploy.Change{{Path: "A", Type: topic, Action: "Modify", Replacement: c.replacement}}
		}
		if got := brief(in); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestSecretsStayMasked(t *testing.T) {
	const uses = "Resources: {A: {" + function + ", Properties: {Description: !Sub 'key ${Key}', " +
		"Handler: !Select [0, !Split ['-', !Ref Key]], Runtime: {'Fn::Base64': !Ref Key}}}}\n" +
		"Outputs: {Key: {Value: !Ref Key}}"
	const user = "B: {" + function + ", Properties: {Description: !GetAtt Child.Outputs.Key}}"
	for _, c := range []struct{ passed, parameter string }{
		{"Key: «s3c-old|s3c-new»", "NoEcho: true"},
		{"", "NoEcho: true, Default: «s3c-old|s3c-new»"},
		{"Key: «s3c-old|s3c-new»", "NoEcho: «false|true»"},
		{"Key: «s3c-old|s3c-new»", "NoEcho: «true|false»"},
	} {
		with := edited("Resources: {" + child + ", Parameters: {" + c.passed + "}}}, " + user + "}")
		inside := edited("Parameters: {Key: {Type: String, " + c.parameter + "}}\n" + uses)
		with.DeployedChild = inside.Deployed
		with.LocalChild = inside.Local
		in := input(t, with)
		changes, _ := change.List(in)
		text, _ := json.Marshal(changes)
		if strings.Contains(string(text), "s3c") || strings.Contains(string(text), "czNj") { // which is that in base64
			t.Errorf("%+v shows the secret: %s", c, text)
		}
		if got := brief(in); got != "update B, update Child/A" {
			t.Errorf("%+v: %s; want the two places where it lands", c, got)
		}
	}
}

func TestAccess(t *testing.T) {
	const fn = "Type: AWS::Serverless::Function, Properties: "
	for _, c := range []struct{ resource, want string }{
		{
			fn + "{Policies: [{Statement: [{Effect: Allow, Action: [s3:Get«|, 'iam:*', kms:Sign»], Resource: '*'}]}]}",
			"+Allow iam:*, kms:Sign on *",
		},
		{fn + "{Policies: [{Statement: [{Effect: Allow, Action: [«a, b|b, a»], Resource: '*'}]}]}", ""},
		{fn + "{Policies: [«|AdministratorAccess»]}", "+managed policy AdministratorAccess"},
		{
			fn + "{Policies: [{«S3ReadPolicy|S3CrudPolicy»: {BucketName: b}}]}",
			`-SAM's policy for {"S3ReadPolicy":{"BucketName":"b"}}; +SAM's policy for {"S3CrudPolicy":{"BucketName":"b"}}`,
		},
		{
			"Type: AWS::IAM::Role, Properties: {ManagedPolicyArns: !Split [',', !Join [',', [!ImportValue a, «b|'b,c'»]]]}",
			"+managed policy c",
		},
		{fn + "{Role: «a|b»}", "-runs as a; +runs as b"},
		{fn + "{«|FunctionUrlConfig: {AuthType: NONE}»}", "public +FunctionUrlConfig.AuthType NONE"},
		{
			fn + "{Events: {E: {Type: Api, Properties: {Path: /a, Method: get«, Auth: {Authorizer: AWS_IAM}|»}}}}",
			`public -route GET /a, auth: {"Authorizer":"AWS_IAM"}; public +route GET /a, auth: none`,
		},
		{
			"Type: AWS::Lambda::Permission, Properties: {Action: invoke, FunctionName: f, Principal: «sns|'*'»}",
			"-Allow invoke on f to sns; public +Allow invoke on f to *",
		},
		{
			"Type: AWS::S3::BucketPolicy, Properties: {PolicyDocument: {Statement: [" +
				"«{Effect: Deny, Action: a, Principal: '*'}|{Effect: Allow, NotAction: a, Principal: {AWS: ['*']}}»]}}",
			"-Deny a to *; public +Allow all but a to AWS *",
		},
		{
			`Type: AWS::Logs::ResourcePolicy, Properties: {PolicyDocument: '{"Effect": "Allow", "Action": "«a|b»"}'}`,
			"-Allow a; +Allow b",
		},
		{
			fn + "{Events: {E: {Type: HttpApi, Properties: {ApiId: «a|b»}}}}",
			"public -route ANY $default, auth: that of the API a; public +route ANY $default, auth: that of the API b",
		},
		{
			"Type: AWS::ApiGateway::RestApi, Properties: {Body: {paths: {/a: {get: {«x-amazon-apigateway-auth: iam|»}}}}}",
			"public -route GET /a, security: iam; public +route GET /a, security: none of its own",
		},
		{"Type: AWS::ApiGateway::Method, Properties: {«|HttpMethod: ANY»}", "public +HttpMethod ANY"},
		{"Type: AWS::S3::Bucket, Properties: {«|CorsConfiguration: a»}", "public +CorsConfiguration a"},
		{"Type: AWS::SQS::QueuePolicy, Properties: {Queues: [a«|, b»]}", "+applies with Queues b"},
		{
			"Type: AWS::Events::EventBusPolicy, Properties: {Action: a, Principal: «b|'*'»}",
			"-Allow a to b; public +Allow a to *",
		},
		{
			"Type: AWS::IAM::Policy, Properties: {Statement: {Effect: Allow, Action: a, Principal: !If [C, «b|'*'», c]}}",
			"-Allow a to b, if C; public +Allow a to *, if C",
		},
		{
			"Type: AWS::EC2::SecurityGroup, Properties: {SecurityGroupIngress: [«|{CidrIp: 0.0.0.0/0}»]}",
			`public +ingress {"CidrIp":"0.0.0.0/0"}`,
		},
	} {
		changes, _ := change.List(input(t, edited("Resources: {A: {"+c.resource+"}}")))
		var got []string
		list := func(kind string, edits []telemetry.Edit) {
			for _, e := range edits {
				got = append(got, fmt.Sprint(kind, map[bool]string{true: "+", false: "-"}[e.Old == ""], e.Old, e.New))
			}
		}
		for _, found := range changes {
			list("", found.Permissions)
			list("public ", found.Exposure)
		}
		if diff := cmp.Diff(c.want, strings.Join(got, "; ")); diff != "" {
			t.Errorf("%s (-want +got):\n%s", c.resource, diff)
		}
	}
}

func TestGlobalsOpenAnImplicitAPI(t *testing.T) {
	changes, _ := change.List(input(t, edited("Globals: {Api: {EndpointConfiguration: «PRIVATE|REGIONAL»}}\n"+
		"Resources: {Fn: {Type: AWS::Serverless::Function, Properties: {Events: {E: {Type: Api}}}}}")))
	want := []telemetry.Edit{{Old: "EndpointConfiguration PRIVATE"}, {New: "EndpointConfiguration REGIONAL"}}
	if diff := cmp.Diff(want, changes[0].Exposure); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func BenchmarkList(b *testing.B) {
	var text strings.Builder
	text.WriteString("Resources:\n  Table: {" + table + ", Properties: {TableName: «a|b»}}\n")
	for i := range 250 { // each has a role too
		fmt.Fprintf(&text, "  Fn%d: {Type: AWS::Serverless::Function, Properties: {Description: !Ref Table, "+
			"Policies: [{Statement: [{Effect: Allow, Action: a, Resource: !GetAtt Table.Arn}]}]}}\n", i)
	}
	in := input(b, edited(text.String()))
	for b.Loop() {
		if changes, _ := change.List(in); len(changes) != 501 {
			b.Fatalf("%d changes", len(changes))
		}
	}
}
