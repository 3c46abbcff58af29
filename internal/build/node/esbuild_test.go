package node_test

import (
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"skiff/internal/blob"
	"skiff/internal/build"
	"skiff/internal/build/buildtest"
)

func bundled(properties string) build.Spec {
	return buildtest.Function("fn", "nodejs22.x", `"BuildMethod": "esbuild", "BuildProperties": {`+properties+"}")
}

func TestBundleFollowsItsInputs(t *testing.T) {
	t.Parallel()
	const old = "export const mark = 'old'"
	const fresh = "export const mark = 'fresh'"
	for name, test := range map[string]struct {
		from          string
		before, after files
	}{
		"an import":           {"../shared/m", files{"shared/m.ts": old}, files{"shared/m.ts": fresh}},
		"a closer extension":  {"./m", files{"fn/m.js": old}, files{"fn/m.ts": fresh}},
		"a file for a folder": {"./m", files{"fn/m/index.ts": old}, files{"fn/m.ts": fresh}},
		"a link": {
			from:   "./lib/m",
			before: files{"fn/lib": "-> ../a", "a/m.ts": old, "b/m.ts": fresh},
			after:  files{"fn/lib": "-> ../b"},
		},
		"a base tsconfig": {
			from: "@m",
			before: files{
				"fn/tsconfig.json": `{"extends": "../base", /* */}`,
				"base.json":        `{"compilerOptions": {"paths": {"@m": ["./a"]}}}`,
				"a.ts":             old,
				"b.ts":             fresh,
			},
			after: files{"base.json": `{"compilerOptions": {"paths": {"@m": ["./b"]}}}`},
		},
		"an earlier path": {
			from:   "@/m",
			before: files{"tsconfig.json": `{"compilerOptions": {"paths": {"@/*": ["./a/*", "./b/*"]}}}`, "b/m.ts": old},
			after:  files{"a/m.ts": fresh},
		},
		"a package's main": {
			from:   "m",
			before: files{"node_modules/m": "-> ../m", "m/package.json": `{"main": "a.ts"}`, "m/a.ts": old, "m/b.ts": fresh},
			after:  files{"m/package.json": `{"main": "b.ts"}`},
		},
		"a glob": {
			from:   "./m",
			before: files{"fn/m.ts": "export const mark = n => require(`./all/${n}.js`)", "fn/all/a.js": old},
			after:  files{"fn/all/b.js": fresh},
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := buildtest.New(t, test.before)
			p.Write(files{"fn/app.ts": "export { mark as handler } from '" + test.from + "'"})
			spec := bundled("")
			result := p.Build(spec)
			p.Write(files{"fn/unrelated.ts": ""})
			p.WantCached(spec, result)
			if name != "a link" {
				p.WantWatched(result, test.after.Names()...)
			}
			p.Write(test.after)
			if code := p.Unzip(p.Build(spec).Code)["app.js"]; !strings.Contains(code, "fresh") {
				t.Errorf("the bundle is stale: %s", code)
			}
		})
	}
}

func TestFailedBundleWatchesWhatIsMissing(t *testing.T) {
	t.Parallel()
	p := buildtest.New(t, files{"fn/app.ts": "import '../shared/late'; import '../broken'", "broken.ts": "const = "})
	result := p.WantError(bundled(""), "../shared/late", "broken.ts:1")
	p.WantWatched(result, "shared/late.ts", "broken.ts", "fn/app.ts")
}

func TestBundleProperties(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		properties, handler, options string
		names, has                   string
		want                         build.Result
	}{
		"the handler's file": {
			handler: "src/app.handler",
			names:   "app.js",
			want:    build.Result{Handler: "app.handler"},
		},
		"several entries": {
			properties: `"EntryPoints": ["src/*.ts", "top.js"]`,
			handler:    "src/app.handler",
			names:      "src/app.js top.js",
		},
		"source maps": {
			properties: `"Sourcemap": true, "EntryPoints": ["src/app.ts"]`,
			names:      "app.js app.js.map",
			want:       build.Result{SourceMaps: true},
		},
		"NODE_OPTIONS": {
			properties: `"EntryPoints": ["top"]`,
			options:    "--enable-source-maps",
			names:      "top.js top.js.map",
			want:       build.Result{SourceMaps: true},
		},
		"a module": {
			properties: `
				"EntryPoints": ["top.js"],
				"Format": "esm",
				"Minify": false,
				"OutExtension": [".js=.mjs"],
				"MainFields": "module,main",
				"Define": {"WORD": "'x'"},
				"External": ["@aws-sdk/*"],
				"Banner": ["js=// hello"]`,
			names: "top.mjs",
			has:   `// hello`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := buildtest.New(t, files{
				"fn/src/app.ts": "export const handler = () => 1",
				"fn/top.js":     "export const handler = () => WORD",
			})
			spec := bundled(test.properties)
			spec.Handler = test.handler
			spec.NodeOptions = test.options
			result := p.Build(spec)
			names := strings.Fields(test.names)
			p.WantFiles(result.Code, names...)
			p.WantReproducible(spec, result)
			if diff := cmp.Diff(test.want, build.Result{
				Handler:    result.Handler,
				SourceMaps: result.SourceMaps,
			}); diff != "" || !strings.Contains(p.Unzip(result.Code)[names[0]], test.has) {
				t.Error(diff, p.Unzip(result.Code))
			}
		})
	}
	buildtest.New(t, files{"fn/app.ts": ""}).WantError(bundled(`"Minfy": true`), "BuildProperties", "--minfy")
}

func TestBundleInstallsAwayFromTheSource(t *testing.T) {
	t.Parallel()
	buildtest.Needs(t, "npm")
	p := buildtest.New(t, files{
		"dep.tgz":                      npmPackage(t, "dep", "1.0.0", "module.exports = 'installed'"),
		"fn/package.json":              `{"dependencies": {"dep": "file:../dep.tgz"}}`,
		"fn/node_modules/dep/index.js": "module.exports = 'stale'",
		"fn/app.ts":                    "import dep from 'dep'; export const handler = async () => dep",
	})
	spec := bundled(`"Minify": false, "Sourcemap": true`)
	result := p.Build(spec)
	p.WantReply(spec, result, "installed")
	p.WantCached(spec, result)
	p.WantReproducible(spec, result)

	fresh := p.Checkout()
	fresh.Known = func(key string) (blob.Digest, bool) { return result.Code.Digest, key == result.Code.BuildKey }
	if got := fresh.Build(spec); !reflect.DeepEqual(got.Code, blob.Blob{
		Digest:   result.Code.Digest,
		BuildKey: result.Code.BuildKey,
	}) || !got.SourceMaps {
		t.Errorf("with a live bundle, got %+v", got)
	}
	fresh.Write(files{"fn/tsconfig.json": `{"compilerOptions": {"strict": true}}`})
	if fresh.Build(spec).Code.File == "" {
		t.Error("with a new input, the live bundle was taken")
	}

	unpacked, _ := filepath.Glob(p.Path(".skiff/cache/*/node_modules/dep/index.js"))
	p.Write(files{
		unpacked[0]: "module.exports = 'damaged'",
		"fn/app.ts": "import dep from 'dep'; export const handler = async () => dep + '!'",
	})
	p.WantReply(spec, p.Build(spec), "installed!")
}

func TestWorkspaceInstallFollowsItsManifests(t *testing.T) {
	t.Parallel()
	buildtest.Needs(t, "npm")
	p := buildtest.New(t, files{
		"fn/package.json": `{"name": "fn"}`,
		"fn/app.ts":       "import dep from 'dep'; export const handler = async () => dep",
	})
	spec := bundled("")
	for _, version := range []string{"1.0.0", "2.0.0"} {
		p.Write(files{
			version + ".tgz": npmPackage(t, "dep", version, "module.exports = '"+version+"'"),
			"package.json":   `{"workspaces": ["fn"], "dependencies": {"dep": "file:` + version + `.tgz"}}`,
		})
		result := p.Build(spec)
		p.WantReply(spec, result, version)
		p.WantWatched(result, "package.json", "package-lock.json")
		p.WantCached(spec, result)
	}
}

func TestBundleWatchesTheInstalledFilesInIt(t *testing.T) {
	t.Parallel()
	p := buildtest.New(t, files{"fn/app.ts": "import 'dep/lib/a'", "node_modules/dep/lib/a.js": ""})
	p.WantWatched(p.Build(bundled("")), "node_modules/dep/lib/a.js")
}

func TestHandlerFromALayerStays(t *testing.T) {
	t.Parallel()
	p := buildtest.New(t, files{"fn/src/handler.ts": "export const handler = () => 1"})
	spec := buildtest.Function("fn", "nodejs22.x",
		`"BuildMethod": "esbuild"`,
		`"BuildProperties": {"EntryPoints": ["src/handler.ts"]}`,
	)
	for handler, want := range map[string]string{
		"src/handler.handler":                             "handler.handler",
		"/opt/nodejs/node_modules/tracer/handler.handler": "",
		"tracer/wrapper.handler":                          "",
	} {
		spec.Handler = handler
		if got := p.Build(spec).Handler; got != want {
			t.Errorf("%s became %q, want %q", handler, got, want)
		}
	}
}

func TestModuleBundleRuns(t *testing.T) {
	t.Parallel()
	buildtest.Needs(t, "node")
	p := buildtest.New(t, files{
		"fn/old.cjs": "module.exports = require('path').sep",
		"fn/app.ts": `import { createRequire } from 'module'
			import old from './old.cjs'
			const require = createRequire(import.meta.url)
			export const handler = async () => old + require.name`,
	})
	const own = `"Banner": ["js=import { createRequire as r } from 'module'; const require = r(import.meta.url);"]`
	for _, properties := range []string{
		`"Format": "esm", "Minify": false`,
		`"Format": "esm", ` + own,
		`"Format": "esm", "Banner": ["js=// A licence"]`,
		`"OutExtension": [".js=.mjs"]`,
		`"entryPoints": ["app.ts"], "format": "esm", "out_extension": [".js=.mjs"]`,
	} {
		spec := bundled(properties)
		p.WantReply(spec, p.Build(spec), "/require")
		p.WantWarning("")
	}
	p.Build(bundled(""))
	p.WantWarning(`app.ts:3: "import.meta" is not available`)
}

func TestTsconfigComesBeforeTheInstall(t *testing.T) {
	t.Parallel()
	buildtest.Needs(t, "npm")
	p := buildtest.New(t, files{
		"fn/package.json":     `{"dependencies": {"shared": "file:../shared"}}`,
		"fn/tsconfig.json":    `{"compilerOptions": {"paths": {"shared": ["../shared/index.ts"]}}}`,
		"fn/app.ts":           "import { mark } from 'shared'; export const handler = async () => mark",
		"shared/package.json": `{"name": "shared", "main": "compiled.js"}`,
		"shared/compiled.js":  "exports.mark = 'compiled'",
	})
	spec := bundled("")
	p.WantReply(spec, p.Build(spec), "compiled")
	p.Write(files{"shared/index.ts": "export const mark = 'source'"})
	p.WantReply(spec, p.Build(spec), "source")
}
