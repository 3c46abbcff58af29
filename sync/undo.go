package sync

import (
	"context"
	"slices"

	"skiff/internal/flow"
	"skiff/internal/plan"
	"skiff/internal/stack"
	"skiff/internal/workspace"
	"skiff/nested"
)

// undoSwaps puts some resources back as the deployed templates have them, since
// CloudFormation cannot delete a role that has a policy which it does not know.
// It is the usual plan, for a project that is what was deployed.
func (e *engine) undoSwaps(ctx context.Context, paths []string) error {
	if len(paths) == 0 {
		return nil
	}
	r := e.newRound(&workspace.Project{Root: asProject(e.view.Deployed, nil, "")}, nil)
	r.undoing = true
	r.only = func(resource *stack.Resource) bool { return slices.Contains(paths, resource.Path) }
	r.phase = plan.AfterRollback
	p, err := r.planReadOnly(ctx)
	if err != nil {
		return err
	}
	_, err = r.runner().Run(ctx, slices.DeleteFunc(p.Steps, func(s flow.Step) bool { return !s.Swaps }))
	return err
}

func asProject(deployed *nested.Deployed, parent *nested.Stack, path string) *nested.Stack {
	s := &nested.Stack{Path: path, Parent: parent, Template: deployed.Template, Remote: true}
	for id, child := range deployed.Children {
		if child.Template != nil {
			s.Children = append(s.Children, asProject(child, s, nested.Join(path, id)))
		}
	}
	return s
}

// blockingSwaps returns the resources whose swaps may keep the stack from being deleted.
func (e *engine) blockingSwaps() []string {
	if e.view.Deployed.Written() == nil {
		return nil
	}
	return plan.BlockingSwaps(e.view.WithRecord(e.view.record))
}
