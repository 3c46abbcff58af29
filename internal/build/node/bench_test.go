package node_test

import (
	"fmt"
	"os"
	"testing"

	"skiff/internal/blob"
	"skiff/internal/build/buildtest"
)

// BenchmarkDependencies builds a function whose npm dependency has 4,000 files and 48 MB.
func BenchmarkDependencies(b *testing.B) {
	content := files{"package.json": `{"name": "big", "version": "1.0.0"}`}
	text := buildtest.Text(4000 * 12_000)
	for n := range 4000 {
		content[fmt.Sprintf("lib/d%d/m%d.js", n/50, n)] = text[n*12_000:][:12_000]
	}
	p := buildtest.New(b, files{
		"big.tgz":         buildtest.Tarball(b, "package/", content),
		"fn/package.json": `{"dependencies": {"big": "file:../big.tgz"}}`,
	})
	spec := buildtest.Function("fn", "nodejs22.x")
	spec.SplitDependencies = true
	layer := p.Build(spec).Dependencies
	b.Run("edit", func(b *testing.B) {
		for n := 0; b.Loop(); n++ {
			p.Write(files{"fn/app.js": fmt.Sprint(n)})
			p.Build(spec)
		}
	})
	b.Run("fresh checkout", func(b *testing.B) {
		p.Known = func(key string) (blob.Digest, bool) { return layer.Digest, key == layer.BuildKey }
		for b.Loop() {
			p.Must(os.RemoveAll(p.Options.Dir))
			p.Build(spec)
		}
	})
}
