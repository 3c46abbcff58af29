package node_test

import (
	"testing"

	"skiff/internal/build"
	"skiff/internal/build/buildtest"
)

func TestEachModuleFormatRunsWithItsLayers(t *testing.T) {
	t.Parallel()
	buildtest.Needs(t, "npm")
	const (
		dependencies = `"dependencies": {"big": "file:../big.tgz"}`
		commonJS     = "exports.handler = async () => require('big') + require('leaf')"
		module       = "import big from 'big'; import leaf from 'leaf'; export const handler = async () => big + leaf"
		bundle       = `"External": ["leaf"], "EntryPoints": ["app.ts"]`
	)
	p := buildtest.New(t, files{
		"big.tgz":            npmPackage(t, "big", "1.0.0", "module.exports = 'big' //"+buildtest.Text(build.MinLayerSize)),
		"leaf.tgz":           npmPackage(t, "leaf", "1.0.0", "module.exports = 'leaf'"),
		"layer/package.json": `{"type": "module", "dependencies": {"leaf": "file:../leaf.tgz"}}`,
		"cjs/package.json":   `{` + dependencies + `}`,
		"cjs/app.js":         commonJS,
		"esm/package.json":   `{"type": "module", ` + dependencies + `}`,
		"esm/app.js":         module,
		"fn/package.json":    `{` + dependencies + `}`,
		"fn/app.ts":          module,
	})
	layer := p.Build(buildtest.Layer("layer", "nodejs22.x"))
	for _, spec := range []build.Spec{
		buildtest.Function("cjs", "nodejs22.x"),
		buildtest.Function("esm", "nodejs22.x"),
		bundled(bundle),
		bundled(bundle + `, "Format": "esm", "OutExtension": [".js=.mjs"]`),
	} {
		spec.SplitDependencies = true
		p.WantReply(spec, p.Build(spec), "bigleaf", layer.Code)
	}
}
