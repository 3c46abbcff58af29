package workspace

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"skiff/internal/archive"
	"skiff/internal/blob"
	"skiff/internal/build"
	"skiff/internal/build/paths"
	"skiff/internal/textfile"
	"skiff/nested"
	"skiff/template"
)

// The keys in Metadata that declare direct resources, and the programs that provide their types.
const (
	DirectBlock    = "Skiff::Resources"
	ProvidersBlock = "Skiff::Providers"
)

// FolderType is the type of direct resource that has a Source.
const FolderType = "Skiff::S3::Folder"

// A Folder is what became of the Source of a direct resource. No deploy needs it.
type Folder struct {
	Files  []archive.Entry
	Digest blob.Digest
	Ready  bool // false while its build runs, fails or is left out
}

// IsFolder reports whether the source is that of a direct resource.
func (s *Source) IsFolder() bool { return s.Spec.Kind == build.Folder }

// takeBlock takes one of skiff's blocks out of a template, and puts it in place.
func takeBlock(s *nested.Stack, key string, place **template.Node) error {
	block := s.Template.Root.Get("Metadata", key)
	if block == nil {
		return nil
	}
	if s.Parent != nil {
		return fmt.Errorf("%s: only the root template may have %s; move it there", s.Template.Position(block), key)
	}
	*place = block
	s.Template = s.Template.With(nil, "Metadata", key)
	if len(s.Template.Root.Get("Metadata").Fields) == 0 {
		s.Template = s.Template.With(nil, "Metadata")
	}
	return nil
}

func (p *Project) takeDirect(s *nested.Stack) error {
	return errors.Join(takeBlock(s, DirectBlock, &p.Direct), takeBlock(s, ProvidersBlock, &p.Providers))
}

// Words returns a command's arguments. It is a list, or text in which a shell would find only spaces.
func Words(command *template.Node) ([]string, error) {
	if strings.ContainsAny(command.Scalar(), "|&;<>()$`\"'*?\n") {
		return nil, errors.New("runs with no shell; give a list of arguments, such as [sh, -c, ...] for a shell")
	}
	words := strings.Fields(command.Scalar())
	for _, item := range command.Elements() {
		if item.Is(template.Map) || item.Is(template.List) {
			return nil, errors.New("has an argument that is not plain text; write it out")
		}
		words = append(words, item.Text)
	}
	if len(words) == 0 || words[0] == "" {
		return nil, errors.New("names no program; give a list of arguments")
	}
	return words, nil
}

// ProviderDir returns the folder in which one of a template's providers runs.
func ProviderDir(t *template.Template, provider *template.Node) (string, error) {
	return filepath.Abs(textfile.Resolve(t.Name, provider.Get("Directory").Scalar()))
}

// addFolders adds the Source of each direct resource that has one, and the providers' schemas as inputs.
func (p *Project) addFolders() error {
	t := p.Root.Template
	for _, provider := range p.Providers.Entries() {
		dir, err := ProviderDir(t, provider.Value)
		if file := provider.Value.Get("Schema").Scalar(); file != "" && err == nil {
			p.addInput(paths.Resolve(dir, file))
		}
	}
	var folders []*Source
	var outputs []string
	var problems []error
	for _, field := range p.Direct.Entries() {
		s, err := p.folderSource(field.Key, field.Value)
		if err != nil {
			problems = append(problems, fmt.Errorf("%s: %s: %w", t.Position(field.Value), field.Key, err))
		}
		if err != nil || s == nil {
			continue
		}
		folders = append(folders, s)
		if s.Spec.Command != nil {
			outputs = append(outputs, s.Spec.Source)
		}
	}
	for _, s := range folders {
		s.Spec.Outputs = outputs
		key, err := json.Marshal(s.Spec)
		s.Key = string(key)
		problems = append(problems, err)
	}
	p.Sources = append(p.Sources, folders...)
	return errors.Join(problems...)
}

// folderSource returns the source of an entry of the block, or nil.
func (p *Project) folderSource(id string, entry *template.Node) (*Source, error) {
	r := template.Resource{ID: id, Type: entry.Get("Type").Scalar(), Condition: entry.Get("Condition").Scalar()}
	written := entry.Get("Properties", "Source")
	if r.Type != FolderType || written == nil || isOff(p.Root, r, p.lookup) {
		return nil, nil
	}
	values := map[string]*template.Node{}
	for _, name := range []string{"Source", "Build", "BuildDirectory"} {
		value, err := p.Root.Scope(p.lookup).Evaluate(entry.Get("Properties", name))
		if err != nil {
			return nil, fmt.Errorf("its %s is needed before a deploy: %w", name, err)
		}
		values[name] = value
	}
	if values["Source"].Scalar() == "" {
		return nil, errors.New("its Source names no folder; give a path")
	}
	t := p.Root.Template
	s := &Source{
		Artifact: template.Artifact{Resource: r, Value: values["Source"], Content: template.File},
		Stack:    p.Root,
		Spec:     build.Spec{Path: id, Kind: build.Folder},
		place:    t.Position(written) + ": " + id,
	}
	s.Path = []string{"Metadata", DirectBlock, id, "Properties", "Source"}
	var sourceErr, dirErr error
	s.Spec.Source, sourceErr = filepath.Abs(textfile.Resolve(t.Name, s.Value.Text))
	s.Spec.BaseDir, dirErr = filepath.Abs(textfile.Resolve(t.Name, values["BuildDirectory"].Scalar()))
	if values["Build"] != nil {
		var err error
		s.Spec.Command, err = Words(values["Build"])
		if err != nil {
			return nil, fmt.Errorf("its Build %w", err)
		}
	}
	return s, cmp.Or(sourceErr, dirErr)
}

// withBlocks puts skiff's blocks back in the root template, with the paths that they have from another folder.
func (p *Project) withBlocks(t *template.Template, dir string) *template.Template {
	from := func(path string) *template.Node { return template.NewString(paths.Relative(dir, path)) }
	t = t.With(p.Providers, "Metadata", ProvidersBlock).With(p.Direct, "Metadata", DirectBlock)
	for _, provider := range p.Providers.Entries() {
		if path, err := ProviderDir(t, provider.Value); err == nil {
			t = t.With(from(path), "Metadata", ProvidersBlock, provider.Key, "Directory")
		}
	}
	for _, s := range p.Sources {
		if s.IsFolder() {
			t = t.With(from(s.Spec.Source), s.Path...)
		}
		if s.Spec.Command != nil {
			t = t.With(from(s.Spec.BaseDir), "Metadata", DirectBlock, s.Resource.ID, "Properties", "BuildDirectory")
		}
	}
	return t
}
