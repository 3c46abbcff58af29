package sync

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"

	"skiff/internal/change"
	"skiff/internal/deploy"
	"skiff/internal/plan"
	"skiff/telemetry"
)

// changes returns what a plan does to each resource.
func (r *round) changes(ctx context.Context, p *plan.Plan) []telemetry.Change {
	tree := r.findings.Tree
	in := change.Input{Tree: tree, Plan: p, Schemas: r.schemas}
	if !mayHoldSecrets(tree) {
		in.Expansion = r.expansion
	}
	if r.preview != nil {
		in.Preview = r.preview.Changes
	}
	for { // a replacement may reach resources of more types
		changes, unread := change.List(in)
		if len(unread) == 0 {
			return changes
		}
		r.readSchemas(ctx, tree.Account, unread)
	}
}

// planByChangeSet makes a plan again, with what CloudFormation says of its deploy.
func (r *round) planByChangeSet(ctx context.Context, p *plan.Plan) (*plan.Plan, error) {
	switch {
	case !r.view.Stack.Created():
		r.events.Warnf("no change set was made, since one would leave an empty stack %s behind; "+
			"the plan lacks the versions, permissions and implicit APIs that only SAM's transform makes",
			r.options.StackName)
		return p, nil
	case len(p.Deploy) == 0 && !p.Swapping:
		r.events.Noticef("No change set was made, since nothing would be deployed")
		return p, nil
	}
	r.preview = &deploy.Preview{}
	if err := r.expandByChangeSet(ctx); err != nil {
		return nil, fmt.Errorf("--change-set: %w", err)
	}
	return r.plan(ctx)
}

// A consent is the answer to the question whether a deploy may delete some data.
type consent struct {
	about string // the stack and all the data at risk
	given bool
}

// dataAtRisk describes each loss of stored data among some changes.
func dataAtRisk(changes []telemetry.Change) []string {
	var losses []string
	for _, c := range changes {
		if c.DataLoss != "" {
			losses = append(losses, c.Resource+": "+c.DataLoss)
		}
	}
	return losses
}

// protectData returns why --protect-data refuses some losses, if it does.
func (e *engine) protectData(losses []string) error {
	if !e.options.ProtectData || len(losses) == 0 {
		return nil
	}
	const next = "undo the edit, deploy a Retain policy first, or leave out --protect-data"
	return errInvalid{fmt.Errorf("stored data is at risk:\n%s\n%s", strings.Join(losses, "\n"), next)}
}

// review shows what a deploy would do, and guards the data that it would delete.
// If it had to ask, the plan no longer holds, and it returns neither ready nor an error.
func (r *round) review(ctx context.Context, abort context.CancelCauseFunc, p *plan.Plan) (ready bool, err error) {
	changes := r.changes(ctx, p)
	losses := dataAtRisk(changes)
	about := fmt.Sprint(r.view.Binding().StackID, losses)
	isAnswered := r.consent.about == about
	if isAnswered && !r.consent.given {
		const next = "undo the edit, or sync again and answer yes"
		declined := fmt.Errorf("not deployed, so as to keep stored data:\n%s\n%s", strings.Join(losses, "\n"), next)
		return false, r.pushDespite(ctx, abort, errInvalid{declined})
	}
	if !reflect.DeepEqual(changes, r.shown) {
		r.shown = changes
		r.events.Emit(telemetry.Event{Type: telemetry.Planned, Plan: &telemetry.Plan{Changes: changes}})
	}
	if err := r.protectData(losses); err != nil {
		return false, r.pushDespite(ctx, abort, err)
	}
	if len(losses) == 0 || isAnswered {
		return true, nil
	}
	for _, c := range changes {
		if c.DataLoss != "" {
			r.events.Emit(telemetry.Event{Type: telemetry.Warning, Resource: c.Resource, Message: c.DataLoss})
		}
	}
	if r.options.ConfirmDataLoss == nil {
		*r.consent = consent{about, true}
		return true, nil
	}
	return false, r.ask(ctx, about)
}

// ask waits for an answer without the lease, while a watch's saves go on.
func (r *round) ask(ctx context.Context, about string) error {
	r.unlock(ctx)
	asking, withdraw := context.WithCancel(ctx)
	defer withdraw()
	r.withdraw = withdraw
	var given bool
	var err error
	r.inBackground(nil, func() { given, err = r.options.ConfirmDataLoss(asking) })
	r.withdraw = nil
	if err == nil {
		*r.consent = consent{about, given}
	}
	r.forget()
	isWithdrawn := errors.Is(err, context.Canceled) && asking.Err() != nil
	if r.superseded != nil && (err == nil || isWithdrawn) {
		return errSuperseded
	}
	return err
}
