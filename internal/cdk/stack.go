package cdk

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"skiff/internal/blob"
	"skiff/internal/textfile"
	"skiff/nested"
	"skiff/template"
)

const stackType = "aws:cloudformation:stack"

// A Stack is one root stack of an assembly. It holds its templates, so no later synthesis changes it.
type Stack struct {
	Settings
	Environment
	Path     string // its construct's, such as Prod/Api
	Stage    string // the outermost one that it is in, or ""
	Manifest string // the file that declares it
	After    []string
	Assets   []*Asset
	// Templates has its own and those of its nested stacks, by file.
	Templates map[string]*template.Template
	// Errors are those of its constructs and its templates. They rule a sync out.
	Errors []string

	resources []resource
	digested  sync.Once
	digest    blob.Digest
}

// Settings are a stack's properties in the manifest.
type Settings struct {
	Role             // that deploys it
	TemplateFile     string
	StackName        string
	Parameters, Tags map[string]string
	NotificationARNs []string
	ExecutionRole    string `json:"cloudFormationExecutionRoleArn"`
	BootstrapVersion int    `json:"requiresBootstrapStackVersion"`
	VersionParameter string `json:"bootstrapStackVersionSsmParameter"`
	Protected        bool   `json:"terminationProtection"`
}

// A resource is one in any of a stack's templates.
type resource struct {
	template.Resource
	path string
}

func (m manifest) stack(dir, id string, env Environment) (*Stack, error) {
	item := m.Artifacts[id]
	account, region, _ := strings.Cut(strings.TrimPrefix(item.Environment, "aws://"), "/")
	env.Account = cmp.Or(strings.TrimPrefix(account, "unknown-account"), env.Account)
	env.Region = cmp.Or(strings.TrimPrefix(region, "unknown-region"), env.Region)
	s := &Stack{
		Settings:    item.Properties.Settings,
		Environment: env,
		Path:        m.constructPath(id),
		Manifest:    filepath.Join(dir, manifestName),
		Templates:   map[string]*template.Template{},
	}
	s.StackName = cmp.Or(s.StackName, id)
	s.TemplateFile = filepath.Join(dir, s.TemplateFile)
	s.ARN = env.fill(s.ARN)
	s.ExecutionRole = env.fill(s.ExecutionRole)
	var problems []error
	for _, other := range item.Dependencies {
		if m.Artifacts[other].Type == "cdk:asset-manifest" {
			problems = append(problems, s.addAssets(filepath.Join(dir, m.Artifacts[other].Properties.File)))
		} else {
			s.After = append(s.After, m.constructPath(other))
		}
	}
	if file := item.AdditionalMetadataFile; file != "" {
		problems = append(problems, readJSON(filepath.Join(dir, file), &item.Metadata))
	}
	s.findErrors(item.Metadata)
	if err := errors.Join(append(problems, s.readTemplate(s.TemplateFile, ""))...); err != nil {
		return s, fmt.Errorf(`%s: %w; run "cdk synth" again`, s.Path, err)
	}
	return s, nil
}

func (m manifest) constructPath(id string) string {
	name, _, _ := strings.Cut(m.Artifacts[id].DisplayName, " (") // the stack's name may follow
	return cmp.Or(name, id)
}

func (s *Stack) findErrors(all metadata) {
	const legacy = "its asset is of the legacy synthesizer; use DefaultStackSynthesizer"
	for _, construct := range slices.Sorted(maps.Keys(all)) {
		for _, entry := range all[construct] {
			switch entry.Type {
			case "aws:cdk:error":
				message := string(entry.Data)
				_ = json.Unmarshal(entry.Data, &message) // what is not text stays JSON
				s.Errors = append(s.Errors, construct+": "+message)
			case "aws:cdk:asset":
				s.Errors = append(s.Errors, construct+": "+legacy)
			}
		}
	}
}

// readTemplate reads the template of the stack at a resource path, and those below it.
func (s *Stack) readTemplate(file, stackPath string) error {
	data, err := textfile.Read(file, template.MaxSize)
	if err != nil {
		return err
	}
	t, err := template.Parse(file, data)
	if t == nil {
		return err
	}
	if err != nil { // such as having no resource, which must not stop the other stacks
		s.Errors = append(s.Errors, err.Error()+", or leave the stack out with --only")
	}
	s.Templates[file] = t
	for _, a := range s.Assets {
		if a.Source.Path == file {
			a.Text = data
		}
	}
	for _, r := range t.Resources() {
		s.resources = append(s.resources, resource{r, nested.Join(stackPath, r.ID)})
		child := s.AssetAt(r.Properties.Get("TemplateURL"))
		if r.Type != "AWS::CloudFormation::Stack" || child == nil || s.Templates[child.Source.Path] != nil {
			continue
		}
		if err := s.readTemplate(child.Source.Path, nested.Join(stackPath, r.ID)); err != nil {
			return err
		}
	}
	return nil
}

// ResourcePath returns the path of the one resource that has a construct id, or
// a construct path from the stack down. It is "" if there is no such resource.
func (s *Stack) ResourcePath(construct string) string {
	if s == nil {
		return ""
	}
	var byID []string
	for _, r := range s.resources {
		own := strings.TrimPrefix(r.Node.Get("Metadata", "aws:cdk:path").Scalar(), s.Path+"/")
		short := strings.TrimSuffix(own, "/Resource")
		if dir, isNested := strings.CutSuffix(path.Dir(own), ".NestedStack"); isNested {
			short = dir
		}
		switch construct {
		case "":
		case r.path, own, short:
			return r.path
		case path.Base(short):
			byID = append(byID, r.path)
		}
	}
	if len(byID) != 1 {
		return ""
	}
	return byID[0]
}

// Digest tells one synthesis of a stack from another. It is zero for nil.
func (s *Stack) Digest() blob.Digest {
	if s == nil {
		return blob.Digest{}
	}
	s.digested.Do(func() {
		text, _ := json.Marshal(s) // plain data always encodes
		s.digest = blob.Sum(text)
	})
	return s.digest
}
