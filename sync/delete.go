package sync

import (
	"context"
	"errors"
	"fmt"

	"skiff/internal/async"
	"skiff/internal/awsclient"
	"skiff/internal/deploy"
	"skiff/internal/flow"
)

// Delete deletes the stack's direct resources, the stack, its companion stack of
// ECR repositories, its artifacts and its record, in that order, after Confirm. If
// it is cut short, running it again finishes the job. It needs a template only
// for the commands of providers.
func (e *Executor) Delete(ctx context.Context) error {
	ctx, end := async.Scope(ctx)
	defer end()
	return e.engine.delete(ctx)
}

func (e *engine) delete(ctx context.Context) error {
	if len(e.filter.Stacks) > 0 {
		return errors.New("--stack-filter cannot hold, since a nested stack is deleted only by its root; " +
			"remove it from the template and sync")
	}
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	name := e.options.StackName
	first, err := e.read(ctx, true)
	if err != nil {
		return err
	}
	images, err := e.companion(first.Account).Find(ctx)
	switch {
	case err != nil && !awsclient.Denied(err): // whoever may not see it has not made it
		return err
	case first.unusable() != nil:
		return first.unusable()
	case first.Stack == nil && !first.record.Exists() && images == nil:
		e.events.Noticef("There is no stack %s, so nothing to delete", name)
		return nil
	case first.Stack != nil && first.Stack.Protected:
		return fmt.Errorf("stack %s has termination protection; turn that off in CloudFormation first", name)
	case first.Stack != nil && first.Stack.IsNested:
		return fmt.Errorf("stack %s is nested in another; remove it from its parent's template and sync", name)
	}
	where := fmt.Sprintf("in account %s, %s", first.Account.ID, first.Account.Region)
	question := fmt.Sprintf("this deletes stack %s %s, with all that it holds", name, where)
	if images != nil {
		question += " and the images in stack " + images.Name
	}
	if err := e.confirm(ctx, question); err != nil {
		return err
	}
	defer e.unlock(ctx)
	if err := e.lockToDelete(ctx, first, abort); err != nil {
		return err
	}
	return e.deleteAll(ctx, images)
}

// lockToDelete takes the lease, and makes sure that the stack is still the one that the user agreed to delete.
func (e *engine) lockToDelete(ctx context.Context, agreed *view, lost func(error)) error {
	e.view = agreed
	if agreed.Folder.Bucket == "" {
		return nil
	}
	current, err := e.lock(ctx, lost)
	if err != nil || current {
		return err
	}
	e.view, err = e.read(ctx, true)
	if err != nil {
		return err
	}
	if e.view.Stack != nil && e.view.Stack.ID != agreed.Binding().StackID {
		return fmt.Errorf("someone has just created stack %s anew; run the command again to delete that one", agreed.Name)
	}
	return e.view.unusable()
}

func (e *engine) deleteAll(ctx context.Context, images *deploy.Stack) error {
	v := e.view
	removals, err := e.direct.Removals(ctx, &flow.Reads{Store: e.store}, v.WithRecord(v.record), e.options.Template)
	if err != nil {
		return err
	}
	if _, err := e.runner().Run(ctx, removals); err != nil {
		return err
	}
	if v.Stack != nil {
		if err := e.undoSwaps(ctx, e.blockingSwaps()); err != nil {
			e.warn("a swapped policy or target may keep its role or rule from being deleted: " + err.Error())
		}
		request := deploy.DeleteRequest{RoleARN: e.options.RoleARN, Express: e.options.Express}
		if err := e.stacks.Delete(ctx, v.Stack, request); err != nil {
			return err
		}
	}
	if images != nil {
		if err := e.companion(v.Account).Delete(ctx, images); err != nil {
			return fmt.Errorf("delete stack %s: %w", images.Name, err)
		}
	}
	if v.Folder.Bucket != "" {
		if err := e.store.Clear(ctx, v.Folder); err != nil {
			return fmt.Errorf("delete the artifacts: %w", err)
		}
	}
	e.events.Noticef("Deleted stack %s", v.Name)
	return v.record.Remove(ctx)
}
