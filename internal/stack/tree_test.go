package stack_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"skiff/internal/blob"
	"skiff/internal/stack"
	"skiff/internal/stack/stacktest"
	"skiff/internal/state"
)

const inputs = `
Parameters:
  Stage: {Type: String, Default: dev}
  Token: {Type: String, NoEcho: true}
Mappings:
  Levels: {dev: {Log: debug}, prod: {Log: warn}}
  Other: {a: {b: first}}
Conditions:
  IsDev: !Equals [!Ref Stage, dev]
  HasToken: !Not [!Equals [!Ref Token, none]]
  Both: !And [!Condition IsDev, !Condition HasToken]
Resources:
  Table: {Type: AWS::DynamoDB::Table}
  Setting: {Type: AWS::SSM::Parameter, Properties: {Value: small}}
  Child: {Type: AWS::CloudFormation::Stack, Properties: {TemplateURL: c, Parameters: {In: !Sub "${Table.StreamArn}/x"}}}
  Topic:
    Type: AWS::SNS::Topic
    Properties:
      DisplayName: VALUE
`

const child = `
Parameters: {In: {Type: String}}
Resources: {Queue: {Type: AWS::SQS::Queue}}
Outputs: {Echo: {Value: !Ref In}, Plain: {Value: !Ref Queue}}
`

// A value is equal only if it resolves to the same or, where it cannot, if its expression and all its inputs are.
func TestWhatAnEditChanges(t *testing.T) {
	for _, c := range []struct {
		value, from, to string
		known, edited   bool
	}{
		{"!FindInMap [Levels, !Ref Stage, Log]", "debug", "trace", true, true},
		{"!FindInMap [Levels, !Ref Stage, Log]", "warn", "error", true, false},
		{"!If [IsDev, a, b]", "a, b]", "a, c]", true, false},
		{"!Ref Stage", "Default: dev", "Default: prod", true, true},
		{"!Sub '${Table}'", "!Sub '${Table}'", "!Ref Table", true, false},
		{"!GetAtt Child.Outputs.Plain", "small", "large", true, false},
		{"!GetAtt Table.StreamArn", "debug", "trace", false, false},
		{"!Sub '${Table.StreamArn}-${Stage}'", "Default: dev", "Default: prod", false, true},
		{"!FindInMap [Levels, !Ref Token, Log]", "warn", "error", false, true},
		{"!FindInMap [Levels, !Ref Token, Log]", "first", "second", false, false},
		{"!If [Both, a, b]", "none", "nothing", false, true},
		{"!If [Both, a, b]", "debug", "trace", false, false},
		{"!GetAtt Child.Outputs.Echo", "/x", "/y", false, true},
		{"!GetAtt Setting.Value", "small", "large", false, true},
		{"!Ref Token", "Token: {Type: String", "Token: {Type: 'AWS::SSM::Parameter::Value<String>'", false, true},
		{"'{{IntrinsicFunction:app/Child.Outputs.Plain/Fn::GetAtt}}'", "small", "large", false, false},
		{"'{{resolve:secretsmanager:key}}'", "small", "large", false, false},
	} {
		deployed := strings.Replace(inputs, "VALUE", c.value, 1)
		topic := stacktest.Case{
			Deployed:      deployed,
			Local:         strings.Replace(deployed, c.from, c.to, 1),
			DeployedChild: child,
			Parameters:    map[string]string{"Stage": "dev", "Token": stack.Mask},
		}.Tree(t).Resource("Topic")
		if known := stack.Known(topic.Wanted); known != c.known || topic.Edited() != c.edited {
			t.Errorf("%s with %s as %s: known %t, edited %t: %s", c.value, c.from, c.to, known, topic.Edited(), topic.Wanted)
		}
	}
}

func TestAnAttributeThatIsMadeFromItselfIsUnknown(t *testing.T) {
	tree := stacktest.Case{Deployed: `
Transform: AWS::Serverless-2016-10-31
Resources:
  Role: {Type: AWS::IAM::Role, Properties: {Path: !GetAtt Role.Arn}}
  Fn: {Type: AWS::Serverless::Function, Properties: {AutoPublishAlias: !Ref Fn.Alias}}
`}.Tree(t)
	for path, property := range map[string]string{"Role": "Path", "Fn": "AutoPublishAlias"} {
		if value := tree.Resource(path).Wanted.Get(property); stack.Known(value) {
			t.Errorf("%s of %s is %s", property, path, value)
		}
	}
}

func TestAParameterThatNowComesFromSSM(t *testing.T) {
	deployed := strings.Replace(inputs, "VALUE", "!Ref Stage", 1)
	test := stacktest.Case{
		Deployed: deployed,
		Local: strings.Replace(
			deployed,
			"Stage: {Type: String",
			"Stage: {Type: 'AWS::SSM::Parameter::Value<String>'",
			1,
		),
		DeployedChild: child,
		Parameters:    map[string]string{"Stage": "dev", "Token": stack.Mask},
	}
	if unread := test.Tree(t).Unread(true); !slices.Equal(unread, []stack.Reference{"ssm:dev"}) {
		t.Errorf("unread: %q", unread)
	}
	test.Edit = func(s *stack.Snapshot) { s.Values = map[stack.Reference]stack.Value{"ssm:dev": {Text: "stored"}} }
	topic := test.Tree(t).Resource("Topic")
	from, to := topic.Deployed.Get("DisplayName").Scalar(), topic.Wanted.Get("DisplayName").Scalar()
	if from != "dev" || to != "stored" {
		t.Errorf("goes from %q to %q", from, to)
	}
}

func TestArguments(t *testing.T) {
	for _, c := range []struct {
		name, deployed, local, current, given string
		want                                  string
		changed                               bool
	}{
		{"omitted is kept", "Default: a", "Default: a", "mine", "", "mine", false},
		{"a default follows", "Default: a", "Default: b", "a", "", "b", true},
		{"an override does not", "Default: a", "Default: b", "mine", "", "mine", false},
		{"a number is spelled otherwise", "Default: 1.50", "Default: 2", "1.5", "", "2", true},
		{"given as it is", "Default: a", "Default: a", "mine", "mine", "mine", false},
		{"given anew", "Default: a", "Default: a", "mine", "yours", "yours", true},
		{"a list loses its spaces", "Type: CommaDelimitedList", "Type: CommaDelimitedList", "a,b", "a, b", "a, b", false},
		{"a letter may have been another", "Default: a", "Default: a", "gr?n", "grön", "grön", true},
		{"a secret is not on record", "NoEcho: true", "NoEcho: true", stack.Mask, "x", "x", true},
	} {
		text := func(settings string) string { return "Parameters: {P: {" + settings + "}}\nResources: {A: {Type: T}}" }
		test := stacktest.Case{Deployed: text(c.deployed), Local: text(c.local)}
		test.Parameters = map[string]string{"P": c.current}
		if c.given != "" {
			test.Options.Overrides = map[string]string{"P": c.given}
		}
		if got := test.Tree(t).Arguments[0]; got.Text != c.want || got.Changed != c.changed {
			t.Errorf("%s: got %q, changed %t", c.name, got.Text, got.Changed)
		}
	}
}

func TestAValueFromOutsideMoves(t *testing.T) {
	before, after := stacktest.DeployTime().Add(-time.Hour), stacktest.DeployTime().Add(time.Hour)
	for _, c := range []struct {
		name     string
		recorded string
		now      stack.Value
		moved    bool
	}{
		{"as on record", "one", stack.Value{Text: "one", Modified: after}, false},
		{"not as on record", "one", stack.Value{Text: "two", Modified: before}, true},
		{"older than the deploy", "", stack.Value{Text: "two", Modified: before}, false},
		{"newer than the deploy", "", stack.Value{Text: "two", Modified: after}, true},
		{"of no known age", "", stack.Value{Text: "two"}, true},
		{"unread", "one", stack.Value{Err: stack.ErrNoValue}, false},
	} {
		tree := stacktest.Case{
			Deployed: "Resources: {A: {Type: T, Properties: {V: !Sub '{{resolve:ssm:/${AWS::Region}}}'}}}",
			Edit: func(s *stack.Snapshot) {
				s.Values = map[stack.Reference]stack.Value{"ssm:/us-east-1": c.now}
				if c.recorded != "" {
					state.Set(&s.Record.Deploy.Values, "ssm:/us-east-1", blob.Sum([]byte(c.recorded)))
				}
			},
		}.Tree(t)
		if moved := tree.Moved(tree.References[0].Reference); moved != c.moved {
			t.Errorf("%s: moved is %t", c.name, moved)
		}
	}
}

func TestFixedValuesAreReadOnlyToSwap(t *testing.T) {
	const text = "Resources: {A: {Type: T, Properties: {N: 1, V: [!ImportValue x, '{{resolve:ssm:/a:3}}']}}}"
	same := stacktest.Case{Deployed: text}.Tree(t)
	edited := stacktest.Case{Deployed: text, Local: strings.Replace(text, "1", "2", 1)}.Tree(t)
	if unread := slices.Concat(same.Unread(true), edited.Unread(false)); len(unread) > 0 {
		t.Errorf("with nothing to swap, it reads %q", unread)
	}
	if unread := edited.Unread(true); !slices.Equal(unread, []stack.Reference{"import:x", "ssm:/a:3"}) {
		t.Errorf("to swap, it reads %q", unread)
	}
}
