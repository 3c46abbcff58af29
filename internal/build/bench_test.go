package build_test

import (
	"fmt"
	"os"
	"testing"

	"golang.org/x/sync/errgroup"

	"skiff/internal/build"
	"skiff/internal/build/buildtest"
)

// BenchmarkFolders builds 100 functions of 21 files, as a new run of skiff would.
func BenchmarkFolders(b *testing.B) {
	p := buildtest.New(b, nil)
	text := buildtest.Text(4000)
	for n := range 100 * 21 {
		p.Write(files{fmt.Sprintf("f%d/lib/m%d.py", n/21, n): fmt.Sprint(n, text)})
	}
	run := func() {
		p.Builder = build.New(p.Options)
		var builds errgroup.Group
		for n := range 100 {
			builds.Go(func() error {
				_, err := p.Try(function(fmt.Sprint("f", n), "python3.13", fmt.Sprintf("lib.m%d.handler", n*21)))
				return err
			})
		}
		p.Must(builds.Wait())
		p.Must(p.Builder.SaveCache())
	}
	b.Run("cold", func(b *testing.B) {
		for b.Loop() {
			b.StopTimer()
			p.Must(os.RemoveAll(p.Options.Dir))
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
