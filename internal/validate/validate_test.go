package validate_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"
	"pgregory.net/rapid"

	"skiff/internal/validate"
	"skiff/nested"
	"skiff/template"
)

// TestFindings checks the template.yaml of each archive in testdata. A comment such as
// "# error: text" expects a finding on its line that holds the text, and no other is expected.
func TestFindings(t *testing.T) {
	paths, _ := filepath.Glob("testdata/*.txtar")
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			archive, err := txtar.ParseFile(path)
			if err != nil {
				t.Fatal(err)
			}
			t.Chdir(t.TempDir())
			want := map[string]string{}
			for _, file := range archive.Files {
				if err := os.WriteFile(file.Name, file.Data, 0o644); err != nil {
					t.Fatal(err)
				}
				for i, line := range strings.Split(string(file.Data), "\n") {
					if m := expectation.FindStringSubmatch(line); m != nil {
						want[fmt.Sprintf("%s:%d %s", file.Name, i+1, m[1])] = m[2]
					}
				}
			}
			root, err := nested.Loader{}.Load(t.Context(), "template.yaml")
			if err != nil {
				t.Fatal(err)
			}
			got := map[string]string{}
			for _, f := range validate.Check(root, validate.Lookup(map[string]string{"Given": "given"})) {
				level := map[bool]string{false: "error", true: "warning"}[f.Warning]
				key := fmt.Sprintf("%s:%d %s", f.File, f.Line, level)
				if want[key] != "" && strings.Contains(f.Message, want[key]) {
					f.Message = want[key]
				}
				got[key] += f.Message
			}
			if diff := cmp.Diff(want, got); diff != "" {
				t.Errorf("findings (-want +got):\n%s", diff)
			}
		})
	}
}

var expectation = regexp.MustCompile(`# (error|warning): (.*)`)

// TestAnyShape puts values of every shape in every place: each finding has a line, and nothing panics.
func TestAnyShape(t *testing.T) {
	words := strings.Fields(`A A.B ${A} ${A.B} ${ Ref Fn::GetAtt Fn::Sub Fn::If Fn::FindInMap Fn::ForEach::X Fn::Transform
		Condition DependsOn Properties Events Type Api Default AllowedValues Parameters Connectors 0`)
	var value func(t *rapid.T, depth int) *template.Node
	value = func(t *rapid.T, depth int) *template.Node {
		word := rapid.SampledFrom(words)
		n := &template.Node{Kind: template.Kind(rapid.IntRange(0, 5).Draw(t, "kind"))}
		for range rapid.IntRange(0, min(depth, 3)).Draw(t, "size") {
			switch n.Kind {
			case template.List:
				n.Items = append(n.Items, value(t, depth-1))
			case template.Map, template.Bool:
				n = n.With(value(t, depth-1), word.Draw(t, "key"))
			}
		}
		if n.Kind == template.String {
			n.Text = word.Draw(t, "text")
		}
		return n
	}
	places := strings.Fields(`Resources/A Resources/A/Properties Resources/A/Properties/Events/A Resources/A/DependsOn
		Resources/A/Condition Resources/A/Properties/Role Outputs/A Conditions/A Mappings/A Parameters/A Globals/Function`)
	rapid.Check(t, func(t *rapid.T) {
		root := template.NewMap().With(template.NewString("AWS::Serverless::Function"), "Resources", "A", "Type")
		for _, place := range rapid.SliceOfN(rapid.SampledFrom(places), 1, 5).Draw(t, "places") {
			root = root.With(value(t, 4), strings.Split(place, "/")...)
		}
		stack := &nested.Stack{Template: &template.Template{Name: "t.yaml", Root: root}}
		for _, f := range validate.Check(stack, validate.Lookup(nil)) {
			if f.File != "t.yaml" || f.Line < 1 {
				t.Fatalf("no position: %v", f)
			}
		}
	})
}

// BenchmarkCheck parses and checks a template of 500 resources.
func BenchmarkCheck(b *testing.B) {
	const pair = `
  Queue%[1]d:
    Type: AWS::SQS::Queue
    Properties: {QueueName: !Sub "${AWS::StackName}-%[1]d", VisibilityTimeout: 60}
  Fn%[1]d:
    Type: AWS::Serverless::Function
    Properties:
      CodeUri: fn
      Role: !GetAtt Fn0Role.Arn
      Environment: {Variables: {QUEUE: !Ref Queue%[1]d}}
      Events: {Work: {Type: SQS, Properties: {Queue: !GetAtt Queue%[1]d.Arn}}}`
	text := []byte("Transform: AWS::Serverless-2016-10-31\nGlobals: {Function: {Handler: a.b, Runtime: c}}\nResources:")
	for i := range 250 {
		text = fmt.Appendf(text, pair, i)
	}
	for b.Loop() {
		t, err := template.Parse("template.yaml", text)
		if err != nil {
			b.Fatal(err)
		}
		if findings := validate.Check(&nested.Stack{Template: t}, validate.Lookup(nil)); len(findings) > 0 {
			b.Fatal(findings)
		}
	}
}
