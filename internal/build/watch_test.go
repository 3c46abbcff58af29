package build_test

import (
	"testing"

	"skiff/internal/build"
	"skiff/internal/build/buildtest"
)

func TestAllThatShipsIsWatched(t *testing.T) {
	t.Parallel()
	for name, spec := range map[string]build.Spec{
		"a raw layer": buildtest.Layer("fn", ""),
		"a function":  buildtest.Function("fn", "nodejs22.x"),
		"SkipBuild":   buildtest.Function("fn", "python3.12", `"SkipBuild": true`),
		"a folder":    {Kind: build.Plain, Source: "fn"},
	} {
		t.Run(name, func(t *testing.T) {
			p := buildtest.New(t, files{
				".skiffignore":                      "!notes~",
				"fn/node_modules/a/lib/index.js":    "",
				"fn/nodejs/node_modules/b/index.js": "",
				"fn/notes~":                         "",
				"fn/old~/a":                         "",
			})
			p.Builder = build.New(p.Options)
			result := p.Build(spec)
			names := p.Unzip(result.Code).Names()
			if len(names) != 4 {
				t.Errorf("the zip has %q", names)
			}
			for _, name := range names {
				p.WantWatched(result, "fn/"+name)
				if p.Builder.Ignores(p.Path("fn/" + name)) {
					t.Errorf("%s ships, but a watch may ignore it", name)
				}
			}
		})
	}
}

func TestWatchIgnoresWhatCannotShip(t *testing.T) {
	t.Parallel()
	p := buildtest.New(t, files{".skiffignore": "!.env", "app.py": "", ".app.py.swp": "", "packaged.yaml": ""})
	p.Options.Own = []string{p.Path("packaged.yaml")}
	p.Builder = build.New(p.Options)
	spec := buildtest.Function(".", "python3.12")
	p.WantFiles(p.Build(spec).Code, "app.py")
	for _, name := range []string{".app.py.swp", "new.py~", ".git", ".skiff", "packaged.yaml"} {
		if !p.Builder.Ignores(p.Path(name)) {
			t.Errorf("%s is not ignored", name)
		}
	}
	p.Write(files{".skiffignore": "!*.py~"})
	p.Build(spec)
	if p.Builder.Ignores(p.Path("new.py~")) {
		t.Error("a file that would ship is ignored")
	}
}
