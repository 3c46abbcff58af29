package ruby_test

import (
	"os"
	"testing"

	"skiff/internal/build/buildtest"
)

type files = buildtest.Files

func TestRuby(t *testing.T) {
	t.Parallel()
	buildtest.Needs(t, "bundle", "gem")
	p := buildtest.New(t, files{
		"gem/tiny.gemspec": `Gem::Specification.new("tiny", "1.0") do |s|
			s.summary = "s"
			s.authors = ["a"]
			s.files = ["lib/tiny.rb"]
		end`,
		"gem/lib/tiny.rb":       "MARK = 'gem'",
		"fn/Gemfile":            "gem 'tiny'",
		"fn/vendor/cache/.keep": "",
		"fn/app.rb":             "require 'tiny'\ndef handler = MARK",
	})
	p.Run("gem", nil, "gem", "build", "--quiet", "--output", "../fn/vendor/cache/tiny-1.0.gem")
	spec := buildtest.Function("fn", "ruby3.3")
	result := p.Build(spec)
	p.WantOutput(result, "gem", "env", "GEM_PATH=vendor/bundle/ruby/3.3.0", "ruby", "-r./app", "-e", "print handler")
	p.WantCached(spec, result)
	p.WantReproducible(spec, result)

	layer := p.Build(buildtest.Layer("fn", "ruby3.3"))
	for _, gems := range []string{"ruby/gems/3.3.0", "ruby/lib/vendor/bundle/ruby/3.3.0"} {
		p.WantOutput(layer, "gem", "env", "GEM_PATH="+gems, "ruby", "-Iruby/lib", "-rapp", "-e", "print handler")
	}

	// The project's settings for Bundler count, but cannot move the gems. Its credentials do not count.
	const config = "---\r\nBUNDLE_PATH: \"gems\"\r\n"
	p.Write(files{"fn/.bundle/config": config})
	configured := p.Build(spec)
	p.WantFiles(configured.Code, p.Unzip(result.Code).Names()...)
	if configured.Code.BuildKey == result.Code.BuildKey {
		t.Error("a new setting for Bundler kept the key")
	}
	p.Write(files{"fn/.bundle/config": config + `BUNDLE_GEMS__EXAMPLE__COM: "user:secret"`})
	p.WantCached(spec, configured)

	p.Must(os.Rename(p.Path("fn/Gemfile"), p.Path("gem/Gemfile")))
	spec.Manifest = p.Path("gem/Gemfile")
	if got := p.Unzip(p.Build(spec).Code)["Gemfile"]; got != "gem 'tiny'" {
		t.Errorf("with a manifest from another folder, the Gemfile is %q", got)
	}
}
