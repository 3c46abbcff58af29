package sync

import (
	"context"
	"errors"
	"fmt"
)

// Delete deletes the stack's direct resources, the stack, its artifacts and its
// record, in that order, after Confirm. If it is cut short, running it again
// finishes the job. It needs no template.
func (e *Executor) Delete(ctx context.Context) error {
	if len(e.options.Filter.Stacks) > 0 {
		return errors.New("--stack-filter cannot hold, since a nested stack is deleted only by its root; remove it from the template and sync")
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	found, err := e.observe(ctx, waitForStack)
	if err != nil {
		return err
	}
	name := e.options.StackName
	switch {
	case found.unusable() != nil:
		return found.unusable()
	case found.stack == nil && !found.state.Exists():
		e.events.Noticef("There is no stack %s, so nothing to delete", name)
		return nil
	case found.stack != nil && found.stack.Protected:
		return fmt.Errorf("stack %s has termination protection; turn that off in CloudFormation first", name)
	case found.stack != nil && found.stack.IsNested:
		return fmt.Errorf("stack %s is nested in another; remove it from its parent's template and sync", name)
	}
	if err := e.confirm(ctx, fmt.Sprintf("this deletes stack %s in account %s, %s, with all that it holds", name, found.account.ID, found.account.Region)); err != nil {
		return err
	}
	r := &round{Executor: e, remote: found, wait: waitForStack}
	defer r.release(ctx)
	if found.folder.Bucket != "" {
		if _, err := r.lock(ctx, cancel); err != nil {
			return err
		}
	}
	stack := r.remote.stack
	if stack != nil && (found.stack == nil || stack.ID != found.stack.ID) {
		return fmt.Errorf("someone has just created stack %s anew; run the command again to delete that one", name)
	}
	if err := e.newCloud(r.remote).DeleteDirect(ctx, name, e.options.Concurrency); err != nil {
		return err
	}
	if stack != nil {
		if err := e.stacks.Delete(ctx, stack); err != nil {
			return err
		}
	}
	if found.folder.Bucket != "" {
		if err := e.store.Clear(ctx, found.folder); err != nil {
			return fmt.Errorf("delete the artifacts: %w", err)
		}
	}
	e.events.Noticef("Deleted stack %s", name)
	return r.remote.state.Remove(ctx)
}
