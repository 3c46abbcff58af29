package cdk

import (
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"

	"skiff/internal/blob"
	"skiff/template"
)

func TestFindOrigins(t *testing.T) {
	const function = `
Resources:
  Fn:
    Type: AWS::Lambda::Function
    Properties: {Code: {S3Key: hash.zip}}
    Metadata: {"aws:asset:is-bundled": false}
`
	for name, c := range map[string]struct {
		more, other       string // in the template; the code in another folder
		saved             string // added to the code since the scan
		hasOrigin, pushed bool
	}{
		"plain":                  {hasOrigin: true, pushed: true},
		"saved meanwhile":        {saved: "more", hasOrigin: true, pushed: true},
		"two folders are alike":  {other: "code"},
		"a version has its hash": {more: "  V: {Type: AWS::Lambda::Version, Properties: {FunctionName: !Ref Fn}}"},
		"something else uses it": {more: "  Site: {Type: Custom::Site, Properties: {Keys: [hash.zip]}}"},
		"a bundle may read it": {
			more: `  B: {Type: AWS::Lambda::Function, Properties: {Code: {S3Key: built.zip}},
      Metadata: {"aws:asset:is-bundled": true}}`,
			hasOrigin: true,
		},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			at := func(name string) string { return filepath.Join(dir, name) }
			err := os.CopyFS(dir, fstest.MapFS{
				"template":       {Data: []byte(function + c.more)},
				"copy/index.js":  {Data: []byte("code")},
				"fn/index.js":    {Data: []byte("code" + c.saved)},
				"fn/excluded.md": {},
				"other/index.js": {Data: []byte(c.other)},
			})
			if err != nil {
				t.Fatal(err)
			}
			s := &Stack{Templates: map[string]*template.Template{}}
			for _, key := range []string{"hash.zip", "built.zip"} {
				s.Assets = append(s.Assets, &Asset{Destinations: map[string]Destination{"": {ObjectKey: key}}})
			}
			s.Assets[0].Source = Source{Path: at("copy"), Packaging: "zip"}
			if err := s.readTemplate(at("template"), ""); err != nil {
				t.Fatal(err)
			}
			pushed := (&Assembly{Stacks: []*Stack{s}}).findOrigins(inputs{
				folders: []string{at("other"), at("fn")},
				files:   map[string]blob.Digest{at("fn/index.js"): blob.Sum([]byte("code"))},
			})
			want := ""
			if c.hasOrigin {
				want = at("fn")
			}
			if got := s.Assets[0].Origin; got != want {
				t.Errorf("the origin is %q, want %q", got, want)
			}
			if pushed[at("fn/index.js")] != c.pushed || pushed[at("fn/excluded.md")] {
				t.Errorf("these need no synthesis: %v", pushed)
			}
		})
	}
}
