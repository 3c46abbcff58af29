package build_test

import (
	"testing"

	"skiff/internal/build"
	"skiff/internal/build/buildtest"
)

func function(source, runtime, handler string, metadata ...string) build.Spec {
	spec := buildtest.Function(source, runtime, metadata...)
	spec.Handler = handler
	return spec
}

func TestHandlerIsLookedFor(t *testing.T) {
	t.Parallel()
	for _, test := range []struct{ runtime, handler, file string }{
		{"python3.12", "orders.api.handler", "orders/api.py"},
		{"python3.12", "./orders/api.handler", "orders/api.py"},
		{"nodejs22.x", "src/app.routes.get", "src/app.js"},
		{"ruby3.3", "lib/app.Orders::Handler.process", "lib/app.rb"},
		{"java21", "shop.Orders::handleRequest", "shop/Orders.class"},
		{"dotnet8", "Shop.Api::Shop.Orders::Handle", "Shop.Api.dll"},
		{"provided.al2023", "anything", "bootstrap"},
	} {
		t.Run(test.runtime, func(t *testing.T) {
			p := buildtest.New(t, files{
				"fn/other":  "",
				"empty.zip": buildtest.Zip(t, files{"other": ""}),
				"whole.zip": buildtest.Zip(t, files{test.file: "#!/bin/sh"}),
			})
			spec := function("fn", test.runtime, test.handler)
			for range 2 { // The second is a cache hit.
				p.Build(spec)
				p.WantWarning(test.file)
				p.Build(function("empty.zip", test.runtime, test.handler))
				p.WantWarning(test.file)
			}
			p.Write(files{"fn/" + test.file: ""})
			p.Build(spec)
			p.Build(function("whole.zip", test.runtime, test.handler))
			p.WantWarning("")

			p.Write(files{".skiffignore": "/fn/" + test.file})
			p.WantError(spec, test.file, "left out")
		})
	}
}

func TestHandlerInAnotherForm(t *testing.T) {
	t.Parallel()
	jar := buildtest.Zip(t, files{"spring/Invoker.class": ""})
	for name, test := range map[string]struct{ runtime, handler, file, content string }{
		"a package":       {"python3.12", "app.handler", "app/__init__.py", ""},
		"an extension":    {"python3.12", "app.handler", "app.cpython-312-x86_64-linux-gnu.so", ""},
		"an ES module":    {"nodejs22.x", "app.handler", "app.mjs", ""},
		"a dependency":    {"nodejs22.x", "wrapper.handler", "node_modules/wrapper/index.js", ""},
		"a script":        {"nodejs22.x", "run.sh", "run.sh", ""},
		"a layer's path":  {"nodejs22.x", "/opt/nodejs/wrapper.handler", "app.js", ""},
		"a library class": {"java21", "spring.Invoker::handleRequest", "lib/spring.jar", jar},
	} {
		t.Run(name, func(t *testing.T) {
			p := buildtest.New(t, files{"fn/" + test.file: test.content})
			p.Build(function("fn", test.runtime, test.handler))
			p.WantWarning("")
		})
	}
}

func TestWarningIsNotRepeatedOnEachSave(t *testing.T) {
	t.Parallel()
	p := buildtest.New(t, nil)
	p.Builder = build.New(p.Options)
	for _, save := range []struct{ file, warning string }{{"fn/a.py", "app.py"}, {"fn/b.py", ""}} {
		p.Write(files{save.file: ""})
		p.Build(buildtest.Function("fn", "python3.12"))
		p.WantWarning(save.warning)
	}
}
