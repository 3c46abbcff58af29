package build

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"

	"skiff/internal/archive"
	"skiff/internal/textfile"
)

// buildDotnet publishes a project for Linux.
func buildDotnet(ctx context.Context, j *job) (plan, error) {
	kinds := []string{".csproj", ".fsproj", ".vbproj"}
	var projects []string
	for _, kind := range kinds {
		projects = append(projects, glob(j.trace, j.spec.Source, "*"+kind)...)
	}
	if j.spec.Manifest != "" {
		projects = []string{j.spec.Manifest}
	}
	if len(projects) == 0 {
		return packCompiled(ctx, j, "project file", []string{".cs", ".fs", ".vb"}, []string{".runtimeconfig.json"})
	} else if len(projects) > 1 {
		return plan{}, fmt.Errorf("%s has %d project files; give each function a folder with one", j.spec.Source, len(projects))
	}
	r := j.recipe("dotnet")
	r.tool(ctx, "dotnet", "--version")
	starts := []string{j.spec.Source, projects[0]}
	l := layout{manifests: append([]string{".props", ".targets", "uget.config", "uGet.Config"}, kinds...), projects: kinds, outputs: []string{".vs", ".idea"}}
	for _, kind := range kinds {
		l.outputs = append(l.outputs, "bin/*"+kind, "obj/*"+kind)
	}
	l.inherited = []string{"Directory.Build.props", "Directory.Build.targets", "Directory.Packages.props", "global.json", "nuget.config", "NuGet.Config", "NuGet.config"}
	r.reach(ctx, l, starts...)

	var defaults struct {
		Parameters string `json:"msbuild-parameters"`
	}
	text := textfile.Decode(r.read(filepath.Join(j.spec.Source, "aws-lambda-tools-defaults.json")))
	_ = json.Unmarshal([]byte(text), &defaults) // It is optional, and another tool's.
	args := []string{"--nologo", "--verbosity", "quiet", "--configuration", pick(j.options.Debug, "Debug", "Release"), "--runtime", "linux-" + j.cpu("x64", "arm64"),
		"-p:GenerateRuntimeConfigurationFiles=true", "-p:Deterministic=true", "-p:EnableSourceControlManagerQueries=false"}
	if !strings.Contains(defaults.Parameters, "self-contained") {
		args = append(args, "--self-contained", pick(strings.HasPrefix(j.spec.Runtime, "provided"), "true", "false"))
	}
	args = append(args, strings.Fields(defaults.Parameters)...)
	r.note(args...)

	step, err := r.step(func(ctx context.Context, s *site) ([]archive.Entry, error) {
		// Without the map, the path of the copy would be in each assembly.
		args := append([]string{"dotnet", "publish", s.at(projects[0]), "--output", s.temp("out"), "-p:PathMap=" + s.at(r.top()) + "=/src"}, args...)
		env := []string{"DOTNET_CLI_TELEMETRY_OPTOUT=1", "DOTNET_NOLOGO=1"}
		if err := s.run(ctx, command{dir: s.at(j.spec.Source), env: env, args: args}); err != nil {
			return nil, err
		}
		return j.gather(ctx, s.temp("out"), "", filter{})
	})
	return plan{step: step}, err
}
