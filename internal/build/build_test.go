package build_test

import (
	"os"
	"strings"
	"testing"

	"skiff/internal/blob"
	"skiff/internal/build"
	"skiff/internal/build/buildtest"
)

type files = buildtest.Files

func TestWhatShips(t *testing.T) {
	t.Parallel()
	python := buildtest.Function("fn", "python3.12")
	layer := buildtest.Layer("fn", "")
	builtLayer := buildtest.Layer("fn", "python3.12")
	for name, test := range map[string]struct {
		spec  build.Spec
		files files
		want  string
	}{
		"no clutter": {
			spec: python,
			files: files{
				"fn/app.py":            "",
				"fn/a.pyc":             "",
				"fn/lib/__pycache__/b": "",
				"fn/.venv/c":           "",
				"fn/.app.py.swp":       "",
				"fn/app.py~":           "",
				"fn/#app.py#":          "",
				"fn/.#app.py":          "-> gone",
			},
			want: "app.py",
		},
		"the template's folder": {
			spec:  buildtest.Function(".", "python3.12"),
			files: files{"app.py": "", ".git/config": "", ".aws-sam/b": "", ".skiff/c": "", ".env": "", ".npmrc": ""},
			want:  "app.py",
		},
		"ignore files at each level": {
			spec: python,
			files: files{
				".skiffignore":        "\uFEFF*.md\r\n/fn/tests/\r\n",
				"fn/.skiffignore":     "!keep.md\n/top.txt",
				"fn/sub/.skiffignore": "*.csv",
				"fn/a.md":             "",
				"fn/keep.md":          "",
				"fn/tests/t.py":       "",
				"fn/top.txt":          "",
				"fn/sub/top.txt":      "",
				"fn/sub/a.csv":        "",
				"fn/b.csv":            "",
			},
			want: "b.csv keep.md sub/top.txt",
		},
		"brought back by name": {
			spec:  python,
			files: files{".skiffignore": "!.env\n!*.so", "fn/.env": "", "fn/a.so": ""},
			want:  ".env a.so",
		},
		"not by a wildcard": {
			spec: python,
			files: files{
				".skiffignore": "*\n!*/\n!*.py\n!fn/lib/**",
				"fn/a.py":      "",
				"fn/b.txt":     "",
				"fn/venv/c.py": "",
				"fn/lib/.env":  "",
				"fn/lib/d":     "",
			},
			want: "a.py lib/d",
		},
		"a folder named outright": {
			spec:  python,
			files: files{".skiffignore": "fn/\n*.md", "fn/app.py": "", "fn/a.md": "", "fn/venv/b": "", "fn/.env": ""},
			want:  "app.py",
		},
		"links are followed": {
			spec:  python,
			files: files{"fn/lib": "-> ../shared", "shared/a.py": "", "fn/b.py": "-> ../shared/a.py", "fn/opt": "-> /opt/gone"},
			want:  "b.py lib/a.py opt",
		},
		"an ignored broken link": {python, files{".skiffignore": "gone", "fn/gone": "-> nowhere", "fn/a": ""}, "a"},
		"a raw layer": {
			spec:  layer,
			files: files{"fn/python/a.so": "", "fn/requirements.txt": "x"},
			want:  "python/a.so requirements.txt",
		},
		"a built layer": {builtLayer, files{"fn/a.py": ""}, "python/a.py"},
		"SkipBuild": {
			spec:  buildtest.Function("fn", "nodejs22.x", `"SkipBuild": "True"`),
			files: files{"fn/package.json": "{", "fn/node_modules/a.js": ""},
			want:  "node_modules/a.js package.json",
		},
		"an ignored export": {
			spec: buildtest.Function("fn", "nodejs22.x"),
			files: files{
				"fn/package.json": `{"exports": {"./a": {"default": "./dist/a.js"}}}`,
				"fn/.gitignore":   "dist\na",
				"fn/a":            "",
				"fn/dist/a.js":    "",
				"fn/dist/b.js":    "",
			},
			want: "dist/a.js dist/b.js package.json",
		},
		"a single file": {
			spec:  buildtest.Function("fn/app.py", "python3.12"),
			files: files{"fn/app.py": "", "fn/b.py": ""},
			want:  "app.py",
		},
		"compiled classes": {buildtest.Function("fn", "java21"), files{"fn/A.class": ""}, "A.class"},
		"a bootstrap": {
			spec:  buildtest.Function("fn", "provided.al2023"),
			files: files{"fn/bootstrap": "#!/bin/sh"},
			want:  "bootstrap",
		},
		"parent packages": {
			spec: function("fn", "python3.12", "a.b.app.handler", `"BuildProperties": {
				"ParentPackageMode": "explicit",
				"ParentPackages": "a.b"
			}`),
			files: files{"fn/app.py": ""},
			want:  "a/b/app.py",
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := buildtest.New(t, test.files)
			result := p.Build(test.spec)
			p.WantFiles(result.Code, strings.Fields(test.want)...)
			p.WantCached(test.spec, result)
		})
	}
}

func TestBadInput(t *testing.T) {
	t.Parallel()
	python := buildtest.Function("fn", "python3.12")
	goLayer := buildtest.Layer("fn", "go1.x")
	for name, test := range map[string]struct {
		spec        build.Spec
		files       files
		want, watch string
	}{
		"no folder":       {python, nil, "fn does not exist", "fn"},
		"nothing to ship": {python, files{"fn/.env": ""}, "no files to ship", "fn/app.py"},
		"a dangling link": {
			spec:  python,
			files: files{"fn/a.py": "-> ../shared/a.py"},
			want:  "fn/a.py is a link to ../shared/a.py, which does not exist",
			watch: "shared/a.py",
		},
		"a loop":           {python, files{"fn/sub/up": "-> .."}, "up is a link to .., which makes a loop", "fn/sub/up"},
		"a longer loop":    {python, files{"fn/a": "-> ../other", "other/b": "-> ../fn"}, "makes a loop", "other/b"},
		"a link to itself": {python, files{"fn/a": "-> a"}, "makes a loop", "fn/a"},
		"a broken zip": {
			spec:  buildtest.Function("fn.zip", "python3.12"),
			files: files{"fn.zip": "PK"},
			want:  "not a valid zip",
			watch: "fn.zip",
		},
		"only Java source": {
			spec:  buildtest.Function("fn", "java21"),
			files: files{"fn/A.java": ""},
			want:  "no pom.xml or build.gradle",
			watch: "fn/pom.xml",
		},
		"only Go source": {
			spec:  buildtest.Function("fn", "provided.al2023"),
			files: files{"fn/main.go": ""},
			want:  "no Makefile or BuildMethod",
			watch: "fn/Makefile",
		},
		"no Makefile": {
			spec:  buildtest.Function("fn", "python3.12", `"BuildMethod": "makefile"`),
			files: files{"fn/a": ""},
			want:  "build-Fn",
			watch: "fn/Makefile",
		},
		"a bad manifest": {
			spec:  buildtest.Function("fn", "nodejs22.x"),
			files: files{"fn/package.json": "{"},
			want:  "package.json is not a valid manifest",
			watch: "fn/package.json",
		},
		"a lost include": {
			spec:  python,
			files: files{"fn/requirements.txt": "-r ../base.txt"},
			want:  "base.txt does not exist",
			watch: "base.txt",
		},
		"a cycle": {
			spec:  python,
			files: files{"fn/requirements.txt": "-r requirements.txt"},
			want:  "includes itself",
			watch: "fn/requirements.txt",
		},
		"unknown method": {
			spec:  buildtest.Function("fn", "python3.12", `"BuildMethod": "bazel"`),
			files: files{"fn/a": ""},
			want:  `cannot build for "bazel"`,
			watch: "",
		},
		"a Go layer": {goLayer, files{"fn/a": ""}, "cannot build a layer", ""},
	} {
		t.Run(name, func(t *testing.T) {
			p := buildtest.New(t, test.files)
			result := p.WantError(test.spec, test.want)
			p.WantWatched(result, strings.Fields(test.watch)...)
		})
	}
}

func TestTooLarge(t *testing.T) {
	t.Parallel()
	p := buildtest.New(t, files{"fn/app.py": "", "fn/models/big": ""})
	p.Must(os.Truncate(p.Path("fn/models/big"), 40<<30))
	p.WantError(buildtest.Function("fn", "python3.12"), "250 MB", "models")
}

func TestMissingToolchain(t *testing.T) {
	p := buildtest.New(t, files{
		"fn/Makefile":         "",
		"fn/requirements.txt": "a",
		"fn/package.json":     `{"dependencies": {"a": "1"}}`,
	})
	t.Setenv("PATH", t.TempDir())
	for runtime, product := range map[string]string{
		"provided.al2": "GNU Make",
		"python3.12":   "Python 3",
		"nodejs22.x":   "Node.js",
		"go1.x":        "Go",
	} {
		p.WantError(buildtest.Function("fn", runtime), "install "+product)
	}
}

func TestPrebuiltZipIsPassedThrough(t *testing.T) {
	t.Parallel()
	p := buildtest.New(t, nil)
	for _, text := range []string{"one", "two"} {
		jar := buildtest.Zip(t, files{".env": text})
		p.Write(files{"fn.jar": jar})
		result := p.Build(buildtest.Function("fn.jar", "java21"))
		p.Write(files{"fn.jar": "rewritten before the upload"})
		if result.Code.Digest != blob.Sum([]byte(jar)) || p.Unzip(result.Code)[".env"] != text {
			t.Errorf("the jar with %q was changed", text)
		}
	}
}

func TestIndexPasswordsDoNotShip(t *testing.T) {
	t.Parallel()
	p := buildtest.New(t, files{"fn/requirements.txt": "--index-url https://me:hunter2@example.test/simple\n"})
	result := p.Build(buildtest.Function("fn", "python3.12"))
	if got := p.Unzip(result.Code)["requirements.txt"]; got != "--index-url https://example.test/simple\n" {
		t.Errorf("requirements.txt is %q", got)
	}
}

func TestDotenvIsNoticedOnce(t *testing.T) {
	t.Parallel()
	p := buildtest.New(t, files{"a/app.py": "", "a/.env": "", "b/app.py": "", "b/.env": ""})
	p.Builder = build.New(p.Options)
	p.Build(buildtest.Function("a", "python3.12"))
	p.Build(buildtest.Function("b", "python3.12"))
	if len(p.Notices) != 1 || !strings.Contains(p.Notices[0], "!.env") {
		t.Errorf("notices: %q", p.Notices)
	}
}
