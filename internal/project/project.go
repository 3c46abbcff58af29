// Package project is the working tree as skiff sees it: the templates at every
// depth and the local sources that they name, built and then packaged.
package project

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"skiff/internal/direct"
	"skiff/nested"
	"skiff/template"
)

// Options say which project to read, and how its code is built.
type Options struct {
	Template string
	BaseDir  string // replaces each template's folder as the base of code paths
	Lookup   nested.Lookup
	Fetch    func(context.Context, nested.Object) ([]byte, error)
	// Split says whether a function's dependencies may move to a layer. Nil is never.
	Split func(s *nested.Stack, id string) bool
	// Images and ContainerEnv are by resource path; the key "" serves all.
	Images       map[string]string
	ContainerEnv map[string]map[string]string
	// Raw packs code as it lies, with no build.
	Raw bool
}

// A Project is a tree of templates, and the sources that they name.
type Project struct {
	Root    *nested.Stack
	Sources []*Source
	// Direct is the root template's Skiff::Resources block, which is not deployed.
	Direct *template.Node
	// Inputs are the absolute paths that it was read from, or that it lacks.
	Inputs []string
}

// DirectBlock is the key in Metadata that declares direct resources.
const DirectBlock = "Skiff::Resources"

// Load reads a project. Even with an error it returns one, for its Inputs.
func Load(ctx context.Context, o Options) (*Project, error) {
	p := &Project{}
	o.Raw = o.Raw || IsBuilt(filepath.Dir(o.Template))
	loader := nested.Loader{Lookup: o.Lookup, Fetch: o.Fetch, Opening: p.addInput}
	root, err := loader.Load(ctx, o.Template)
	var missing *fs.PathError
	if errors.Is(err, fs.ErrNotExist) && errors.As(err, &missing) {
		return p, fmt.Errorf("%w; %s", err, mendPath(missing.Path))
	} else if err != nil {
		return p, err
	}
	p.Root = root
	var problems []error
	for s := range root.All() {
		if !s.Remote {
			problems = append(problems, p.takeDirect(s), p.addSources(s, o))
		}
	}
	return p, errors.Join(problems...)
}

// BuildMarker is the file that marks the output of "skiff build".
const BuildMarker = ".skiff-build"

// IsBuilt reports whether a folder is the output of "skiff build" or "sam
// build", whose code must not be built a second time.
func IsBuilt(dir string) bool {
	dir, _ = filepath.Abs(dir)
	_, ours := os.Stat(filepath.Join(dir, BuildMarker))
	_, sams := os.Stat(dir + ".toml")
	return ours == nil || sams == nil && filepath.Base(dir) == "build"
}

func (p *Project) addInput(path string) {
	if absolute, err := filepath.Abs(path); err == nil {
		p.Inputs = append(p.Inputs, absolute)
	}
}

func (p *Project) takeDirect(s *nested.Stack) error {
	block := s.Template.Root.Get("Metadata", DirectBlock)
	if block == nil {
		return nil
	}
	if s.Parent != nil {
		return fmt.Errorf("%s: only the root template may have %s; move it there", s.Template.Position(block), DirectBlock)
	}
	p.Direct, s.Template = block, s.Template.With(nil, "Metadata", DirectBlock)
	if len(s.Template.Root.Get("Metadata").Fields) == 0 {
		s.Template = s.Template.With(nil, "Metadata")
	}
	_, err := direct.Parse(s.Template, block)
	return err
}

// Warnings returns what is odd in the text of the local templates.
func (p *Project) Warnings() (all []string) {
	for s := range p.Root.All() {
		if s.Remote {
			continue
		}
		all = append(all, s.Template.Warnings...)
		for _, r := range s.Template.Resources() {
			if strings.HasPrefix(r.Type, "AWS::Serverless::") && s.Template.Root.Get("Transform") == nil {
				all = append(all, fmt.Sprintf("%s: %s cannot be made without SAM; add Transform: AWS::Serverless-2016-10-31", s.Template.Position(r.Node), r.ID))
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
			if own := nested.Join(s.Path, r.ID); strings.HasPrefix(path, own) && len(own) > longest {
				longest, position = len(own), s.Template.Position(r.Node)
			}
		}
	}
	return position
}

// mendPath returns the next step for a path that does not exist.
func mendPath(path string) string {
	if twin := inOtherCase(filepath.FromSlash(strings.ReplaceAll(path, `\`, "/"))); twin != "" {
		return fmt.Sprintf("%s exists, and differs in letter case or slashes", twin)
	}
	return "create it, or correct the path"
}

func inOtherCase(path string) string {
	if _, err := os.Stat(path); err == nil {
		return path
	}
	if parent := filepath.Dir(path); parent != path {
		parent = inOtherCase(parent)
		entries, _ := os.ReadDir(parent)
		for _, entry := range entries {
			if strings.EqualFold(entry.Name(), filepath.Base(path)) {
				return filepath.Join(parent, entry.Name())
			}
		}
	}
	return ""
}
