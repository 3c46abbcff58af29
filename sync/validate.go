package sync

import (
	"context"

	"skiff/internal/validate"
)

// errInvalid marks mistakes in the templates, which only an edit can mend.
type errInvalid struct{ error }

// validate refuses a deploy that is bound to fail. It follows a plan, whose values decide the conditions.
func (r *round) validate(ctx context.Context) error {
	if err := r.publisher.CheckBootstrap(ctx, r.project.CDK); err != nil {
		return err
	}
	if r.options.NoValidate {
		return nil
	}
	err := validate.Report(validate.Check(r.project.Root, r.findings.Tree.Lookup), r.warn)
	if err != nil {
		return errInvalid{validate.Refusal(err)}
	}
	return nil
}
