package node_test

import (
	"testing"

	"skiff/internal/build/buildtest"
)

func TestOptionalPackagesAreThoseForLambda(t *testing.T) {
	t.Parallel()
	buildtest.Needs(t, "npm", "yarn")
	buildtest.NeedsLinuxAMD64(t)
	p := buildtest.New(t, files{
		"fn/package.json": `{"optionalDependencies": {"x64": "file:../x64.tgz", "arm64": "file:../arm64.tgz"}}`,
		"fn/app.js":       "",
	})
	for _, cpu := range []string{"x64", "arm64"} {
		manifest := `{"name": "` + cpu + `", "version": "1.0.0", "os": ["!win32"], "cpu": ["` + cpu + `"]}`
		p.Write(files{cpu + ".tgz": buildtest.Tarball(t, "package/", files{"package.json": manifest})})
	}
	spec := buildtest.Function("fn", "nodejs22.x")
	spec.Architecture = "arm64"
	p.Write(files{"fn/yarn.lock": ""})
	p.WantFiles(p.Build(spec).Code, "app.js", "package.json", "node_modules/arm64/package.json")
	p.WantWarning("")

	p.Options.InSource = true
	p.Build(spec)
	p.WantWarning("x64 is not for Linux on arm64")
}

func TestFolderForDevelopmentIsNotNeeded(t *testing.T) {
	t.Parallel()
	for manager, lock := range map[string]string{"pnpm": "pnpm-lock.yaml", "yarn": "yarn.lock"} {
		t.Run(manager, func(t *testing.T) {
			t.Parallel()
			buildtest.Needs(t, manager)
			p := buildtest.New(t, files{
				"fn/package.json":    `{"dependencies": {"a": "file:../a"}, "devDependencies": {"layer": "file:../layer"}}`,
				"fn/app.js":          "",
				"fn/" + lock:         "",
				"a/package.json":     `{"name": "a", "version": "1.0.0"}`,
				"layer/package.json": `{"name": "layer", "version": "1.0.0"}`,
			})
			code := p.Build(buildtest.Function("fn", "nodejs22.x")).Code
			p.WantFiles(code, "app.js", "package.json", "node_modules/a/package.json")
		})
	}
}

func TestDependencyFromOutsideTheCopyIsRefused(t *testing.T) {
	t.Parallel()
	buildtest.Needs(t, "npm")
	const manifest = `{"name": "a", "version": "1.0.0", "dependencies": {"inner": "1"}}`
	p := buildtest.New(t, files{
		"a.tgz":              buildtest.Tarball(t, "package/", files{"package.json": manifest}),
		"inner/package.json": `{"name": "inner", "version": "1.0.0"}`,
	})
	overrides := `"overrides": {"inner": "file:` + p.Path("inner") + `"}`
	p.Write(files{"fn/package.json": `{"dependencies": {"a": "file:../a.tgz"}, ` + overrides + "}"})
	p.WantError(buildtest.Function("fn", "nodejs22.x"), "did not install inner")
}

func TestGitHooksAreNotInstalled(t *testing.T) {
	t.Parallel()
	for _, script := range []string{"cd .. && husky fn/.husky", "lefthook install", "git config core.hooksPath x"} {
		p := buildtest.New(t, files{"fn/app.js": "", "fn/package.json": `{"scripts": {"prepare": "` + script + `"}}`})
		p.WantFiles(p.Build(buildtest.Function("fn", "nodejs22.x")).Code, "app.js", "package.json")
	}
}

func TestLayerWithModulesOfItsOwnIsInstalled(t *testing.T) {
	t.Parallel()
	buildtest.Needs(t, "npm")
	p := buildtest.New(t, files{
		"layer/nodejs/package.json":              `{"dependencies": {"a": "file:../../a"}}`,
		"layer/nodejs/node_modules/own/index.js": "",
		"a/package.json":                         `{"name": "a"}`,
	})
	p.WantFiles(p.Build(buildtest.Layer("layer", "nodejs22.x")).Code,
		"nodejs/package.json", "nodejs/node_modules/own/index.js", "nodejs/node_modules/a/package.json")
}

func TestStartScriptHasTheCommandsOfItsPackages(t *testing.T) {
	t.Parallel()
	buildtest.Needs(t, "npm")
	p := buildtest.New(t, files{
		"fn/package.json":     `{"dependencies": {"server": "file:../server"}}`,
		"fn/run.sh":           "#!/bin/sh\nexec node_modules/.bin/serve",
		"server/package.json": `{"name": "server", "bin": {"serve": "./cli.js"}}`,
		"server/cli.js":       "#!/usr/bin/env node\nconsole.log('serving')",
	})
	spec := buildtest.Function("fn", "nodejs22.x")
	p.Build(spec)
	spec.Handler = "run.sh"
	p.WantOutput(p.Build(spec), "serving", "sh", "run.sh")
}

func TestSourceBehindALink(t *testing.T) {
	t.Parallel()
	buildtest.Needs(t, "npm")
	p := buildtest.New(t, files{
		".skiffignore":         "/fn/notes",
		"fn":                   "-> real/fn",
		"real/fn/package.json": `{"dependencies": {"a": "file:../a"}}`,
		"real/fn/app.js":       "exports.handler = async () => require('a')",
		"real/fn/notes":        "",
		"real/a/package.json":  `{"name": "a"}`,
		"real/a/index.js":      "module.exports = 'real'",
		"a/package.json":       `{"name": "a"}`,
	})
	spec := buildtest.Function("fn", "nodejs22.x")
	result := p.Build(spec)
	p.WantFiles(result.Code, "app.js", "package.json", "node_modules/a/package.json", "node_modules/a/index.js")
	p.WantWatched(result, "fn", "real/fn/app.js", "real/a/index.js")
}
