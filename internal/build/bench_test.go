package build

import (
	"fmt"
	"os"
	"testing"

	"golang.org/x/sync/errgroup"

	"skiff/internal/archive"
)

// BenchmarkFolders builds 100 functions of 21 files, as a new run of skiff would.
func BenchmarkFolders(b *testing.B) {
	p := newProject(b, nil)
	text := bulk(4000)
	for n := range 100 * 21 {
		p.write(files{fmt.Sprintf("f%d/lib/m%d.py", n/21, n): fmt.Sprint(n, text)})
	}
	run := func() {
		p.builder = New(p.options)
		var builds errgroup.Group
		for n := range 100 {
			builds.Go(func() error {
				_, err := p.try(function(fmt.Sprint("f", n), "python3.13", ""))
				return err
			})
		}
		p.must(builds.Wait())
		p.must(p.builder.Close())
	}
	b.Run("cold", func(b *testing.B) {
		for b.Loop() {
			b.StopTimer()
			p.must(os.RemoveAll(p.options.Dir))
			b.StartTimer()
			run()
		}
	})
	b.Run("unchanged", func(b *testing.B) {
		for b.Loop() {
			run()
		}
	})
}

// BenchmarkDependencies builds a function whose npm dependency has 4,000 files and 48 MB.
func BenchmarkDependencies(b *testing.B) {
	content, text := files{"package.json": `{"name": "big", "version": "1.0.0"}`}, bulk(4000*12_000)
	for n := range 4000 {
		content[fmt.Sprintf("lib/d%d/m%d.js", n/50, n)] = text[n*12_000:][:12_000]
	}
	p := newProject(b, files{"big.tgz": tarred(b, "package/", content), "fn/package.json": `{"dependencies": {"big": "file:../big.tgz"}}`})
	spec := function("fn", "nodejs22.x", "")
	spec.SplitDependencies = true
	layer := p.build(spec).Dependencies
	b.Run("edit", func(b *testing.B) {
		for n := 0; b.Loop(); n++ {
			p.write(files{"fn/app.js": fmt.Sprint(n)})
			p.build(spec)
		}
	})
	b.Run("fresh checkout", func(b *testing.B) {
		p.known = func(key string) (archive.Digest, bool) { return layer.Digest, key == layer.Key }
		for b.Loop() {
			p.must(os.RemoveAll(p.options.Dir))
			p.build(spec)
		}
	})
}
