package workspace

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"skiff/internal/build"
	"skiff/internal/build/paths"
	"skiff/internal/cdk"
	"skiff/internal/textfile"
	"skiff/nested"
	"skiff/template"
)

// A Source is a local file or folder that a template names.
type Source struct {
	template.Artifact
	Stack *nested.Stack
	Spec  build.Spec
	// Key is the same for the same property, built the same way, in any load.
	Key   string
	Asset *cdk.Asset // set if it is one of a cloud assembly
	place string     // for messages
}

// isBuilt reports whether the source is code or an image, rather than a file to upload.
func (s *Source) isBuilt() bool { return s.IsCode() && s.Content != template.Definition }

// property returns the name of the property that holds the path.
func (s *Source) property() string { return s.Path[len(s.Path)-1] }

func (p *Project) addSources(s *nested.Stack, request Request, settings Settings) error {
	var problems []error
	pinned := pinnedFunctions(s.Template)
	for _, a := range s.Template.Artifacts() {
		if isAppSyncFile(a) {
			a.Content = template.Definition
		}
		path := nested.Join(s.Path, cmp.Or(a.Resource.ID, a.Path[0]))
		source := &Source{
			Artifact: a,
			Stack:    s,
			Spec:     build.Spec{Path: path},
			place:    s.Template.Position(a.Value) + ": " + path,
		}
		if err := p.addSource(source, request, settings, pinned); err != nil {
			problems = append(problems, fmt.Errorf("%s: %w", source.place, err))
		}
	}
	return errors.Join(problems...)
}

// isAppSyncFile reports whether an artifact is a schema or a resolver's code, which a sync can push.
func isAppSyncFile(a template.Artifact) bool {
	return strings.HasPrefix(a.Resource.Type, "AWS::AppSync::") && strings.HasSuffix(a.Path[len(a.Path)-1], "S3Location")
}

// settleChild leaves no local path in the property of a nested stack that will not be packaged.
func (p *Project) settleChild(property *Source, scope template.Scope) error {
	s := property.Stack
	chosen, _ := scope.Choose(property.Value)
	isLeftOut := s.Child(property.Resource.ID) == nil && chosen.Get("ApplicationId") == nil
	// CloudFormation never evaluates a call in a resource that it does not make, but SAM does.
	needsLocation := property.Value.Is(template.String) || property.Resource.Type == "AWS::Serverless::Application"
	switch {
	case isLeftOut && needsLocation:
		p.putPlaceholder(s, property.Artifact)
	case property.Value.Get("Fn::If") != nil:
		return p.evaluatePath(property, scope)
	}
	return nil
}

// addSource adds the source if its property names something on this machine.
func (p *Project) addSource(source *Source, request Request, settings Settings, pinned []string) error {
	s := source.Stack
	scope := s.Scope(request.Lookup)
	if source.Content == template.NestedTemplate {
		return p.settleChild(source, scope)
	}
	if p.takeAsset(source) {
		return p.keep(source)
	}
	if err := p.evaluatePath(source, scope); err != nil {
		return err
	}
	local, err := source.locate(settings.BaseDir)
	if err != nil || !local {
		return err
	}
	missing := source.Spec.Source != "" && !exists(source.Spec.Source)
	if missing && isOff(s, source.Resource, request.Lookup) {
		p.putPlaceholder(s, source.Artifact)
		return nil
	}
	if err := source.specify(scope, request.Raw, settings); err != nil {
		return err
	}
	maySplit := source.Spec.Kind == build.Function && request.Split != nil && source.takesLayer(pinned)
	source.Spec.SplitDependencies = maySplit && request.Split(s, source.Resource.ID)
	return p.keep(source)
}

// keep adds a source to the project, under its key.
func (p *Project) keep(source *Source) error {
	s := source.Stack
	p.Sources = append(p.Sources, source)
	// From here on the template names the path plainly, however it was written.
	s.Template = s.Template.With(source.Value, source.Path...)
	return source.setKey()
}

func (s *Source) setKey() error {
	spec, err := json.Marshal(s.Spec)
	s.Key = strings.Join(s.Path, ".") + string(spec)
	return err
}

// locate finds the path that the property names, if it names one.
func (s *Source) locate(baseDir string) (local bool, err error) {
	if s.Content != template.Image && !s.IsLocal() {
		return false, nil
	}
	hasDockerfile := s.Content == template.Image && s.Resource.Node.Get("Metadata", "Dockerfile") != nil
	if baseDir == "" || !s.isBuilt() {
		path := s.Value.Text
		if hasDockerfile {
			path = cmp.Or(s.Resource.Node.Get("Metadata", "DockerContext").Scalar(), s.dockerContext())
		}
		baseDir = textfile.BaseDir(s.Stack.Template.Name, path)
	}
	s.Spec.BaseDir, err = filepath.Abs(baseDir)
	if err != nil {
		return false, err
	}
	s.Spec.Source = paths.Resolve(s.Spec.BaseDir, s.Value.Text)
	if s.Content != template.Image {
		return true, nil
	}
	isArchive := s.Value.Is(template.String) && exists(s.Spec.Source)
	switch {
	case hasDockerfile:
		s.Spec.Metadata.DockerContext = build.Text(s.dockerContext())
		s.Spec.Source = ""
	case !s.IsLocal() && !isArchive:
		return false, nil
	}
	s.Value = template.NewString(".")
	return true, nil
}

// dockerContext is the default for Metadata's: the CDK puts it in the property.
func (s *Source) dockerContext() string {
	if s.Resource.Node.Get("Metadata", "aws:asset:property") != nil {
		return s.Value.Text
	}
	return "."
}
