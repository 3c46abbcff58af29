package build

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"skiff/internal/archive"
)

// native skips a test that runs what it builds, unless this machine is like Lambda's default.
func native(t *testing.T) {
	if runtime.GOOS != "linux" || runtime.GOARCH != "amd64" {
		t.Skip("the artifact would not run here")
	}
}

func TestGo(t *testing.T) {
	t.Parallel()
	native(t)
	p := newProject(t, files{
		"go.work": "go 1.22\nuse (\n./app\n./lib\n)\n", "lib/go.mod": "module lib\ngo 1.22\n", "old/go.mod": "module old\ngo 1.22\n",
		"app/go.mod":         "module app\ngo 1.22\nrequire old v0.0.0\nreplace old => ../old\n",
		"old/old.go":         "package old\nconst Mark = `old`",
		"lib/lib.go":         "package lib\nimport `embed`\n//go:embed data\nvar Data embed.FS",
		"lib/data/a":         "",
		"app/cmd/fn/main.go": "package main\nimport (`lib`; `old`; `os`)\nfunc main() { all, _ := lib.Data.ReadDir(`data`); os.Stdout.WriteString(old.Mark + all[len(all)-1].Name()) }",
	})
	spec := function("app/cmd/fn", "provided.al2023", `"BuildMethod": "go1.x"`)
	result := p.build(spec)
	p.prints(result, "olda", "./bootstrap")
	p.watches(result, "old/old.go", "lib/data/b", "go.work", "app/go.mod")
	p.write(files{"app/cmd/other/main.go": "package main", "lib/lib_test.go": "package lib"})
	p.idle(spec, result)
	p.reproducible(spec, result)

	p.write(files{"lib/data/b": ""})
	p.prints(p.build(spec), "oldb", "./bootstrap")
	p.write(files{"old/old.go": "package old\nimport _ `app/late`"})
	result, _ = p.fails(spec, "app/late")
	p.watches(result, "old/old.go", "app/late")
	p.write(files{"app/cmd/fn/main.go": "pakage main"})
	_, _ = p.fails(spec, "main.go:1")
}

// quickJVM suits a JVM that lives for a few seconds.
const quickJVM = "-XX:+IgnoreUnrecognizedVMOptions -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Xverify:none"

func javaSources() files {
	return files{
		"lib/src/main/java/Lib.java": `public class Lib { static String mark() { return "one"; } }`,
		"fn/src/main/java/App.java":  `public class App { public static void main(String[] a) { System.out.print(Lib.mark()); } }`,
	}
}

func TestMaven(t *testing.T) {
	t.Parallel()
	const repository = "/usr/share/maven-repo" // Debian's, so that nothing is fetched
	needs(t, "mvn")
	var plugins string
	for _, name := range []string{"resources", "compiler", "surefire", "jar", "dependency"} {
		versions, _ := filepath.Glob(repository + "/org/apache/maven/plugins/maven-" + name + "-plugin/[0-9]*.[0-9]*")
		if len(versions) == 0 {
			needs(t, "Debian's maven-"+name+"-plugin")
		}
		plugins += "<plugin><artifactId>maven-" + name + "-plugin</artifactId><version>" + filepath.Base(versions[0]) + "</version></plugin>"
	}
	const head, id = "<project><modelVersion>4.0.0</modelVersion>", "<groupId>g</groupId><version>1-SNAPSHOT</version>"
	const parent = head + "<parent>" + id + "<artifactId>top</artifactId></parent>"
	p := newProject(t, javaSources())
	p.write(files{
		".mvn/maven.config": "--offline\n-Dmaven.repo.local=" + repository + "\n", ".mvn/jvm.config": quickJVM,
		"pom.xml": head + id + "<artifactId>top</artifactId><packaging>pom</packaging><modules><module>lib</module><module>fn</module></modules>" +
			"<properties><maven.compiler.source>11</maven.compiler.source><maven.compiler.target>11</maven.compiler.target></properties>" +
			"<build><pluginManagement><plugins>" + plugins + "</plugins></pluginManagement></build></project>",
		"lib/pom.xml": parent + "<artifactId>lib</artifactId></project>",
		"fn/pom.xml":  parent + "<artifactId>fn</artifactId><dependencies><dependency>" + id + "<artifactId>lib</artifactId></dependency></dependencies></project>",
	})
	spec := function("fn", "java17", "")
	result := p.build(spec)
	p.holds(result.Code, "App.class", "lib/g.lib-1-SNAPSHOT.jar")
	p.prints(result, "one", "java", "App")
	p.watches(result, "lib/src/main/java/Lib.java", "pom.xml")
	p.write(files{"fn/target/classes/App.class": "an editor's"})
	p.idle(spec, result)
}

func TestGradle(t *testing.T) {
	t.Parallel()
	needs(t, "gradle", "java")
	p := newProject(t, javaSources())
	const plugin = "plugins { id 'java' }\ntasks.compileJava.options.release = 11\n"
	p.write(files{
		"gradlew":           "#!/bin/sh\nJAVA_TOOL_OPTIONS='" + quickJVM + `' exec gradle "$@"`,
		"gradle.properties": "org.gradle.daemon=false\norg.gradle.jvmargs=" + quickJVM, "settings.gradle": "include 'lib', 'fn'",
		"lib/build.gradle": plugin, "lib/src/main/resources/bulk": bulk(3 * sizeable),
		"fn/build.gradle": plugin + "dependencies { implementation project(':lib') }",
	})
	spec := function("fn", "java17", "")
	spec.SplitDependencies = true
	result := p.build(spec)
	p.holds(result.Code, "App.class")
	p.holds(*result.Dependencies, "java/lib/lib.jar")
	p.prints(result, "one", "java", "App")
	p.watches(result, "lib/src/main/java/Lib.java")
	p.idle(spec, result)
}

func TestModulesOfOneBuildHaveTheirOwnKeys(t *testing.T) {
	const module = "<project><parent/></project>"
	for name, content := range map[string]files{
		"Maven":  {"pom.xml": "<project><modules><module>a</module><module>b</module></modules></project>", "a/pom.xml": module, "b/pom.xml": module},
		"Gradle": {"settings.gradle": "include 'a', 'b'", "a/build.gradle": "", "b/build.gradle": ""},
	} {
		p := newProject(t, content)
		t.Setenv("JAVA_HOME", "")
		for _, tool := range []string{"java", "mvn", "gradle"} {
			p.standIn(tool, "")
		}
		p.known = func(string) (archive.Digest, bool) { return archive.Digest{}, true }
		if p.build(function("a", "java21", "")).Code.Key == p.build(function("b", "java21", "")).Code.Key {
			t.Errorf("two %s modules have one key", name)
		}
	}
}

func TestDotnet(t *testing.T) {
	t.Parallel()
	needs(t, "dotnet")
	p := newProject(t, files{
		"nuget.config": "<configuration><packageSources><clear/></packageSources></configuration>",
		"Directory.Build.props": "<Project><PropertyGroup><TargetFramework>net8.0</TargetFramework>" +
			"<UseAppHost>false</UseAppHost><UseSharedCompilation>false</UseSharedCompilation></PropertyGroup></Project>",
		"shared/Lib.cs": `static class Lib { public const string Mark = "one"; }`,
		"fn/App.cs":     "System.Console.Write(Lib.Mark);", "fn/obj/Stale.cs": "not C#",
		"fn/fn.csproj": `<Project Sdk="Microsoft.NET.Sdk"><PropertyGroup><OutputType>Exe</OutputType></PropertyGroup>` +
			`<ItemGroup><Compile Include="..\shared\*.cs"/></ItemGroup></Project>`,
	})
	spec := function("fn", "dotnet8", "")
	result := p.build(spec)
	p.prints(result, "one", "dotnet", "fn.dll")
	p.watches(result, "shared/Lib.cs", "Directory.Build.props")
	p.idle(spec, result)
	for name, text := range p.read(result.Code) {
		if strings.Contains(text, p.dir) {
			t.Errorf("%s has the checkout's path", name)
		}
	}
}

func TestRuby(t *testing.T) {
	t.Parallel()
	needs(t, "bundle", "gem")
	p := newProject(t, files{
		"gem/tiny.gemspec": `Gem::Specification.new("tiny", "1.0") { |s| s.summary = "s"; s.authors = ["a"]; s.files = ["lib/tiny.rb"] }`, "gem/lib/tiny.rb": "MARK = 'gem'",
		"fn/Gemfile": "gem 'tiny'", "fn/vendor/cache/.keep": "", "fn/app.rb": "require 'tiny'\ndef handler = MARK",
	})
	p.run("gem", nil, "gem", "build", "--quiet", "--output", "../fn/vendor/cache/tiny-1.0.gem")
	spec := function("fn", "ruby3.3", "")
	result := p.build(spec)
	p.prints(result, "gem", "env", "GEM_PATH=vendor/bundle/ruby/3.3.0", "ruby", "-r./app", "-e", "print handler")
	p.idle(spec, result)
	p.reproducible(spec, result)
}

// The stand-in for cargo-lambda runs the real cargo, for this machine.
func TestRust(t *testing.T) {
	native(t)
	needs(t, "cargo")
	p := newProject(t, files{
		"fn/Cargo.toml": "[package]\nname = 'fn1'\nedition = '2021'\n[dependencies]\nlib = {path = '../lib'}", "fn/src/main.rs": `fn main() { print!("{}", lib::MARK) }`,
		"lib/Cargo.toml": "[package]\nname = 'lib'\nedition = '2021'", "lib/src/lib.rs": `pub const MARK: &str = include_str!("../../mark.txt");`, "mark.txt": "one",
	})
	p.standIn("cargo-lambda", `[ "$2" = build ] || exit 0
		for out; do :; done
		cargo build --offline --release; mkdir "$out/fn1"; cp target/release/fn1 "$out/fn1/bootstrap"`)
	spec := function("fn", "provided.al2023", `"BuildMethod": "rust-cargolambda"`)
	result := p.build(spec)
	p.prints(result, "one", "./bootstrap")
	p.idle(spec, result)
	p.write(files{"mark.txt": "two"})
	p.prints(p.build(spec), "two", "./bootstrap")
	spec.Architecture = "arm64"
	_, _ = p.fails(spec, "not compiled for Linux on arm64")
}

func TestMakefile(t *testing.T) {
	t.Parallel()
	needs(t, "make")
	p := newProject(t, files{"outside": "one", "fn/.skiffignore": "word\ngone", "fn/gone": "-> nowhere", "fn/Makefile": "include .env\nbuild-Fn:\n\tcp .env $(ARTIFACTS_DIR); touch litter\n\tcp $(OUTSIDE) $(ARTIFACTS_DIR)/$(WORD)\n"})
	p.write(files{"fn/.env": "WORD = word\nOUTSIDE = " + p.path("outside")})
	p.builder = New(p.options)
	spec := function("fn", "provided.al2023", "")
	for _, text := range []string{"one", "two"} {
		p.write(files{"outside": text})
		result := p.build(spec)
		if content := p.read(result.Code); content["word"] != text || len(content) != 1 || result.Code.Key != "" {
			t.Errorf("got %q with key %q", content, result.Code.Key)
		}
	}
	if _, err := os.Stat(p.path("fn/litter")); err == nil {
		t.Error("make ran in the source")
	}

	p.write(files{"make/Makefile": "build-Fn:\n\t@cat ../outside >&2; exit 1\n"})
	spec = function("fn", "python3.12", `"BuildMethod": "makefile", "ProjectRootDirectory": ".", "ContextPath": "make", "WorkingDirectory": "fn"`)
	result, _ := p.fails(spec, "make build-Fn failed", "two")
	p.watches(result, "make/Makefile", "outside")
}

func TestMakeSeesWhichFileIsNewer(t *testing.T) {
	t.Parallel()
	needs(t, "make")
	p := newProject(t, files{"fn/source": "source", "fn/made": "made", "fn/Makefile": "build-Fn: made\n\tcp made $(ARTIFACTS_DIR)\nmade: source\n\tcp source made\n"})
	for newer, older := range map[string]string{"source": "made", "made": "source"} {
		p.must(os.Chtimes(p.path("fn/"+older), time.Time{}, time.Unix(1e9, 0)))
		p.must(os.Chtimes(p.path("fn/"+newer), time.Time{}, time.Unix(1e9+1, 0)))
		if got := p.read(p.build(function("fn", "provided.al2023", "")).Code)["made"]; got != newer {
			t.Errorf("with a newer %s, got %q", newer, got)
		}
	}
}

func TestMakeInSourceComesToRest(t *testing.T) {
	t.Parallel()
	needs(t, "make")
	for name, write := range map[string]string{"the same": "cp source made", "something new": "echo $$$$ >>made"} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t, files{"fn/source": "one", "fn/made": "", "fn/Makefile": "build-Fn:\n\t" + write + "; cp source $(ARTIFACTS_DIR)\n"})
			p.options.InSource = true
			p.builder = New(p.options)
			spec := function("fn", "provided.al2023", "")
			p.build(spec)
			p.idle(spec, p.build(spec))
			p.write(files{"fn/source": "two"})
			if got := p.read(p.build(spec).Code)["source"]; got != "two" {
				t.Errorf("the edit is lost: %q", got)
			}
		})
	}
}
