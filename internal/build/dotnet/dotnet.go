// Package dotnet publishes .NET projects.
package dotnet

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"skiff/internal/archive"
	"skiff/internal/build"
	"skiff/internal/build/paths"
	"skiff/internal/textfile"
)

func projectExtensions() []string { return []string{".csproj", ".fsproj", ".vbproj"} }

// Build publishes a project for Linux.
func Build(ctx context.Context, j *build.Job) (build.Contents, error) {
	source := j.Spec.Source
	projects := findProjects(j)
	if len(projects) == 0 {
		return build.ShipCompiled(ctx, j, build.CompiledLanguage{
			Manifest: "project file",
			Source:   []string{".cs", ".fs", ".vb"},
			Compiled: []string{".runtimeconfig.json"},
		})
	}
	if len(projects) > 1 {
		const advice = "give each function a folder with one"
		return build.Contents{}, fmt.Errorf("%s has %d project files; %s", source, len(projects), advice)
	}
	r := j.NewRecipe("dotnet")
	r.AddToolVersion(ctx, "dotnet", "--version")
	r.AddProjects(ctx, layout(), source, projects[0])
	flags := publishFlags(r)
	r.AddToKey(flags...)

	step, err := r.Step(func(ctx context.Context, w *build.Workdir) ([]archive.Entry, error) {
		// Without the map, the path of the copy would be in each assembly.
		pathMap := "-p:PathMap=" + w.Path(commonDir(source, r.Paths())) + "=/src"
		publish := []string{"dotnet", "publish", w.Path(projects[0]), "--output", w.Out(), pathMap}
		err := w.Run(ctx, build.Command{
			Dir:  w.Path(source),
			Env:  []string{"DOTNET_CLI_TELEMETRY_OPTOUT=1", "DOTNET_NOLOGO=1"},
			Args: slices.Concat(publish, flags),
		})
		if err != nil {
			return nil, err
		}
		entries, err := j.Outputs(ctx, w.Out(), "", build.Filter{})
		return entries, cmp.Or(err, checkVersion(j, entries), j.CheckBinaries(entries))
	})
	return build.Contents{Step: step}, err
}

// checkVersion refuses an app that needs a newer .NET than the runtime's. A self-contained one names no framework.
func checkVersion(j *build.Job, entries []archive.Entry) error {
	have, err := strconv.Atoi(strings.TrimPrefix(j.Spec.Runtime, "dotnet"))
	if err != nil {
		return nil
	}
	for _, entry := range entries {
		if !strings.HasSuffix(entry.Name, ".runtimeconfig.json") || strings.Contains(entry.Name, "/") {
			continue
		}
		var config struct {
			RuntimeOptions struct {
				TFM                string
				IncludedFrameworks []any
			}
		}
		text, _ := entry.Bytes() // One that cannot be read fails the zip.
		_ = json.Unmarshal(text, &config)
		options := config.RuntimeOptions
		needs, _ := strconv.ParseFloat(strings.TrimPrefix(options.TFM, "net"), 64)
		if int(needs) > have && options.IncludedFrameworks == nil {
			return fmt.Errorf("the project targets %s, which %s cannot load; correct one of them", options.TFM, j.Spec.Runtime)
		}
	}
	return nil
}

// HandlerFiles returns the assembly of a handler such as "App::App.Function::Handle".
func HandlerFiles(handler string) []string {
	assembly, _, _ := strings.Cut(handler, "::")
	return []string{assembly + ".dll", assembly}
}

func findProjects(j *build.Job) []string {
	var projects []string
	for _, extension := range projectExtensions() {
		projects = append(projects, j.Trace.Glob(j.Spec.Source, "*"+extension)...)
	}
	if j.Spec.Manifest != "" {
		return []string{j.Spec.Manifest}
	}
	return projects
}

func layout() build.ProjectLayout {
	outputs := []string{".vs", ".idea"}
	for _, extension := range projectExtensions() {
		outputs = append(outputs, "bin/*"+extension, "obj/*"+extension)
	}
	return build.ProjectLayout{
		Manifests: append(projectExtensions(),
			".props", ".targets", "nuget.config", "Nuget.config", "NuGet.config", "NuGet.Config",
		),
		Projects: projectExtensions(),
		Inherited: []string{
			"Directory.Build.props", "Directory.Build.targets", "Directory.Packages.props",
			"global.json", "nuget.config", "NuGet.Config", "NuGet.config",
		},
		Outputs: outputs,
	}
}

// publishFlags returns skiff's flags, followed by those that the project gives AWS's own .NET tools.
func publishFlags(r *build.Recipe) []string {
	j := r.Job
	var defaults struct {
		Parameters string `json:"msbuild-parameters"`
	}
	text := textfile.Decode(r.Read(filepath.Join(j.Spec.Source, "aws-lambda-tools-defaults.json")))
	_ = json.Unmarshal([]byte(text), &defaults) // It is optional, and another tool's.

	configuration := "Release"
	if j.Options.Debug {
		configuration = "Debug"
	}
	flags := []string{
		"--nologo",
		"--verbosity", "quiet",
		"--configuration", configuration,
		"--runtime", "linux-" + j.CPU("x64", "arm64"),
		"-p:GenerateRuntimeConfigurationFiles=true",
		"-p:Deterministic=true",
		"-p:EnableSourceControlManagerQueries=false",
	}
	if !strings.Contains(defaults.Parameters, "self-contained") {
		flags = append(flags, "--self-contained", strconv.FormatBool(j.HasCustomRuntime()))
	}
	return append(flags, strings.Fields(defaults.Parameters)...)
}

// commonDir returns the lowest folder that holds dir and all of files.
func commonDir(dir string, files []string) string {
	for _, path := range files {
		for !paths.Within(path, dir) && filepath.Dir(dir) != dir {
			dir = filepath.Dir(dir)
		}
	}
	return dir
}
