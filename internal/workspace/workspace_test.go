package workspace_test

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"skiff/internal/archive"
	"skiff/internal/workspace"
)

type checkout struct {
	*testing.T
	dir string
}

func newCheckout(t *testing.T) checkout {
	c := checkout{t, t.TempDir()}
	c.write("template.yaml", `
Transform: AWS::Serverless-2016-10-31
Parameters: {Folder: {Type: String, Default: fn}}
Metadata: {Skiff::Resources: {}}
Globals: {Function: {Handler: app.handle, Runtime: python3.13}}
Resources:
  Fn: {Type: AWS::Serverless::Function, Properties: {CodeUri: !Ref Folder}}
  Packaged: {Type: AWS::Serverless::Function, Properties: {CodeUri: s3://bucket/key}}
  Child: {Type: AWS::Serverless::Application, Properties: {Location: child/template.yaml}}`)
	c.write("child/template.yaml", `
Resources:
  Machine: {Type: AWS::StepFunctions::StateMachine, Properties: {DefinitionS3Location: machine.json}}`)
	c.write("child/machine.json", "{}")
	c.write("fn/app.py", "one")
	return c
}

func (c checkout) write(name, text string) {
	if err := archive.WriteFile(filepath.Join(c.dir, name), []byte(text)); err != nil {
		c.Fatal(err)
	}
}

func (c checkout) assemble(overrides map[string]string) (*workspace.Assembly, error) {
	own := []string{filepath.Join(c.dir, "fn", "trace.json")}
	w := workspace.New(workspace.Options{Root: c.dir, Settings: workspace.Settings{Ignore: own}})
	project, err := w.Load(c.Context(), workspace.Offline(filepath.Join(c.dir, "template.yaml"), overrides))
	if err != nil {
		c.Fatal(err)
	}
	outputs, err := w.BuildAll(c.Context(), project.Sources, nil)
	if err := w.SaveCache(); err != nil {
		c.Fatal(err)
	}
	return project.Assemble(outputs), err
}

func TestOnlyLocalSourcesBecomeArtifacts(t *testing.T) {
	assembly, err := newCheckout(t).assemble(nil)
	if err != nil {
		t.Fatal(err)
	}
	var paths []string
	for _, a := range assembly.Artifacts {
		if a.Ready && a.Blob.AtHand() {
			paths = append(paths, a.ResourcePath)
		}
	}
	if want := []string{"Child/Machine", "Fn"}; !slices.Equal(paths, want) {
		t.Errorf("got %q, want %q", paths, want)
	}
	if assembly.Direct == nil || assembly.Root.Template.Root.Get("Metadata") != nil {
		t.Error("the block of direct resources should be taken out of the template")
	}
}

func TestAFailedSourceSparesTheOthers(t *testing.T) {
	assembly, err := newCheckout(t).assemble(map[string]string{"Folder": "FN"})
	if err == nil {
		t.Skip("this file system ignores letter case")
	}
	if text := err.Error(); !strings.Contains(text, "template.yaml:7: Fn") || !strings.Contains(text, "letter case") {
		t.Error(err)
	}
	if machine, fn := assembly.Artifacts[0], assembly.Artifacts[1]; !machine.Ready || fn.Ready {
		t.Errorf("ready: the machine %t, the function %t", machine.Ready, fn.Ready)
	}
}

func TestChanges(t *testing.T) {
	for _, c := range []struct {
		file, text    string
		changed       []string
		sameTemplates bool
	}{
		{"fn/app.py", "one", nil, true},
		{"fn/app.py", "two", []string{"Fn"}, true},
		{"fn/trace.json", "skiff's own output", nil, true},
		{"child/machine.json", "{ }", []string{"Child/Machine"}, true},
		{"child/template.yaml", "Resources: {Queue: {Type: AWS::SQS::Queue}}", nil, false},
	} {
		tree := newCheckout(t)
		before, _ := tree.assemble(nil)
		tree.write(c.file, c.text)
		after, _ := tree.assemble(nil)
		changed, same := after.Changes(before)
		if got := slices.Sorted(maps.Keys(changed)); !slices.Equal(got, c.changed) || same != c.sameTemplates {
			t.Errorf("%s as %q: got %q and %t", c.file, c.text, got, same)
		}
	}
}
