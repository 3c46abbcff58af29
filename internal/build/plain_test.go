package build

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"skiff/internal/archive"
)

func TestWhatShips(t *testing.T) {
	t.Parallel()
	python, layer := function("fn", "python3.12", ""), Spec{Kind: Layer, Source: "fn"}
	builtLayer := function("fn", "python3.12", `"BuildMethod": "python3.12"`)
	builtLayer.Kind = Layer
	for name, test := range map[string]struct {
		spec  Spec
		files files
		want  string
	}{
		"no clutter":            {python, files{"fn/app.py": "", "fn/a.pyc": "", "fn/lib/__pycache__/b": "", "fn/.venv/c": "", "fn/.app.py.swp": "", "fn/app.py~": "", "fn/#app.py#": "", "fn/.#app.py": "-> gone"}, "app.py"},
		"the template's folder": {function(".", "python3.12", ""), files{"app.py": "", ".git/config": "", ".aws-sam/b": "", ".skiff/c": "", ".env": "", ".npmrc": ""}, "app.py"},
		"ignore files at each level": {python, files{
			".skiffignore": "\uFEFF*.md\r\n/fn/tests/\r\n", "fn/.skiffignore": "!keep.md\n/top.txt", "fn/sub/.skiffignore": "*.csv",
			"fn/a.md": "", "fn/keep.md": "", "fn/tests/t.py": "", "fn/top.txt": "", "fn/sub/top.txt": "", "fn/sub/a.csv": "", "fn/b.csv": "",
		}, "b.csv keep.md sub/top.txt"},
		"brought back by name":    {python, files{".skiffignore": "!.env\n!*.so", "fn/.env": "", "fn/a.so": ""}, ".env a.so"},
		"not by a wildcard":       {python, files{".skiffignore": "*\n!*/\n!*.py\n!fn/lib/**", "fn/a.py": "", "fn/b.txt": "", "fn/venv/c.py": "", "fn/lib/.env": "", "fn/lib/d": ""}, "a.py lib/d"},
		"a folder named outright": {python, files{".skiffignore": "fn/\n*.md", "fn/app.py": "", "fn/a.md": "", "fn/venv/b": "", "fn/.env": ""}, "app.py"},
		"links are followed":      {python, files{"fn/lib": "-> ../shared", "shared/a.py": "", "fn/b.py": "-> ../shared/a.py", "fn/opt": "-> /opt/gone"}, "b.py lib/a.py opt"},
		"an ignored broken link":  {python, files{".skiffignore": "gone", "fn/gone": "-> nowhere", "fn/a": ""}, "a"},
		"a raw layer":             {layer, files{"fn/python/a.so": "", "fn/requirements.txt": "x"}, "python/a.so requirements.txt"},
		"a built layer":           {builtLayer, files{"fn/a.py": ""}, "python/a.py"},
		"SkipBuild":               {function("fn", "nodejs22.x", `"SkipBuild": "True"`), files{"fn/package.json": "{", "fn/node_modules/a.js": ""}, "node_modules/a.js package.json"},
		"an ignored export":       {function("fn", "nodejs22.x", ""), files{"fn/package.json": `{"exports": {"./a": {"default": "./dist/a.js"}}}`, "fn/.gitignore": "dist\na", "fn/a": "", "fn/dist/a.js": "", "fn/dist/b.js": ""}, "dist/a.js dist/b.js package.json"},
		"a single file":           {function("fn/app.py", "python3.12", ""), files{"fn/app.py": "", "fn/b.py": ""}, "app.py"},
		"compiled classes":        {function("fn", "java21", ""), files{"fn/A.class": ""}, "A.class"},
		"a bootstrap":             {function("fn", "provided.al2023", ""), files{"fn/bootstrap": "#!/bin/sh"}, "bootstrap"},
		"parent packages":         {function("fn", "python3.12", `"BuildProperties": {"ParentPackageMode": "explicit", "ParentPackages": "a.b"}`), files{"fn/app.py": ""}, "a/b/app.py"},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t, test.files)
			result := p.build(test.spec)
			p.holds(result.Code, strings.Fields(test.want)...)
			p.idle(test.spec, result)
		})
	}
}

func TestBadInput(t *testing.T) {
	t.Parallel()
	python := function("fn", "python3.12", "")
	goLayer := function("fn", "", `"BuildMethod": "go1.x"`)
	goLayer.Kind = Layer
	for name, test := range map[string]struct {
		spec        Spec
		files       files
		want, watch string
	}{
		"no folder":        {python, nil, "fn does not exist", "fn"},
		"nothing to ship":  {python, files{"fn/.env": ""}, "no files to ship", "fn/app.py"},
		"a dangling link":  {python, files{"fn/a.py": "-> ../shared/a.py"}, "fn/a.py is a link to ../shared/a.py, which does not exist", "shared/a.py"},
		"a loop":           {python, files{"fn/sub/up": "-> .."}, "up is a link to .., which makes a loop", "fn/sub/up"},
		"a longer loop":    {python, files{"fn/a": "-> ../other", "other/b": "-> ../fn"}, "makes a loop", "other/b"},
		"a link to itself": {python, files{"fn/a": "-> a"}, "makes a loop", "fn/a"},
		"a broken zip":     {function("fn.zip", "python3.12", ""), files{"fn.zip": "PK"}, "not a valid zip", "fn.zip"},
		"only Java source": {function("fn", "java21", ""), files{"fn/A.java": ""}, "no pom.xml or build.gradle", "fn/pom.xml"},
		"only Go source":   {function("fn", "provided.al2023", ""), files{"fn/main.go": ""}, "no Makefile or BuildMethod", "fn/Makefile"},
		"no Makefile":      {function("fn", "python3.12", `"BuildMethod": "makefile"`), files{"fn/a": ""}, "build-Fn", "fn/Makefile"},
		"a bad manifest":   {function("fn", "nodejs22.x", ""), files{"fn/package.json": "{"}, "package.json is not a valid manifest", "fn/package.json"},
		"a lost include":   {python, files{"fn/requirements.txt": "-r ../base.txt"}, "base.txt does not exist", "base.txt"},
		"a cycle":          {python, files{"fn/requirements.txt": "-r requirements.txt"}, "includes itself", "fn/requirements.txt"},
		"unknown method":   {function("fn", "python3.12", `"BuildMethod": "bazel"`), files{"fn/a": ""}, `cannot build for "bazel"`, ""},
		"a Go layer":       {goLayer, files{"fn/a": ""}, "cannot build a layer", ""},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t, test.files)
			result, _ := p.fails(test.spec, test.want)
			p.watches(result, strings.Fields(test.watch)...)
		})
	}
}

func TestTooLarge(t *testing.T) {
	t.Parallel()
	p := newProject(t, files{"fn/app.py": "", "fn/models/big": ""})
	p.must(os.Truncate(p.path("fn/models/big"), 40<<30))
	_, _ = p.fails(function("fn", "python3.12", ""), "250 MB", "models")
}

func TestMissingToolchain(t *testing.T) {
	p := newProject(t, files{"fn/Makefile": "", "fn/requirements.txt": "a", "fn/package.json": `{"dependencies": {"a": "1"}}`})
	t.Setenv("PATH", t.TempDir())
	for runtime, product := range map[string]string{"provided.al2": "GNU Make", "python3.12": "Python 3", "nodejs22.x": "Node.js", "go1.x": "Go"} {
		_, _ = p.fails(function("fn", runtime, ""), "install "+product)
	}
}

func TestPrebuiltZipIsPassedThrough(t *testing.T) {
	t.Parallel()
	p := newProject(t, nil)
	for _, text := range []string{"one", "two"} {
		jar := zipped(t, files{".env": text})
		p.write(files{"fn.jar": jar})
		result := p.build(function("fn.jar", "java21", ""))
		p.write(files{"fn.jar": "rewritten before the upload"})
		if result.Code.Digest != archive.Sum([]byte(jar)) || p.read(result.Code)[".env"] != text {
			t.Errorf("the jar with %q was changed", text)
		}
	}
}

func TestIndexPasswordsDoNotShip(t *testing.T) {
	t.Parallel()
	p := newProject(t, files{"fn/requirements.txt": "--index-url https://me:hunter2@example.test/simple\n"})
	if got := p.read(p.build(function("fn", "python3.12", "")).Code)["requirements.txt"]; got != "--index-url https://example.test/simple\n" {
		t.Errorf("requirements.txt is %q", got)
	}
}

func TestDotenvIsNoticedOnce(t *testing.T) {
	t.Parallel()
	p := newProject(t, files{"a/app.py": "", "a/.env": "", "b/app.py": "", "b/.env": ""})
	p.builder = New(p.options)
	p.build(function("a", "python3.12", ""))
	p.build(function("b", "python3.12", ""))
	if len(p.notices) != 1 || !strings.Contains(p.notices[0], "!.env") {
		t.Errorf("notices: %q", p.notices)
	}
}

func TestEveryEditIsSeen(t *testing.T) {
	t.Parallel()
	p := newProject(t, files{"fn/app.py": "00", "fn/big": bulk(3 << 20), "fn/lib/small": bulk(1000)})
	spec := function("fn", "python3.12", "")
	info, err := os.Stat(p.path("fn/app.py"))
	p.must(err)
	var result Result
	for n := range 5 {
		text := fmt.Sprintf("%02d", n)
		p.write(files{"fn/app.py": text})
		p.must(os.Chtimes(p.path("fn/app.py"), info.ModTime(), info.ModTime()))
		if result = p.build(spec); p.read(result.Code)["app.py"] != text {
			t.Fatalf("edit %d is not in the zip", n)
		}
	}
	p.reproducible(spec, result)
	p.must(os.Chmod(p.path("fn/app.py"), 0o755))
	if p.build(spec).Code.Digest == result.Code.Digest {
		t.Error("a new execute bit changed nothing")
	}
}

func TestDamagedCacheIsAMiss(t *testing.T) {
	t.Parallel()
	for name, damage := range map[string]func([]byte) []byte{
		"cut in half":   func(data []byte) []byte { return data[:len(data)/2] },
		"a bit flipped": func(data []byte) []byte { data[len(data)/2] ^= 1; return data },
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t, files{"fn/app.py": bulk(2 << 20)})
			spec := function("fn", "python3.12", "")
			want := p.read(p.build(spec).Code)
			paths, err := filepath.Glob(p.path(".skiff/cache/*"))
			p.must(err)
			for _, path := range paths {
				if data, _ := os.ReadFile(path); len(data) > 0 {
					p.must(os.WriteFile(path, damage(data), 0o644))
					if !cmp.Equal(want, p.read(p.build(spec).Code)) {
						t.Errorf("damage to %s reached the zip", path)
					}
				}
			}
		})
	}
}

func TestCacheDeletedUnderAWatch(t *testing.T) {
	t.Parallel()
	p := newProject(t, files{"fn/app.py": ""})
	p.builder = New(p.options)
	for range 2 {
		p.holds(p.build(function("fn", "python3.12", "")).Code, "app.py")
		if text, _ := os.ReadFile(p.path(".skiff/.gitignore")); string(text) != "*\n" {
			t.Errorf(".gitignore is %q", text)
		}
		p.must(os.RemoveAll(p.options.Dir))
	}
}

func TestIdenticalBuildsAreMadeOnce(t *testing.T) {
	t.Parallel()
	p := newProject(t, files{"fn/app.py": bulk(1 << 19)})
	p.build(function("fn", "python3.12", ""))
	p.options.NoCache = true
	p.builder = New(p.options)
	var builds sync.WaitGroup
	for range 20 {
		builds.Go(func() {
			if _, err := p.try(function("fn", "python3.12", "")); err != nil {
				t.Error(err)
			}
		})
	}
	if builds.Wait(); p.worked != 2 {
		t.Errorf("%d builds, want one before and one without the cache", p.worked)
	}
}

func TestMetadataTakesAnyScalar(t *testing.T) {
	t.Parallel()
	var got Metadata
	text := `{"SkipBuild": "true", "DockerBuildTarget": 1.5, "DockerBuildArgs": {"A": true, "B": null}, "Other": [], "BuildProperties": {"A": 1, "B": ["x", 2], "C": {"k": "v"}}}`
	want := Metadata{SkipBuild: true, DockerBuildTarget: "1.5", DockerBuildArgs: map[string]Text{"A": "true", "B": ""}, BuildProperties: map[string]Value{"A": {"1"}, "B": {"x", "2"}, "C": {"k=v"}}}
	if err := json.Unmarshal([]byte(text), &got); err != nil || !cmp.Equal(want, got) {
		t.Errorf("error %v, difference %s", err, cmp.Diff(want, got))
	}
}
