package build_test

import (
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"skiff/internal/build"
	"skiff/internal/build/buildtest"
)

func TestEveryEditIsSeen(t *testing.T) {
	t.Parallel()
	p := buildtest.New(t, files{
		"fn/app.py":    "00",
		"fn/big":       buildtest.Text(3 << 20),
		"fn/lib/small": buildtest.Text(1000),
	})
	spec := buildtest.Function("fn", "python3.12")
	info, err := os.Stat(p.Path("fn/app.py"))
	p.Must(err)
	var result build.Result
	for n := range 5 {
		text := fmt.Sprintf("%02d", n)
		p.Write(files{"fn/app.py": text})
		p.Must(os.Chtimes(p.Path("fn/app.py"), info.ModTime(), info.ModTime()))
		result = p.Build(spec)
		if p.Unzip(result.Code)["app.py"] != text {
			t.Fatalf("edit %d is not in the zip", n)
		}
	}
	p.WantReproducible(spec, result)
	p.Must(os.Chmod(p.Path("fn/app.py"), 0o755))
	if p.Build(spec).Code.Digest == result.Code.Digest {
		t.Error("a new execute bit changed nothing")
	}
}

func TestDamagedCacheIsAMiss(t *testing.T) {
	t.Parallel()
	for name, damage := range map[string]func([]byte) []byte{
		"cut in half": func(data []byte) []byte { return data[:len(data)/2] },
		"a bit flipped": func(data []byte) []byte {
			data[len(data)/2] ^= 1
			return data
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := buildtest.New(t, files{"fn/app.py": buildtest.Text(2 << 20)})
			spec := buildtest.Function("fn", "python3.12")
			want := p.Unzip(p.Build(spec).Code)
			paths, err := filepath.Glob(p.Path(".skiff/cache/*"))
			p.Must(err)
			for _, path := range paths {
				if data, _ := os.ReadFile(path); len(data) > 0 {
					p.Must(os.WriteFile(path, damage(data), 0o644))
					if !cmp.Equal(want, p.Unzip(p.Build(spec).Code)) {
						t.Errorf("damage to %s reached the zip", path)
					}
				}
			}
		})
	}
}

func TestIdenticalBuildsAreMadeOnce(t *testing.T) {
	t.Parallel()
	p := buildtest.New(t, files{"fn/app.py": buildtest.Text(1 << 19)})
	p.Build(buildtest.Function("fn", "python3.12"))
	p.Options.NoCache = true
	p.Builder = build.New(p.Options)
	var builds sync.WaitGroup
	for range 20 {
		builds.Go(func() {
			if _, err := p.Try(buildtest.Function("fn", "python3.12")); err != nil {
				t.Error(err)
			}
		})
	}
	builds.Wait()
	if p.Misses != 2 {
		t.Errorf("%d builds, want one before and one without the cache", p.Misses)
	}
}
