package node_test

import (
	"encoding/json"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"skiff/internal/blob"
	"skiff/internal/build"
	"skiff/internal/build/buildtest"
	"skiff/internal/build/paths"
)

type files = buildtest.Files

func npmPackage(t *testing.T, name, version, code string) string {
	return buildtest.Tarball(t, "package/", files{
		"package.json": `{"name": "` + name + `", "version": "` + version + `"}`,
		"index.js":     code,
	})
}

func TestNpmWithADependencyLayer(t *testing.T) {
	t.Parallel()
	buildtest.Needs(t, "npm")
	manifest := `", "dependencies": {"big": "file:../big.tgz"}, "devDependencies": {"not-to-be-fetched": "1"}}`
	p := buildtest.New(t, files{
		"big.tgz":        npmPackage(t, "big", "1.0.0", "module.exports = 'big' //"+buildtest.Text(build.MinLayerSize)),
		".npmrc":         "//example.test/:_authToken=hunter2\n",
		"a/package.json": `{"name": "a` + manifest,
		"a/app.js":       "exports.handler = async () => require('big')",
		"b/package.json": `{"name": "b` + manifest,
		"b/app.js":       "",
	})
	spec := buildtest.Function("a", "nodejs22.x")
	whole := p.Build(spec)
	p.WantFiles(whole.Code, "app.js", "package.json", "node_modules/big/index.js", "node_modules/big/package.json")
	p.WantWatched(whole, "a/app.js", "big.tgz", ".npmrc")
	p.WantCached(spec, whole)

	spec.SplitDependencies = true
	split := p.Build(spec)
	p.WantFiles(split.Code, "app.js", "package.json")
	p.WantReply(spec, split, "big")
	other := buildtest.Function("b", "nodejs22.x")
	other.SplitDependencies = true
	if got := p.Build(other).Dependencies; !reflect.DeepEqual(got, split.Dependencies) {
		t.Errorf("the same dependencies gave %v and %v", got, split.Dependencies)
	}

	fresh := p.Checkout()
	fresh.Write(files{".npmrc": "//example.test/:_authToken=another\n"})
	live := map[string]blob.Digest{
		whole.Code.BuildKey:         whole.Code.Digest,
		split.Dependencies.BuildKey: split.Dependencies.Digest,
	}
	fresh.Known = func(key string) (blob.Digest, bool) { return live[key], !live[key].IsZero() }
	got := fresh.Build(spec)
	sameZips := got.Dependencies.Digest == split.Dependencies.Digest && got.Code.Digest == split.Code.Digest
	if got.Dependencies.File != "" || !sameZips {
		t.Errorf("with a live layer, got %v and %v", got.Code, got.Dependencies)
	}
	spec.SplitDependencies = false
	if got := fresh.Build(spec).Code; got.File != "" || got.Digest != whole.Code.Digest {
		t.Errorf("with live code, got %v", got)
	}
	fresh.Known = nil
	fresh.WantReproducible(spec, whole)
}

func TestNpmFolderWithItsOwnDependencies(t *testing.T) {
	t.Parallel()
	buildtest.Needs(t, "npm")
	p := buildtest.New(t, files{
		"v1.tgz": npmPackage(t, "dep", "1.0.0", "module.exports = 1"),
		"v2.tgz": npmPackage(t, "dep", "2.0.0", "module.exports = 2"),
		"fn/package.json": `{
			"dependencies": {"shared": "file:../shared", "dep": "file:../v1.tgz"},
			"scripts": {"postinstall": "npm run make", "make": "cp app.js made.js", "prepare": "husky"}
		}`,
		"fn/app.js":           "exports.handler = async () => `${require('dep')} ${require('shared')}`",
		"shared/package.json": `{"name": "shared", "files": ["index.js"], "dependencies": {"dep": "file:../v2.tgz"}}`,
		"shared/test.js":      "",
		"shared/index.js":     "module.exports = require('dep')",
	})
	spec := buildtest.Function("fn", "nodejs22.x")
	result := p.Build(spec)
	p.WantReply(spec, result, "1 2")
	p.WantWatched(result, "shared/index.js", "v2.tgz")
	if content := p.Unzip(result.Code); content["made.js"] == "" || len(content) != 9 {
		t.Errorf("the zip has %q", content.Names())
	}
}

func TestWorkspaces(t *testing.T) {
	t.Parallel()
	for manager, extra := range map[string]files{
		"npm":  {},
		"yarn": {"yarn.lock": ""},
		"pnpm": {"pnpm-workspace.yaml": "packages: ['packages/*']"},
	} {
		t.Run(manager, func(t *testing.T) {
			t.Parallel()
			buildtest.Needs(t, manager)
			version := "*"
			if manager == "pnpm" {
				version = "workspace:*"
			}
			p := buildtest.New(t, extra)
			p.Write(files{
				"leaf.tgz": npmPackage(t, "leaf", "1.0.0", "module.exports = 'leaf'"),
				"package.json": `{
					"private": true,
					"workspaces": ["packages/*"],
					"scripts": {"prepare": "exit 1", "postinstall": "exit 1"}
				}`,
				"packages/fn/package.json": `{
					"name": "fn",
					"version": "1.0.0",
					"dependencies": {"@x/shared": "` + version + `"}
				}`,
				"packages/fn/app.js": "exports.handler = async () => require('@x/shared')",
				"packages/shared/package.json": `{
					"name": "@x/shared",
					"version": "1.0.0",
					"dependencies": {"leaf": "file:../../leaf.tgz"}
				}`,
				"packages/shared/index.js":    "module.exports = require('leaf')",
				"packages/other/package.json": `{"name": "other", "version": "1.0.0", "scripts": {"postinstall": "exit 1"}}`,
				"packages/other/index.js":     "",
			})
			spec := buildtest.Function("packages/fn", "nodejs22.x")
			result := p.Build(spec)
			p.WantFiles(result.Code,
				"app.js", "package.json",
				"node_modules/@x/shared/index.js", "node_modules/@x/shared/package.json",
				"node_modules/leaf/index.js", "node_modules/leaf/package.json",
			)
			p.WantReply(spec, result, "leaf")
			p.Write(files{"packages/other/index.js": "edited"})
			p.WantCached(spec, result)
		})
	}
}

func TestLinkedFolderBringsItsDependencies(t *testing.T) {
	t.Parallel()
	buildtest.Needs(t, "pnpm", "npm")
	p := buildtest.New(t, files{
		"leaf.tgz":            npmPackage(t, "leaf", "1.0.0", "module.exports = 'leaf'"),
		"fn/package.json":     `{"dependencies": {"shared": "link:../shared"}}`,
		"fn/pnpm-lock.yaml":   "lockfileVersion: '9.0'",
		"fn/app.js":           "exports.handler = async () => require('shared')",
		"shared/package.json": `{"name": "shared", "dependencies": {"leaf": "file:../leaf.tgz"}}`,
		"shared/index.js":     "module.exports = require('leaf')",
	})
	spec := buildtest.Function("fn", "nodejs22.x")
	p.WantReply(spec, p.Build(spec), "leaf")
}

func TestReplacedTarballBeatsTheManagersCache(t *testing.T) {
	t.Parallel()
	for manager, lock := range map[string]string{
		"npm":  "npm install --package-lock-only --no-audit",
		"yarn": "touch yarn.lock",
	} {
		t.Run(manager, func(t *testing.T) {
			t.Parallel()
			buildtest.Needs(t, manager)
			p := buildtest.New(t, files{
				"package.json": `{"dependencies": {"dep": "file:dep.tgz"}}`,
				"dep.tgz":      npmPackage(t, "dep", "1.0.0", "one"),
			})
			p.Run(".", nil, strings.Fields(lock)...)
			for _, text := range []string{"one", "two"} {
				p.Write(files{"dep.tgz": npmPackage(t, "dep", "1.0.0", text)})
				if got := p.Unzip(p.Build(buildtest.Function(".", "nodejs22.x")).Code)["node_modules/dep/index.js"]; got != text {
					t.Errorf("the dependency is %q, want %q", got, text)
				}
			}
		})
	}
}

func TestNpmTestsRunWhenAskedFor(t *testing.T) {
	p := buildtest.New(t, files{"fn/package.json": `{"scripts": {"test": "mocha"}}`})
	p.FakeTool("node", "")
	p.FakeTool("npm", `[ "$1" != test ] || { cat package.json; exit 1; }`)
	spec := buildtest.Function("fn", "nodejs22.x")
	p.WantFiles(p.Build(spec).Code, "package.json")
	t.Setenv("SAM_NPM_RUN_TEST_WITH_BUILD", "true")
	p.WantError(spec, "npm test failed", "mocha")
}

func TestNpmInSource(t *testing.T) {
	t.Parallel()
	buildtest.Needs(t, "npm")
	p := buildtest.New(t, files{
		"a.tgz":           npmPackage(t, "a", "1.0.0", "module.exports = 'a'"),
		"tool.tgz":        npmPackage(t, "tool", "1.0.0", ""),
		"fn/package.json": `{"dependencies": {"a": "file:../a.tgz"}, "devDependencies": {"tool": "file:../tool.tgz"}}`,
		"fn/app.js":       "",
	})
	p.Options.InSource = true
	result := p.Build(buildtest.Function("fn", "nodejs22.x"))
	p.WantFiles(result.Code, "app.js", "package.json", "node_modules/a/index.js", "node_modules/a/package.json")
	if !paths.IsDir(p.Path("fn/node_modules/tool")) {
		t.Error("the development tools are not installed")
	}
	p.WantCached(buildtest.Function("fn", "nodejs22.x"), result)
}

func TestPrepackRunsInTheSource(t *testing.T) {
	t.Parallel()
	buildtest.Needs(t, "npm")
	p := buildtest.New(t, files{
		"fn/package.json": `{"files": ["app.js"], "scripts": {"prepack": "cp ../source.js app.js"}}`,
	})
	for _, text := range []string{"one", "two"} {
		p.Write(files{"source.js": text})
		if got := p.Unzip(p.Build(buildtest.Function("fn", "nodejs22.x")).Code)["app.js"]; got != text {
			t.Errorf("app.js is %q, want %q", got, text)
		}
	}
}

func TestPacklistAgreesWithNpm(t *testing.T) {
	t.Parallel()
	buildtest.Needs(t, "npm")
	cases := map[string]files{
		"gitignore": {".gitignore": "dist\n*.log"},
		"npmignore": {".gitignore": "dist", ".npmignore": "test/\n/*.js\n!app.js", "lib/.npmignore": "deep"},
		"files":     {"fields": `, "files": ["lib", "./dist/", "!**/*.test.js"], "main": "app.js"`, ".npmignore": "lib"},
		"globs":     {"fields": `, "files": ["*.js"], "bin": {"x": "test/t.js"}`},
		"braces":    {"fields": `, "files": ["app.js", "lib/**/*.{json,log}"]`},
		"main":      {"fields": `, "main": "dist/main.js"`, ".gitignore": "dist"},
	}
	p := buildtest.New(t, nil)
	args := []string{"npm", "pack", "--dry-run", "--json"}
	for name, content := range cases {
		p.Write(files{name + "/package.json": `{"name": "` + name + `", "version": "1.0.0"` + content["fields"] + "}"})
		for _, file := range []string{
			"app.js", "b.js", "README.md", "a.log", "package-lock.json", "node_modules/m/i.js",
			"dist/main.js", "dist/other.js", "lib/a.js", "lib/a.test.js", "lib/deep/c.json", "test/t.js",
		} {
			p.Write(files{name + "/" + file: "{}"})
		}
		delete(content, "fields")
		for file, text := range content {
			p.Write(files{name + "/" + file: text})
		}
		args = append(args, "./"+name)
	}
	packs := decodePacks(p, []byte(p.Run(".", nil, args...)))
	if len(packs) != len(cases) {
		t.Fatalf("npm packed %d packages", len(packs))
	}
	for _, pack := range packs {
		var want []string
		for _, file := range pack.Files {
			want = append(want, file.Path)
		}
		t.Log(pack.Name)
		p.WantFiles(p.Build(buildtest.Function(pack.Name, "nodejs22.x")).Code, want...)
	}
}

// From npm 12 on lib/a.js is left out. A zip must not depend on the machine's npm, so it keeps the file.
func TestPatternCountsInAFolderThatAnotherEnters(t *testing.T) {
	t.Parallel()
	p := buildtest.New(t, files{
		"fn/package.json": `{"files": ["*.js", "lib/**/*.json"]}`,
		"fn/app.js":       "",
		"fn/lib/a.js":     "",
		"fn/lib/b.json":   "",
		"fn/test/t.js":    "",
	})
	p.WantFiles(p.Build(buildtest.Function("fn", "nodejs22.x")).Code, "package.json", "app.js", "lib/a.js", "lib/b.json")
}

type pack struct {
	Name  string
	Files []struct{ Path string }
}

// decodePacks reads the output of "npm pack --json": a list, or from npm 12 on a map by name.
func decodePacks(p *buildtest.Project, output []byte) (packs []pack) {
	if output[0] == '[' {
		p.Must(json.Unmarshal(output, &packs))
		return packs
	}
	var byName map[string]pack
	p.Must(json.Unmarshal(output, &byName))
	return slices.Collect(maps.Values(byName))
}

func TestUnchangedBuildStartsNoProcess(t *testing.T) {
	log := t.TempDir() + "/log"
	p := buildtest.New(t, files{"fn/package.json": `{"dependencies": {"a": "1"}}`})
	p.FakeTool("node", "echo node >>"+log+"; echo v1")
	p.FakeTool("npm", "echo npm >>"+log+`
		[ "$1" != --version ] || exit 0
		mkdir -p node_modules/a
		echo {} >node_modules/a/package.json`)
	spec := buildtest.Function("fn", "nodejs22.x")
	first := p.Build(spec)
	p.Must(os.Remove(log))
	p.Write(files{"fn/app.js": "an edit"})
	p.Build(spec)
	if text, err := os.ReadFile(log); err == nil {
		t.Errorf("these ran:\n%s", text)
	}
	p.Must(os.Remove(p.Path("fn/app.js")))
	p.FakeTool("node", "echo v2")
	if p.Build(spec).Code.BuildKey == first.Code.BuildKey {
		t.Error("another Node.js has the same key")
	}
}

func TestEditDuringAnInstallIsNotLost(t *testing.T) {
	p := buildtest.New(t, files{
		"fn/package.json": `{"dependencies": {"a": "old"}}`,
		"next.json":       `{"dependencies": {"a": "new"}}`,
	})
	p.FakeTool("npm", `[ "$1" != --version ] || exit 0
		mkdir -p node_modules/a; cp package.json node_modules/a/asked
		[ ! -f `+p.Path("next.json")+" ] || mv "+p.Path("next.json")+" "+p.Path("fn/package.json"))
	p.FakeTool("node", "")
	content := p.Unzip(p.Build(buildtest.Function("fn", "nodejs22.x")).Code)
	if !strings.Contains(content["node_modules/a/asked"], "new") || !strings.Contains(content["package.json"], "new") {
		t.Errorf("the zip is stale: %q", content)
	}
}

func TestSecretsStayOutOfErrors(t *testing.T) {
	p := buildtest.New(t, files{
		"fn/package.json": `{"dependencies": {"a": "1"}}`,
		"fn/.npmrc":       "registry=https://me:hunter1@example.test\n_authToken=hunter2",
	})
	p.FakeTool("node", "")
	p.FakeTool("npm", `[ "$1" = --version ] || { cat .npmrc; exit 1; }`)
	spec := buildtest.Function("fn", "nodejs22.x")
	p.WantError(spec, "npm install failed", "example.test")
	if _, err := p.Try(spec); strings.Contains(err.Error(), "hunter") {
		t.Error(err)
	}
}

func TestHandlerThatNpmWouldNotPack(t *testing.T) {
	t.Parallel()
	p := buildtest.New(t, files{"fn/package.json": "{}", "fn/out/app.js": "", "fn/out/lib/db.js": "", "fn/secret": ""})
	spec := buildtest.Function("fn", "nodejs22.x")
	spec.Handler = "out/app.handler"
	p.Write(files{"fn/.gitignore": "out/\nsecret"})
	p.WantFiles(p.Build(spec).Code, "package.json", "out/app.js", "out/lib/db.js")

	// The handler alone could not run.
	p.Write(files{"fn/.gitignore": "*.js"})
	p.WantError(spec, "out/app.js is left out")
	p.Write(files{"fn/package.json": `{"files": ["src"]}`})
	p.WantError(spec, "out/app.js is left out")

	// A layer's wrapper may be installed for development too.
	p.Write(files{"fn/node_modules/wrapper/index.js": ""})
	spec.Handler = "wrapper.handler"
	p.Build(spec)
	p.WantWarning("wrapper.js")
}

func TestManifestFromAnotherFolder(t *testing.T) {
	t.Parallel()
	buildtest.Needs(t, "npm")
	const manifest = `{"type": "commonjs", "dependencies": {"dep": "file:dep.tgz"}}`
	p := buildtest.New(t, files{
		"deps/prod.json":  manifest,
		"deps/dep.tgz":    npmPackage(t, "dep", "1.0.0", "module.exports = 'dep'"),
		"fn/package.json": `{"type": "module"}`,
		"fn/app.js":       "exports.handler = async () => require('dep')",
	})
	for _, method := range []string{"nodejs22.x", "esbuild"} {
		spec := buildtest.Function("fn", "nodejs22.x", `"BuildMethod": "`+method+`"`)
		spec.Manifest = p.Path("deps/prod.json")
		p.WantReply(spec, p.Build(spec), "dep")
		p.Must(os.RemoveAll(p.Path("fn/package.json")))
	}
}

func TestLayerWithItsManifestInNodejs(t *testing.T) {
	t.Parallel()
	buildtest.Needs(t, "npm")
	p := buildtest.New(t, files{
		"dep.tgz":                   npmPackage(t, "dep", "1.0.0", ""),
		"layer/nodejs/package.json": `{"dependencies": {"dep": "file:../../dep.tgz"}}`,
	})
	result := p.Build(buildtest.Layer("layer", "nodejs22.x"))
	const dep = "nodejs/node_modules/dep/"
	p.WantFiles(result.Code, "nodejs/package.json", dep+"index.js", dep+"package.json")
}
