package cdk

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"testing/fstest"

	"skiff/internal/build/paths"
)

func TestScan(t *testing.T) {
	const asInitWritesIt = `{"app": "x", "watch": {"exclude": ["**/*.js", "**/__init__.py", "**/*.d.ts", "test"]}}`
	dir := t.TempDir()
	tree := fstest.MapFS{"real/cdk.json": {Data: []byte(asInitWritesIt)}}
	for _, name := range []string{
		"real/app.ts", "real/app.js", "real/app.d.ts", "real/fn/index.js", "real/py/__init__.py", "real/test/a.ts",
		"real/cdk.out/manifest.json", "real/node_modules/a.ts", "shared/b.js", "beside/c.js",
	} {
		tree[name] = &fstest.MapFile{}
	}
	if err := os.CopyFS(dir, tree); err != nil {
		t.Fatal(err)
	}
	for link, target := range map[string]string{"app": "real", "real/linked": "../shared", "real/fn/up": "../.."} {
		if err := os.Symlink(target, filepath.Join(dir, link)); err != nil {
			t.Skip(err)
		}
	}
	c, err := readConfig(filepath.Join(dir, "app", "cdk.json"))
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, path := range slices.Sorted(maps.Keys(new(Loader).scan(c).files)) {
		got = append(got, paths.Relative(c.dir, path))
	}
	want := []string{"app.ts", "cdk.context.json", "cdk.json", "fn/index.js", "linked/b.js", "py/__init__.py"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
