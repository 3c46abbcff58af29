package build

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"skiff/internal/archive"
)

func callNode() []string { return []string{"node", "-p", "require('./app').handler()"} }

func npmPackage(t *testing.T, name, version, code string) string {
	return tarred(t, "package/", files{"package.json": `{"name": "` + name + `", "version": "` + version + `"}`, "index.js": code})
}

func TestNpmWithADependencyLayer(t *testing.T) {
	t.Parallel()
	needs(t, "npm")
	manifest := `", "dependencies": {"big": "file:../big.tgz"}, "devDependencies": {"not-to-be-fetched": "1"}}`
	p := newProject(t, files{
		"big.tgz":        npmPackage(t, "big", "1.0.0", "module.exports = 'big' //"+bulk(sizeable)),
		".npmrc":         "//example.test/:_authToken=hunter2\n",
		"a/package.json": `{"name": "a` + manifest, "a/app.js": "exports.handler = () => require('big')",
		"b/package.json": `{"name": "b` + manifest, "b/app.js": "",
	})
	spec := function("a", "nodejs22.x", "")
	whole := p.build(spec)
	p.holds(whole.Code, "app.js", "package.json", "node_modules/big/index.js", "node_modules/big/package.json")
	p.watches(whole, "a/app.js", "big.tgz", ".npmrc")
	p.idle(spec, whole)

	spec.SplitDependencies = true
	split := p.build(spec)
	p.holds(split.Code, "app.js", "package.json")
	p.prints(split, "big", callNode()...)
	other := function("b", "nodejs22.x", "")
	other.SplitDependencies = true
	if got := p.build(other).Dependencies; *got != *split.Dependencies {
		t.Errorf("the same dependencies gave %v and %v", got, split.Dependencies)
	}

	fresh := p.checkout()
	fresh.write(files{".npmrc": "//example.test/:_authToken=another\n"})
	live := map[string]archive.Digest{whole.Code.Key: whole.Code.Digest, split.Dependencies.Key: split.Dependencies.Digest}
	fresh.known = func(key string) (archive.Digest, bool) { return live[key], !live[key].IsZero() }
	if got := fresh.build(spec); got.Dependencies.File != "" || got.Dependencies.Digest != split.Dependencies.Digest || got.Code.Digest != split.Code.Digest {
		t.Errorf("with a live layer, got %v and %v", got.Code, got.Dependencies)
	}
	spec.SplitDependencies = false
	if got := fresh.build(spec).Code; got.File != "" || got.Digest != whole.Code.Digest {
		t.Errorf("with live code, got %v", got)
	}
	fresh.known = nil
	fresh.reproducible(spec, whole)
}

func TestNpmFolderWithItsOwnDependencies(t *testing.T) {
	t.Parallel()
	needs(t, "npm")
	p := newProject(t, files{
		"v1.tgz": npmPackage(t, "dep", "1.0.0", "module.exports = 1"), "v2.tgz": npmPackage(t, "dep", "2.0.0", "module.exports = 2"),
		"fn/package.json":     `{"dependencies": {"shared": "file:../shared", "dep": "file:../v1.tgz"}, "scripts": {"postinstall": "npm run make", "make": "cp app.js made.js", "prepare": "husky"}}`,
		"fn/app.js":           "exports.handler = () => `${require('dep')} ${require('shared')}`",
		"shared/package.json": `{"name": "shared", "files": ["index.js"], "dependencies": {"dep": "file:../v2.tgz"}}`, "shared/test.js": "",
		"shared/index.js": "module.exports = require('dep')",
	})
	result := p.build(function("fn", "nodejs22.x", ""))
	p.prints(result, "1 2", callNode()...)
	p.watches(result, "shared/index.js", "v2.tgz")
	if content := p.read(result.Code); content["made.js"] == "" || len(content) != 9 {
		t.Errorf("the zip has %q", sortedKeys(content))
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
			needs(t, manager)
			p := newProject(t, extra)
			p.write(files{
				"leaf.tgz":                     npmPackage(t, "leaf", "1.0.0", "module.exports = 'leaf'"),
				"package.json":                 `{"private": true, "workspaces": ["packages/*"], "scripts": {"prepare": "exit 1", "postinstall": "exit 1"}}`,
				"packages/fn/package.json":     `{"name": "fn", "version": "1.0.0", "dependencies": {"@x/shared": "` + pick(manager == "pnpm", "workspace:*", "*") + `"}}`,
				"packages/fn/app.js":           "exports.handler = () => require('@x/shared')",
				"packages/shared/package.json": `{"name": "@x/shared", "version": "1.0.0", "dependencies": {"leaf": "file:../../leaf.tgz"}}`,
				"packages/shared/index.js":     "module.exports = require('leaf')",
				"packages/other/package.json":  `{"name": "other", "version": "1.0.0", "scripts": {"postinstall": "exit 1"}}`, "packages/other/index.js": "",
			})
			spec := function("packages/fn", "nodejs22.x", "")
			result := p.build(spec)
			p.holds(result.Code, "app.js", "package.json", "node_modules/@x/shared/index.js", "node_modules/@x/shared/package.json", "node_modules/leaf/index.js", "node_modules/leaf/package.json")
			p.prints(result, "leaf", callNode()...)
			p.write(files{"packages/other/index.js": "edited"})
			p.idle(spec, result)
		})
	}
}

func TestLinkedFolderBringsItsDependencies(t *testing.T) {
	t.Parallel()
	needs(t, "pnpm", "npm")
	p := newProject(t, files{
		"leaf.tgz":        npmPackage(t, "leaf", "1.0.0", "module.exports = 'leaf'"),
		"fn/package.json": `{"dependencies": {"shared": "link:../shared"}}`, "fn/pnpm-lock.yaml": "lockfileVersion: '9.0'", "fn/app.js": "exports.handler = () => require('shared')",
		"shared/package.json": `{"name": "shared", "dependencies": {"leaf": "file:../leaf.tgz"}}`, "shared/index.js": "module.exports = require('leaf')",
	})
	p.prints(p.build(function("fn", "nodejs22.x", "")), "leaf", callNode()...)
}

func TestReplacedTarballBeatsTheManagersCache(t *testing.T) {
	t.Parallel()
	for manager, lock := range map[string]string{"npm": "npm install --package-lock-only --no-audit", "yarn": "touch yarn.lock"} {
		t.Run(manager, func(t *testing.T) {
			t.Parallel()
			needs(t, manager)
			p := newProject(t, files{"package.json": `{"dependencies": {"dep": "file:dep.tgz"}}`, "dep.tgz": npmPackage(t, "dep", "1.0.0", "one")})
			p.run(".", nil, strings.Fields(lock)...)
			for _, text := range []string{"one", "two"} {
				p.write(files{"dep.tgz": npmPackage(t, "dep", "1.0.0", text)})
				if got := p.read(p.build(function(".", "nodejs22.x", "")).Code)["node_modules/dep/index.js"]; got != text {
					t.Errorf("the dependency is %q, want %q", got, text)
				}
			}
		})
	}
}

func TestNpmTestsRunWhenAskedFor(t *testing.T) {
	p := newProject(t, files{"fn/package.json": `{"scripts": {"test": "mocha"}}`})
	p.standIn("node", "")
	p.standIn("npm", `[ "$1" != test ] || { cat package.json; exit 1; }`)
	spec := function("fn", "nodejs22.x", "")
	p.holds(p.build(spec).Code, "package.json")
	t.Setenv("SAM_NPM_RUN_TEST_WITH_BUILD", "true")
	_, _ = p.fails(spec, "npm test failed", "mocha")
}

func TestNpmInSource(t *testing.T) {
	t.Parallel()
	needs(t, "npm")
	p := newProject(t, files{
		"a.tgz": npmPackage(t, "a", "1.0.0", "module.exports = 'a'"), "tool.tgz": npmPackage(t, "tool", "1.0.0", ""),
		"fn/package.json": `{"dependencies": {"a": "file:../a.tgz"}, "devDependencies": {"tool": "file:../tool.tgz"}}`, "fn/app.js": "",
	})
	p.options.InSource = true
	result := p.build(function("fn", "nodejs22.x", ""))
	p.holds(result.Code, "app.js", "package.json", "node_modules/a/index.js", "node_modules/a/package.json")
	if !isDir(p.path("fn/node_modules/tool")) {
		t.Error("the development tools are not installed")
	}
	p.idle(function("fn", "nodejs22.x", ""), result)
}

func TestPrepackRunsInTheSource(t *testing.T) {
	t.Parallel()
	needs(t, "npm")
	p := newProject(t, files{"fn/package.json": `{"files": ["app.js"], "scripts": {"prepack": "cp ../source.js app.js"}}`})
	for _, text := range []string{"one", "two"} {
		p.write(files{"source.js": text})
		if got := p.read(p.build(function("fn", "nodejs22.x", "")).Code)["app.js"]; got != text {
			t.Errorf("app.js is %q, want %q", got, text)
		}
	}
}

func TestPacklistAgreesWithNpm(t *testing.T) {
	t.Parallel()
	needs(t, "npm")
	cases := map[string]files{
		"gitignore": {".gitignore": "dist\n*.log"},
		"npmignore": {".gitignore": "dist", ".npmignore": "test/\n/*.js\n!app.js", "lib/.npmignore": "deep"},
		"files":     {"fields": `, "files": ["lib", "./dist/", "!**/*.test.js"], "main": "app.js"`, ".npmignore": "lib"},
		"globs":     {"fields": `, "files": ["*.js", "lib/**/*.{json,log}"], "bin": {"x": "test/t.js"}`},
		"main":      {"fields": `, "main": "dist/main.js"`, ".gitignore": "dist"},
	}
	p := newProject(t, nil)
	args := []string{"npm", "pack", "--dry-run", "--json"}
	for name, content := range cases {
		p.write(files{name + "/package.json": `{"name": "` + name + `", "version": "1.0.0"` + content["fields"] + "}"})
		for file := range strings.FieldsSeq("app.js b.js README.md a.log package-lock.json node_modules/m/i.js dist/main.js dist/other.js lib/a.js lib/a.test.js lib/deep/c.json test/t.js") {
			p.write(files{name + "/" + file: "{}"})
		}
		delete(content, "fields")
		for file, text := range content {
			p.write(files{name + "/" + file: text})
		}
		args = append(args, "./"+name)
	}
	var packs []struct {
		Name  string
		Files []struct{ Path string }
	}
	p.must(json.Unmarshal([]byte(p.run(".", nil, args...)), &packs))
	if len(packs) != len(cases) {
		t.Fatalf("npm packed %d packages", len(packs))
	}
	for _, pack := range packs {
		var want []string
		for _, file := range pack.Files {
			want = append(want, file.Path)
		}
		t.Log(pack.Name)
		p.holds(p.build(function(pack.Name, "nodejs22.x", "")).Code, want...)
	}
}

func TestUnchangedBuildStartsNoProcess(t *testing.T) {
	log := t.TempDir() + "/log"
	p := newProject(t, files{"fn/package.json": `{"dependencies": {"a": "1"}}`})
	p.standIn("node", "echo node >>"+log+"; echo v1")
	p.standIn("npm", "echo npm >>"+log+`; [ "$1" = --version ] || { mkdir -p node_modules/a; echo {} >node_modules/a/package.json; }`)
	spec := function("fn", "nodejs22.x", "")
	first := p.build(spec)
	p.must(os.Remove(log))
	p.write(files{"fn/app.js": "an edit"})
	p.build(spec)
	if text, err := os.ReadFile(log); err == nil {
		t.Errorf("these ran:\n%s", text)
	}
	p.must(os.Remove(p.path("fn/app.js")))
	p.standIn("node", "echo v2")
	if p.build(spec).Code.Key == first.Code.Key {
		t.Error("another Node.js has the same key")
	}
}

func TestEditDuringAnInstallIsNotLost(t *testing.T) {
	p := newProject(t, files{"fn/package.json": `{"dependencies": {"a": "old"}}`, "next.json": `{"dependencies": {"a": "new"}}`})
	p.standIn("npm", `[ "$1" != --version ] || exit 0
		mkdir -p node_modules/a; cp package.json node_modules/a/asked
		[ ! -f `+p.path("next.json")+" ] || mv "+p.path("next.json")+" "+p.path("fn/package.json"))
	p.standIn("node", "")
	content := p.read(p.build(function("fn", "nodejs22.x", "")).Code)
	if !strings.Contains(content["node_modules/a/asked"], "new") || !strings.Contains(content["package.json"], "new") {
		t.Errorf("the zip is stale: %q", content)
	}
}

func TestSecretsStayOutOfErrors(t *testing.T) {
	p := newProject(t, files{"fn/package.json": `{"dependencies": {"a": "1"}}`, "fn/.npmrc": "registry=https://me:hunter1@example.test\n_authToken=hunter2"})
	p.standIn("node", "")
	p.standIn("npm", `[ "$1" = --version ] || { cat .npmrc; exit 1; }`)
	if _, err := p.fails(function("fn", "nodejs22.x", ""), "npm install failed", "example.test"); strings.Contains(err.Error(), "hunter") {
		t.Error(err)
	}
}
