package workspace

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"skiff/internal/build"
	"skiff/internal/cdk"
	"skiff/nested"
	"skiff/template"
)

// A Request says which project to load, and where to find what it does not hold.
type Request struct {
	Template string
	Lookup   nested.Lookup
	Fetch    func(context.Context, nested.Object) ([]byte, error)
	// Exists, if set, checks for the objects in S3 that only the CDK can publish.
	Exists func(context.Context, nested.Object) (bool, error)
	// Split says whether a function's dependencies may move to a layer. Nil is never.
	Split func(s *nested.Stack, id string) bool
	// Raw packs code as it lies, with no build.
	Raw bool
	// CDK is set if the template is from a cloud assembly.
	CDK *cdk.Stack
}

// Offline returns the request for a project with no stack to ask, so that
// parameters have their overrides or their defaults.
func Offline(path string, overrides map[string]string) Request {
	lookup := func(s *nested.Stack, name, _ string) (*template.Node, error) {
		parameter, declared := s.Template.Parameter(name)
		value, given := overrides[name]
		switch {
		case !declared || parameter.FromSSM():
		case given:
			return parameter.Value(value), nil
		case parameter.Default != nil:
			return parameter.Value(parameter.Default.Text), nil
		}
		return nil, fmt.Errorf("%s is not known without a stack; if it is a parameter, pass --parameter-overrides", name)
	}
	fetch := func(context.Context, nested.Object) ([]byte, error) {
		return nil, errors.New("this command reads nothing from S3")
	}
	return Request{Template: path, Lookup: lookup, Fetch: fetch}
}

// A Project is a tree of templates, and the sources that they name.
type Project struct {
	Root    *nested.Stack
	Sources []*Source
	// Direct and Providers are the root template's blocks of those, which are not deployed.
	Direct, Providers *template.Node
	// Inputs are the absolute paths that it was read from, or that it lacks.
	Inputs []string
	// Placeholders are the paths of the resources that are switched off, and whose files are missing.
	Placeholders []string
	CDK          *cdk.Stack // the request's

	lookup       nested.Lookup
	unknownPaths map[string]error // by resource path: why it is not known where its code is
	warnings     []string
}

// Load reads a project. Even with an error it returns one, for its Inputs.
func (w *Workspace) Load(ctx context.Context, request Request) (*Project, error) {
	p := &Project{CDK: request.CDK, lookup: request.Lookup, unknownPaths: map[string]error{}}
	request.Raw = request.Raw || isBuildOutput(filepath.Dir(request.Template))
	loader := nested.Loader{Lookup: request.Lookup, Fetch: request.Fetch, Opening: p.addInput}
	if request.CDK != nil {
		openAssembly(&loader, request.CDK)
	}
	root, err := loader.Load(ctx, request.Template)
	if missing, ok := errors.AsType[*fs.PathError](err); ok && errors.Is(err, fs.ErrNotExist) {
		return p, fmt.Errorf("%w; %s", err, missingPathAdvice(missing.Path))
	}
	if err != nil {
		return p, err
	}
	p.Root = root
	var problems []error
	for s := range root.All() {
		if !s.Remote {
			problems = append(problems, p.takeDirect(s), p.addSources(s, request, w.settings))
		}
	}
	problems = append(problems, p.matchLayersToFunctions(), p.offerJavaLayers(), p.addFolders())
	if err := errors.Join(problems...); err != nil {
		return p, err
	}
	return p, p.checkAssets(ctx, request)
}

// isBuildOutput reports whether a folder is the output of "skiff build" or "sam
// build", whose code must not be built a second time.
func isBuildOutput(dir string) bool {
	dir, _ = filepath.Abs(dir)
	bySkiff := exists(filepath.Join(dir, build.OutputMarker))
	bySAM := filepath.Base(dir) == "build" && exists(dir+".toml")
	return bySkiff || bySAM
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// addInput notes a file and, if it is a symbolic link, its target.
func (p *Project) addInput(path string) {
	paths := []string{path}
	if info, err := os.Lstat(path); err == nil && info.Mode()&fs.ModeSymlink != 0 {
		if target, err := filepath.EvalSymlinks(path); err == nil {
			paths = append(paths, target)
		}
	}
	p.Inputs = append(p.Inputs, Absolute(paths)...)
}

// Warnings returns what is odd in the text of the local templates.
func (p *Project) Warnings() []string {
	const noTransform = "%s: %s cannot be made without SAM; add Transform: AWS::Serverless-2016-10-31"
	all := slices.Clone(p.warnings)
	for s := range p.Root.All() {
		if s.Remote {
			continue
		}
		all = append(all, s.Template.Warnings...)
		for _, r := range s.Template.Resources() {
			if strings.HasPrefix(r.Type, "AWS::Serverless::") && s.Template.Root.Get("Transform") == nil {
				all = append(all, fmt.Sprintf(noTransform, s.Template.Position(r.Node), r.ID))
			}
		}
	}
	return all
}

// Locate returns the file and line of a resource path, or "". A resource that
// SAM generated is found at the one it came from, whose id starts its own.
func (p *Project) Locate(path string) (position string) {
	longest := 0
	for s := range p.Root.All() {
		if s.Template == nil {
			continue
		}
		for _, r := range s.Template.Resources() {
			own := nested.Join(s.Path, r.ID)
			if strings.HasPrefix(path, own) && len(own) > longest {
				longest = len(own)
				position = s.Template.Position(r.Node)
			}
		}
	}
	return position
}

// Children yields each nested stack that was loaded, with the property that names its template.
func Children(s *nested.Stack) iter.Seq2[template.Artifact, *nested.Stack] {
	return func(yield func(template.Artifact, *nested.Stack) bool) {
		for _, property := range s.Template.Artifacts() {
			child := s.Child(property.Resource.ID)
			if property.Content != template.NestedTemplate || child == nil {
				continue
			}
			if !yield(property, child) {
				return
			}
		}
	}
}
