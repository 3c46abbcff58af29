// Package async runs work beside its caller, and sees to it that none outlives a command.
package async

import (
	"context"
	"sync"
)

type scopeKey struct{}

// Scope returns a context, and a function that cancels it and then waits for all
// the work started under it. So a read that nobody needed emits no late event.
func Scope(ctx context.Context) (_ context.Context, end func()) {
	running := new(sync.WaitGroup)
	ctx, cancel := context.WithCancel(context.WithValue(ctx, scopeKey{}, running))
	return ctx, func() {
		cancel()
		running.Wait()
	}
}

// Go runs work in the background. It must end once ctx has.
func Go(ctx context.Context, work func()) {
	if running, ok := ctx.Value(scopeKey{}).(*sync.WaitGroup); ok {
		running.Go(work)
	} else {
		go work()
	}
}

// Start is Go, and returns a function that waits for the work's result.
func Start[T any](ctx context.Context, work func() (T, error)) func() (T, error) {
	result := sync.OnceValues(work)
	Go(ctx, func() { _, _ = result() }) // whoever needs it calls it again
	return result
}
