package node_test

import (
	"testing"

	"skiff/internal/build/buildtest"
)

// The stand-in does what npm 12 does with a script that the project has not approved.
func TestSkippedInstallScriptFailsTheBuild(t *testing.T) {
	const npm = `
		case "$*" in
		--version) echo $VERSION;;
		*--strict-allow-scripts*)
			[ $VERSION = 12.0.0 ] || { echo Unknown cli flag; exit 1; }
			grep -q allowScripts package.json || { echo ESTRICTALLOWSCRIPTS a; exit 1; };;
		esac
		mkdir -p node_modules/a
		echo {} >node_modules/a/package.json`
	p := buildtest.New(t, files{"fn/package.json": `{"dependencies": {"a": "1"}}`})
	spec := buildtest.Function("fn", "nodejs22.x")
	p.FakeTool("node", "")
	p.FakeTool("npm", "VERSION=11.16.0"+npm)
	p.Build(spec)
	p.FakeTool("npm", "VERSION=12.0.0"+npm)
	p.WantError(spec, "ESTRICTALLOWSCRIPTS")
	p.Write(files{"fn/package.json": `{"dependencies": {"a": "1"}, "allowScripts": {"a": true}}`})
	p.Build(spec)
}

func TestRefusedGitDependencyHasANextStep(t *testing.T) {
	p := buildtest.New(t, files{"fn/package.json": `{"dependencies": {"a": "github:a/a"}}`})
	p.FakeTool("node", "")
	p.FakeTool("npm", `[ "$1" = --version ] || { echo code EALLOWGIT; exit 1; }`)
	p.WantError(buildtest.Function("fn", "nodejs22.x"), "allow-git")
}

func TestAddonThatWasNotBuiltIsRefused(t *testing.T) {
	t.Parallel()
	buildtest.Needs(t, "npm")
	p := buildtest.New(t, files{
		".npmrc": "ignore-scripts=true",
		"addon.tgz": buildtest.Tarball(t, "package/", files{
			"package.json": `{"name": "addon", "version": "1.0.0"}`,
			"binding.gyp":  "{}",
		}),
		"needs/package.json":    `{"dependencies": {"addon": "file:../addon.tgz"}}`,
		"optional/package.json": `{"optionalDependencies": {"addon": "file:../addon.tgz"}}`,
	})
	p.WantError(buildtest.Function("needs", "nodejs22.x"), "addon was not built")
	p.Build(buildtest.Function("optional", "nodejs22.x"))
}

// Both matter from npm 12 on. Any earlier npm must still take the copies.
func TestApprovalsHoldInTheCopy(t *testing.T) {
	t.Parallel()
	buildtest.Needs(t, "npm")
	withScript := func(name string) string {
		manifest := `{"name": "` + name + `", "version": "1.0.0", "scripts": {"install": "touch made"}}`
		return buildtest.Tarball(t, "package/", files{"package.json": manifest})
	}
	p := buildtest.New(t, files{"dep.tgz": withScript("dep"), "tool.tgz": withScript("tool")})
	p.Write(files{"fn/package.json": `{
		"dependencies": {"dep": "file:../dep.tgz"},
		"devDependencies": {"tool": "file:../tool.tgz"},
		"allowScripts": {"file:` + p.Path("dep.tgz") + `": true}
	}`})
	p.Run("fn", nil, "npm", "install", "--package-lock-only", "--no-audit")
	spec := buildtest.Function("fn", "nodejs22.x", `"BuildProperties": {"UseNpmCi": true}`)
	p.WantFiles(p.Build(spec).Code, "package.json", "node_modules/dep/package.json", "node_modules/dep/made")
}
