package sync

import (
	"context"
	"errors"
	"fmt"

	"skiff/internal/state"
)

// approve keeps a production stack from being patched by accident.
func (r *round) approve(ctx context.Context) error {
	stack := r.remote.stack
	switch {
	case r.approved || stack == nil:
		return nil
	case stack.Protected:
		return r.confirm(ctx, fmt.Sprintf("stack %s has termination protection", stack.Name))
	case r.options.MaybeProduction && stack.Created() && !r.remote.state.Synced():
		return r.confirm(ctx, fmt.Sprintf("stack %s has never been synced, and only samconfig's deploy table names it", stack.Name))
	}
	return nil
}

func (e *Executor) confirm(ctx context.Context, why string) error {
	if e.options.Confirm == nil {
		return errors.New(why + ", so this needs a confirmation")
	}
	err := e.options.Confirm(ctx, why)
	e.approved = err == nil
	return err
}

// lock takes the lease, unless the round has it. If another writer may have
// come since the observation, it observes again and reports that it did.
func (r *round) lock(ctx context.Context, lost func(error)) (stale bool, err error) {
	if r.lease != nil {
		return false, nil
	}
	found, folder := r.remote, r.remote.folder
	if folder.Bucket == "" {
		if folder.Bucket, err = r.stacks.ManagedBucket(ctx, true); err != nil {
			return false, err
		}
	}
	if r.lease, err = state.Acquire(ctx, r.store, folder, r.options.LockTimeout, r.events, lost); err != nil {
		return false, err
	}
	if !r.lease.Waited && found.folder.Bucket != "" {
		sameStack := start(func() (bool, error) { return r.sameStack(ctx, found) })
		newRecord := found.state.Outdated(ctx)
		if same, err := sameStack(); err != nil || same && !newRecord {
			return false, err
		}
	}
	return true, r.look(ctx)
}

func (r *round) release(ctx context.Context) {
	if r.lease == nil {
		return
	}
	if err := r.lease.Release(ctx); err != nil {
		r.events.Warnf("the lease will run out by itself: %v", err)
	}
	r.lease = nil
}
