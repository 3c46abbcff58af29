package cli

import (
	"context"
	"errors"
	"slices"
	"time"

	"skiff/internal/validate"
	"skiff/telemetry"
)

// openAppToSync returns an app whose stacks may be changed.
func (r *run) openAppToSync(ctx context.Context, s *settings) (*application, error) {
	a, err := r.openApp(ctx, s)
	if err != nil {
		return a, err
	}
	if _, _, err := a.invoked(); err != nil {
		return a, err
	}
	return a, r.confirmApp(ctx, a)
}

// syncApp syncs each stack once those that it depends on are live.
func (r *run) syncApp(ctx context.Context) (a *application, total telemetry.Result, err error) {
	a, err = r.openAppToSync(ctx, r.settings)
	if err != nil {
		return a, total, err
	}
	if err := a.checkTemplates(ctx); err != nil {
		return a, total, err
	}
	var outputs board
	errs := a.walk(ctx, &outputs, func(m *member) error {
		began := time.Now()
		executor, err := r.boardExecutor(ctx, m, &outputs)
		if err == nil {
			m.result, err = executor.Sync(ctx)
		}
		m.end(began, &m.result, err)
		return err
	})
	for _, m := range a.selected() {
		addResult(&total, m.Key, m.result)
	}
	left, err := a.conclude(ctx, errs)
	total.Left = append(total.Left, left...)
	declined := slices.ContainsFunc(a.selected(), func(m *member) bool { return errs[m.Key] != nil })
	if err == nil && declined {
		err = errDeclined
	}
	return a, total, err
}

// checkTemplates finds a mistake in one stack before another has changed. Each gives its warnings at its turn.
func (a *application) checkTemplates(ctx context.Context) error {
	var mistakes []error
	for _, m := range a.selected() {
		if m.settings.NoValidate || a.Complete { // the CDK has checked its own
			continue
		}
		s := *m.settings
		s.Parameters, _ = m.Arguments(nil) // the others are not known
		mistakes = append(mistakes, about(m.Key, validate.Report(s.findMistakes(ctx), func(string) {})))
	}
	if err := errors.Join(mistakes...); err != nil {
		return validate.Refusal(err)
	}
	return nil
}

// confirmApp asks once whether the stacks are for development.
func (r *run) confirmApp(ctx context.Context, a *application) error {
	var names []string
	for _, m := range a.selected() {
		names = append(names, m.Name)
	}
	s := *a.settings
	s.Template = s.app
	s.StackName = list(slices.Sorted(slices.Values(names)))
	if len(names) > 1 {
		s.StackName = "each of " + s.StackName
	}
	return r.confirmDevelopment(ctx, &s)
}
