package nested_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"skiff/nested"
	"skiff/template"
)

type files = map[string]string

const queue = "Resources: {Queue: {Type: AWS::SQS::Queue}}\n"

// load loads t.yaml from a new folder. The files whose names start with s3/ are in the bucket.
func load(t *testing.T, all files) (*nested.Stack, error) {
	t.Helper()
	t.Chdir(t.TempDir())
	for name, text := range all {
		if strings.HasPrefix(name, "s3/") {
			continue
		}
		if err := os.WriteFile(name, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	fetch := func(_ context.Context, object nested.Object) ([]byte, error) {
		text, ok := all["s3/"+object.Key]
		if !ok {
			return nil, errors.New("access denied")
		}
		return []byte(text), nil
	}
	return nested.Loader{Fetch: fetch}.Load(t.Context(), "t.yaml")
}

func macro(location string) string {
	return "{Name: AWS::Include, Parameters: {Location: " + location + "}}"
}

func include(location string) string { return "Fn::Transform: " + macro(location) }

func TestIncludes(t *testing.T) {
	topic := func(properties string) string {
		return "Resources: {A: {Type: AWS::SNS::Topic, Properties: {" + properties + "}}}"
	}
	api := func(body string) string {
		return "Resources: {A: {Type: AWS::Serverless::Api, Properties: {DefinitionBody: {" + body + "}}}}"
	}
	for name, c := range map[string]struct {
		files files
		want  string
	}{
		"constant text stays a file": {
			files{"t.yaml": topic(include("s.yaml")), "s.yaml": "P: 1"},
			topic(include("s.yaml")),
		},
		"an API's body stays a file": {
			files{"t.yaml": api(include("s.yaml")), "s.yaml": "uri: !GetAtt Fn.Arn"},
			api(include("s.yaml")),
		},
		"an API's use of a version is seen": {
			files{"t.yaml": api(include("s.yaml")), "s.yaml": "uri: !Ref Fn.Version"},
			api("uri: !Ref Fn.Version"),
		},
		"a reference is seen": {
			files{"t.yaml": topic(include("s.yaml")), "s.yaml": "P: {Ref: Layer}"},
			topic("P: !Ref Layer"),
		},
		"a list of snippets, one unreadable": {
			files{"t.yaml": topic("Fn::Transform: [" + macro("s3://b/s") + ", " + macro("s3://b/x") + "]"), "s3/s": "P: 1"},
			topic("P: 1, Fn::Transform: [" + macro("s3://b/x") + "]"),
		},
		"a whole resource, through two snippets": {
			files{"t.yaml": "Resources: {A: {" + include("a.yaml") + "}}", "a.yaml": include("b.yaml"), "b.yaml": "Type: T"},
			"Resources: {A: {Type: T}}",
		},
		"sections at the top": {
			files{"t.yaml": "Transform: [Other, " + macro("s.yaml") + "]\n" + queue, "s.yaml": "Resources: {A: {Type: T}}"},
			"{Transform: [Other], Resources: {Queue: {Type: AWS::SQS::Queue}, A: {Type: T}}}",
		},
		"a location with a loop's variable": {
			files{
				"t.yaml": `Resources: {Fn::ForEach::L: [V, [a], {"F${V}": {Type: T, ` + include(`"${V}.yaml"`) + "}}]}",
				"a.yaml": "Condition: C",
			},
			"Resources: {Fa: {Type: T, Condition: C}}",
		},
	} {
		t.Run(name, func(t *testing.T) {
			root, err := load(t, c.files)
			if err != nil {
				t.Fatal(err)
			}
			want, err := template.ParseValue("want", []byte(c.want))
			if err != nil || !root.Template.Root.Equal(want) {
				t.Errorf("got %s, want %s (%v)", root.Template.Root, want, err)
			}
			if inDoubt := root.Err != nil; inDoubt != strings.Contains(c.want, "s3:") {
				t.Errorf("the stack's error is %v", root.Err)
			}
		})
	}
}

func TestAssetParametersGoAtEveryDepth(t *testing.T) {
	name := "AssetParameters" + strings.Repeat("5e", 32) + "S3Bucket0A1B2C3D"
	root, err := load(t, files{
		"t.yaml": fmt.Sprintf("Parameters: {%s: {Type: String}}\nResources:\n", name) +
			child("Child", "c.yaml", fmt.Sprintf("to%sRef: !Ref %[1]s", name)),
		"c.yaml": fmt.Sprintf("Parameters: {to%sRef: {Type: String}}\n", name) + queue,
	})
	if err != nil {
		t.Fatal(err)
	}
	for s := range root.All() {
		if text := s.Template.Root.String(); strings.Contains(text, "Parameters") {
			t.Errorf("got %s", text)
		}
	}
}

func child(id, location, parameters string) string {
	const format = "  %s: {Type: AWS::CloudFormation::Stack, Properties: {TemplateURL: %s, Parameters: {%s}}}\n"
	return fmt.Sprintf(format, id, location, parameters)
}

// doubling returns 19 nested stacks, each of which passes on its parameter many times over.
func doubling(start string) files {
	const head = "Parameters: {P: {Type: String, Default: '%s'}}\n"
	all := files{"19.yaml": fmt.Sprintf(head, "") + queue}
	for n := range 19 {
		next := child("Next", fmt.Sprint(n+1, ".yaml"), "P: !Join ['', [!Ref P, !Ref P, !Ref P, !Ref P]]")
		all[fmt.Sprint(n, ".yaml")] = fmt.Sprintf(head, start) + "Resources:\n" + next
	}
	all["t.yaml"] = all["0.yaml"]
	return all
}

func TestAValueIsComputedOnce(t *testing.T) {
	if _, err := load(t, doubling("")); err != nil {
		t.Error(err)
	}
}

func TestLimits(t *testing.T) {
	sixty := func(location string) string {
		text := "Resources:\n"
		for n := range 60 {
			text += child(fmt.Sprint("C", n), location, "")
		}
		return text
	}
	thirty := func(location string) string { return "[" + strings.Repeat("{"+include(location)+"},", 30) + "]" }
	large := queue + "Description: " + strings.Repeat("x", 500_000)
	for want, all := range map[string]files{
		"more than 128 MB": {"t.yaml": sixty("m.yaml"), "m.yaml": sixty("l.yaml"), "l.yaml": large},
		"parameter P is past CloudFormation's limit of 4096 bytes": doubling("x"),
		"included more than 10000 times": {
			"t.yaml": queue + "Metadata: " + thirty("a.yaml"),
			"a.yaml": thirty("b.yaml"),
			"b.yaml": thirty("c.yaml"),
			"c.yaml": "1",
		},
		"snippets include each other: s.yaml → s.yaml": {"t.yaml": queue + include("s.yaml"), "s.yaml": include("s.yaml")},
		"resource A has no Type":                       {"t.yaml": include("s.yaml"), "s.yaml": "Resources: {A: {}}"},
	} {
		if _, err := load(t, all); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
