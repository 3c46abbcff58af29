package dotnet_test

import (
	"strings"
	"testing"

	"skiff/internal/build/buildtest"
)

type files = buildtest.Files

func TestDotnet(t *testing.T) {
	t.Parallel()
	buildtest.Needs(t, "dotnet")
	p := buildtest.New(t, files{
		"nuget.config": "<configuration><packageSources><clear/></packageSources></configuration>",
		"Directory.Build.props": "<Project><PropertyGroup><TargetFramework>net8.0</TargetFramework>" +
			"<UseAppHost>false</UseAppHost><UseSharedCompilation>false</UseSharedCompilation></PropertyGroup></Project>",
		"shared/Lib.cs":   `static class Lib { public const string Mark = "one"; }`,
		"fn/App.cs":       "System.Console.Write(Lib.Mark);",
		"fn/obj/Stale.cs": "not C#",
		"fn/fn.csproj": `<Project Sdk="Microsoft.NET.Sdk"><PropertyGroup><OutputType>Exe</OutputType></PropertyGroup>` +
			`<ItemGroup><Compile Include="..\shared\*.cs"/></ItemGroup></Project>`,
	})
	spec := buildtest.Function("fn", "dotnet8")
	result := p.Build(spec)
	p.WantOutput(result, "one", "dotnet", "fn.dll")
	p.WantWatched(result, "shared/Lib.cs", "Directory.Build.props")
	p.WantCached(spec, result)
	for name, text := range p.Unzip(result.Code) {
		if strings.Contains(text, p.Root) {
			t.Errorf("%s has the checkout's path", name)
		}
	}
}

func TestNewerFrameworkThanTheRuntime(t *testing.T) {
	p := buildtest.New(t, files{
		"fn/fn.csproj":      `<ProjectReference Include="..\My Lib\Lib.csproj"/>`,
		"My Lib/Lib.csproj": "",
	})
	p.FakeTool("dotnet", `[ "$1" = publish ] || exit 0
		test -f '../My Lib/Lib.csproj'
		echo '{"runtimeOptions": {"tfm": "net10.0"}}' >"$4/fn.runtimeconfig.json"`)
	p.WantError(buildtest.Function("fn", "dotnet8"), "net10.0", "dotnet8")
	p.WantWatched(p.Build(buildtest.Function("fn", "dotnet10")), "My Lib/Lib.csproj")
}
