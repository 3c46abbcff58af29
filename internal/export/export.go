// Package export runs the first stages of a sync alone, for "skiff build" and
// "skiff package", and hands their results over as SAM CLI would.
package export

import (
	"context"
	"errors"
	"fmt"

	"skiff/internal/project"
	"skiff/nested"
	"skiff/sync"
	"skiff/template"
)

// load reads the project with no stack to ask, so parameters have their
// overrides or their defaults.
func load(ctx context.Context, o sync.Options, raw bool) (*project.Project, error) {
	p, err := project.Load(ctx, project.Options{
		Template: o.Template, BaseDir: o.Build.BaseDir, Images: o.Build.Images, ContainerEnv: o.Build.ContainerEnv, Raw: raw,
		Fetch: func(context.Context, nested.Object) ([]byte, error) { return nil, errors.New("it is left as it is") },
		Lookup: func(s *nested.Stack, name, _ string) (*template.Node, error) {
			parameter, _ := s.Template.Parameter(name)
			value, given := o.Parameters[name]
			if parameter.Node == nil || parameter.FromSSM() || !given && parameter.Default == nil {
				return nil, fmt.Errorf("%s is not known without a stack; if it is a parameter, pass --parameter-overrides", name)
			}
			if !given {
				value = parameter.Default.Text
			}
			return parameter.Value(value), nil
		},
	})
	if err != nil {
		return nil, err
	}
	for _, warning := range p.Warnings() {
		o.Events.Warnf("%s", warning)
	}
	return p, nil
}
