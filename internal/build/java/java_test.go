package java_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"skiff/internal/blob"
	"skiff/internal/build"
	"skiff/internal/build/buildtest"
)

type files = buildtest.Files

// quickJVM suits a JVM that lives for a few seconds.
const quickJVM = "-XX:+IgnoreUnrecognizedVMOptions -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Xverify:none"

func javaSources() files {
	return files{
		"lib/src/main/java/Lib.java": `public class Lib { static String mark() { return "one"; } }`,
		"fn/src/main/java/App.java": `public class App {
			public static void main(String[] a) { System.out.print(Lib.mark()); }
		}`,
	}
}

func TestMaven(t *testing.T) {
	t.Parallel()
	const repository = "/usr/share/maven-repo" // Debian's, so that nothing is fetched
	buildtest.Needs(t, "mvn")
	var plugins string
	for _, name := range []string{"resources", "compiler", "surefire", "jar", "dependency"} {
		versions, _ := filepath.Glob(repository + "/org/apache/maven/plugins/maven-" + name + "-plugin/[0-9]*.[0-9]*")
		if len(versions) == 0 {
			buildtest.Needs(t, "Debian's maven-"+name+"-plugin")
		}
		const plugin = "<plugin><artifactId>maven-%s-plugin</artifactId><version>%s</version></plugin>"
		plugins += fmt.Sprintf(plugin, name, filepath.Base(versions[0]))
	}
	const head = "<project><modelVersion>4.0.0</modelVersion>"
	const id = "<groupId>g</groupId><version>1-SNAPSHOT</version>"
	const parent = head + "<parent>" + id + "<artifactId>top</artifactId></parent>"
	p := buildtest.New(t, javaSources())
	p.Write(files{
		".mvn/maven.config": "--offline\n-Dmaven.repo.local=" + repository + "\n",
		".mvn/jvm.config":   quickJVM,
		"pom.xml": head + id + `<artifactId>top</artifactId>
			<packaging>pom</packaging>
			<modules><module>lib</module><module>fn</module></modules>
			<properties>
				<maven.compiler.source>11</maven.compiler.source>
				<maven.compiler.target>11</maven.compiler.target>
			</properties>
			<build><pluginManagement><plugins>` + plugins + `</plugins></pluginManagement></build>
		</project>`,
		"lib/pom.xml": parent + "<artifactId>lib</artifactId></project>",
		"fn/pom.xml": parent + `<artifactId>fn</artifactId>
			<dependencies><dependency>` + id + `<artifactId>lib</artifactId></dependency></dependencies>
		</project>`,
	})
	spec := buildtest.Function("fn", "java17")
	result := p.Build(spec)
	p.WantFiles(result.Code, "App.class", "lib/g.lib-1-SNAPSHOT.jar")
	p.WantOutput(result, "one", "java", "App")
	p.WantWatched(result, "lib/src/main/java/Lib.java", "pom.xml")
	p.Write(files{"fn/target/classes/App.class": "an editor's"})
	p.WantCached(spec, result)

	// With no reactor of the user's, the library is a layer.
	top, err := os.ReadFile(p.Path("pom.xml"))
	p.Must(err)
	p.Write(files{
		"pom.xml":                    regexp.MustCompile("<modules>.*</modules>").ReplaceAllString(string(top), ""),
		"lib/src/main/java/Lib.java": `public class Lib { static String mark() { return "two"; } }`,
	})
	spec.JavaLayers = []string{p.Path("lib"), p.Path("fn")}
	result = p.Build(spec)
	p.WantOutput(result, "two", "java", "App")
	p.WantWatched(result, "lib/src/main/java/Lib.java")
}

func TestSnapshotInAPropertyIsBuiltEveryTime(t *testing.T) {
	t.Setenv("JAVA_HOME", "")
	for version, cached := range map[string]bool{"1": true, "1-SNAPSHOT": false} {
		p := buildtest.New(t, files{"fn/pom.xml": `<project><properties><lib.version>` + version + `</lib.version>
			</properties><dependencies><dependency>
			<artifactId>lib</artifactId><version>${lib.version}</version>
			</dependency></dependencies></project>`})
		p.FakeTool("java", "")
		p.FakeTool("mvn", `[ "$1" = package ] || exit 0; mkdir -p target/classes; touch target/classes/App.class`)
		if key := p.Build(buildtest.Function("fn", "java21")).Code.BuildKey; (key != "") != cached {
			t.Errorf("version %s gives the key %q", version, key)
		}
	}
}

func TestGradle(t *testing.T) {
	t.Parallel()
	buildtest.Needs(t, "gradle", "java")
	p := buildtest.New(t, javaSources())
	const plugin = "plugins { id 'java' }\ntasks.compileJava.options.release = 11\n"
	p.Write(files{
		"gradlew":                     "#!/bin/sh\nJAVA_TOOL_OPTIONS='" + quickJVM + `' exec gradle "$@"`,
		"gradle.properties":           "org.gradle.daemon=false\norg.gradle.jvmargs=" + quickJVM,
		"settings.gradle":             "include 'lib', 'fn'",
		"lib/build.gradle":            plugin,
		"lib/src/main/resources/bulk": buildtest.Text(3 * build.MinLayerSize),
		"fn/build.gradle":             plugin + "dependencies { implementation project(':lib') }",
	})
	spec := buildtest.Function("fn", "java17")
	spec.SplitDependencies = true
	result := p.Build(spec)
	p.WantFiles(result.Code, "App.class")
	p.WantFiles(*result.Dependencies, "java/lib/lib.jar")
	p.WantOutput(result, "one", "java", "App")
	p.WantWatched(result, "lib/src/main/java/Lib.java")
	p.WantCached(spec, result)
}

func TestModulesOfOneBuildHaveTheirOwnKeys(t *testing.T) {
	const module = "<project><parent/></project>"
	for name, content := range map[string]files{
		"Maven": {
			"pom.xml":   "<project><modules><module>a</module><module>b</module></modules></project>",
			"a/pom.xml": module,
			"b/pom.xml": module,
		},
		"Gradle": {"settings.gradle": "include 'a', 'b'", "a/build.gradle": "", "b/build.gradle": ""},
	} {
		p := buildtest.New(t, content)
		t.Setenv("JAVA_HOME", "")
		for _, tool := range []string{"java", "mvn", "gradle"} {
			p.FakeTool(tool, "")
		}
		p.Known = func(string) (blob.Digest, bool) { return blob.Digest{}, true }
		a := p.Build(buildtest.Function("a", "java21"))
		b := p.Build(buildtest.Function("b", "java21"))
		if a.Code.BuildKey == b.Code.BuildKey {
			t.Errorf("two %s modules have one key", name)
		}
	}
}

func TestClassesForANewerJava(t *testing.T) {
	const java21 = "\xca\xfe\xba\xbe\x00\x00\x00\x41"
	p := buildtest.New(t, files{
		"compiled/App.class": java21,
		"fn/App.class":       java21,
		"fn/build.gradle":    "",
		// It has no execute bit.
		"fn/gradlew": `for out; do :; done; out=${out#*=}/classes; mkdir "$out"; cp App.class "$out"`,
	})
	t.Setenv("JAVA_HOME", "")
	p.FakeTool("java", "")
	for _, source := range []string{"compiled", "fn"} {
		p.WantError(buildtest.Function(source, "java17"), "App.class is compiled for Java 21")
		p.WantFiles(p.Build(buildtest.Function(source, "java21")).Code, "App.class")
	}
}
