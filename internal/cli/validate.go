package cli

import (
	"context"
	"errors"
	"maps"
	"os/exec"
	"slices"

	"skiff/internal/build"
	"skiff/internal/direct/builtin"
	"skiff/internal/validate"
	"skiff/internal/workspace"
	"skiff/nested"
	"skiff/telemetry"
)

func validateCommand() command {
	return command{
		name:     "validate",
		summary:  "Check the templates for mistakes; needs no account",
		examples: []string{"skiff validate", "skiff validate --lint --parameter-overrides Stage=prod"},
		tables:   []string{"validate"},
		options: func(s *settings) []group {
			return []group{{"Validate", []option{
				{name: "lint", value: onOff(&s.lint), usage: "also run cfn-lint, if it is installed"},
			}}, s.appOptions(), s.parameterOptions(), s.streamOptions(), s.projectOptions("t")}
		},
		run: runValidate,
	}
}

func runValidate(ctx context.Context, r *run) (result telemetry.Result, err error) {
	if r.settings.app != "" {
		return result, r.validateApp(ctx)
	}
	return result, r.settings.validate(ctx, r.events)
}

func (r *run) validateApp(ctx context.Context) error {
	a, err := r.loadApp(ctx, r.settings)
	if err != nil {
		return err
	}
	if err := r.linkApp(ctx, a); err != nil {
		return err
	}
	r.tellLeft(a.leftOut())
	var mistakes []error
	for _, m := range a.selected() {
		m.settings.Parameters, _ = m.Arguments(nil) // the others are not known
		mistakes = append(mistakes, about(m.Key, m.settings.validate(ctx, m.events)))
	}
	return errors.Join(mistakes...)
}

func (s *settings) validate(ctx context.Context, events *telemetry.Stream) error {
	if err := s.findTemplate(); err != nil {
		return err
	}
	err := validate.Report(s.findMistakes(ctx), func(warning string) { events.Warnf("%s", warning) })
	if s.lint {
		err = errors.Join(err, s.runLint(ctx, events))
	}
	if err == nil {
		events.Noticef("%s is valid", s.Template)
	}
	return err
}

// findMistakes checks as much as can be loaded. It looks at no code, which may not be built yet.
func (s *settings) findMistakes(ctx context.Context) []validate.Finding {
	values := map[string]string{}
	maps.Copy(values, s.Parameters)
	if s.region != "" {
		values["AWS::Region"] = s.region
	}
	loader := nested.Loader{
		Lookup: validate.Lookup(values),
		Fetch:  workspace.Offline(s.Template, nil).Fetch,
	}
	root, err := loader.Load(ctx, s.Template)
	findings := findingsOf(err, errors.Is(err, validate.ErrUnknown))
	if root.Template == nil {
		return findings
	}
	for stack := range root.All() {
		if stack.Err != nil {
			findings = append(findings, validate.Finding{Message: unread(stack), Warning: true})
		}
		if stack.Template == nil {
			continue
		}
		for _, warning := range stack.Template.Warnings {
			findings = append(findings, validate.Finding{Message: warning, Warning: true})
		}
	}
	metadata := root.Template.Root.Get("Metadata")
	err = builtin.Check(root.Template, metadata.Get(workspace.ProvidersBlock), metadata.Get(workspace.DirectBlock))
	return slices.Concat(findings, validate.Check(root, loader.Lookup), findingsOf(err, false))
}

func unread(stack *nested.Stack) string {
	if stack.Template == nil {
		return stack.Path + ": its template is not checked: " + stack.Err.Error()
	}
	return stack.Err.Error() + ", so that snippet is not checked"
}

// findingsOf returns a finding for each of the errors that err joins.
func findingsOf(err error, warning bool) (findings []validate.Finding) {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		for _, one := range joined.Unwrap() {
			findings = append(findings, findingsOf(one, warning)...)
		}
	} else if err != nil {
		findings = append(findings, validate.Finding{Message: err.Error(), Warning: warning})
	}
	return findings
}

// runLint runs cfn-lint on the root template. As in SAM, whatever it reports is a failure.
func (s *settings) runLint(ctx context.Context, events *telemetry.Stream) error {
	if _, err := exec.LookPath("cfn-lint"); err != nil {
		// No error, since "sam init" writes lint = true.
		events.Warnf(`cfn-lint is not on PATH, so --lint did nothing; run "pip install cfn-lint"`)
		return nil
	}
	args := []string{"cfn-lint", "--template=" + s.Template}
	if s.region != "" {
		args = append(args, "--regions="+s.region)
	}
	_, err := build.Command{Args: args}.Output(ctx)
	return err
}
