package build

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"skiff/internal/archive"
)

func bundled(properties string) Spec {
	return function("fn", "nodejs22.x", `"BuildMethod": "esbuild", "BuildProperties": {`+properties+"}")
}

func TestBundleFollowsItsInputs(t *testing.T) {
	t.Parallel()
	const old, fresh = "export const mark = 'old'", "export const mark = 'fresh'"
	for name, test := range map[string]struct {
		from          string
		before, after files
	}{
		"an import":           {"../shared/m", files{"shared/m.ts": old}, files{"shared/m.ts": fresh}},
		"a closer extension":  {"./m", files{"fn/m.js": old}, files{"fn/m.ts": fresh}},
		"a file for a folder": {"./m", files{"fn/m/index.ts": old}, files{"fn/m.ts": fresh}},
		"a link":              {"./lib/m", files{"fn/lib": "-> ../a", "a/m.ts": old, "b/m.ts": fresh}, files{"fn/lib": "-> ../b"}},
		"a base tsconfig": {"@m", files{"fn/tsconfig.json": `{"extends": "../base", /* */}`, "base.json": `{"compilerOptions": {"paths": {"@m": ["./a"]}}}`, "a.ts": old, "b.ts": fresh},
			files{"base.json": `{"compilerOptions": {"paths": {"@m": ["./b"]}}}`}},
		"an earlier path":  {"@/m", files{"tsconfig.json": `{"compilerOptions": {"paths": {"@/*": ["./a/*", "./b/*"]}}}`, "b/m.ts": old}, files{"a/m.ts": fresh}},
		"a package's main": {"m", files{"node_modules/m": "-> ../m", "m/package.json": `{"main": "a.ts"}`, "m/a.ts": old, "m/b.ts": fresh}, files{"m/package.json": `{"main": "b.ts"}`}},
		"a glob":           {"./m", files{"fn/m.ts": "export const mark = n => require(`./all/${n}.js`)", "fn/all/a.js": old}, files{"fn/all/b.js": fresh}},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t, test.before)
			p.write(files{"fn/app.ts": "export { mark as handler } from '" + test.from + "'"})
			spec := bundled("")
			result := p.build(spec)
			p.write(files{"fn/unrelated.ts": ""})
			p.idle(spec, result)
			if name != "a link" {
				p.watches(result, sortedKeys(test.after)...)
			}
			p.write(test.after)
			if code := p.read(p.build(spec).Code)["app.js"]; !strings.Contains(code, "fresh") {
				t.Errorf("the bundle is stale: %s", code)
			}
		})
	}
}

func TestFailedBundleWatchesWhatIsMissing(t *testing.T) {
	t.Parallel()
	p := newProject(t, files{"fn/app.ts": "import '../shared/late'; import '../broken'", "broken.ts": "const = "})
	result, _ := p.fails(bundled(""), "../shared/late", "broken.ts:1")
	p.watches(result, "shared/late.ts", "broken.ts", "fn/app.ts")
}

func TestBundleProperties(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		properties, handler, options string
		names, has                   string
		want                         Result
	}{
		"the handler's file": {handler: "src/app.handler", names: "app.js", want: Result{Handler: "app.handler"}},
		"several entries":    {properties: `"EntryPoints": ["src/*.ts", "top.js"]`, handler: "src/app.handler", names: "src/app.js top.js"},
		"source maps":        {properties: `"Sourcemap": true, "EntryPoints": ["src/app.ts"]`, names: "app.js app.js.map", want: Result{SourceMaps: true}},
		"NODE_OPTIONS":       {properties: `"EntryPoints": ["top"]`, options: "--enable-source-maps", names: "top.js top.js.map", want: Result{SourceMaps: true}},
		"a module": {properties: `"EntryPoints": ["top.js"], "Format": "esm", "Minify": false, "OutExtension": [".js=.mjs"], "MainFields": "module,main", "Define": {"WORD": "'x'"}, "External": ["@aws-sdk/*"], "Banner": ["js=// hello"]`,
			names: "top.mjs", has: `// hello`},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t, files{"fn/src/app.ts": "export const handler = () => 1", "fn/top.js": "export const handler = () => WORD"})
			spec := bundled(test.properties)
			spec.Handler, spec.NodeOptions = test.handler, test.options
			result := p.build(spec)
			names := strings.Fields(test.names)
			p.holds(result.Code, names...)
			p.reproducible(spec, result)
			if diff := cmp.Diff(test.want, Result{Handler: result.Handler, SourceMaps: result.SourceMaps}); diff != "" || !strings.Contains(p.read(result.Code)[names[0]], test.has) {
				t.Error(diff, p.read(result.Code))
			}
		})
	}
	_, _ = newProject(t, files{"fn/app.ts": ""}).fails(bundled(`"Minfy": true`), "BuildProperties", "--minfy")
}

func TestBundleInstallsAwayFromTheSource(t *testing.T) {
	t.Parallel()
	needs(t, "npm")
	p := newProject(t, files{
		"dep.tgz":         npmPackage(t, "dep", "1.0.0", "module.exports = 'installed'"),
		"fn/package.json": `{"dependencies": {"dep": "file:../dep.tgz"}}`, "fn/node_modules/dep/index.js": "module.exports = 'stale'",
		"fn/app.ts": "import dep from 'dep'; export const handler = () => dep",
	})
	spec := bundled(`"Minify": false, "Sourcemap": true`)
	result := p.build(spec)
	p.prints(result, "installed", callNode()...)
	p.idle(spec, result)
	p.reproducible(spec, result)

	fresh := p.checkout()
	fresh.known = func(key string) (archive.Digest, bool) { return result.Code.Digest, key == result.Code.Key }
	if got := fresh.build(spec); got.Code != (Artifact{Digest: result.Code.Digest, Key: result.Code.Key}) || !got.SourceMaps {
		t.Errorf("with a live bundle, got %+v", got)
	}
	fresh.write(files{"fn/tsconfig.json": `{"compilerOptions": {"strict": true}}`})
	if fresh.build(spec).Code.File == "" {
		t.Error("with a new input, the live bundle was taken")
	}

	unpacked, _ := filepath.Glob(p.path(".skiff/cache/*/node_modules/dep/index.js"))
	p.write(files{unpacked[0]: "module.exports = 'damaged'", "fn/app.ts": "import dep from 'dep'; export const handler = () => dep + '!'"})
	p.prints(p.build(spec), "installed!", callNode()...)
}

func TestWorkspaceInstallFollowsItsManifests(t *testing.T) {
	t.Parallel()
	needs(t, "npm")
	p := newProject(t, files{"fn/package.json": `{"name": "fn"}`, "fn/app.ts": "import dep from 'dep'; export const handler = () => dep"})
	spec := bundled("")
	for _, version := range []string{"1.0.0", "2.0.0"} {
		p.write(files{
			version + ".tgz": npmPackage(t, "dep", version, "module.exports = '"+version+"'"),
			"package.json":   `{"workspaces": ["fn"], "dependencies": {"dep": "file:` + version + `.tgz"}}`,
		})
		result := p.build(spec)
		p.prints(result, version, callNode()...)
		p.watches(result, "package.json", "package-lock.json")
		p.idle(spec, result)
	}
}
