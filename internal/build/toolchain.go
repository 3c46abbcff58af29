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
	"skiff/internal/filestat"
)

// A Toolchain finds out how to build one sort of source. It reads the disk only
// through the job's trace, and leaves what is costly to a step.
type Toolchain func(context.Context, *Job) (Contents, error)

// Contents says what goes into an artifact.
type Contents struct {
	Step  *Step           // an install or a compile, if there is one
	Files []archive.Entry // what ships as it is, on top of the step's output

	// DependencyLayerDir is where a function's dependencies go in a layer, if they can.
	DependencyLayerDir string
	// DependencyDir is the part of the step's output that they are. Empty means all of it.
	DependencyDir string

	Finished *Result // the artifact itself, in place of all the above
}

// Toolchains are all that a Builder can build with.
type Toolchains struct {
	Methods []Method // the first that matches is used
	Image   Toolchain
}

// A Method is what a BuildMethod or a Runtime stands for.
type Method struct {
	Prefix string // of the BuildMethod or Runtime
	Build  Toolchain
	// LayerDir is where a layer's files go, with a final slash. It is "/" if the
	// toolchain lays them out itself, and empty if it cannot build a layer.
	LayerDir string
	// HandlerFiles returns the files that a runtime may load for a handler, the usual one first.
	// A name may have one "*". It is nil for a method that is no runtime.
	HandlerFiles func(handler string) []string
}

func (t Toolchains) method(name string) (Method, bool) {
	for _, method := range t.Methods {
		if strings.HasPrefix(name, method.Prefix) {
			return method, true
		}
	}
	return Method{}, false
}

// toolchain picks the job's toolchain.
func (j *Job) toolchain() (Toolchain, error) {
	spec := j.Spec
	if spec.Kind == Image {
		return j.Options.Toolchains.Image, nil
	}
	stamp, err := filestat.Stat(spec.Source)
	if err != nil {
		j.Trace.Track(cache.Place, spec.Source)
		if errors.Is(err, fs.ErrNotExist) {
			err = fmt.Errorf("%s does not exist; create it, or correct the path in the template", spec.Source)
		}
		return nil, err
	}
	if !stamp.Mode.IsDir() {
		if target, err := filepath.EvalSymlinks(spec.Source); err == nil && target != spec.Source {
			j.Trace.Track(cache.Place, target)
		}
		return shipFile, nil
	}
	if spec.Copy != "" {
		return shipCopied, nil
	}
	if spec.Kind == Plain || bool(spec.Metadata.SkipBuild) {
		return ShipFolder, nil
	}
	if spec.Kind == Layer && spec.Metadata.BuildMethod == "" {
		return shipLayer, nil
	}
	name := cmp.Or(string(spec.Metadata.BuildMethod), spec.Runtime)
	method, ok := j.Options.Toolchains.method(name)
	switch {
	case name == "":
		const advice = "set one, or set SkipBuild in Metadata to ship the folder as it is"
		return nil, errors.New("there is no Runtime to build for; " + advice)
	case !ok:
		const methods = "a runtime, esbuild, go1.x, makefile, python-uv or rust-cargolambda"
		return nil, fmt.Errorf("cannot build for %q; set BuildMethod in Metadata to %s", name, methods)
	case spec.Kind == Layer && method.LayerDir == "":
		return nil, fmt.Errorf("BuildMethod %s cannot build a layer; use a runtime's name or makefile", name)
	case j.Architecture() != "x86_64" && j.Architecture() != "arm64":
		return nil, fmt.Errorf("unknown architecture %q; use x86_64 or arm64", j.Architecture())
	case spec.Manifest != "" && !j.Trace.HasManifest(spec.Manifest):
		return nil, fmt.Errorf("the manifest %s is not a file; correct --manifest", spec.Manifest)
	}
	return method.Build, nil
}
