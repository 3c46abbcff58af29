package app_test

import (
	"errors"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"skiff/internal/app"
)

const plain = `
Parameters: {P: {Type: String, Default: x}, Secret: {Type: String, NoEcho: true}}
Resources: {Q: {Type: AWS::SQS::Queue}}
Outputs: {Out: {Value: v}, Login: {Value: !Ref Secret}}
`

// open reads, links and checks skiff.yaml, beside some templates and a plain t.yaml.
func open(t *testing.T, text string, templates map[string]string) (*app.App, error) {
	t.Helper()
	t.Chdir(t.TempDir())
	write := func(name, text string) {
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	write("skiff.yaml", text)
	write("t.yaml", plain)
	for name, text := range templates {
		write(name, text)
	}
	a, err := app.Load("skiff.yaml")
	if err != nil {
		return a, err
	}
	for _, s := range a.Stacks {
		s.Name = "dev-" + s.Key
	}
	if err := a.Link(t.Context()); err != nil {
		return a, err
	}
	return a, a.Check()
}

func TestMistakes(t *testing.T) {
	const first = "stacks:\n  a: {template: t.yaml}\n"
	with := func(setting string) string { return first + "  b:\n    template: t.yaml\n    " + setting + "\n" }
	for text, want := range map[string]string{
		"":                                     "skiff.yaml",
		"Resources: {}":                        "an app lists 1 to 200 stacks",
		first + "stack: {}":                    "skiff.yaml:3: there is no setting stack (did you mean stacks?)",
		first + "  a: {template: t.yaml}":      "skiff.yaml:3: a is there twice",
		first + "  b:":                         "skiff.yaml:3: stack b names no template",
		first + "  b: t.yaml":                  "skiff.yaml:3: want a map",
		first + "  b.c: {template: t.yaml}":    `skiff.yaml:3: "b.c" cannot be a stack's key`,
		first + "  b: {template: gone.yaml}":   "skiff.yaml:3: read the template",
		with("regoin: x"):                      "skiff.yaml:5: there is no setting regoin (did you mean region?)",
		with("after: [c]"):                     "skiff.yaml:5: the app has no stack c",
		with("name: my_api"):                   `skiff.yaml:5: "my_api" cannot be a stack's name`,
		with("tags: {T: '${a.Out}'}"):          "skiff.yaml:5: only a parameter can take",
		with("after: b"):                       "skiff.yaml:5: b needs b",
		with("parameters: {P: !Ref X}"):        "skiff.yaml:5: an app's file has no functions",
		with("parameters: {P: {a: b}}"):        "skiff.yaml:5: want text",
		with("parameters: {P: ${a.Out}}"):      "quote a value with ${",
		with("tags: &a {b: *a}"):               "too deep",
		with("parameters: {Q: x}"):             "skiff.yaml:5: t.yaml has no parameter Q",
		with("parameters: {P: '${a}'}"):        "skiff.yaml:5: write another stack's output as ${key.Output}",
		with("parameters: {P: '${c.Out}'}"):    "skiff.yaml:5: the app has no stack c",
		with("parameters: {P: '${a.Ot}'}"):     "skiff.yaml:5: t.yaml has no output Ot",
		with("parameters: {P: '${a.Login}x'}"): "skiff.yaml:5: parameter P comes from a.Login, which is made from a secret",
	} {
		if _, err := open(t, text, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q, for:\n%s", err, want, text)
		}
	}
}

func TestOrderFromTemplates(t *testing.T) {
	const exporter = `Outputs: {O: {Value: v, Export: {Name: !Sub "${AWS::StackName}-O"}}}`
	const conditions = "Conditions: {No: !Equals [a, b]}\n"
	queue := func(name string) string {
		return "Resources: {Q: {Type: AWS::SQS::Queue, Properties: {QueueName: " + name + "}}}\n"
	}
	const child = "Resources: {C: {Type: AWS::CloudFormation::Stack, Properties: {TemplateURL: child.yaml}}}"
	for name, test := range map[string]struct {
		user, settings string
		needs          bool
	}{
		"an import":          {queue("!ImportValue dev-b-O"), "", true},
		"another's export":   {queue("!ImportValue dev-c-O"), "", false},
		"in a nested stack":  {child, "", true},
		"in Globals":         {"Globals: {Function: {Description: !ImportValue dev-b-O}}\n" + queue("q"), "", true},
		"a stack's output":   {queue("{Fn::GetStackOutput: {StackName: dev-b, OutputName: O}}"), "", true},
		"a branch not taken": {conditions + queue("!If [No, !ImportValue dev-b-O, q]"), "", false},
		"another region":     {queue("!ImportValue dev-b-O"), "region: eu-west-1", false},
		"named by a parameter": {
			user:     "Parameters: {P: {Type: String, Default: x}}\n" + queue(`{Fn::ImportValue: !Sub "${P}-O"}`),
			settings: "parameters: {P: dev-b}",
			needs:    true,
		},
	} {
		t.Run(name, func(t *testing.T) {
			text := "stacks:\n  a: {template: a.yaml, " + test.settings + "}\n  b: {template: b.yaml, region: us-east-1}"
			a, err := open(t, text, map[string]string{
				"a.yaml":     test.user,
				"b.yaml":     queue("q") + exporter,
				"child.yaml": queue("!ImportValue dev-b-O"),
			})
			if err != nil {
				t.Fatal(err)
			}
			if a.Stack("a").Needs("b") != test.needs || (a.Keys()[0] == "b") != test.needs {
				t.Errorf("the order is %v, with a after %v", a.Keys(), a.Stack("a").After)
			}
		})
	}
}

func TestArguments(t *testing.T) {
	const text = "\uFEFFstacks:\r\n  a: {template: t.yaml}\r\n" +
		"  b: {template: t.yaml, parameters: {P: [007, '${a.Out}/${!x}'], Secret: '${a.Login}'}}\r\n"
	a, err := open(t, text, nil)
	if err != nil {
		t.Fatal(err)
	}
	got, err := a.Stack("b").Arguments(app.Outputs{"a": {"Out": {Value: "${v}"}, "Login": {Value: "s", Secret: true}}})
	if diff := cmp.Diff(map[string]string{"P": "007,${v}/${x}", "Secret": "s"}, got); diff != "" || err != nil {
		t.Error(err, diff)
	}
	for _, out := range []app.Output{{Value: "s", Secret: true}, {Value: "Zo?", Inexact: true}} {
		if got, err := a.Stack("b").Arguments(app.Outputs{"a": {"Out": out}}); len(got) > 0 || err == nil {
			t.Errorf("%+v was handed on: %v, %v", out, got, err)
		}
	}
}

func TestWalk(t *testing.T) {
	a := &app.App{Stacks: []*app.Stack{
		{Key: "a"},
		{Key: "b"},
		{Key: "c", After: []app.Dependency{{Key: "a"}}},
		{Key: "d", After: []app.Dependency{{Key: "b"}, {Key: "c"}}},
	}}
	failure := errors.New("failed")
	var both sync.WaitGroup
	both.Add(2)
	got := a.Walk(func(s *app.Stack) error {
		both.Done() // which panics for a third
		both.Wait() // and hangs unless they run side by side
		return map[string]error{"a": failure}[s.Key]
	})
	same := cmp.Comparer(errors.Is)
	want := map[string]error{"a": failure, "b": nil, "c": app.Blocked{By: "a"}, "d": app.Blocked{By: "c"}}
	if diff := cmp.Diff(want, got, same); diff != "" {
		t.Error(diff)
	}
	got = a.WalkBack(func(s *app.Stack) error { return map[string]error{"c": failure}[s.Key] })
	want = map[string]error{"a": app.Blocked{By: "c"}, "b": nil, "c": failure, "d": nil}
	if diff := cmp.Diff(want, got, same); diff != "" {
		t.Error(diff)
	}
}
