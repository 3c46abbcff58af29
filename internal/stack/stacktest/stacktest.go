// Package stacktest makes trees from text, for the tests of pure code.
package stacktest

import (
	"cmp"
	"regexp"
	"strings"
	"testing"
	"time"

	"skiff/internal/artifact"
	"skiff/internal/blob"
	"skiff/internal/deploy"
	"skiff/internal/sam"
	"skiff/internal/stack"
	"skiff/internal/state"
	"skiff/internal/workspace"
	"skiff/nested"
	"skiff/template"
)

// DeployTime returns when each stack of a Case was last deployed.
func DeployTime() time.Time { return time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC) }

// A Case is a stack that skiff deployed, and a working tree. A resource's
// physical id is "id-" and its logical id. A local path's content is that path,
// and in Deployed, <path> stands for the location of that content.
type Case struct {
	Deployed string // "" if there is no stack
	Local    string // "" if it is as deployed
	// DeployedChild and LocalChild are the same for the nested stack named Child.
	DeployedChild, LocalChild string

	Parameters map[string]string // the stack's
	Options    stack.Options
	// Edit, if set, has the last word on the snapshot.
	Edit func(*stack.Snapshot)
}

// Tree resolves the case.
func (c Case) Tree(t testing.TB) *stack.Tree {
	t.Helper()
	tree, err := c.Resolve(t)
	if err != nil {
		t.Fatal(err)
	}
	return tree
}

// Resolve is Tree for a case that may not resolve.
func (c Case) Resolve(t testing.TB) (*stack.Tree, error) {
	t.Helper()
	s := stack.Snapshot{
		Name:    "app",
		Account: deploy.Account{Partition: "aws", Region: "us-east-1", ID: "123456789012", URLSuffix: "amazonaws.com"},
		Folder:  artifact.Folder{Bucket: "bucket", Prefix: "app"},
		Record:  state.Record{Version: 1, Deploy: state.Deploy{Sent: true}},
	}
	if c.Deployed != "" {
		s.Stack = &deploy.Stack{ID: "id", Status: "UPDATE_COMPLETE", Changed: DeployTime(), Parameters: c.Parameters}
		s.Deployed = deployed(t, "id", c.Deployed)
	}
	root := &nested.Stack{Template: local(t, cmp.Or(c.Local, c.Deployed))}
	if c.DeployedChild != "" {
		s.Deployed.Children = map[string]*nested.Deployed{"Child": deployed(t, "id-Child", c.DeployedChild)}
		described := &deploy.Stack{Status: "UPDATE_COMPLETE", Changed: DeployTime()}
		s.Nested = map[string]stack.Description{"id-Child": {Stack: described}}
	}
	if text := cmp.Or(c.LocalChild, c.DeployedChild); text != "" {
		root.Children = []*nested.Stack{{Path: "Child", Parent: root, Template: local(t, text)}}
	}
	if c.Edit != nil {
		c.Edit(&s)
	}
	return stack.Resolve(s, assemble(root), c.Options)
}

func parse(t testing.TB, text string) *template.Template {
	t.Helper()
	parsed, err := template.Parse("template.yaml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return parsed
}

func local(t testing.TB, text string) *template.Template {
	return parse(t, location.ReplaceAllString(text, " $1"))
}

var location = regexp.MustCompile(` <([^>]*)>`)

func deployed(t testing.TB, id, text string) *nested.Deployed {
	d := &nested.Deployed{ID: id, Template: parse(t, text), Resources: map[string]nested.Physical{}}
	folder := artifact.Folder{Bucket: "bucket", Prefix: "app"}
	for _, a := range d.Template.Artifacts() {
		if path, ok := strings.CutPrefix(a.Value.Scalar(), "<"); ok {
			key := folder.Key(blob.Sum([]byte(strings.TrimSuffix(path, ">"))).String())
			d.Template = d.Template.With(folder.Location(a.Form, key), a.Path...)
		}
	}
	for _, r := range sam.Expand(d.Template).Resources() {
		if r.Condition != "Never" {
			d.Resources[r.ID] = nested.Physical{Type: r.Type, ID: "id-" + r.ID}
		}
	}
	return d
}

func assemble(root *nested.Stack) *workspace.Assembly {
	assembly := &workspace.Assembly{Root: root}
	for s := range root.All() {
		for _, a := range s.Template.Artifacts() {
			if a.Content == template.NestedTemplate || !a.IsLocal() {
				continue
			}
			assembly.Artifacts = append(assembly.Artifacts, &workspace.Artifact{
				Artifact:     a,
				Stack:        s,
				ResourcePath: nested.Join(s.Path, a.Resource.ID),
				Blob:         blob.New([]byte(a.Value.Text)),
				Ready:        true,
			})
		}
	}
	return assembly
}
