package workspace

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"skiff/internal/build"
	"skiff/internal/limit"
	"skiff/template"
)

// specify fills in how the source is built.
func (s *Source) specify(scope template.Scope, raw bool, settings Settings) error {
	spec := &s.Spec
	switch {
	case s.Content == template.Image:
		spec.Kind = build.Image
	case s.Content == template.FunctionCode && !raw:
		spec.Kind = build.Function
	case s.Content == template.LayerCode && !raw:
		spec.Kind = build.Layer
	default:
		spec.Kind = build.Plain
		return nil
	}
	spec.ContainerImage = cmp.Or(settings.Images[spec.Path], settings.Images[""])
	if len(settings.ContainerEnv) > 0 {
		spec.ContainerEnv = map[string]string{}
		maps.Copy(spec.ContainerEnv, settings.ContainerEnv[""])
		maps.Copy(spec.ContainerEnv, settings.ContainerEnv[spec.Path])
	}
	if err := s.readProperties(scope); err != nil {
		return err
	}
	return s.readMetadata(scope)
}

func (s *Source) readProperties(scope template.Scope) error {
	properties := s.Resource.Properties
	// A value that only CloudFormation knows is empty, and the build says if it needs it.
	values := map[string]*template.Node{}
	for _, name := range []string{"Runtime", "CompatibleRuntimes", "Handler", "Architectures", "CompatibleArchitectures"} {
		value, err := scope.Evaluate(properties.Get(name))
		if limit.Exceeded(err) {
			return err
		}
		if err != nil && name == "Architectures" {
			return fmt.Errorf("its Architectures is not known before a deploy: %w; give it a plain value", err)
		}
		values[name] = value
	}
	architectures := values["Architectures"]
	if architectures != nil && !architectures.Is(template.List) {
		return errors.New("its Architectures is not a list; write it as in [arm64]")
	}
	s.Spec.Runtime = cmp.Or(values["Runtime"].Scalar(), values["CompatibleRuntimes"].Get("0").Scalar())
	s.Spec.Handler = values["Handler"].Scalar()
	s.Spec.Architecture = architectures.Get("0").Scalar()
	if compatible := values["CompatibleArchitectures"].Elements(); len(compatible) == 1 {
		s.Spec.Architecture = compatible[0].Scalar()
	}

	options := properties
	for _, key := range nodeOptionsPath() {
		chosen, _ := scope.Choose(options)
		options = chosen.Get(key)
	}
	s.Spec.NodeOptions, _ = scope.Text(options)
	return nil
}

func (s *Source) readMetadata(scope template.Scope) error {
	for _, field := range s.Resource.Node.Get("Metadata").Entries() {
		if !build.ReadsMetadata(field.Key) {
			continue
		}
		value, err := scope.Evaluate(field.Value)
		if err != nil {
			return fmt.Errorf("the build needs Metadata.%s: %w", field.Key, err)
		}
		object := template.NewMap(template.Field{Key: field.Key, Value: value})
		if err := json.Unmarshal([]byte(object.String()), &s.Spec.Metadata); err != nil {
			return fmt.Errorf("its Metadata.%s: %w; correct it", field.Key, err)
		}
	}
	return nil
}

// matchLayersToFunctions makes a layer one for arm64 if it names no architecture, and only such functions use it.
func (p *Project) matchLayersToFunctions() error {
	isArm := func(s *Source) bool { return s.Spec.Architecture == "arm64" }
	isUndecided := func(s *Source) bool {
		return s.Spec.Kind == build.Layer && s.Spec.Architecture == "" && s.Spec.Metadata.BuildArchitecture == ""
	}
	if !slices.ContainsFunc(p.Sources, isArm) || !slices.ContainsFunc(p.Sources, isUndecided) {
		return nil
	}
	usedBy := map[bool][]string{} // by whether the function is for arm64
	for _, s := range p.Sources {
		layers := s.Stack.Sources(p.lookup, s.Resource.Properties.Get("Layers"))
		usedBy[isArm(s)] = append(usedBy[isArm(s)], layers...)
	}
	var problems []error
	for _, s := range p.Sources {
		if isUndecided(s) && slices.Contains(usedBy[true], s.Spec.Path) && !slices.Contains(usedBy[false], s.Spec.Path) {
			s.Spec.Architecture = "arm64"
			problems = append(problems, s.setKey())
		}
	}
	return errors.Join(problems...)
}

// offerJavaLayers tells each Java build of the Java layers, which it may be compiled against.
func (p *Project) offerJavaLayers() error {
	var layers []string
	var java []*Source
	for _, s := range p.Sources {
		if s.Spec.Kind == build.Layer && strings.HasPrefix(string(s.Spec.Metadata.BuildMethod), "java") {
			layers = append(layers, s.Spec.Source)
			java = append(java, s)
		}
		if s.Spec.Kind == build.Function && strings.HasPrefix(s.Spec.Runtime, "java") {
			java = append(java, s)
		}
	}
	var problems []error
	for _, s := range java {
		s.Spec.JavaLayers = layers
		problems = append(problems, s.setKey())
	}
	return errors.Join(problems...)
}
