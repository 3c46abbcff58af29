package template_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"skiff/template"
)

func lookup(name, attribute string) (*template.Node, error) {
	if name == "Unknown" {
		return nil, errors.New("unknown")
	}
	return template.NewString("<" + strings.TrimSuffix(name+"."+attribute, ".") + ">"), nil
}

const sections = `
Mappings: {M: {a: {b: found}}}
Conditions:
  Set: !Equals [1, "1"]
  Unset: !Not [!Condition Set]
  Maybe: !Equals [!Ref Unknown, a]
  Never: !And [!Condition Maybe, !Condition Unset]
  Loop: !Not [!Condition Loop]
Resources: {A: {Type: T}}
`

func TestEvaluate(t *testing.T) {
	scope := template.Scope{Template: parse(t, sections), Lookup: lookup}
	for source, want := range map[string]string{
		`!Sub "${A}-${A.Arn}-${!Kept}"`:                       `"<A>-<A.Arn>-${Kept}"`,
		`!Sub ["${V}", {V: !GetAtt A.Id, W: !Ref Unknown}]`:   `"<A.Id>"`,
		`!Join ["-", !Split [",", "a,b"]]`:                    `"a-b"`,
		`!Select [1, [a, !FindInMap [M, a, b]]]`:              `"found"`,
		`!FindInMap [M, x, y, {DefaultValue: d}]`:             `"d"`,
		`[!If [Never, !Ref Unknown, !Ref AWS::NoValue], 1]`:   `[1]`,
		`{a: !If [Set, !Base64 hi, x], b: !Ref AWS::NoValue}`: `{"a":"aGk="}`,
		`!If [Maybe, a, b]`:                                   "error: unknown",
		`!If [Loop, a, b]`:                                    "error: t.yaml:8: condition Loop depends on itself",
		`!Select [-1, [a]]`:                                   "error: t.yaml:1: Fn::Select finds no value",
		`!ImportValue x`:                                      "error: only CloudFormation can evaluate Fn::ImportValue",
		`!Sub "{{resolve:ssm:${A}}}"`:                         "error: only CloudFormation can evaluate {{resolve}}",
	} {
		result, err := scope.Evaluate(value(t, source))
		got := result.String()
		if err != nil {
			got = "error: " + err.Error()
		}
		if got != want {
			t.Errorf("%s\n got %s\nwant %s", source, got, want)
		}
	}
}

func TestReferences(t *testing.T) {
	scope := template.Scope{Template: parse(t, sections), Lookup: lookup}
	got := scope.References(value(t, `
- !If [Set, !Ref A, !Ref B]
- !If [Maybe, !Ref C, !GetAtt D.Arn]
- !Sub ["${E.Id}${V}", {V: !Ref F}]
`))
	if want := "[{A } {C } {D Arn} {E Id} {F }]"; fmt.Sprint(got) != want {
		t.Errorf("got %v, want %s", got, want)
	}
}

func FuzzSub(f *testing.F) {
	f.Add("${A}${!B}${ C.D }${}$${")
	f.Fuzz(func(t *testing.T, pattern string) {
		scope := template.Scope{Template: &template.Template{}, Lookup: lookup}
		got, err := scope.Text(template.NewMap(template.Field{Key: "Fn::Sub", Value: template.NewString(pattern)}))
		if err == nil && !strings.Contains(pattern, "${") && got != pattern {
			t.Errorf("%q became %q", pattern, got)
		}
	})
}

func TestGlobals(t *testing.T) {
	parsed := parse(t, `
Globals:
  Function: {Timeout: 3, Layers: [a], Environment: {Variables: {A: 1, B: !Ref X}}}
Resources:
  Merged: {Type: AWS::Serverless::Function, Properties: {Layers: [b], Environment: {Variables: {B: !Sub y}}}}
  Some: {Type: AWS::Serverless::Function, IgnoreGlobals: [Layers, Environment]}
  None: {Type: AWS::Serverless::Function, IgnoreGlobals: "*", Properties: {}}
  Plain: {Type: AWS::Lambda::Function, Properties: {}}
`)
	want := []string{
		`{Layers: [a, b], Timeout: 3, Environment: {Variables: {A: 1, B: !Sub y}}}`,
		`{Timeout: 3}`,
		`{}`,
		`{}`,
	}
	for i, r := range parsed.Resources() {
		if !r.Properties.Equal(value(t, want[i])) {
			t.Errorf("%s has %s, want %s", r.ID, r.Properties, want[i])
		}
	}
}

func TestArtifacts(t *testing.T) {
	parsed := parse(t, `
Metadata: {AWS::ServerlessRepo::Application: {ReadmeUrl: README.md}}
Resources:
  Default: {Type: AWS::Serverless::Function}
  Inline: {Type: AWS::Serverless::Function, Properties: {InlineCode: x}}
  Zipped: {Type: AWS::Lambda::Function, Properties: {Code: {ZipFile: x}}}
  Remote: {Type: AWS::Serverless::Function, Properties: {CodeUri: s3://b/k}}
  Built: {Type: AWS::Serverless::Function, Properties: {PackageType: Image}, Metadata: {Dockerfile: Dockerfile}}
  Pulled: {Type: AWS::Lambda::Function, Properties: {Code: {ImageUri: "host/app:1"}}}
  Job: {Type: AWS::Glue::Job, Properties: {Command: {ScriptLocation: job.py}}}
  Graph: {Type: AWS::Serverless::GraphQLApi, Properties: {Resolvers: {Query: {get: {CodeUri: get.js}, list: {}}}}}
  Other: {Type: T, Properties: {List: [{Fn::Transform: {Name: AWS::Include, Parameters: {Location: s.yaml}}}]}}
`)
	var got []string
	for _, a := range parsed.Artifacts() {
		if a.IsLocal() {
			got = append(got, strings.Join(a.Path[1:], ".")+"="+a.Value.Text)
		}
	}
	want := "Default.Properties.CodeUri=. Built.Properties.ImageUri=. Job.Properties.Command.ScriptLocation=job.py " +
		"Graph.Properties.Resolvers.Query.get.CodeUri=get.js AWS::ServerlessRepo::Application.ReadmeUrl=README.md " +
		"Other.Properties.List.0.Fn::Transform.Parameters.Location=s.yaml"
	if strings.Join(got, " ") != want {
		t.Errorf("got %v", got)
	}
}

func TestOwnArchitecturesReplaceTheGlobalOnes(t *testing.T) {
	r, _ := parse(t, `
Globals: {Function: {Architectures: [x86_64]}}
Resources: {A: {Type: AWS::Serverless::Function, Properties: {Architectures: [arm64]}}}
`).Resource("A")
	if got := r.Properties.Get("Architectures").String(); got != `["arm64"]` {
		t.Errorf("got %s", got)
	}
}

func TestGetStackOutputIsACall(t *testing.T) {
	scope := template.Scope{Template: parse(t, sections), Lookup: lookup}
	scope.Call = func(function string, argument *template.Node) (*template.Node, error) {
		return template.NewString(function + " " + argument.String()), nil
	}
	got, err := scope.Text(value(t, `!GetStackOutput {StackName: !Ref A, OutputName: Url}`))
	if want := `Fn::GetStackOutput {"StackName":"<A>","OutputName":"Url"}`; got != want {
		t.Errorf("got %s and %v, want %s", got, err, want)
	}
}

func TestCallsThatMultiplyAreRefused(t *testing.T) {
	scope := template.Scope{Template: parse(t, sections), Lookup: lookup}
	for _, wrapper := range []string{
		`{Fn::Sub: ["${V}${ V}", {V: %s}]}`,
		`{Fn::Join: [%s, [a, b, c]]}`,
		`{Fn::Join: [xxx, {Fn::Split: [x, %s]}]}`,
		`{Fn::Base64: {Fn::Base64: {Fn::Base64: %s}}}`,
	} {
		source := "x"
		for range 40 {
			source = fmt.Sprintf(wrapper, source)
		}
		call := value(t, source)
		scope.References(call) // which must end too
		if _, err := scope.Evaluate(call); err == nil || !strings.Contains(err.Error(), "more than 8 MB") {
			t.Errorf("%s: got %v", wrapper, err)
		}
	}
}

func TestLoopsThatMultiplyAreRefused(t *testing.T) {
	body := `{Fn::ForEach::Last: [V, [], {Fn: {Type: AWS::Lambda::Function}}]}`
	for n := range 10 {
		body = fmt.Sprintf(`{Fn::ForEach::L%d: [V%[1]d, [a, b, c, d, e, f, g, h, i, j], %s]}`, n, body)
	}
	_, err := template.Scope{Template: parse(t, "Resources: "+body)}.ExpandLoops()
	if err == nil || !strings.Contains(err.Error(), "loops expand to more than 32 MB") {
		t.Errorf("got %v", err)
	}
}
