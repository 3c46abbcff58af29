//go:build unix

package build_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"skiff/internal/build"
	"skiff/internal/build/buildtest"
)

// Each file is sparse, and so large that to read it would outlast the test.
func TestHugeFilesAndPipesAreRefusedUnread(t *testing.T) {
	python := buildtest.Function("fn", "python3.12")
	node := buildtest.Function("fn", "nodejs22.x")
	bundle := buildtest.Function("fn", "nodejs22.x", `"BuildMethod": "esbuild"`)
	golang := buildtest.Function("fn", "provided.al2023", `"BuildMethod": "go1.x"`)
	rust := buildtest.Function("fn", "provided.al2023", `"BuildMethod": "rust-cargolambda"`)
	image := buildtest.Function("", "", `"DockerContext": "fn"`)
	image.Kind = build.Image
	for _, test := range []struct {
		spec        build.Spec
		file, limit string
		beside      files
	}{
		{buildtest.Function("fn.zip", "python3.12"), "fn.zip", "250 MB", nil},
		{build.Spec{Kind: build.Plain, Source: "site.zip"}, "site.zip", "4096 MB", nil},
		{build.Spec{Kind: build.Plain, Source: "site"}, "site/video", "4 GB", nil},
		{build.Spec{Kind: build.Image, Source: "image.tar"}, "image.tar", "10240 MB", nil},
		{python, "fn/requirements.txt", "32 MB", nil},
		{python, "base.txt", "32 MB", files{"fn/requirements.txt": "-r ../base.txt"}},
		{python, "a.whl", "250 MB", files{"fn/requirements.txt": "../a.whl"}},
		{python, "fn/util.py", "250 MB", nil},
		{python, ".skiffignore", "1 MB", files{"fn/app.py": ""}},
		{python, "fn/.skiffignore", "1 MB", nil},
		{node, "fn/package.json", "32 MB", nil},
		{node, "fn/yarn.lock", "32 MB", files{"fn/package.json": "{}"}},
		{node, "fn/.npmrc", "32 MB", files{"fn/package.json": `{"dependencies": {"a": "1"}}`}},
		{bundle, "tsconfig.json", "32 MB", files{"fn/app.ts": ""}},
		{bundle, "lib/tsconfig.json", "32 MB", files{"fn/app.ts": "import '../lib/a'", "lib/a.ts": ""}},
		{bundle, "fn/a.ts", "250 MB", files{"fn/app.ts": "import './a'"}},
		{golang, "go.mod", "32 MB", files{"fn/main.go": "package main"}},
		{buildtest.Function("fn", "java21"), "fn/pom.xml", "32 MB", nil},
		{buildtest.Function("fn", "java21"), "fn/gradle.properties", "32 MB", files{"fn/build.gradle": ""}},
		{buildtest.Function("fn", "dotnet8"), "fn/fn.csproj", "32 MB", nil},
		{buildtest.Function("fn", "ruby3.3"), "fn/Gemfile", "32 MB", nil},
		{buildtest.Function("fn", "provided.al2023"), "fn/Makefile", "32 MB", nil},
		{rust, "fn/Cargo.lock", "32 MB", files{"fn/Cargo.toml": ""}},
		{image, "fn/Dockerfile", "32 MB", nil},
		{image, "fn/.dockerignore", "1 MB", files{"fn/Dockerfile": ""}},
	} {
		t.Run(test.file, func(t *testing.T) {
			p := buildtest.New(t, test.beside)
			t.Setenv("JAVA_HOME", "")
			for _, tool := range []string{"node", "npm", "java", "mvn", "gradle", "dotnet", "cargo", "cargo-lambda"} {
				p.FakeTool(tool, "")
			}
			p.Write(files{test.file: ""})
			p.Must(os.Truncate(p.Path(test.file), 1<<40))
			name := filepath.Base(test.file)
			p.WantWatched(p.WantError(test.spec, name, test.limit), test.file)

			p.Must(os.Remove(p.Path(test.file)))
			p.Must(syscall.Mkfifo(p.Path(test.file), 0o644))
			p.WantError(test.spec, name, "not a regular file")
		})
	}
}

func TestInputsThatMultiplyAreRefused(t *testing.T) {
	t.Parallel()
	p := buildtest.New(t, files{
		"python/requirements.txt": "-r ../0.txt",
		"bundle/app.ts":           "",
		"bundle/tsconfig.json":    `{"extends": "../0.json"}`,
		"node/package.json":       `{"files": ["` + strings.Repeat("{a,b}", 40) + `"]}`,
		"40.txt":                  "",
		"40.json":                 "{}",
	})
	for n := range 40 {
		p.Write(files{
			fmt.Sprint(n, ".txt"):  fmt.Sprintf("-r %d.txt\n-r %[1]d.txt", n+1),
			fmt.Sprint(n, ".json"): fmt.Sprintf(`{"extends": ["./%d.json", "./%[1]d.json"]}`, n+1),
		})
	}
	p.WantError(buildtest.Function("python", "python3.12"), "limit of 200")
	p.WantError(buildtest.Function("bundle", "nodejs22.x", `"BuildMethod": "esbuild"`), "limit of 200")
	p.WantError(buildtest.Function("node", "nodejs22.x"), "limit of 1000")
}

func TestLiveBuilderRecoversItsCache(t *testing.T) {
	t.Parallel()
	buildtest.Needs(t, "make")
	replaceWith := func(create func(path string) error) func(string) error {
		return func(path string) error {
			if err := os.RemoveAll(path); err != nil {
				return err
			}
			return create(path)
		}
	}
	for name, test := range map[string]struct {
		pattern string
		damage  func(path string) error
	}{
		"deleted":         {".skiff", os.RemoveAll},
		"emptied":         {".skiff/*", os.RemoveAll},
		"files deleted":   {".skiff/cache/*", os.RemoveAll},
		"files huge":      {".skiff/cache/[0-9a-f]*[^d]", func(path string) error { return os.Truncate(path, 1<<40) }},
		"folder replaced": {".skiff/cache", replaceWith(func(path string) error { return os.WriteFile(path, nil, 0o644) })},
		"folders":         {".skiff/cache/*", replaceWith(func(path string) error { return os.Mkdir(path, 0o755) })},
		"pipes":           {".skiff/cache/*", replaceWith(func(path string) error { return syscall.Mkfifo(path, 0o644) })},
	} {
		t.Run(name, func(t *testing.T) {
			p := buildtest.New(t, files{
				"python/app.py": "",
				"bundle/app.ts": "",
				"fn.zip":        buildtest.Zip(t, files{"app.py": ""}),
				"make/Makefile": "build-Fn:\n\ttouch made $(ARTIFACTS_DIR)/bootstrap\n",
			})
			p.Options.InSource = true
			p.Builder = build.New(p.Options)
			for range 3 {
				p.WantFiles(p.Build(buildtest.Function("python", "python3.12")).Code, "app.py")
				p.WantFiles(p.Build(buildtest.Function("bundle", "nodejs22.x", `"BuildMethod": "esbuild"`)).Code, "app.js")
				p.WantFiles(p.Build(buildtest.Function("fn.zip", "python3.12")).Code, "app.py")
				p.WantFiles(p.Build(buildtest.Function("make", "provided.al2023")).Code, "bootstrap")
				p.Must(p.Builder.SaveCache())
				for _, name := range []string{".gitignore", "cache/lock", "cache/index"} {
					if info, err := os.Stat(p.Path(".skiff/" + name)); err != nil || !info.Mode().IsRegular() {
						t.Errorf("%s is no file: %v", name, err)
					}
				}
				paths, err := filepath.Glob(p.Path(test.pattern))
				p.Must(err)
				for _, path := range paths {
					p.Must(test.damage(path))
				}
			}
		})
	}
}

func TestLinksThatMultiply(t *testing.T) {
	t.Parallel()
	p := buildtest.New(t, files{"40/app.py": ""})
	for i := range 40 {
		next := fmt.Sprint("-> ../", i+1)
		p.Write(files{fmt.Sprint(i, "/left"): next, fmt.Sprint(i, "/right"): next})
	}
	p.WantError(buildtest.Function("0", "python3.12"), "limit of 1000 copies")
}
