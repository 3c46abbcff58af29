package sync

import (
	"context"
	"errors"
	"fmt"
	"time"

	"skiff/internal/async"
	"skiff/internal/awsclient"
	"skiff/internal/state"
)

// protection says why changing the stack needs a confirmation, or "".
func (e *engine) protection() string {
	found := e.view.Stack
	switch {
	case found == nil || e.options.Policy.DeployCode:
		return ""
	case found.Protected:
		return fmt.Sprintf("stack %s has termination protection", found.Name)
	case e.synthesized() != nil && found.Created() && !e.view.record.Synced():
		return fmt.Sprintf("stack %s has never been synced, and a CDK app may hold production too", found.Name)
	case e.options.MaybeProduction && found.Created() && !e.view.record.Synced():
		return fmt.Sprintf("stack %s has never been synced, and only samconfig's deploy table names it", found.Name)
	case e.options.MaybeProduction && found.Created() && !e.view.record.MeantForSync():
		return fmt.Sprintf(`stack %s is from "skiff deploy", and only samconfig's deploy table names it`, found.Name)
	}
	return ""
}

// needsApproval keeps a production stack from being patched by accident.
func (e *engine) needsApproval() bool { return !e.approved && e.protection() != "" }

func (e *engine) confirm(ctx context.Context, why string) error {
	if e.options.Confirm == nil {
		return errors.New(why + ", so this needs a confirmation")
	}
	err := e.options.Confirm(ctx, why)
	e.approved = err == nil
	return err
}

// lock takes the lease, and reports whether the view still holds. If another
// writer may have come since it was read, it does not.
func (e *engine) lock(ctx context.Context, lost func(error)) (current bool, err error) {
	if alone, err := e.acquire(ctx, lost); !alone {
		return false, err
	}
	return e.holds(ctx, e.view)
}

// lockToDeploy is lock, but checks the view while it takes the lease. No stack
// operation fits between the two, and all else is read again after the deploy.
func (e *engine) lockToDeploy(ctx context.Context, lost func(error)) (current bool, err error) {
	const shorterThanAnyOperation = 200 * time.Millisecond
	v := e.view
	if v.Folder.Bucket == "" {
		return e.lock(ctx, lost)
	}
	began := time.Now()
	held := async.Start(ctx, func() (bool, error) { return e.holds(ctx, v) })
	alone, err := e.acquire(ctx, lost)
	switch {
	case !alone:
		return false, err
	case time.Since(began) > shorterThanAnyOperation:
		return e.holds(ctx, v)
	}
	return held()
}

// acquire takes the lease. It is not alone if it had to wait for it, or to make the bucket.
func (e *engine) acquire(ctx context.Context, lost func(error)) (alone bool, err error) {
	v := e.view
	folder := v.Folder
	if folder.Bucket == "" {
		folder.Bucket, err = e.makeBucket(ctx)
		if err != nil {
			return false, err
		}
	}
	options := state.LeaseOptions{Timeout: e.options.LockTimeout, Events: e.events, Lost: lost}
	e.lease, err = state.Acquire(ctx, e.store, folder, options)
	if err != nil || v.Folder.Bucket == "" {
		return false, err
	}
	if e.lease.Waited {
		return false, e.awaitDescription(ctx, v)
	}
	return true, nil
}

// holds reports whether the stack and its record are still as a view has them.
func (e *engine) holds(ctx context.Context, v *view) (bool, error) {
	sameStack := async.Start(ctx, func() (bool, error) { return e.isCurrent(ctx, v) })
	sameRecord := !v.record.Outdated(ctx)
	same, err := sameStack()
	return same && sameRecord, err
}

// awaitDescription waits a little for DescribeStacks to show the deploy that
// the lease's last holder has put on record, since it may lag.
func (e *engine) awaitDescription(ctx context.Context, v *view) error {
	const longest = 3 * time.Second
	recorded := state.Open(ctx, e.store, v.Folder, state.Binding{}).Stored()
	began := time.Now()
	return awsclient.Poll(ctx, "the stack", 2*longest, func() (bool, error) {
		now, err := e.reader.Describe(ctx)
		lags := now != nil && now.ID == recorded.StackID && now.Changed.Before(recorded.Changed)
		return !lags || time.Since(began) > longest, err
	})
}

func (e *engine) unlock(ctx context.Context) {
	if e.lease == nil {
		return
	}
	if err := e.lease.Release(ctx); err != nil {
		e.events.Warnf("the lease will run out by itself: %v", err)
	}
	e.lease = nil
}
