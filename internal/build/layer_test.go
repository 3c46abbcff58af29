package build_test

import (
	"strings"
	"testing"

	"skiff/internal/build/buildtest"
)

func TestLayerLayout(t *testing.T) {
	t.Parallel()
	for _, test := range []struct{ method, source, want string }{
		{"python3.12", "money.py lib/a.py", "python/money.py python/lib/a.py"},
		{"python3.12", "python/money.py lib/a.so b.py", "python/money.py lib/a.so python/b.py"},
		{"nodejs22.x", "node_modules/a/index.js", "nodejs/node_modules/a/index.js"},
		{"nodejs22.x", "nodejs/node_modules/a/index.js bin/tool", "nodejs/node_modules/a/index.js bin/tool"},
		{"ruby3.3", "a.rb", "ruby/lib/a.rb"},
		{"ruby3.3", "ruby/lib/a.rb ruby/gems/3.3.0/b", "ruby/lib/a.rb ruby/gems/3.3.0/b"},
		{"java21", "a.jar lib/b.jar", "java/lib/a.jar java/lib/b.jar"},
		{"java21", "java/lib/a.jar", "java/lib/a.jar"},
	} {
		t.Run(test.method, func(t *testing.T) {
			p := buildtest.New(t, nil)
			for _, name := range strings.Fields(test.source) {
				p.Write(files{"layer/" + name: ""})
			}
			p.WantFiles(p.Build(buildtest.Layer("layer", test.method)).Code, strings.Fields(test.want)...)
		})
	}
}

func TestLayerWithoutABuildMethod(t *testing.T) {
	t.Parallel()
	for source, warning := range map[string]string{
		"money.py":                         "money.py",
		"python/requirements.txt":          "python/requirements.txt",
		"node_modules/a/index.js":          "node_modules/a/index.js",
		"requirements.txt python/money.py": "",
		"extensions/agent agent/main.py":   "",
		"settings.json":                    "",
	} {
		p := buildtest.New(t, nil)
		for _, name := range strings.Fields(source) {
			p.Write(files{"layer/" + name: ""})
		}
		p.Build(buildtest.Layer("layer", ""))
		p.WantWarning(warning)
	}
}

func TestModulesFromPnpmKeepTheirLinks(t *testing.T) {
	t.Parallel()
	buildtest.Needs(t, "node")
	p := buildtest.New(t, files{
		"fn/app.js":         "console.log(require('a'))",
		"fn/node_modules/a": "-> .pnpm/a/node_modules/a",

		"fn/node_modules/.pnpm/a/node_modules/a/index.js": "module.exports = require('b')",
		"fn/node_modules/.pnpm/a/node_modules/b":          "-> ../../b/node_modules/b",
		"fn/node_modules/.pnpm/b/node_modules/b/index.js": "module.exports = 'loaded'",
	})
	p.WantOutput(p.Build(buildtest.Function("fn", "nodejs22.x")), "loaded", "node", "app.js")
}
