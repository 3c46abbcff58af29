package build

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"skiff/internal/archive"
	"skiff/internal/build/cache"
)

// A workflow finds out how to build one sort of source. It reads the disk only
// through the job's trace, and leaves what is costly to its plan's step.
type workflow func(context.Context, *job) (plan, error)

// A plan says what goes into an artifact.
type plan struct {
	step  *step           // an install or a compile, if there is one
	files []archive.Entry // what ships as it is, on top of the step's output

	// layer is where a function's dependencies go in a layer, if they can. They
	// are the step's whole output, or the part of it in the folder libraries.
	layer, libraries string

	done *Result // the finished artifact, in place of all the above
}

// A method is what a BuildMethod or a Runtime stands for.
type method struct {
	prefix string
	flow   workflow
	folder string // where a layer's files go; "" if it cannot build one
}

func methodOf(name string) (method, bool) {
	for _, m := range []method{
		{"python-uv", buildUV, "python/"},
		{"python", buildPip, "python/"},
		{"nodejs", buildNode, "nodejs/"},
		{"esbuild", buildBundle, ""},
		{"go1.x", buildGo, ""},
		{"java", buildJava, "java/"},
		{"dotnet", buildDotnet, "dotnet/"},
		{"ruby", buildRuby, "ruby/lib/"},
		{"rust-cargolambda", buildRust, ""},
		{"makefile", buildMakefile, "/"},
		{"provided", buildProvided, "/"},
	} {
		if strings.HasPrefix(name, m.prefix) {
			return m, true
		}
	}
	return method{}, false
}

// workflow picks the job's workflow.
func (j *job) workflow() (workflow, error) {
	spec := j.spec
	if spec.Kind == Image {
		return buildImage, nil
	}
	stamp, err := cache.Stat(spec.Source)
	if err != nil {
		j.trace.Look(cache.Place, spec.Source)
		if errors.Is(err, fs.ErrNotExist) {
			err = fmt.Errorf("%s does not exist; create it, or correct the path in the template", spec.Source)
		}
		return nil, err
	}
	if target, err := filepath.EvalSymlinks(spec.Source); err == nil && target != spec.Source && !stamp.Mode.IsDir() {
		j.trace.Look(cache.Place, target)
	}
	switch {
	case !stamp.Mode.IsDir():
		return packFile, nil
	case spec.Kind == Plain || bool(spec.Metadata.SkipBuild) || spec.Kind == Layer && spec.Metadata.BuildMethod == "":
		return packFolder, nil
	}
	name := cmp.Or(string(spec.Metadata.BuildMethod), spec.Runtime)
	m, ok := methodOf(name)
	switch {
	case name == "":
		return nil, errors.New("there is no Runtime to build for; set one, or set SkipBuild in Metadata to ship the folder as it is")
	case !ok:
		return nil, fmt.Errorf("cannot build for %q; set BuildMethod in Metadata to a runtime, esbuild, go1.x, makefile, python-uv or rust-cargolambda", name)
	case spec.Kind == Layer && m.folder == "":
		return nil, fmt.Errorf("BuildMethod %s cannot build a layer; use a runtime's name or makefile", name)
	case j.architecture() != "x86_64" && j.architecture() != "arm64":
		return nil, fmt.Errorf("unknown architecture %q; use x86_64 or arm64", j.architecture())
	}
	if spec.Manifest != "" && !j.trace.Look(cache.Content, spec.Manifest) {
		return nil, fmt.Errorf("the manifest %s is not a file; correct --manifest", spec.Manifest)
	}
	return m.flow, nil
}

// folder returns where the job's files go in its zip.
func (j *job) folder() string {
	if j.spec.Kind != Layer || j.spec.Metadata.SkipBuild {
		return ""
	}
	m, _ := methodOf(string(j.spec.Metadata.BuildMethod))
	return strings.TrimPrefix(m.folder, "/")
}

// runtime returns the runtime to build for. A BuildMethod that names one beats Runtime.
func (j *job) runtime() string {
	method := string(j.spec.Metadata.BuildMethod)
	if method != "go1.x" && strings.ContainsAny(method, "0123456789") {
		return method
	}
	return j.spec.Runtime
}

func (j *job) architecture() string {
	if j.spec.Kind == Layer && j.spec.Metadata.BuildArchitecture != "" {
		return string(j.spec.Metadata.BuildArchitecture)
	}
	return cmp.Or(j.spec.Architecture, "x86_64")
}

// cpu returns a tool's own name for the architecture.
func (j *job) cpu(intel, arm string) string {
	if j.architecture() == "arm64" {
		return arm
	}
	return intel
}

func (j *job) property(name string) Value { return j.spec.Metadata.BuildProperties[name] }
