package project

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"skiff/internal/build"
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
	place string // for messages
}

func (p *Project) addSources(s *nested.Stack, o Options) error {
	var problems []error
	scope, pinned := s.Scope(o.Lookup), pinnedFunctions(s.Template)
	for _, a := range s.Template.Artifacts() {
		if a.Content == template.NestedTemplate {
			continue
		}
		source := &Source{Artifact: a, Stack: s, Spec: build.Spec{Path: nested.Join(s.Path, cmp.Or(a.Resource.ID, a.Path[0]))}}
		source.place = fmt.Sprintf("%s: %s", s.Template.Position(a.Value), source.Spec.Path)
		if local, err := source.locate(scope, o.BaseDir); err != nil || !local {
			problems = append(problems, err)
			continue
		}
		if err := source.specify(scope, o); err != nil {
			problems = append(problems, fmt.Errorf("%s: %w", source.place, err))
			continue
		}
		source.Spec.SplitDependencies = source.Spec.Kind == build.Function && o.Split != nil && source.takesLayer(pinned) && o.Split(s, a.Resource.ID)
		spec, err := json.Marshal(source.Spec)
		source.Key = strings.Join(a.Path, ".") + string(spec)
		problems = append(problems, err)
		p.Sources = append(p.Sources, source)
		// From here on the template names the path plainly, however it was written.
		s.Template = s.Template.With(source.Value, a.Path...)
	}
	return errors.Join(problems...)
}

// locate finds the path that the property names, if it names one.
func (s *Source) locate(scope template.Scope, baseDir string) (local bool, err error) {
	if call, _ := s.Value.Intrinsic(); call != "" {
		// What cannot be computed is left to CloudFormation.
		if value, err := scope.Evaluate(s.Value); err == nil && value.Is(template.String) {
			s.Value = value
		}
	}
	if baseDir == "" || !s.IsCode() || s.Content == template.Definition {
		baseDir = filepath.Dir(s.Stack.Template.Name)
	}
	if s.Spec.BaseDir, err = filepath.Abs(baseDir); err != nil {
		return false, err
	}
	if s.Spec.Source = filepath.Clean(s.Value.Text); !filepath.IsAbs(s.Spec.Source) {
		s.Spec.Source = filepath.Join(s.Spec.BaseDir, s.Spec.Source)
	}
	if s.Content != template.Image {
		return s.IsLocal(), nil
	}
	if s.Resource.Node.Get("Metadata", "Dockerfile") != nil {
		s.Spec.Metadata.DockerContext, s.Spec.Source = build.Text(s.dockerContext()), ""
	} else if _, err := os.Stat(s.Spec.Source); !s.IsLocal() && (err != nil || !s.Value.Is(template.String)) {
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

// specify fills in how the source is built.
func (s *Source) specify(scope template.Scope, o Options) error {
	spec, properties := &s.Spec, s.Resource.Properties
	switch {
	case s.Content == template.Image:
		spec.Kind = build.Image
	case s.Content == template.FunctionCode && !o.Raw:
		spec.Kind = build.Function
	case s.Content == template.LayerCode && !o.Raw:
		spec.Kind = build.Layer
	default:
		spec.Kind = build.Plain
		return nil
	}
	// A value that only CloudFormation knows is empty, and the build says if it needs it.
	text := func(property string, path ...string) string {
		value, _ := scope.Evaluate(properties.Get(property))
		return value.Get(path...).Scalar()
	}
	spec.Runtime = cmp.Or(text("Runtime"), text("CompatibleRuntimes", "0"))
	spec.Handler, spec.Architecture = text("Handler"), text("Architectures", "0")
	if properties.Get("Architectures") != nil && spec.Architecture == "" {
		return errors.New("its Architectures is not known before a deploy; give it a plain value")
	}
	spec.NodeOptions, _ = scope.Text(properties.Get("Environment", "Variables", "NODE_OPTIONS"))
	for _, field := range s.Resource.Node.Get("Metadata").Entries() {
		value, err := scope.Evaluate(field.Value)
		if err != nil && (strings.Contains(field.Key, "Build") || strings.HasPrefix(field.Key, "Docker")) {
			return fmt.Errorf("the build needs Metadata.%s: %w", field.Key, err)
		}
		if err := json.Unmarshal([]byte(template.NewMap(template.Field{Key: field.Key, Value: value}).String()), &spec.Metadata); err != nil {
			return fmt.Errorf("its Metadata.%s: %w; correct it", field.Key, err)
		}
	}
	spec.ContainerImage = cmp.Or(o.Images[spec.Path], o.Images[""])
	if len(o.ContainerEnv) > 0 {
		spec.ContainerEnv = map[string]string{}
		maps.Copy(spec.ContainerEnv, o.ContainerEnv[""])
		maps.Copy(spec.ContainerEnv, o.ContainerEnv[spec.Path])
	}
	return nil
}
